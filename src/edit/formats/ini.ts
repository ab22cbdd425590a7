/**
 * INI as systemd reads it. A section may come more than once, a repeated key is a list, and a backslash joins the
 * next line to its own. Keys before the first section are keys of the top map.
 */
import { getKey } from '../../api/json.ts';
import type { Editor } from '../editor.ts';
import { editorFor } from '../editor-for.ts';
import { atKey, atLine, atOffset } from '../refusal.ts';
import {
  contentEnd,
  cut,
  insert,
  lineAbove,
  lineEnd,
  skip,
  spaceBefore,
  SPACES,
  type Splice,
} from '../splices.ts';
import type { Parsed, Source } from '../syntax.ts';
import { isMap, Literal, put, same, type KeyPath, type Value, type ValueMap } from '../value.ts';
import { replaceValue, separatorOf, textOf, topMap, trim, unquoted } from './assignments.ts';
import type { Assignment, Text } from './assignments.ts';
import { planList } from './members.ts';

const EXPECTED = 'expected [SECTION], KEY=VALUE or a comment';
const IGNORED = /[ \t]*(?:[#;]|\r?\n)/y;
const COMMENT = /[ \t]*[#;]/y;
const HEADER = /\[([^\n]*)\][ \t]*\r?\n/y;
const KEY = /[^=\n[][^=\n]*=/y;

/** All the parts of the file that have one name. The top has no header. */
interface Section {
  headers: { start: number; end: number }[];
  keys: Map<string, Assignment[]>;
  /** Where a new key goes. */
  end: number;
}

function isContinued(text: string, end: number): boolean {
  let start = end;
  while (text[start - 1] === '\\') start--;
  return (end - start) % 2 === 1;
}

function readAssignment(text: string, start: number): Assignment {
  const keyStart = skip(SPACES, text, start);
  const afterEquals = skip(KEY, text, keyStart);
  if (afterEquals === keyStart) throw atOffset(text, start, EXPECTED);
  const valueStart = skip(SPACES, text, afterEquals);
  let [from, end, joined] = [valueStart, lineEnd(text, start), ''];
  while (isContinued(text, contentEnd(text, end))) {
    joined += `${text.slice(from, contentEnd(text, end) - 1)} `;
    for (from = end; skip(COMMENT, text, from) > from;) from = lineEnd(text, from);
    if (from === text.length)
      throw atOffset(text, start, 'a backslash continues it past the end of the file');
    end = lineEnd(text, from);
  }
  const valueEnd = Math.max(from, spaceBefore(text, contentEnd(text, end)));
  const last = text.slice(from, valueEnd);
  const whole = joined + last;
  const trimmed = joined && whole.slice(skip(SPACES, whole, 0), spaceBefore(whole, whole.length));
  const value = trimmed ? new Literal(text.slice(valueStart, valueEnd), trimmed) : last.trim() && last;
  return {
    keys: [text.slice(keyStart, spaceBefore(text, afterEquals - 1))],
    value,
    start,
    valueStart,
    valueEnd,
    end,
  };
}

function mapOf({ keys }: Section): ValueMap {
  const map: ValueMap = {};
  for (const [key, lines] of keys)
    put(map, key, lines.length > 1 ? lines.map(({ value }) => value) : (lines[0] as Assignment).value);
  return map;
}

function parse(source: Source): Parsed {
  const { text } = source;
  const top: Section = { headers: [], keys: new Map(), end: 0 };
  const sections = new Map<string, Section>();
  const assignments: Assignment[] = [];
  for (let start = 0, end, section = top; start < text.length; start = end) {
    end = lineEnd(text, start);
    if (skip(IGNORED, text, start) > start) continue;
    HEADER.lastIndex = skip(SPACES, text, start);
    const name = HEADER.exec(text)?.[1];
    if (name === undefined) {
      const assignment = readAssignment(text, start);
      const [key = ''] = assignment.keys;
      if (!section.keys.get(key)?.push(assignment)) section.keys.set(key, [assignment]);
      assignments.push(assignment);
      end = assignment.end;
    } else {
      if (top.keys.has(name)) throw atOffset(text, start, 'a section has the name of a key above it');
      sections.set(name, (section = sections.get(name) ?? { headers: [], keys: new Map(), end }));
      section.headers.push({ start, end });
    }
    section.end = end;
  }
  const value = mapOf(top);
  for (const [name, section] of sections) put(value, name, mapOf(section));
  const splicesTo = (next: Value): Splice[] =>
    new SectionEditor(source, separatorOf(text, assignments)).splicesTo(
      top,
      sections,
      value,
      topMap(next, 'INI'),
    );
  return { value, splicesTo };
}

class SectionEditor {
  readonly #splices: Splice[] = [];

  constructor(
    private readonly source: Source,
    private readonly separator: string,
  ) {}

  splicesTo(top: Section, sections: Map<string, Section>, old: ValueMap, map: ValueMap): Splice[] {
    const { text, eol } = this.source;
    const entries = Object.entries(map);
    this.#change(top, Object.fromEntries(entries.filter(([, value]) => !isMap(value))), []);
    for (const [name, section] of sections) {
      const value = getKey(map, name);
      if (value === old[name]) continue;
      this.#change(section, isMap(value) ? value : {}, [name]);
      for (const { start, end } of isMap(value) ? [] : section.headers)
        this.#splices.push(cut(this.#blankAbove(start), end));
    }
    let isFirst = text === '' && entries.every(([, value]) => isMap(value));
    for (const [name, value] of entries) {
      if (!isMap(value) || sections.has(name)) continue;
      if (!/^[^[\]\p{Cc}]+$/u.test(name))
        throw atKey([name], "a section's name can't be empty, or hold a bracket or control character");
      this.#splices.push(insert(text.length, `${isFirst ? '' : eol}[${name}]${eol}`));
      this.#change({ headers: [], keys: new Map(), end: text.length }, value, [name]);
      isFirst = false;
    }
    return this.#splices;
  }

  /** The blank line above a header goes with it, unless it ends a continued value. */
  #blankAbove(start: number): number {
    const { text } = this.source;
    const blank = lineAbove(text, start, /^\s*$/);
    return blank === undefined || lineAbove(text, blank, /\\\r?\n$/) !== undefined ? start : blank;
  }

  #change({ keys, end }: Section, map: ValueMap, path: KeyPath): void {
    for (const [key, lines] of keys) {
      const at = [...path, key];
      const { steps, added } = planList(lines, [getKey(map, key) ?? []].flat());
      for (const { member, value, before } of steps) {
        this.#insert(member.start, before, at);
        if (value === undefined) this.#splices.push(cut(member.start, member.end));
        else if (!same(member.value, value)) this.#splices.push(replaceValue(member, this.#text(value, at)));
      }
      this.#insert(
        lines.at(-1)?.end ?? end,
        added.map(({ value }) => value),
        at,
      );
    }
    for (const [key, value] of Object.entries(map)) {
      if (keys.has(key)) continue;
      if (!/^[^#;[=\s\p{Cc}][^=\p{Cc}]*(?<!\s)$/u.test(key))
        throw atKey(
          [...path, key],
          `a key can't be empty, hold "=" or a control character, or start with "#", ";" or "["`,
        );
      this.#insert(end, [value].flat(), [...path, key]);
    }
  }

  #insert(at: number, items: Value[], path: KeyPath): void {
    const lines = items.map(
      (item) => `${path.at(-1)}${this.separator}${this.#text(item, path)}${this.source.eol}`,
    );
    if (lines.length > 0) this.#splices.push(insert(at, lines.join('')));
  }

  #text(value: Value, path: KeyPath): string {
    const text = unquoted(value as Text, path);
    if (isContinued(text, text.length))
      throw atKey(path, "a value can't end in a backslash, which would join the next line to it");
    return text.replace(/\r?\n/g, this.source.eol);
  }
}

/** Everything becomes text. A list of one is its item, and a key with an empty list isn't there. */
function conform(map: ValueMap, path: KeyPath): ValueMap {
  let copy: ValueMap | undefined;
  for (const key of Object.keys(map)) {
    const value = map[key] as Value;
    if (typeof value === 'string') continue;
    const at = [...path, key];
    const items =
      isMap(value) && path.length === 0
        ? [conform(value, at)]
        : [value].flat().map((item) => textOf(item, at, 'INI'));
    const next = items.length > 1 ? items : items[0];
    if (next === undefined) delete (copy ??= { ...map })[key];
    else if (!same(next, value)) put((copy ??= { ...map }), key, next);
  }
  return copy ?? map;
}

function reread(text: string): unknown {
  const top = Object.create(null) as Record<string, unknown>;
  let [section, pending] = [top, ''];
  for (const [i, raw] of text.split(/\r?\n/).entries()) {
    if (/^[ \t]*[#;]/.test(raw)) continue;
    if (raw.endsWith('\\') && raw.replaceAll('\\\\', '').endsWith('\\')) {
      pending += `${raw.slice(0, -1)} `;
      continue;
    }
    const line = trim(pending + raw);
    const equals = line.indexOf('=');
    pending = '';
    if (line.startsWith('[') && line.endsWith(']'))
      section = (top[line.slice(1, -1)] ??= Object.create(null)) as typeof top;
    else if (equals > 0) {
      const [key, value] = [trim(line.slice(0, equals)), trim(line.slice(equals + 1))];
      const old = section[key];
      if (Array.isArray(old)) old.push(value);
      else section[key] = old === undefined ? value : [old, value];
    } else if (line !== '') throw atLine(i + 1, EXPECTED);
  }
  return top;
}

export const editor: Editor = editorFor({
  parse,
  reread,
  conform: (value) => conform(topMap(value, 'INI'), []),
  hasRepeatedKeys: true,
});
