/** The values that files hold, and the paths that lead to them. */
import { fromInteger, getKey, setKey, type Json } from '../api/json.ts';
import type { Claim } from './editor.ts';

/** Keys of maps, and indexes of lists. */
export type KeyPath = readonly (string | number)[];

/** A scalar whose spelling JSON would lose, such as `1.0`, `0644`, `yes` or a TOML date. */
export class Literal {
  readonly text: string;
  readonly json: null | boolean | number | bigint | string;
  /** What sets it apart from its JSON value. `shell` is text that `sh` expands. */
  readonly kind: 'float' | 'date' | 'shell' | undefined;

  constructor(text: string, json: Literal['json'], kind?: Literal['kind']) {
    this.text = text;
    this.json = json;
    this.kind = kind;
  }
}

export type Scalar = Literal['json'] | Literal;
export type Value = Scalar | Value[] | ValueMap;
export interface ValueMap {
  [key: string]: Value;
}

export function isMap(value: unknown): value is ValueMap {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof Literal);
}

export function isScalar(value: Value): value is Scalar {
  return typeof value !== 'object' || value === null || value instanceof Literal;
}

export function isNull(value: Value): boolean {
  return value === null || (value instanceof Literal && value.json === null);
}

/** For messages. */
export function shapeOf(value: Value): string {
  return Array.isArray(value) ? 'a list' : isMap(value) ? 'a map' : 'a single value';
}

export function integer(text: string, value: bigint): Scalar {
  const json = Number.isSafeInteger(Number(value)) ? fromInteger(value) : value;
  return String(value) === text ? json : new Literal(text, json);
}

export function float(text: string, value: number): Scalar {
  const isPlain = Number.isFinite(value) && !Number.isInteger(value) && String(value) === text;
  return isPlain ? value : new Literal(text, value, 'float');
}

/** Assigns like `setKey`, but is quick for the usual key. */
export function put(map: ValueMap, key: string, value: Value): void {
  if (key === '__proto__') setKey(map, key, value);
  else map[key] = value;
}

function mapScalars(value: Value, change: (scalar: Scalar) => Value): Value {
  if (isScalar(value)) return change(value);
  if (Array.isArray(value)) return value.map((item) => mapScalars(item, change));
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, mapScalars(member, change)]));
}

/** A date becomes its text. So do infinity and NaN, which JSON lacks. */
export function toJson(value: Value): Json {
  return mapScalars(value, (scalar) => {
    if (!(scalar instanceof Literal)) return scalar;
    return typeof scalar.json === 'number' && !Number.isFinite(scalar.json) ? scalar.text : scalar.json;
  }) as Json;
}

export function valueAt(root: Value | undefined, path: KeyPath): Value | undefined {
  return path.reduce<Value | undefined>((value, key) => {
    if (Array.isArray(value)) return /^\d+$/.test(String(key)) ? value[Number(key)] : undefined;
    return isMap(value) ? getKey(value, String(key)) : undefined;
  }, root);
}

export function isFloat(value: Value | undefined): boolean {
  if (value instanceof Literal) return value.kind === 'float';
  return typeof value === 'number' && !Number.isSafeInteger(value);
}

/** A text that two values share exactly if they are the same. */
export function identity(value: Value): string {
  if (Array.isArray(value)) return `[${value.map(identity).join()}]`;
  if (isMap(value)) {
    const members = Object.entries(value).map(([key, member]) => JSON.stringify(key) + identity(member));
    return `{${members.sort().join()}}`;
  }
  const [json, kind] = value instanceof Literal ? [value.json, value.kind] : [value];
  return (isFloat(value) ? 'float' : (kind ?? '')) + (typeof json === 'string' ? JSON.stringify(json) : json);
}

/** Spelling and the order of keys don't count. 1.0 differs from 1. */
export function same(a: Value | undefined, b: Value | undefined): boolean {
  if (a === b) return true;
  if (a === undefined || b === undefined) return false;
  if (Array.isArray(a))
    return Array.isArray(b) && a.length === b.length && a.every((item, i) => same(item, b[i]));
  if (!isMap(a)) return isScalar(b) && identity(a) === identity(b);
  const keys = Object.keys(a);
  return isMap(b) && keys.length === Object.keys(b).length && keys.every((k) => same(a[k], getKey(b, k)));
}

/** The keys whose values differ. A list counts as one value, and a map that one side lacks as its keys. */
export function differences(a: Value | undefined, b: Value | undefined): string[][] {
  const found: string[][] = [];
  function visit(x: Value | undefined, y: Value | undefined, path: string[]): void {
    if (x === y) return;
    const [from, to] = [x === undefined ? {} : x, y === undefined ? {} : y];
    const count = found.length;
    if (isMap(from) && isMap(to)) {
      for (const key of Object.keys(from)) {
        if (from[key] !== getKey(to, key)) visit(from[key], getKey(to, key), [...path, key]);
      }
      for (const key of Object.keys(to))
        if (!Object.hasOwn(from, key)) visit(undefined, to[key], [...path, key]);
      if (found.length === count && (x === undefined || y === undefined)) found.push(path);
    } else if (!same(x, y)) found.push(path);
  }
  visit(a, b, []);
  return found;
}

/** As users write a field's path: `plugins['io.containerd.cri'].mirrors[0]`. */
export function keyName(path: KeyPath): string {
  const steps = path.map((key, i) => {
    if (typeof key === 'number') return `[${key}]`;
    if (/^[A-Za-z_][\w-]*$/.test(key)) return i === 0 ? key : `.${key}`;
    return `['${JSON.stringify(key).slice(1, -1).replaceAll("'", "\\'")}']`;
  });
  return steps.join('') || 'the top of the file';
}

/**
 * The first key that both claim, if there is one. A claim covers all beneath its key. Two appends to one list
 * clash too, since either's undo could take an item that the other needs.
 */
export function clashOf(a: readonly Claim[], b: readonly Claim[]): KeyPath | undefined {
  function within(inner: readonly Claim[], outer: readonly Claim[]): KeyPath | undefined {
    const owned = new Set(outer.filter(({ how }) => how !== 'map').map(({ path }) => JSON.stringify(path)));
    return inner.find(({ path }) => path.some((_, i) => owned.has(JSON.stringify(path.slice(0, i + 1)))))
      ?.path;
  }
  return within(a, b) ?? within(b, a);
}
