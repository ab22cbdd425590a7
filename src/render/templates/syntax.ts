/** Splits text at its `${{ … }}` markers. */
import type { Json } from '../../api/json.ts';
import { clip } from '../../api/limits.ts';
import { fail, ok, type Result } from '../../api/result.ts';
import { quoted } from '../../api/wording.ts';

export const MARKER = '${{';

export type TemplatePart = { text: string } | { expression: string };

/** The index just past the CEL string literal that opens at `start`, or the end of the text. */
function endOfString(text: string, start: number): number {
  const quote = text.charAt(start);
  const closer = text.startsWith(quote.repeat(3), start) ? quote.repeat(3) : quote;
  for (let at = start + closer.length; at < text.length; at++) {
    if (text.startsWith(closer, at)) return at + closer.length;
    if (text[at] === '\\') at++;
  }
  return text.length;
}

/** The index of the closing `}}`. Braces in the expression's own strings and maps don't count. */
function endOfExpression(text: string, start: number): number | undefined {
  let depth = 0;
  for (let at = start; at < text.length; at++) {
    const char = text[at];
    if (char === '"' || char === "'") at = endOfString(text, at) - 1;
    else if (char === '{') depth++;
    else if (char === '}' && depth > 0) depth--;
    else if (text.startsWith('}}', at)) return at;
  }
  return undefined;
}

export function parseTemplate(text: string): Result<TemplatePart[]> {
  const parts: TemplatePart[] = [];
  let at = 0;
  for (let start = text.indexOf(MARKER); start >= 0; start = text.indexOf(MARKER, at)) {
    const end = endOfExpression(text, start + MARKER.length);
    if (end === undefined) {
      const hint = `write ${MARKER} '${MARKER}' }} for the marker itself`;
      return fail(`${quoted(text.slice(start))} has no closing }}, or an open quote; ${hint}`);
    }
    if (start > at) parts.push({ text: text.slice(at, start) });
    parts.push({ expression: text.slice(start + MARKER.length, end).trim() });
    at = end + 2;
  }
  if (at < text.length) parts.push({ text: text.slice(at) });
  return ok(parts);
}

export function describeExpression(source: string): string {
  return `${MARKER} ${clip(source.replace(/\s+/g, ' '), 80)} }}`;
}

export function isWholeExpression(value: Json): boolean {
  if (typeof value !== 'string' || !value.startsWith(MARKER)) return false;
  const parts = parseTemplate(value);
  return parts.ok && parts.value.length === 1;
}
