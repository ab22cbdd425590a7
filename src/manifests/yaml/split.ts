/** Splits a file's text into documents where kubectl does. */
import { lineFinder, type Remark } from './syntax-error.ts';

export interface DocumentText {
  text: string;
  line: number;
  /** Why kubectl would refuse the separator before it. */
  problem?: Remark;
}

/** Where the JSON object at the start of a text ends, if its braces balance. */
export function endOfJson(text: string): number | undefined {
  const mark = /["\\{}]/g;
  let depth = 0;
  let inString = false;
  while (mark.test(text)) {
    const char = text[mark.lastIndex - 1];
    if (char === '\\') mark.lastIndex++;
    else if (char === '"') inString = !inString;
    else if (!inString && (depth += char === '{' ? 1 : -1) === 0) return mark.lastIndex;
  }
  return undefined;
}

export function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** The offsets at which JSON objects end with more text after them, as `jq` writes a stream. */
function* jsonEnds(text: string): Generator<number> {
  for (let start = 0; /^\s*\{/.test(text.slice(start));) {
    const length = endOfJson(text.slice(start));
    if (length === undefined || !/\S/.test(text.slice(start + length))) return;
    if (!isJson(text.slice(start, start + length))) return;
    yield (start += length);
  }
}

/** kubectl reads line by line, so it ends each line with a bare newline, the last one too. */
export function* splitDocuments(given: string): Generator<DocumentText> {
  const text = given.replaceAll('\r\n', '\n');
  const lineAt = lineFinder(text, 1);
  let start = 0;
  let problem: Remark | undefined;
  const upTo = (end: number): DocumentText => {
    const body = text
      .slice(start, end)
      .replace(/^\ufeff/, '')
      .replaceAll('\r', '\n');
    return { text: body.endsWith('\n') ? body : `${body}\n`, line: lineAt(start), problem };
  };

  for (const end of jsonEnds(text)) {
    yield upTo(end);
    start = end;
  }
  const separator = /(?<![^\n])---([^\n]*)\n?/g;
  separator.lastIndex = start;
  for (let match = separator.exec(text); match; match = separator.exec(text)) {
    yield upTo(match.index);
    start = separator.lastIndex;
    const message = 'only a comment may follow "---" on its line';
    problem = /^\s*(#|$)/.test(match[1] ?? '') ? undefined : { line: lineAt(match.index), message };
  }
  yield upTo(text.length);
}
