/** Writes CEL values as text and as JSON. */
import { fromInteger, type Json } from '../api/json.ts';
import { MAX_NESTING } from '../api/limits.ts';
import { NANOS } from '../api/values/quantity.ts';
import { NANOS_PER_MS } from '../api/values/time.ts';
import { raise, type Meter } from './cost.ts';
import { Boxed, numberOf, Optional, typeName, type Timestamp, type Value } from './values.ts';

/** A count of billionths in decimal, with no trailing zeros. */
function decimal(nanos: bigint): string {
  const size = nanos < 0n ? -nanos : nanos;
  const fraction = `.${String(size % NANOS).padStart(9, '0')}`.replace(/\.?0*$/, '');
  return `${nanos < 0n ? '-' : ''}${size / NANOS}${fraction}`;
}

export function subsecond(nanos: bigint): bigint {
  return ((nanos % NANOS) + NANOS) % NANOS;
}

export function wholeSecondDate(nanos: bigint): Date {
  return new Date(Number((nanos - subsecond(nanos)) / NANOS_PER_MS));
}

/** A timestamp is written in the zone that it was read in. */
function timestampText({ id, detail: zone }: Timestamp): string {
  const local = wholeSecondDate(id + BigInt(zone * 60) * NANOS).toISOString();
  const offset = new Date(Math.abs(zone) * 60_000).toISOString().slice(11, 16);
  return `${local.slice(0, 19)}${decimal(subsecond(id)).slice(1)}${zone ? (zone < 0 ? '-' : '+') + offset : 'Z'}`;
}

export function boxedText(value: Boxed): string {
  const { type, id } = value;
  if (typeof id === 'string' || type === 'uint') return String(id);
  if (type === 'timestamp') return timestampText(value as Timestamp);
  return decimal(id) + (type === 'duration' ? 's' : '');
}

export function toJson(value: Value, meter: Meter, depth = 0): Json {
  meter.charge(1);
  if (depth > MAX_NESTING) raise(`the result nests deeper than ${MAX_NESTING} levels`);
  if (typeof value === 'string' || value instanceof Uint8Array) meter.chargeText(value.length);
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return value;
  const number = numberOf(value);
  if (typeof number === 'bigint') return fromInteger(number);
  if (number !== undefined) return Number.isFinite(number) ? number + 0 : raise(`the result is ${number}`);
  if (value instanceof Uint8Array) return Buffer.from(value).toString('base64');
  if (value instanceof Boxed && value.type !== 'type') return boxedText(value);
  const inner = (item: Value): Json => toJson(item, meter, depth + 1);
  if (Array.isArray(value)) return value.map(inner);
  if (value instanceof Map) {
    return Object.fromEntries([...value].map(([key, item]) => [(inner(key), String(key)), inner(item)]));
  }
  if (value instanceof Optional) return raise('the result is optional: end it with .orValue(…)');
  return raise(`a ${typeName(value)} can't be written to a file`);
}
