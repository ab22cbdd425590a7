/** JSON, with comments and trailing commas. Of a repeated key, the last counts. */
import { MAX_NESTING } from '../../api/limits.ts';
import type { Editor } from '../editor.ts';
import { editorFor } from '../editor-for.ts';
import { atOffset, Refusal, TOO_DEEP } from '../refusal.ts';
import { insert, skip, type Splice } from '../splices.ts';
import type { Parsed, Source } from '../syntax.ts';
import { float, integer, isScalar, Literal, type Scalar, type Value } from '../value.ts';
import { BracketEditor, type Node, type Style } from './brackets.ts';
import { mapOf, type Entry } from './members.ts';

const GAP = /(?:[ \t\r\n]+|\/\/[^\n]*|\/\*[^]*?\*\/)*/y;
const REST_OF_LINE = /[ \t]*(?:\/\/[^\n]*|\/\*(?:(?!\*\/).)*\*\/[ \t]*)?\r?\n/y;
const STRING = /"[ !#-[\]-\uffff]*(?:\\(?:["\\/bfnrt]|u[\da-fA-F]{4})[ !#-[\]-\uffff]*)*"/y;
const WORD = /true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?/y;
const NO_KEYS: string[] = [];

function wordOf(word: string): Scalar {
  if (/^(?:[a-z]+|\d{1,15})$/.test(word)) return JSON.parse(word) as Scalar;
  return /^-?\d{1,100}$/.test(word) ? integer(word, BigInt(word)) : float(word, Number(word));
}

function parseTree(text: string): Node | undefined {
  let at = 0;
  const fault = (expected: string): Refusal => atOffset(text, at, `not valid JSON: expected ${expected}`);
  const peek = (): string | undefined =>
    text.charCodeAt(at) > 32 && text[at] !== '/' ? text[at] : text[(at = skip(GAP, text, at))];

  function take(pattern: RegExp, expected: string): string {
    const start = at;
    if ((at = skip(pattern, text, at)) === start) throw fault(expected);
    return text.slice(start, at);
  }

  function string(expected: string): string | Literal {
    const token = take(STRING, expected);
    return token.includes('\\') ? new Literal(token, JSON.parse(token) as string) : token.slice(1, -1);
  }

  function pair(depth: number): Node {
    const keyStart = at;
    const key = string('a key in double quotes');
    if (peek() !== ':') throw fault('":"');
    at++;
    return node([typeof key === 'string' ? key : String(key.json)], keyStart, depth);
  }

  function node(keys: string[], keyStart: number, depth: number): Node {
    if (depth > MAX_NESTING) throw atOffset(text, at, TOO_DEEP);
    const open = peek();
    const start = at;
    if (open !== '{' && open !== '[') {
      const value =
        open === '"' ? string('a closed string with valid escapes') : wordOf(take(WORD, 'a value'));
      return { keys, keyStart, start, end: at, value, members: undefined };
    }
    const [close, members] = [open === '{' ? '}' : ']', [] as Node[]];
    do {
      at++;
      if (peek() === close) break;
      members.push(open === '{' ? pair(depth + 1) : node(NO_KEYS, at, depth + 1));
    } while (peek() === ',');
    if (text[at] !== close) throw fault(`"," or "${close}"`);
    const value = open === '{' ? mapOf(members) : members.map((member) => member.value);
    return { keys, keyStart, start, end: ++at, value, members };
  }

  const root = peek() === undefined ? undefined : node(NO_KEYS, at, 0);
  if (peek() !== undefined) throw fault('the end of the text');
  return root;
}

/** Writes in the manner of a file: with its step of indentation, and its spacing after a colon. */
function styleOf({ text, eol }: Source): Style<Node> {
  const isOneLine = /[^\s{}]/.test(text) && !text.trim().includes('\n');
  const step = /^[ \t]+(?=["{[])/m.exec(text)?.[0] ?? '  ';
  const space = isOneLine && !text.includes('": ') ? '' : ' ';
  function write({ keys, value }: Entry, indent: string | undefined): string {
    const key = keys.map((name) => `${JSON.stringify(name)}:${space}`).join('');
    if (value instanceof Literal) return key + value.text;
    if (isScalar(value)) return key + (typeof value === 'string' ? JSON.stringify(value) : String(value));
    const [open, close] = Array.isArray(value) ? '[]' : '{}';
    const inner = indent === undefined || isOneLine ? undefined : indent + step;
    const members = Object.entries(value).map(([name, member]) =>
      write({ keys: open === '{' ? [name] : [], value: member }, inner),
    );
    if (inner === undefined || members.length === 0) return key + open + members.join(`,${space}`) + close;
    return key + open + eol + inner + members.join(`,${eol}${inner}`) + eol + indent + close;
  }
  return { gap: GAP, restOfLine: REST_OF_LINE, space, write: (entry, _, indent) => write(entry, indent) };
}

function parse(source: Source): Parsed {
  const root = parseTree(source.text);
  function splicesTo(value: Value): Splice[] {
    const style = styleOf(source);
    if (!root) return [insert(source.text.length, style.write({ keys: [], value }, [], '') + source.eol)];
    const splices: Splice[] = [];
    new BracketEditor(source, style, splices).change(root, value, []);
    return splices;
  }
  return { value: root ? root.value : {}, splicesTo };
}

function parseStrictly(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function reread(text: string): unknown {
  const strict = parseStrictly(text);
  if (strict !== undefined) return strict;
  const bare = text
    .replace(/("(?:[^"\\]|\\.)*")|\/\/[^\n]*|\/\*[^]*?\*\//g, '$1 ')
    .replace(/("(?:[^"\\]|\\.)*")|,(?=\s*[\]}])/g, '$1');
  const value = parseStrictly(bare.trim() || '{}');
  if (value === undefined) throw new Refusal('not valid JSON');
  return value;
}

export const editor: Editor = editorFor({ parse, reread });
