/** Splits CEL into tokens, and reads its quoted literals. */
import { raise } from './cost.ts';

const KINDS = ['quoted', 'double', 'whole', 'word', 'symbol'] as const;

export interface Token {
  kind: (typeof KINDS)[number] | 'end';
  text: string;
  start: number;
}

/** The words that can't name a variable or a function. */
export const RESERVED = new Set([
  ...'true false null in as break const continue else for function if import let loop package'.split(' '),
  ...'namespace return var void while'.split(' '),
]);

const SPACE = /(?:[ \t\n\r\f]+|\/\/[^\n]*)*/y;
const RAW = /[bB]?[rR](?:'''[^]*?'''|"""[^]*?"""|'[^'\n\r]*'|"[^"\n\r]*")/;
const ESCAPED =
  /[bB]?(?:'''(?:[^\\]|\\.)*?'''|"""(?:[^\\]|\\.)*?"""|'(?:[^'\\\n\r]|\\.)*'|"(?:[^"\\\n\r]|\\.)*")/;
const PATTERNS: Record<(typeof KINDS)[number], RegExp> = {
  quoted: RegExp(`${RAW.source}|${ESCAPED.source}`),
  double: /\d*\.\d+(?:[eE][-+]?\d+)?|\d+[eE][-+]?\d+/,
  whole: /(?:0x[\da-fA-F]+|\d+)[uU]?/,
  word: /[A-Za-z_]\w*/,
  symbol: /[=!<>]=|&&|\|\||[-+*/%<>!?:.,()[\]{}]/,
};
const TOKEN = RegExp(KINDS.map((kind) => `(${PATTERNS[kind].source})`).join('|'), 'y');

export function syntaxError(offset: number, cause: string): never {
  return raise(`syntax error at character ${offset + 1}: ${cause}`);
}

/** The first token at or after an offset. */
export function tokenAt(source: string, offset: number): Token {
  SPACE.lastIndex = offset;
  SPACE.test(source);
  const start = (TOKEN.lastIndex = SPACE.lastIndex);
  if (start === source.length) return { kind: 'end', text: '', start };
  const match = TOKEN.exec(source);
  const kind = match && KINDS.find((_, index) => match[index + 1] !== undefined);
  if (kind) return { kind, text: match[0], start };
  const [stray = ''] = source.slice(start, start + 2);
  return syntaxError(start, /['"]/.test(stray) ? 'the quote is not closed' : `unexpected "${stray}"`);
}

const ESCAPE = /(\\(?:[xX][\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}|[0-3][0-7]{2}|.))/;
const [LETTERS, MEANINGS] = ['abfnrtv\\?\'"`', '\x07\b\f\n\r\t\v\\?\'"`'];

/** The code point or byte that an escape stands for. Bytes have no `\u`. */
function codeOf(escape: string, inBytes: boolean): number | undefined {
  const letter = escape.charAt(1);
  if (escape.length === 2) return MEANINGS[LETTERS.indexOf(letter)]?.charCodeAt(0);
  if (/\d/.test(letter)) return parseInt(escape.slice(1), 8);
  const code = parseInt(escape.slice(2), 16);
  const isCharacter = code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
  return /x/i.test(letter) || (isCharacter && !inBytes) ? code : undefined;
}

export function unquote({ text, start }: Token): string | Uint8Array {
  const [, prefix = '', , body = ''] = /^(\w*)('''|"""|'|")(.*)\2$/s.exec(text) ?? [];
  const [isBytes, isRaw] = [/b/i.test(prefix), /r/i.test(prefix)];
  const lines = body.replace(/\r\n?/g, '\n');
  // Text and escapes take turns.
  const parts = (isRaw ? [lines] : lines.split(ESCAPE)).map((part, index) => {
    if (index % 2 === 0) return part;
    return codeOf(part, isBytes) ?? syntaxError(start, `${part} is not an escape: double the backslash`);
  });
  return isBytes
    ? Buffer.concat(parts.map((part) => (typeof part === 'string' ? Buffer.from(part) : Buffer.of(part))))
    : parts.map((part) => (typeof part === 'string' ? part : String.fromCodePoint(part))).join('');
}
