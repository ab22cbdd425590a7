/** Kubernetes' list functions, and CEL's libraries of lists and sets. */
import { raise, type Meter } from '../cost.ts';
import { forEachType, type Library } from '../overload.ts';
import {
  Boxed,
  compare,
  equal,
  includes,
  int,
  Optional,
  typeName,
  uint,
  type Count,
  type Value,
} from '../values.ts';

function meteredCompare(a: Value, b: Value, meter: Meter): number {
  meter.charge(1);
  if (typeof a === 'string' || a instanceof Uint8Array) meter.chargeText(a.length);
  return compare(a, b);
}

/** The first of each pair, in the order of the second. */
export function sortByKeys(pairs: [Value, Value][], meter: Meter): Value[] {
  return pairs.sort(([, a], [, b]) => meteredCompare(a, b, meter)).map(([item]) => item);
}

function isSorted(list: Value[], meter: Meter): boolean {
  return list.every((item, i) => i === 0 || meteredCompare(list[i - 1] ?? null, item, meter) <= 0);
}

function extreme(sign: number): (list: Value[], meter: Meter) => Value {
  return (list, meter) => {
    if (list.length === 0) raise(`an empty list has no ${sign < 0 ? 'min' : 'max'}`);
    return list.reduce((best, item) => (meteredCompare(item, best, meter) * sign > 0 ? item : best));
  };
}

function sum<T>(list: T[], add: (total: T, item: T) => T, zero: T, meter: Meter): T {
  meter.charge(list.length);
  return list.reduce(add, zero);
}

function flatten(list: Value[], depth: bigint, meter: Meter): Value[] {
  if (depth < 0) raise('the depth must not be negative');
  meter.charge(1 + list.length);
  return list.flatMap((item) =>
    Array.isArray(item) && depth > 0 ? flatten(item, depth - 1n, meter) : [item],
  );
}

function distinct(list: Value[], meter: Meter): Value[] {
  const kept: Value[] = [];
  for (const item of list) if (!includes(kept, item, meter)) kept.push(item);
  return kept;
}

function containsAll(list: Value[], items: Value[], meter: Meter): boolean {
  return items.every((item) => includes(list, item, meter));
}

function unwrap(list: Value[], meter: Meter): Value[] {
  meter.charge(list.length);
  return list.flatMap((item) => {
    if (!(item instanceof Optional)) return raise(`${typeName(item)} is not optional`);
    return item.value === undefined ? [] : [item.value];
  });
}

export const LISTS: Library = {
  '.isSorted(list<O>): bool': isSorted,
  '.min(list<O>): O': extreme(-1),
  '.max(list<O>): O': extreme(1),
  '.sum(list<int>): int': (list: bigint[], meter: Meter) => sum(list, (a, b) => int(a + b), 0n, meter),
  '.sum(list<double>): double': (list: number[], meter: Meter) => sum(list, (a, b) => a + b, 0, meter),
  '.sum(list<uint>): uint': (list: Count[], meter: Meter) =>
    sum(list, (a, b) => uint(a.id + b.id), uint(0n), meter),
  '.sum(list<duration>): duration': (list: Count[], meter: Meter) =>
    sum(list, (a, b) => new Boxed('duration', int(a.id + b.id)), new Boxed<bigint>('duration', 0n), meter),
  '.indexOf(list<T>, T): int': (list: Value[], wanted: Value, meter: Meter) =>
    BigInt(list.findIndex((item) => equal(item, wanted, meter))),
  '.lastIndexOf(list<T>, T): int': (list: Value[], wanted: Value, meter: Meter) =>
    BigInt(list.findLastIndex((item) => equal(item, wanted, meter))),
  '.slice(list<T>, int, int): list<T>': (list: Value[], start: bigint, end: bigint, meter: Meter) => {
    if (start < 0 || start > end || end > list.length)
      raise(`a list of ${list.length} has no slice ${start} to ${end}`);
    meter.charge(Number(end - start));
    return list.slice(Number(start), Number(end));
  },
  '.flatten(list<dyn>): list<dyn>': (list: Value[], meter: Meter) => flatten(list, 1n, meter),
  '.flatten(list<dyn>, int): list<dyn>': flatten,
  '.distinct(list<T>): list<T>': distinct,
  '.reverse(list<T>): list<T>': (list: Value[], meter: Meter) => {
    meter.charge(list.length);
    return list.toReversed();
  },
  '.sort(list<O>): list<O>': (list: Value[], meter: Meter) =>
    list.toSorted((a, b) => meteredCompare(a, b, meter)),
  'lists.range(int): list<int>': (length: bigint, meter: Meter) => {
    meter.charge(Math.max(0, Number(length)));
    return Array.from({ length: Number(length) }, (_, index) => BigInt(index));
  },
  '.first(list<T>): optional<T>': (list: Value[]) => new Optional(list[0]),
  '.last(list<T>): optional<T>': (list: Value[]) => new Optional(list.at(-1)),
  ...forEachType(['optional.unwrap', '.unwrapOpt'], (name) => ({
    [`${name}(list<optional<T>>): list<T>`]: unwrap,
  })),
  'sets.contains(list<T>, list<T>): bool': containsAll,
  'sets.equivalent(list<T>, list<T>): bool': (a: Value[], b: Value[], meter: Meter) =>
    containsAll(a, b, meter) && containsAll(b, a, meter),
  'sets.intersects(list<T>, list<T>): bool': (a: Value[], b: Value[], meter: Meter) =>
    b.length > 0 && a.some((item) => includes(b, item, meter)),
};
