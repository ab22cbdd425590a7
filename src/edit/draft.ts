/** A value under edit. What no edit reaches stays the same object, which makes comparing it quick. */
import { getKey, nestsDeeperThan } from '../api/json.ts';
import { MAX_NESTING } from '../api/limits.ts';
import { atKey, TOO_DEEP } from './refusal.ts';
import {
  isFloat,
  isMap,
  Literal,
  put,
  shapeOf,
  valueAt,
  type KeyPath,
  type Value,
  type ValueMap,
} from './value.ts';

type Container = Value[] | ValueMap;

/** JSON data can't tell 2 from 2.0, so a whole number follows the float that it replaces. */
export function keepingFloats(old: Value | undefined, value: Value, areTyped = false): Value {
  if (old === undefined) return value;
  if (Array.isArray(value)) return value.map((item, i) => keepingFloats(valueAt(old, [i]), item, areTyped));
  if (isMap(value)) {
    const members = Object.entries(value);
    return Object.fromEntries(members.map(([k, v]) => [k, keepingFloats(valueAt(old, [k]), v, areTyped)]));
  }
  if (typeof value !== 'number' || isFloat(value) || !isFloat(old)) return value;
  if (old instanceof Literal && old.json === value) return old;
  return areTyped ? new Literal(`${value}.0`, value, 'float') : value;
}

export function checkNesting(path: KeyPath, value: Value): void {
  // To this count, a `Literal` is one more level.
  if (path.length > MAX_NESTING || nestsDeeperThan(value, MAX_NESTING + 1 - path.length))
    throw atKey(path.slice(0, 3), TOO_DEEP);
}

export class Draft {
  readonly #copies = new Set<Value>();

  constructor(public value: Value) {}

  get(path: KeyPath): Value | undefined {
    return valueAt(this.value, path);
  }

  /** Makes the maps that lead to the key. A null on the way counts as missing. */
  set(path: KeyPath, value: Value): void {
    if (path.length === 0) this.value = value;
    else assign(this.#parentOf(path), path, path.length - 1, value);
  }

  delete(path: KeyPath): void {
    if (path.length === 0) return this.set(path, {});
    if (this.get(path) === undefined) return;
    const [parent, key] = [this.#parentOf(path), path.at(-1)];
    if (Array.isArray(parent)) parent.splice(Number(key), 1);
    else delete parent[String(key)];
  }

  #parentOf(path: KeyPath): Container {
    let parent = (this.value = this.#own(this.value, path, 0));
    for (let i = 0; i < path.length - 1; i++) {
      const child = Array.isArray(parent) ? parent[Number(path[i])] : getKey(parent, String(path[i]));
      const copy = this.#own(child, path, i + 1);
      assign(parent, path, i, copy);
      parent = copy;
    }
    return parent;
  }

  #own(value: Value | undefined, path: KeyPath, depth: number): Container {
    value ??= typeof path[depth] === 'number' ? [] : {};
    if (value instanceof Literal && value.json === null) value = {};
    if (!Array.isArray(value) && !isMap(value))
      throw atKey(path.slice(0, depth), `the file has ${shapeOf(value)} here, which has no fields`);
    if (this.#copies.has(value)) return value;
    const copy = Array.isArray(value) ? [...value] : { ...value };
    this.#copies.add(copy);
    return copy;
  }
}

function assign(parent: Container, path: KeyPath, depth: number, value: Value): void {
  const key = String(path[depth]);
  if (!Array.isArray(parent)) return put(parent, key, value);
  if (!/^\d+$/.test(key) || Number(key) > parent.length)
    throw atKey(path.slice(0, depth + 1), `the file has a list of ${parent.length} here, with no such item`);
  parent[Number(key)] = value;
}
