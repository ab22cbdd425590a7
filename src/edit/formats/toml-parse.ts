/** Finds where each table and value of a TOML text is. Faults that don't hinder this are the second parser's to find. */
import { MAX_NESTING } from '../../api/limits.ts';
import { atOffset, TOO_DEEP, type Refusal } from '../refusal.ts';
import { skip } from '../splices.ts';
import { float, integer, isMap, Literal, put, valueAt } from '../value.ts';
import type { Scalar, Value, ValueMap } from '../value.ts';
import type { Node } from './brackets.ts';

/** A header, or the top of the file, with the pairs that follow it. Offsets are those of line starts. */
export interface Section {
  start: number;
  headerEnd: number;
  /** Where the next section starts. */
  end: number;
  lastPair?: Pair;
}

export interface Pair extends Node {
  lineStart: number;
  lineEnd: number;
}

export interface Table {
  value: ValueMap;
  children: Map<string, Pair | Table | TableList>;
  /** Its own header. A table that is only named on the way to another has none. */
  section?: Section;
  /** For a table that dotted keys make: the last such pair, and how many of its keys lead here. */
  dotted?: { pair: Pair; depth: number };
  /** The first and last section that hold any of it. */
  first: Section;
  last: Section;
}

export interface TableList {
  value: Value[];
  tables: Table[];
}

export const GAP = /(?:[ \t\r\n]+|#[^\n]*)*/y;
export const REST_OF_LINE = /[ \t]*(?:#[^\n]*)?\r?\n/y;
const BARE_KEY = /[\w-]+/y;
const SIMPLE_STRING = /"[^"\\\n]*"(?!")/y;
const STRING = /"""(?:[^"\\]+(?=["\\])|\\[^]|"(?!""))*"{3,5}|'''[^]*?'{3,5}|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'/y;
const WORD = /\d{4}-\d\d-\d\d \d\d:[\w:.+-]+|[\w:.+-]+/y;
const INTEGER = /^(?:[+-]?\d+|0x[\da-fA-F]+|0o[0-7]+|0b[01]+)$/;
const ESCAPE =
  /\\(?:x[\da-fA-F]{2}|u[\da-fA-F]{4}|U00(?:0[\da-fA-F]|10)[\da-fA-F]{4}|[ \t]*\r?\n[ \t\r\n]*|.)/g;
const ESCAPED: Record<string, string> = { b: '\b', t: '\t', n: '\n', f: '\f', r: '\r', e: '\x1b' };
/** No integer of 64 bits needs more, and longer ones are slow to convert. */
const MAX_INTEGER_LENGTH = 200;

function unescaped(escape: string): string {
  if (escape.includes('\n')) return '';
  if (escape.length > 2) return String.fromCodePoint(parseInt(escape.slice(2), 16));
  return ESCAPED[escape.slice(1)] ?? escape.slice(1);
}

function stringOf(token: string): string {
  const isLong = token.length >= 6 && /^("""|''')/.test(token);
  const inner = isLong ? token.slice(3, -3).replace(/^\r?\n/, '') : token.slice(1, -1);
  return token.startsWith('"') ? inner.replace(ESCAPE, unescaped) : inner;
}

function wordOf(word: string): Scalar {
  if (word === 'true' || word === 'false') return word === 'true';
  if (/^(?:0|[1-9]\d{0,14})$/.test(word)) return Number(word);
  if (/^\d{4}-|^\d\d:/.test(word)) return new Literal(word, word, 'date');
  const bare = word.replaceAll('_', '');
  if (INTEGER.test(bare) && bare.length <= MAX_INTEGER_LENGTH) return integer(word, BigInt(bare));
  return float(word, Number(bare.replace('inf', 'Infinity')));
}

class Parser {
  #at = 0;

  constructor(private readonly text: string) {}

  document(): Table {
    const { text } = this;
    let section: Section = { start: 0, headerEnd: 0, end: text.length };
    const root = newTable(section);
    root.section = section;
    let [table, depth] = [root, 0];
    while (this.#at < text.length) {
      const start = this.#at;
      const next = this.#peek();
      if (next === '[') {
        section.end = start;
        root.last = section = { start, headerEnd: start, end: text.length };
        [table, depth] = this.#header(root, section);
        section.headerEnd = this.#endLine();
      } else if (next === '#' || next === '\n' || next === '\r') this.#endLine();
      else {
        const pair = this.#pair(depth) as Pair;
        pair.lineStart = start;
        this.#place(table, pair, section);
        pair.lineEnd = this.#endLine();
        section.lastPair = pair;
      }
    }
    return root;
  }

  #fault(reason: string): Refusal {
    return atOffset(this.text, this.#at, `not valid TOML: ${reason}`);
  }

  #checkDepth(depth: number): void {
    if (depth > MAX_NESTING) throw atOffset(this.text, this.#at, TOO_DEEP);
  }

  /** The next character after spaces. */
  #peek(): string | undefined {
    let next;
    while ((next = this.text[this.#at]) === ' ' || next === '\t') this.#at++;
    return next;
  }

  #take(pattern: RegExp): string {
    const start = this.#at;
    return this.text.slice(start, (this.#at = skip(pattern, this.text, start)));
  }

  #expect(token: string): void {
    this.#peek();
    if (!this.text.startsWith(token, this.#at)) throw this.#fault(`expected "${token}"`);
    this.#at += token.length;
  }

  #endLine(): number {
    const end = this.text[this.#at] === '\n' ? this.#at + 1 : skip(REST_OF_LINE, this.text, this.#at);
    if (end === this.#at) throw this.#fault('expected the end of the line');
    return (this.#at = end);
  }

  #string(): string | Literal {
    const simple = this.#take(SIMPLE_STRING);
    if (simple) return simple.slice(1, -1);
    const token = this.#take(STRING);
    if (!token) throw this.#fault('a string is not closed');
    return new Literal(token, stringOf(token));
  }

  #keys(): string[] {
    const keys: string[] = [];
    for (;;) {
      const next = this.#peek();
      const isQuoted = next === '"' || next === "'";
      const key = isQuoted ? this.#string() : this.#take(BARE_KEY);
      if (!isQuoted && !key) throw this.#fault('expected a key');
      this.#checkDepth(keys.push(typeof key === 'string' ? key : String(key.json)));
      if (this.#peek() !== '.') return keys;
      this.#at++;
    }
  }

  #pair(depth: number): Node {
    const keyStart = this.#at;
    const keys = this.#keys();
    this.#expect('=');
    return this.#value(keys, keyStart, depth + keys.length);
  }

  #value(keys: string[], keyStart: number, depth: number): Node {
    this.#checkDepth(depth);
    const next = this.#peek();
    const start = this.#at;
    if (next === '[' || next === '{') {
      const members = this.#members(next === '[' ? ']' : '}', depth);
      const value = next === '[' ? members.map((member) => member.value) : this.#inlineTable(members);
      return { keys, keyStart, start, end: this.#at, value, members };
    }
    const value = next === '"' || next === "'" ? this.#string() : wordOf(this.#take(WORD));
    if (this.#at === start) throw this.#fault('expected a value');
    return { keys, keyStart, start, end: this.#at, value };
  }

  #members(close: string, depth: number): Node[] {
    const members: Node[] = [];
    const next = (): string | undefined => this.text[(this.#at = skip(GAP, this.text, this.#at))];
    do {
      this.#at++;
      if (next() === close) break;
      members.push(close === ']' ? this.#value([], this.#at, depth + 1) : this.#pair(depth));
    } while (next() === ',');
    this.#expect(close);
    return members;
  }

  #inlineTable(members: Node[]): ValueMap {
    const table: ValueMap = {};
    for (const { keys, value } of members) {
      let map = table;
      for (const [i, key] of keys.entries()) {
        const [old, isLast] = [valueAt(map, [key]), i === keys.length - 1];
        if (old === undefined) put(map, key, isLast ? value : {});
        else if (isLast || !isMap(old)) throw this.#fault('a key is defined twice');
        map = map[key] as ValueMap;
      }
    }
    return table;
  }

  /** The table beneath `parent` that a key leads into. It is made if it is new. */
  #enter(parent: Table, key: string, section: Section): Table {
    const child = parent.children.get(key) ?? adopt(parent, key, newTable(section));
    const table = 'tables' in child ? child.tables.at(-1) : child;
    if (!table || !('children' in table)) throw this.#fault('a key is defined twice');
    table.last = section;
    return table;
  }

  #place(table: Table, pair: Pair, section: Section): void {
    const { keys } = pair;
    for (let depth = 1; depth < keys.length; depth++) {
      table = this.#enter(table, keys[depth - 1] as string, section);
      table.dotted = { pair, depth };
    }
    const key = keys[keys.length - 1] as string;
    if (table.children.has(key)) throw this.#fault('a key is defined twice');
    adopt(table, key, pair);
  }

  #header(root: Table, section: Section): [Table, number] {
    const isList = this.text.startsWith('[[', this.#at);
    this.#at += isList ? 2 : 1;
    const keys = this.#keys();
    this.#expect(isList ? ']]' : ']');
    const [depth, key] = [keys.length, keys.pop() as string];
    const parent = keys.reduce((table, name) => this.#enter(table, name, section), root);
    if (isList) {
      const list = parent.children.get(key) ?? adopt<TableList>(parent, key, { value: [], tables: [] });
      if (!('tables' in list)) throw this.#fault('a key is defined twice');
      const item = newTable(section);
      list.tables.push(item);
      list.value.push(item.value);
    }
    const table = this.#enter(parent, key, section);
    if (table.section ?? table.dotted) throw this.#fault('a table is defined twice');
    table.section = section;
    return [table, depth];
  }
}

function newTable(section: Section): Table {
  return { value: {}, children: new Map(), section: undefined, first: section, last: section };
}

function adopt<T extends Pair | Table | TableList>(parent: Table, key: string, child: T): T {
  parent.children.set(key, child);
  put(parent.value, key, child.value);
  return child;
}

export function parseToml(text: string): Table {
  return new Parser(text).document();
}
