/** Times and durations as the schema formats and CEL read them, in nanoseconds. */
import { parseDuration } from '../duration.ts';

export const NANOS_PER_MS = 1_000_000n;

export function parseGoDuration(text: string): bigint | undefined {
  const ms = parseDuration(text);
  if (!ms.ok) return undefined;
  return BigInt(Math.trunc(ms.value)) * NANOS_PER_MS + BigInt(Math.round((ms.value % 1) * 1e6));
}

const SPELT_UNITS: [RegExp, number][] = [
  [/^(ns$|nano)/, 1],
  [/^([uµ]s$|micro)/, 1e3],
  [/^(ms$|milli)/, 1e6],
  [/^(s$|sec)/, 1e9],
  [/^(m$|min)/, 60e9],
  [/^(hr?$|hour)/, 3600e9],
  [/^(d$|day)/, 86_400e9],
  [/^(wk?$|week)/, 604_800e9],
];

/** The format `duration` takes Go's notation, and also any text with a term such as `3 days` in it. */
export function parseSchemaDuration(text: string): bigint | undefined {
  let total = parseGoDuration(text);
  if (total !== undefined) return total;
  for (const [, digits = '', word = ''] of text.matchAll(/(?<!\d)(\d+)[ \t\n\f\r]*([A-Za-zµ]+)/g)) {
    if (Number(digits) >= 2 ** 63) return undefined;
    const unit = SPELT_UNITS.find(([spelling]) => spelling.test(word.toLowerCase()));
    if (unit) total = (total ?? 0n) + BigInt(digits) * BigInt(unit[1]);
  }
  return total;
}

export function parseDate(text: string): bigint | undefined {
  const ms = /^\d{4}-\d\d-\d\d$/.test(text) ? Date.parse(text) : NaN;
  // Date.parse carries 30 February over into March.
  if (Number.isNaN(ms) || !new Date(ms).toISOString().startsWith(text)) return undefined;
  return BigInt(ms) * NANOS_PER_MS;
}

const RFC_3339 = /^(.{10})T([01]\d|2[0-3]):([0-5]\d):([0-5]\d)(?:[.,](\d+))?(?:Z|[-+]\d\d:\d\d)$/;

/** How many minutes an RFC 3339 time's zone is ahead of UTC. */
export function zoneOf(text: string): number {
  const [, sign, hours = 0, minutes = 0] = /([-+])(\d\d):(\d\d)$/.exec(text.slice(-6)) ?? [];
  return (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes));
}

export function parseTime(text: string): bigint | undefined {
  const [, date = '', hour, minute, second, fraction = ''] = RFC_3339.exec(text) ?? [];
  const midnight = parseDate(date);
  if (midnight === undefined) return undefined;
  const seconds = (Number(hour) * 60 + Number(minute) - zoneOf(text)) * 60 + Number(second);
  return midnight + BigInt(seconds * 1000) * NANOS_PER_MS + BigInt(fraction.padEnd(9, '0').slice(0, 9));
}
