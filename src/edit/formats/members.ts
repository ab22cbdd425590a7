/** Decides what becomes of each member of a list or map that is in the text, so that few of them change. */
import { getKey } from '../../api/json.ts';
import { identity, isMap, put, same, valueAt, type Value, type ValueMap } from '../value.ts';

/** `keys` is empty for an item of a list, and longer than one for a dotted key. */
export interface Entry {
  keys: readonly string[];
  value: Value;
}

export interface Step<M> {
  member: M;
  /** Its new value. Without one, it goes. */
  value: Value | undefined;
  /** New items that go before it. */
  before: Value[];
}

export interface Plan<M> {
  steps: Step<M>[];
  /** What goes after the last member. */
  added: Entry[];
}

/** Of a repeated key, the last counts. */
export function mapOf(entries: readonly Entry[]): ValueMap {
  const map: ValueMap = {};
  for (const { keys, value } of entries) put(map, keys[0] as string, value);
  return map;
}

export function planList<M extends { value: Value }>(
  members: readonly M[],
  items: readonly Value[],
): Plan<M> {
  const start = members.findIndex(({ value }, i) => !same(value, items[i]));
  const settled = start < 0 ? members.length : start;
  const oldIds = members.slice(settled).map(({ value }) => identity(value));
  const newIds = items.slice(settled).map(identity);
  const [had, wanted] = [new Set(oldIds), new Set(newIds)];
  let next = 0;
  const steps = members.map((member, index): Step<M> => {
    const [i, before] = [index - settled, [] as Value[]];
    const id = oldIds[i];
    if (id === undefined) return { member, value: member.value, before };
    for (let nextId; (nextId = newIds[next]) !== undefined; next++) {
      const surplus = oldIds.length - i - (newIds.length - next);
      // Above 0 the member goes, below 0 the item comes in before it, and at 0 the member becomes the item.
      const lean =
        id === nextId
          ? 0
          : Number(had.has(nextId)) - Number(wanted.has(id)) || (had.has(nextId) ? surplus : 0);
      if (lean > 0) break;
      if (lean === 0) return { member, value: items[settled + next++], before };
      before.push(items[settled + next] as Value);
    }
    // Items that were to go before a member that goes wait for the next one.
    next -= before.length;
    return { member, value: undefined, before: [] };
  });
  return { steps, added: items.slice(settled + next).map((value) => ({ keys: [], value })) };
}

/** The keys of `map` that none of `kept` writes, where `kept` are the dotted keys that start with `prefix`. */
function missing(kept: readonly Entry[], map: ValueMap, prefix: readonly string[]): Entry[] {
  const groups = new Map<string | undefined, Entry[]>();
  for (const entry of kept) {
    const key = entry.keys[prefix.length];
    if (!groups.get(key)?.push(entry)) groups.set(key, [entry]);
  }
  return Object.entries(map).flatMap(([key, value]) => {
    const group = groups.get(key);
    if (!group) return { keys: [...prefix, key], value };
    const isDotted = group.some(({ keys }) => keys.length > prefix.length + 1);
    return isDotted && isMap(value) ? missing(group, value, [...prefix, key]) : [];
  });
}

function planDottedMap<M extends Entry>(members: readonly M[], map: ValueMap): Plan<M> {
  const steps = members.map((member): Step<M> => {
    const leadsThroughMaps = member.keys.every((_, i) => isMap(valueAt(map, member.keys.slice(0, i))));
    return { member, value: leadsThroughMaps ? valueAt(map, member.keys) : undefined, before: [] };
  });
  const kept = steps.filter(({ value }) => value !== undefined).map(({ member }) => member);
  return { steps, added: missing(kept, map, []) };
}

/** Of a repeated key, the last is changed, and all are removed. */
export function planMap<M extends Entry>(members: readonly M[], map: ValueMap): Plan<M> {
  if (members.some(({ keys }) => keys.length > 1)) return planDottedMap(members, map);
  const seen = new Set<string>();
  const steps = members.toReversed().map((member): Step<M> => {
    const key = member.keys[0] as string;
    const value = getKey(map, key);
    const isShadowed = seen.size === seen.add(key).size;
    return { member, value: isShadowed && value !== undefined ? member.value : value, before: [] };
  });
  const added = Object.keys(map).filter((key) => !seen.has(key));
  return { steps: steps.reverse(), added: added.map((key) => ({ keys: [key], value: map[key] as Value })) };
}

/** The plan that gives a collection a new value, if that is a collection of the same shape. */
export function planFor<M extends Entry>(
  old: Value,
  members: readonly M[],
  value: Value,
): Plan<M> | undefined {
  if (Array.isArray(old) && Array.isArray(value)) return planList(members, value);
  return isMap(old) && isMap(value) ? planMap(members, value) : undefined;
}
