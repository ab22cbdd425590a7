import { countCharacters } from '../../api/values/formats.ts';
import { raise, type Meter } from '../cost.ts';
import { forEachType, type Library } from '../overload.ts';
import { ORDERED } from '../types.ts';
import {
  Boxed,
  compare,
  concatenate,
  equal,
  includes,
  int,
  keyOf,
  NONE,
  Optional,
  uint,
  type Count,
  type Key,
  type Value,
} from '../values.ts';

const NUMBERS = ['int', 'uint', 'double'];
const MIXED_NUMBERS = NUMBERS.flatMap((a) => NUMBERS.map((b) => `${a}, ${b}`));

const WHOLE: Record<string, (a: bigint, b: bigint) => bigint> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => (b === 0n ? raise('division by zero') : a / b),
  '%': (a, b) => (b === 0n ? raise('modulus by zero') : a % b),
};

function isZero(value: Value): boolean {
  if (value instanceof Map) return value.size === 0;
  if (Array.isArray(value) || value instanceof Uint8Array) return value.length === 0;
  return !value || (value instanceof Boxed && value.type !== 'timestamp' && value.id === 0n);
}

export const OPERATORS: Library = {
  '==(T, T): bool': equal,
  '!=(T, T): bool': (a: Value, b: Value, meter: Meter) => !equal(a, b, meter),
  ...forEachType([...ORDERED.map((type) => `${type}, ${type}`), ...MIXED_NUMBERS], (pair) => ({
    [`<(${pair}): bool`]: (a: Value, b: Value) => compare(a, b) < 0,
    [`<=(${pair}): bool`]: (a: Value, b: Value) => compare(a, b) <= 0,
    [`>(${pair}): bool`]: (a: Value, b: Value) => compare(a, b) > 0,
    [`>=(${pair}): bool`]: (a: Value, b: Value) => compare(a, b) >= 0,
  })),
  '!(bool): bool': (a: boolean) => !a,
  '-(int): int': (a: bigint) => int(-a),
  '-(double): double': (a: number) => -a,
  ...Object.fromEntries(
    Object.entries(WHOLE).flatMap(([op, apply]): [string, Library[string]][] => [
      [`${op}(int, int): int`, (a: bigint, b: bigint) => int(apply(a, b))],
      [`${op}(uint, uint): uint`, (a: Count, b: Count) => uint(apply(a.id, b.id))],
    ]),
  ),
  '+(double, double): double': (a: number, b: number) => a + b,
  '-(double, double): double': (a: number, b: number) => a - b,
  '*(double, double): double': (a: number, b: number) => a * b,
  '/(double, double): double': (a: number, b: number) => a / b,
  '+(string, string): string': (a: string, b: string) => a + b,
  '+(bytes, bytes): bytes': (a: Uint8Array, b: Uint8Array) => Buffer.concat([a, b]),
  '+(list<T>, list<T>): list<T>': concatenate,
  'in(T, list<T>): bool': (item: Value, list: Value[], meter: Meter) => includes(list, item, meter),
  'in(K, map<K, V>): bool': (item: Value, map: Map<Key | undefined, Value>) => map.has(keyOf(item)),
  ...forEachType(['size', '.size'], (size) => ({
    [`${size}(string): int`]: (text: string) => BigInt(countCharacters(text)),
    [`${size}(bytes): int`]: (bytes: Uint8Array) => BigInt(bytes.length),
    [`${size}(list<T>): int`]: (list: Value[]) => BigInt(list.length),
    [`${size}(map<K, V>): int`]: (map: Map<Key, Value>) => BigInt(map.size),
  })),
  'optional.of(T): optional<T>': (value: Value) => new Optional(value),
  'optional.ofNonZeroValue(T): optional<T>': (value: Value) => (isZero(value) ? NONE : new Optional(value)),
  'optional.none(): optional<T>': () => NONE,
  '.hasValue(optional<T>): bool': ({ value }: Optional) => value !== undefined,
  '.value(optional<T>): T': ({ value }: Optional) =>
    value === undefined ? raise('the optional is empty') : value,
};
