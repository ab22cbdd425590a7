/** CEL's values at run time. An `int` is a bigint, and a `double` a number. */
import { compareUtf8, goJson } from '../api/go-json.ts';
import type { Json } from '../api/json.ts';
import { raise, type Meter } from './cost.ts';

export type Key = string | bigint | boolean;
export type Value = null | Key | number | Uint8Array | Value[] | Map<Key, Value> | Optional | Boxed;

/** An object of a schema, keyed by its escaped field names. */
export class Struct extends Map<Key, Value> {
  private hiddenText?: string;

  constructor(private readonly hiddenFields: () => Json) {
    super();
  }

  /** The fields that a rule can't name, as text. They still count when two objects are compared. */
  get hidden(): string {
    return (this.hiddenText ??= goJson(this.hiddenFields()));
  }
}

/** A JSON object that has no schema. A key that is null can be read, but is absent to `has()`. */
export class Untyped extends Map<Key, Value> {}

export class Optional {
  constructor(readonly value: Value | undefined) {}
}
export const NONE = new Optional(undefined);

/** A value of any other type, such as `uint` or `ip`. Two of one type are equal when their ids are. */
export class Boxed<Id extends bigint | string = bigint | string, Detail = unknown> {
  constructor(
    readonly type: string,
    readonly id: Id,
    readonly detail: Detail = undefined as Detail,
  ) {}
}
/** A `uint`, or a `duration` or `timestamp` in nanoseconds. */
export type Count = Boxed<bigint>;
/** Its detail is its zone, in minutes ahead of UTC. */
export type Timestamp = Boxed<bigint, number>;

/** The lists of type `set` (no keys) or `map`. Their order doesn't count, and adding to them merges. */
export const listKeys = new WeakMap<Value[], readonly string[]>();

/** The values that fit their format, but that the API server can't convert for a rule, and why. */
export const unconvertible = new WeakMap<object, string>();

const PRIMITIVES: Record<string, string> = {
  string: 'string',
  bigint: 'int',
  number: 'double',
  boolean: 'bool',
};

export function typeName(value: Value): string {
  if (typeof value !== 'object') return PRIMITIVES[typeof value] ?? 'dyn';
  if (value === null) return 'null_type';
  if (Array.isArray(value)) return 'list';
  if (value instanceof Map) return value instanceof Struct ? 'object' : 'map';
  if (value instanceof Boxed) return value.type;
  return value instanceof Optional ? 'optional' : 'bytes';
}

export function int(value: bigint): bigint {
  return BigInt.asIntN(64, value) === value ? value : raise('integer overflow');
}

export function uint(value: bigint): Count {
  return BigInt.asUintN(64, value) === value ? new Boxed('uint', value) : raise('unsigned integer overflow');
}

export function numberOf(value: Value): number | bigint | undefined {
  if (typeof value === 'number' || typeof value === 'bigint') return value;
  return value instanceof Boxed && value.type === 'uint' ? (value as Count).id : undefined;
}

/** Numbers that are equal are the same key, whatever their type. */
export function keyOf(value: Value): Key | undefined {
  if (typeof value === 'string' || typeof value === 'boolean') return value;
  const number = numberOf(value);
  return typeof number === 'bigint' || Number.isInteger(number) ? BigInt(number ?? 0) : undefined;
}

function order<T>(a: T, b: T): number {
  if (a < b) return -1;
  if (a > b) return 1;
  return a >= b ? 0 : NaN;
}

/** Negative, zero or positive. NaN when either is NaN. */
export function compare(a: Value, b: Value): number {
  const [x, y] = [numberOf(a), numberOf(b)];
  if (x !== undefined && y !== undefined) return order(x, y);
  if (typeof a === 'string' && typeof b === 'string') return compareUtf8(a, b);
  if (typeof a === 'boolean' && typeof b === 'boolean') return order(a, b);
  if (a instanceof Uint8Array && b instanceof Uint8Array) return Buffer.compare(a, b);
  if (a instanceof Boxed && b instanceof Boxed && a.type === b.type) return order(a.id, b.id);
  return raise(`${typeName(a)} and ${typeName(b)} can't be ordered`);
}

export function equal(a: Value, b: Value, meter: Meter): boolean {
  meter.charge(0.5);
  if (typeof a === 'string') {
    if (typeof b === 'string' && a.length === b.length) meter.chargeText(a.length);
    return a === b;
  }
  if (numberOf(a) !== undefined) return numberOf(b) !== undefined && compare(a, b) === 0;
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && equalLists(a, b, meter);
  if (a instanceof Map) return b instanceof Map && a.size === b.size && equalMaps(a, b, meter);
  if (a instanceof Optional) return b instanceof Optional && equalIfPresent(a.value, b.value, meter);
  if (a instanceof Boxed) return b instanceof Boxed && a.type === b.type && a.id === b.id;
  if (!(a instanceof Uint8Array && b instanceof Uint8Array)) return a === b;
  meter.chargeText(a.length);
  return compare(a, b) === 0;
}

function equalIfPresent(a: Value | undefined, b: Value | undefined, meter: Meter): boolean {
  return a === undefined || b === undefined ? a === b : equal(a, b, meter);
}

function equalLists(a: Value[], b: Value[], meter: Meter): boolean {
  if (a.every((item, index) => equalIfPresent(item, b[index], meter))) return true;
  return listKeys.has(a) && b.every((item) => includes(a, item, meter));
}

function equalMaps(a: Map<Key, Value>, b: Map<Key, Value>, meter: Meter): boolean {
  for (const [key, value] of a) if (!equalIfPresent(value, b.get(key), meter)) return false;
  return !(a instanceof Struct && b instanceof Struct) || equal(a.hidden, b.hidden, meter);
}

export function includes(list: Value[], value: Value, meter: Meter): boolean {
  return list.some((item) => equal(value, item, meter));
}

export function concatenate(a: Value[], b: Value[], meter: Meter): Value[] {
  meter.charge((a.length + b.length) / 4);
  const keys = listKeys.get(a);
  if (!keys) return a.concat(b);
  const identity = (item: Value): Value =>
    keys.length > 0 && item instanceof Map ? keys.map((key) => item.get(key) ?? null) : item;
  const merged = [...a];
  for (const item of b) {
    const index = merged.findIndex((other) => equal(identity(other), identity(item), meter));
    merged[index < 0 ? merged.length : index] = item;
  }
  listKeys.set(merged, keys);
  return merged;
}
