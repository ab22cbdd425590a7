/** A fragment, read and checked, and what it makes of a file's value. */
import { checkNesting, Draft, keepingFloats } from './draft.ts';
import type { Claim, Fragment } from './editor.ts';
import { checkSize, ParsedFile } from './file.ts';
import { atKey, attempt, Refusal } from './refusal.ts';
import type { Syntax } from './syntax.ts';
import { identity, isMap, isNull, shapeOf, toJson, valueAt } from './value.ts';
import type { KeyPath, Value, ValueMap } from './value.ts';

export interface CheckedFragment {
  value: ValueMap;
  /** The items that each list must contain, by `pathId`. */
  append: Map<string, Value[]>;
  remove: string[][];
  /** Picks one of several documents. */
  kind: string | undefined;
}

export function pathId(path: KeyPath): string {
  return JSON.stringify(path);
}

export function kindOf(document: Value): string | undefined {
  const kind = toJson(valueAt(document, ['kind']) ?? null);
  return typeof kind === 'string' ? kind : undefined;
}

/** The items of a value, if it is a list in this format. */
export function itemsOf(syntax: Syntax, value: Value | undefined): Value[] | undefined {
  if (Array.isArray(value)) return value;
  if (value === undefined || isNull(value)) return [];
  return syntax.hasRepeatedKeys && !isMap(value) ? [value] : undefined;
}

function mapOf(syntax: Syntax, text: string): ValueMap {
  checkSize(text, 'it is');
  const file = syntax.parseFragment
    ? { value: syntax.parseFragment(text), hasDocuments: false }
    : new ParsedFile(syntax, text).confirm();
  if (file.hasDocuments) throw new Refusal('it has several documents, and must have one');
  if (!isMap(file.value)) throw new Refusal(`it is ${shapeOf(file.value)}, and must be a map`);
  return file.value;
}

function check(syntax: Syntax, { text, append = [], remove = [] }: Fragment): CheckedFragment {
  const value = mapOf(syntax, text);
  const keysOf = (path: KeyPath): string[] => {
    checkNesting(path, null);
    if (path.length === 0 || path.some((key) => typeof key === 'number'))
      throw atKey(path, 'append and remove take a key of a map, and no item of a list');
    return (syntax.conformPath?.(path) ?? path).map(String);
  };
  const liesInValue = (path: KeyPath): boolean =>
    path.some((_, i) => !isMap(valueAt(value, path.slice(0, i)) ?? {}));
  const lists = append.map(keysOf).map((path) => {
    const list = valueAt(value, path);
    const items = list === undefined || isNull(list) || liesInValue(path) ? undefined : itemsOf(syntax, list);
    if (!items) throw atKey(path, 'append names it, but it is not a list of the fragment');
    if (syntax.hasRepeatedKeys && items.includes(''))
      throw atKey(path, "an empty item clears the list, so it can't be appended");
    return [pathId(path), items] as const;
  });
  const removed = remove.map(keysOf);
  const both = removed.find((path) => valueAt(value, path) !== undefined || liesInValue(path));
  if (both) throw atKey(both, 'remove names it, but the fragment sets it');
  return { value, append: new Map(lists), remove: removed, kind: kindOf(value) };
}

export function readFragment(syntax: Syntax, fragment: Fragment): CheckedFragment {
  const checked = attempt(() => check(syntax, fragment));
  if (checked.ok) return checked.value;
  const { ok, error, ...place } = checked;
  throw new Refusal(`in the fragment, ${error}`, place);
}

export function claimsOf({ value, append, remove }: CheckedFragment): Claim[] {
  function beneath(map: ValueMap, parent: KeyPath): Claim[] {
    return Object.entries(map).flatMap(([key, member]): Claim[] => {
      const path = [...parent, key];
      if (!isMap(member)) return [{ path, how: append.has(pathId(path)) ? 'append' : 'set' }];
      return Object.keys(member).length > 0 ? beneath(member, path) : [{ path, how: 'map' }];
    });
  }
  return [...beneath(value, []), ...remove.map((path): Claim => ({ path, how: 'remove' }))];
}

function appended(syntax: Syntax, list: Value[], items: Value[]): Value[] {
  const inEffect = syntax.hasRepeatedKeys ? list.slice(list.lastIndexOf('') + 1) : list;
  const present = new Set(inEffect.map(identity));
  const isNew = (item: Value): boolean => present.size < present.add(identity(item)).size;
  return [...list, ...items.filter(isNew)];
}

export function mergeInto(syntax: Syntax, document: Value, fragment: CheckedFragment): Value {
  const draft = new Draft(document);
  function merge(old: Value | undefined, value: Value, path: KeyPath): void {
    const isVacant = old === undefined || isNull(old);
    const items = fragment.append.size > 0 ? fragment.append.get(pathId(path)) : undefined;
    const list = items && itemsOf(syntax, old);
    if (!isVacant && (isMap(old) !== isMap(value) || (items && !list)))
      throw atKey(path, `the file has ${shapeOf(old)} here, but the fragment has ${shapeOf(value)}`);
    if (isMap(value)) {
      if (isVacant) draft.set(path, {});
      for (const [key, member] of Object.entries(value)) merge(valueAt(old, [key]), member, [...path, key]);
    } else if (items && list) draft.set(path, appended(syntax, list, items));
    else draft.set(path, keepingFloats(old, value, syntax.hasTypedFloats));
  }
  merge(document, fragment.value, []);
  for (const path of fragment.remove) {
    if (path.every((_, i) => isMap(draft.get(path.slice(0, i))))) draft.delete(path);
  }
  return syntax.conform?.(draft.value) ?? draft.value;
}
