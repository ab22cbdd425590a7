/** Small rewrites that make js-yaml, which follows YAML 1.2, read a text as kubectl does. None adds a line. */
import { EVENT_ID, SCALAR_STYLE, type Event, type YAMLException } from 'js-yaml';

export const SHALLOW = 'deficient indentation';

/** Spaces that reach past the start of every block in the text. */
export function paddingFor(text: string): string {
  let widest = 0;
  for (const [indent] of text.matchAll(/^[ ?:-]*/gm)) widest = Math.max(widest, indent.length);
  return ' '.repeat(widest + 1);
}

/** Where the parser stopped. */
export interface Stop {
  reason: string;
  line: number;
  position: number;
  lineStart: number;
}

export function stopOf({ reason, mark }: YAMLException, source: string): Stop {
  const { line = 0, position = 0 } = mark ?? {};
  return { reason, line, position, lineStart: position && source.lastIndexOf('\n', position - 1) + 1 };
}

/** A space for the missing one before a comment, or for a tab that stands between words. */
export function respace(source: string, { reason, position, lineStart }: Stop): string | undefined {
  const before = source.slice(lineStart, position);
  const after = source.slice(position);
  if (after.startsWith('#') && /[^ \t]/.test(before.slice(-1)))
    return `${source.slice(0, position)} ${after}`;
  if (reason !== SHALLOW || !/\S/.test(before) || !before.includes('\t')) return undefined;
  const tab = lineStart + before.lastIndexOf('\t');
  return `${source.slice(0, tab)} ${source.slice(tab + 1)}`;
}

const COLON_AT_END = /:[,\]}]/;

function singleQuoted(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

/** For kubectl, a colon before "," or a closing bracket belongs to the word, as in `{dns: fe80::}`. */
export function quoteWordBeforeStop(source: string, { position, lineStart }: Stop): string | undefined {
  if (!COLON_AT_END.test(source.slice(position, position + 2))) return undefined;
  const word =
    source
      .slice(lineStart, position + 1)
      .split(/[,[{]|: /)
      .at(-1)
      ?.trimStart() ?? '';
  if (/^['"]|^:$/.test(word)) return undefined;
  return source.slice(0, position + 1 - word.length) + singleQuoted(word) + source.slice(position + 1);
}

/** The same where the parser has taken such a word for a key, as in `[fe80::]`. Nothing, if there is none. */
export function quoteWordsTakenForKeys(source: string, events: Event[]): string | undefined {
  let [mended, copied] = ['', 0];
  for (const event of COLON_AT_END.test(source) ? events : []) {
    if (event.type !== EVENT_ID.SCALAR || event.style !== SCALAR_STYLE.PLAIN) continue;
    const { valueStart: start, valueEnd: end } = event;
    if (start < 0 || !COLON_AT_END.test(source.slice(end, end + 2))) continue;
    mended += source.slice(copied, start) + singleQuoted(source.slice(start, end + 1));
    copied = end + 1;
  }
  return copied === 0 ? undefined : mended + source.slice(copied);
}
