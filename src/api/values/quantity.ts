import { quote } from '../json-text.ts';
import { fail, ok, type Result } from '../result.ts';

/** A Kubernetes quantity, exactly, in billionths. */
export interface Quantity {
  nanos: bigint;
}

export const NANOS = 1_000_000_000n;
/** Bounds the digits and the exponent, so that `1e999999999` costs nothing. */
const MAX_DIGITS = 1000;
const MAX_BINARY = (2n ** 63n - 1n) * NANOS;
const GRAMMAR = /^([-+]?)(\d*)(?:\.(\d*))?(?:([KMGTPE])i|([numkMGTPE])|[eE]([-+]?\d+))?$/;

/** A quantity's value is `whole.fraction` × 10^`tens` × 2^`twos`. */
export interface QuantityParts {
  negative: boolean;
  whole: string;
  fraction: string;
  tens: number;
  twos: number;
}

export function quantityParts(text: string): QuantityParts | undefined {
  const match = text !== '' && text.length <= MAX_DIGITS && GRAMMAR.exec(text);
  if (!match) return undefined;
  const [, sign, whole = '', fraction = '', binary, decimal, exponent = '0'] = match;
  const tens = decimal ? ('num kMGTPE'.indexOf(decimal) - 3) * 3 : Number(exponent);
  const twos = binary ? ' KMGTPE'.indexOf(binary) * 10 : 0;
  return Math.abs(tens) > MAX_DIGITS ? undefined : { negative: sign === '-', whole, fraction, tens, twos };
}

/** As in Kubernetes, what is finer than a billionth rounds away from zero, and a binary suffix stops at int64. */
export function nanosOf({ negative, whole, fraction, tens, twos }: QuantityParts): bigint {
  const digits = BigInt(whole + fraction) << BigInt(twos);
  const shift = tens + 9 - fraction.length;
  const power = 10n ** BigInt(Math.abs(shift));
  const exact = shift >= 0 ? digits * power : (digits + power - 1n) / power;
  const size = twos > 0 && exact > MAX_BINARY ? MAX_BINARY : exact;
  return negative ? -size : size;
}

/** Kubernetes reads a bare suffix such as `Gi` as zero. That is never meant, so it is refused here. */
export function parseQuantity(text: string): Result<Quantity> {
  const parts = quantityParts(text);
  return parts && parts.whole + parts.fraction !== ''
    ? ok({ nanos: nanosOf(parts) })
    : fail(`${quote(text)} is not a quantity: write it like 8, 500m or 64Gi`);
}

export function compareQuantities(a: Quantity, b: Quantity): -1 | 0 | 1 {
  if (a.nanos === b.nanos) return 0;
  return a.nanos < b.nanos ? -1 : 1;
}
