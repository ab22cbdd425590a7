/** Undo by key: what a merge changed in a value, in a form that can be stored, and how it goes back. */
import { getKey } from '../api/json.ts';
import { Draft } from './draft.ts';
import type { Undo } from './editor.ts';
import { itemsOf, pathId, type CheckedFragment } from './fragment.ts';
import type { Syntax } from './syntax.ts';
import { identity, isMap, isScalar, Literal, same, type Value } from './value.ts';

type Change = Undo['keys'][number];
type Stored = null | boolean | number | string | Stored[] | { [key: string]: Stored };

const EMPTY_MAP = '{}';

/** An array's first item says what it stands for. */
function toStored(value: Value): Stored {
  if (Array.isArray(value)) return ['list', ...value.map(toStored)];
  if (!isScalar(value)) return Object.fromEntries(Object.entries(value).map(([k, v]) => [k, toStored(v)]));
  if (value instanceof Literal) return ['literal', value.text, toStored(value.json), value.kind ?? null];
  if (typeof value === 'bigint') return ['bigint', String(value)];
  return typeof value === 'number' && !Number.isFinite(value) ? ['number', String(value)] : value;
}

function fromStored(stored: Stored): Value {
  if (typeof stored !== 'object' || stored === null) return stored;
  if (!Array.isArray(stored))
    return Object.fromEntries(Object.entries(stored).map(([k, v]) => [k, fromStored(v)]));
  if (stored[0] === 'list') return stored.slice(1).map(fromStored);
  const [tag, text, json, kind] = stored as [string, string, Stored, Literal['kind'] | null];
  if (tag === 'literal') return new Literal(text, fromStored(json) as Literal['json'], kind ?? undefined);
  return tag === 'bigint' ? BigInt(text) : Number(text);
}

function encode(value: Value): string {
  return JSON.stringify(toStored(value));
}

function decode(text: string | undefined): Value | undefined {
  return text === undefined ? undefined : fromStored(JSON.parse(text) as Stored);
}

/** The list without the last occurrence of each of `items`. */
function without(list: readonly Value[], items: readonly Value[]): Value[] {
  const counts = new Map<string, number>();
  for (const id of items.map(identity)) counts.set(id, (counts.get(id) ?? 0) + 1);
  const stays = (item: Value): boolean => {
    const id = identity(item);
    const count = counts.get(id) ?? 0;
    counts.set(id, count - 1);
    return count <= 0;
  };
  return list.toReversed().filter(stays).reverse();
}

/**
 * A map that the merge made is one change, to an empty map, followed by a change for each of its keys. So is a map
 * that one of the merges in `records` made, so that the last to leave it takes it away.
 */
export function changesBetween(
  syntax: Syntax,
  [original, merged]: [Value, Value],
  { append }: CheckedFragment,
  records: readonly Undo[],
): Change[] {
  const made = records.flatMap(({ keys }) => keys.filter(({ after }) => after === EMPTY_MAP));
  const madeAt = new Map(made.map((change) => [pathId(change.path), change]));
  const changes: Change[] = [];
  function visit(before: Value | undefined, after: Value | undefined, path: string[]): void {
    if (same(before, after)) return;
    const change = (): Change => ({ path, ...(before !== undefined && { before: encode(before) }) });
    if (after === undefined) changes.push(change());
    else if (isMap(after)) {
      const making = isMap(before) ? madeAt.get(pathId(path)) : { ...change(), after: EMPTY_MAP };
      if (making) changes.push(making);
      const old = isMap(before) ? before : {};
      for (const key of Object.keys(old))
        if (old[key] !== getKey(after, key)) visit(old[key], getKey(after, key), [...path, key]);
      for (const key of Object.keys(after))
        if (!Object.hasOwn(old, key)) visit(undefined, after[key], [...path, key]);
    } else if (append.has(pathId(path))) {
      const items = without(itemsOf(syntax, after) ?? [], itemsOf(syntax, before) ?? []);
      changes.push({ ...change(), after: encode(items), appended: true });
    } else changes.push({ ...change(), after: encode(after) });
  }
  visit(original, merged, []);
  return changes;
}

/** Puts back each key that still holds what the merge wrote. Items that `next` appends too keep their place. */
export function revert(syntax: Syntax, document: Value, changes: Change[], next?: CheckedFragment): Value {
  const draft = new Draft(document);
  for (const { path, appended, ...sides } of changes.toReversed()) {
    if (!isMap(draft.get(path.slice(0, -1)))) continue;
    const [before, after, current] = [decode(sides.before), decode(sides.after), draft.get(path)];
    let value = before;
    if (appended) {
      const list = itemsOf(syntax, current);
      if (!list || current === undefined) continue;
      const rest = without(list, without(after as Value[], next?.append.get(pathId(path)) ?? []));
      if (rest.length > 0 || itemsOf(syntax, before)?.length) value = rest;
    } else if (!same(current, after) && !syntax.isMarked) continue;
    if (value === undefined) draft.delete(path);
    else draft.set(path, value);
  }
  return syntax.conform?.(draft.value) ?? draft.value;
}
