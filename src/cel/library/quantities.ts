import { NANOS, nanosOf, quantityParts, type QuantityParts } from '../../api/values/quantity.ts';
import { raise } from '../cost.ts';
import type { Library } from '../overload.ts';
import { Boxed, compare } from '../values.ts';
import { unreadable } from './conversions.ts';

/** Kubernetes calls a quantity an integer by how it is written: `1k` is one, while `1000m` and `1.5Gi` are not. */
type Quantity = Boxed<bigint, { integer: boolean }>;

function quantity(nanos: bigint, integer: boolean): Quantity {
  return new Boxed('quantity', nanos, {
    integer: integer && BigInt.asIntN(64, nanos / NANOS) === nanos / NANOS,
  });
}

/** Whether Kubernetes keeps it as an int64 and a power of ten, rather than as a decimal of any length. */
function isCompact({ whole, fraction, tens, twos }: QuantityParts): boolean {
  const digits = Math.max(1, whole.replace(/^0+/, '').length) + fraction.length;
  return twos > 0
    ? fraction === '' && digits <= 14 - (twos * 3) / 10
    : digits <= 18 && tens - fraction.length >= -9;
}

function parse(text: string): Quantity | undefined {
  const parts = quantityParts(text);
  if (!parts || (parts.whole + parts.fraction === '' && !isCompact(parts))) return undefined;
  return quantity(nanosOf(parts), isCompact(parts) && parts.tens >= parts.fraction.length);
}

function add(a: Quantity, b: Quantity, sign: bigint): Quantity {
  const integer = [a, b].every(({ id, detail }) => detail.integer || id === 0n);
  return quantity(a.id + sign * b.id, integer);
}

export const QUANTITIES: Library = {
  'quantity(string): quantity': (text: string) => parse(text) ?? unreadable(text, 'a quantity'),
  'isQuantity(string): bool': (text: string) => parse(text) !== undefined,
  'sign(quantity): int': ({ id }: Quantity) => BigInt(compare(id, 0n)),
  '.sign(quantity): int': ({ id }: Quantity) => BigInt(compare(id, 0n)),
  '.isInteger(quantity): bool': ({ detail }: Quantity) => detail.integer,
  '.asInteger(quantity): int': ({ id, detail }: Quantity) =>
    detail.integer
      ? id / NANOS
      : raise('the quantity is not written as an integer: use asApproximateFloat()'),
  '.asApproximateFloat(quantity): double': ({ id }: Quantity) => Number(`${id}e-9`),
  '.add(quantity, quantity): quantity': (a: Quantity, b: Quantity) => add(a, b, 1n),
  '.sub(quantity, quantity): quantity': (a: Quantity, b: Quantity) => add(a, b, -1n),
  '.add(quantity, int): quantity': (a: Quantity, b: bigint) => add(a, quantity(b * NANOS, true), 1n),
  '.sub(quantity, int): quantity': (a: Quantity, b: bigint) => add(a, quantity(b * NANOS, true), -1n),
  '.isLessThan(quantity, quantity): bool': (a: Quantity, b: Quantity) => a.id < b.id,
  '.isGreaterThan(quantity, quantity): bool': (a: Quantity, b: Quantity) => a.id > b.id,
  '.compareTo(quantity, quantity): int': (a: Quantity, b: Quantity) => BigInt(compare(a, b)),
};
