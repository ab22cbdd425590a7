/**
 * TOML. A new table gets a header, and is never inline: once another tool had added a header beneath an inline table,
 * the file would no longer parse.
 */
import { parse, TomlError } from 'smol-toml';
import { getKey } from '../../api/json.ts';
import { MAX_EDITED_BYTES } from '../../api/limits.ts';
import type { Editor } from '../editor.ts';
import { editorFor } from '../editor-for.ts';
import { atKey, atLine, Refusal, TOO_LARGE } from '../refusal.ts';
import { cut, insert, lineAbove, skip, SPACES, type Splice } from '../splices.ts';
import type { Source } from '../syntax.ts';
import { isMap, Literal, same, shapeOf, type KeyPath, type Value, type ValueMap } from '../value.ts';
import { BracketEditor } from './brackets.ts';
import { planList, type Entry } from './members.ts';
import { GAP, parseToml, REST_OF_LINE } from './toml-parse.ts';
import type { Pair, Section, Table, TableList } from './toml-parse.ts';

const BLANK = /^\s*$/;
const COMMENT = /^\s*#/;

function quoted(text: string): string {
  return JSON.stringify(text).replaceAll('\x7f', '\\u007f');
}

function dottedKey(keys: KeyPath): string {
  return keys
    .flatMap((key) => (typeof key === 'number' ? [] : /^[\w-]+$/.test(key) ? key : quoted(key)))
    .join('.');
}

function inline(value: Value, path: KeyPath, eol: string): string {
  if (value === null) throw atKey(path, 'TOML has no null: leave the field out');
  if (value instanceof Literal) {
    const hasOtherLineEnds = value.text.match(/\r?\n/g)?.some((end) => end !== eol);
    return hasOtherLineEnds ? quoted(String(value.json)) : value.text;
  }
  if (Array.isArray(value)) return `[${value.map((item, i) => inline(item, [...path, i], eol)).join(', ')}]`;
  if (isMap(value)) {
    const pairs = Object.entries(value).map(([key, it]) => pairOf({ keys: [key], value: it }, path, eol));
    return pairs.length > 0 ? `{ ${pairs.join(', ')} }` : '{}';
  }
  if (typeof value === 'string') return quoted(value);
  return typeof value === 'number' && Math.abs(value) >= 2 ** 53 ? value.toExponential() : String(value);
}

function pairOf({ keys, value }: Entry, path: KeyPath, eol: string): string {
  return (keys.length > 0 ? `${dottedKey(keys)} = ` : '') + inline(value, [...path, ...keys], eol);
}

function isTableList(value: Value | undefined): value is ValueMap[] {
  return Array.isArray(value) && value.length > 0 && value.every(isMap);
}

function needsHeader(value: Value): boolean {
  return isMap(value) || isTableList(value);
}

function asDotted({ keys, value }: Entry): Entry[] {
  if (!isMap(value) || Object.keys(value).length === 0) return [{ keys, value }];
  return Object.entries(value).flatMap(([key, member]) => asDotted({ keys: [...keys, key], value: member }));
}

class TableEditor {
  /** Where pairs and sections are added at one place, the pairs must come first. */
  readonly #pairs: Splice[] = [];
  readonly #sections: Splice[] = [];
  readonly #inline: BracketEditor<Pair>;
  /** How far this file indents a pair beyond its header, and a header for each level. */
  readonly #steps: { pair: string; header: string };
  #headerBytes = 0;

  constructor(private readonly source: Source) {
    this.#inline = new BracketEditor(
      source,
      { gap: GAP, restOfLine: REST_OF_LINE, write: (entry, path) => pairOf(entry, path, source.eol) },
      this.#pairs,
    );
    const pair = /^\[.*\r?\n([ \t]+)[\w"']/m.exec(source.text)?.[1] ?? '';
    const header = /^([ \t]+)\[+[\w-]+\./m.exec(source.text)?.[1] ?? '';
    this.#steps = { pair: pair || header.slice(0, 2), header: header && (pair || header.slice(0, 2)) };
  }

  splicesTo(root: Table, value: Value): Splice[] {
    if (!isMap(value)) throw atKey([], `TOML needs a map here, not ${shapeOf(value)}`);
    this.#change(root, value, []);
    const splices = [...this.#pairs, ...this.#sections];
    // A new section comes with a blank line before it, which the first in a file doesn't need.
    const [first] = splices;
    if (first && this.source.text === '') first.text = first.text.trimStart();
    return splices;
  }

  #change(table: Table, map: ValueMap, path: KeyPath): void {
    if (table.value === map) return;
    const dropped = new Set<string>();
    for (const [key, child] of table.children) {
      const value = getKey(map, key);
      if (same(child.value, value)) continue;
      if ('keys' in child && value !== undefined) this.#inline.change(child, value, [...path, key]);
      else if ('children' in child && isMap(value)) this.#change(child, value, [...path, key]);
      else if ('tables' in child && isTableList(value)) this.#changeList(child, value, [...path, key]);
      else {
        this.#drop(child);
        dropped.add(key);
      }
    }
    const keys = Object.keys(map);
    const added = keys.filter((key) => dropped.has(key) || !table.children.has(key));
    const entries = added.map((key) => ({ keys: [key], value: map[key] as Value }));
    if (table.dotted)
      this.#addDotted(table.dotted, keys.length > 0 ? entries : [{ keys: [], value: {} }], path);
    else this.#add(table, entries, path, keys.length === 0);
  }

  #changeList({ tables }: TableList, items: ValueMap[], path: KeyPath): void {
    const { steps, added } = planList(tables, items);
    for (const [i, { member, value, before }] of steps.entries()) {
      if (before.length > 0) this.#addSections(this.#above(member.first.start), before, path);
      if (isMap(value)) this.#change(member, value, [...path, i]);
      else this.#drop(member);
    }
    const last = tables.at(-1);
    const rest = added.map(({ value }) => value);
    if (last && rest.length > 0) this.#addSections(this.#above(last.last.end), rest, path);
  }

  /** Comments on lines of their own stay. */
  #drop(child: Pair | Table | TableList): void {
    if ('keys' in child) return void this.#pairs.push(cut(child.lineStart, child.lineEnd));
    if ('tables' in child) return child.tables.forEach((table) => this.#drop(table));
    if (child.section) {
      const { start, headerEnd } = child.section;
      this.#pairs.push(cut(lineAbove(this.source.text, start, BLANK) ?? start, headerEnd));
    }
    child.children.forEach((member) => this.#drop(member));
  }

  #addDotted({ pair, depth }: NonNullable<Table['dotted']>, entries: Entry[], path: KeyPath): void {
    const [prefix, indent] = [pair.keys.slice(0, depth), this.#indentAt(pair.lineStart)];
    const dotted = entries.flatMap(({ keys, value }) => asDotted({ keys: [...prefix, ...keys], value }));
    this.#pairs.push(insert(pair.lineEnd, this.#lines(dotted, path.slice(0, -depth), indent)));
  }

  #add({ section, first, last }: Table, entries: Entry[], path: KeyPath, isEmpty: boolean): void {
    const pairs = entries.filter(({ value }) => !needsHeader(value));
    if (section && pairs.length > 0) this.#addPairs(section, pairs, path);
    if (!section && (pairs.length > 0 || isEmpty))
      this.#sections.push(insert(this.#above(first.start), this.#section(pairs, path, false)));
    const tables = entries.filter(({ value }) => needsHeader(value));
    const end = tables.length > 0 ? this.#above(last.end) : 0;
    for (const { keys, value } of tables) this.#addSections(end, value, [...path, ...keys]);
  }

  #addPairs({ start, headerEnd, end, lastPair }: Section, pairs: Entry[], path: KeyPath): void {
    const isTop = path.length === 0;
    const ownIndent = isTop ? '' : this.#indentAt(start) + this.#steps.pair;
    const indent = lastPair ? this.#indentAt(lastPair.lineStart) : ownIndent;
    const at = lastPair?.lineEnd ?? (isTop ? this.#above(end) : headerEnd);
    this.#pairs.push(insert(at, this.#lines(pairs, path, indent)));
  }

  #addSections(at: number, value: Value, path: KeyPath): void {
    for (const table of [value].flat() as ValueMap[]) {
      const entries = Object.entries(table).map(([key, member]) => ({ keys: [key], value: member }));
      const pairs = entries.filter((entry) => !needsHeader(entry.value));
      if (Array.isArray(value) || pairs.length > 0 || entries.length === 0)
        this.#sections.push(insert(at, this.#section(pairs, path, Array.isArray(value))));
      for (const entry of entries) {
        if (needsHeader(entry.value)) this.#addSections(at, entry.value, [...path, ...entry.keys]);
      }
    }
  }

  #section(pairs: Entry[], path: KeyPath, isItem: boolean): string {
    const { eol } = this.source;
    const indent = this.#steps.header.repeat(path.filter((key) => typeof key === 'string').length - 1);
    const header = isItem ? `[[${dottedKey(path)}]]` : `[${dottedKey(path)}]`;
    // Each header repeats all the keys above it, so the text can be far larger than the value.
    if ((this.#headerBytes += header.length) > MAX_EDITED_BYTES)
      throw new Refusal(`the result would be ${TOO_LARGE}`);
    return eol + indent + header + eol + this.#lines(pairs, path, indent + this.#steps.pair);
  }

  #lines(pairs: Entry[], path: KeyPath, indent: string): string {
    const { eol } = this.source;
    return pairs.map((pair) => indent + pairOf(pair, path, eol) + eol).join('');
  }

  #indentAt(start: number): string {
    return this.source.text.slice(start, skip(SPACES, this.source.text, start));
  }

  /** Where something goes that must come before a header: above its comments, and the blank lines before those. */
  #above(start: number): number {
    const { text } = this.source;
    for (const pattern of start < text.length ? [COMMENT, BLANK] : [BLANK]) {
      for (let above; (above = lineAbove(text, start, pattern)) !== undefined;) start = above;
    }
    return start;
  }
}

function reread(text: string): unknown {
  try {
    return parse(text, { integersAsBigInt: 'asNeeded' });
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const [reason = ''] = error.message.replace('Invalid TOML document: ', '').split('\n');
    throw atLine(error.line, `not valid TOML: ${reason}`);
  }
}

export const editor: Editor = editorFor({
  parse(source) {
    const root = parseToml(source.text);
    return { value: root.value, splicesTo: (value) => new TableEditor(source).splicesTo(root, value) };
  },
  reread,
  hasTypedFloats: true,
});
