/** What the formats of `key=value` lines share. They hold only text. */
import { atKey } from '../refusal.ts';
import { cut, insert, type Splice } from '../splices.ts';
import type { Source } from '../syntax.ts';
import { isMap, isScalar, Literal, put, same, shapeOf } from '../value.ts';
import type { KeyPath, Value, ValueMap } from '../value.ts';
import { planMap, type Entry } from './members.ts';

export type Text = string | Literal;

/** `start` and `end` take in its whole lines. */
export interface Assignment extends Entry {
  start: number;
  valueStart: number;
  valueEnd: number;
  end: number;
}

/** Numbers and booleans become text. */
export function textOf(value: Value, path: KeyPath, format: string): Text {
  if (value === null || !isScalar(value))
    throw atKey(
      path,
      `${format} can't hold ${value === null ? 'null' : shapeOf(value)} here: write it as a string`,
    );
  return value instanceof Literal ? value : String(value);
}

export function topMap(value: Value, format: string): ValueMap {
  if (!isMap(value)) throw atKey([], `${format} needs a map here, not ${shapeOf(value)}`);
  return value;
}

/** For formats without quotes, in which a line is read as it stands, less the space around it. */
export function unquoted(value: Text, path: KeyPath): string {
  if (value instanceof Literal) return value.text;
  if (/[^\P{Cc}\t]/u.test(value)) throw atKey(path, "a value can't hold a newline or control character");
  if (/^[ \t]|[ \t]$/.test(value)) throw atKey(path, "a value can't start or end with a space");
  return value;
}

/** For the second parsers. It takes off only spaces and tabs. */
export function trim(text: string): string {
  return text.replace(/^[ \t]+|(?<![ \t])[ \t]+$/g, '');
}

export function replaceValue({ valueStart, valueEnd }: Assignment, text: string): Splice {
  return { start: valueStart, end: valueEnd, text };
}

/** The `=` of the last assignment, with its spaces. */
export function separatorOf(text: string, assignments: readonly Assignment[]): string {
  const last = assignments.findLast(({ value }) => value !== '');
  return last && /[ \t]=[ \t]+$/.test(text.slice(Math.max(last.start, last.valueStart - 40), last.valueStart))
    ? ' = '
    : '=';
}

/** For a file that is one flat map. New keys go at its end, where they have the last word. */
export function flatSplices(
  { text, eol }: Source,
  assignments: readonly Assignment[],
  map: ValueMap,
  write: { value(value: Text, key: string, old?: Assignment): string; key(key: string): string },
): Splice[] {
  const { steps, added } = planMap(assignments, map);
  const edits = steps.flatMap(({ member, value }) => {
    if (value === undefined) return cut(member.start, member.end);
    return same(member.value, value)
      ? []
      : replaceValue(member, write.value(value as Text, member.keys[0] as string, member));
  });
  const lines = added.map(
    ({ keys: [key = ''], value }) => write.key(key) + write.value(value as Text, key) + eol,
  );
  return [...edits, insert(text.length, lines.join(''))];
}

/** One flat map of text. The keys of nested maps are joined by dots. */
export function flattened(value: Value, format: string): ValueMap {
  const top = topMap(value, format);
  if (Object.values(top).every((member) => typeof member === 'string' || member instanceof Literal))
    return top;
  const flat: ValueMap = {};
  function visit(map: ValueMap, prefix: string): void {
    for (const [name, member] of Object.entries(map)) {
      if (isMap(member)) visit(member, `${prefix}${name}.`);
      else put(flat, prefix + name, textOf(member, [prefix + name], format));
    }
  }
  visit(top, '');
  return flat;
}

export function flatPath(path: KeyPath): KeyPath {
  return path.length > 1 ? [path.join('.')] : path;
}
