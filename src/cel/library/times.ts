import { getKey } from '../../api/json.ts';
import { NANOS } from '../../api/values/quantity.ts';
import { NANOS_PER_MS, parseGoDuration, parseTime, zoneOf } from '../../api/values/time.ts';
import { raise, type Meter } from '../cost.ts';
import { forEachType, type Library } from '../overload.ts';
import { subsecond, wholeSecondDate } from '../text.ts';
import { Boxed, int, type Count, type Timestamp } from '../values.ts';
import { unreadable } from './conversions.ts';

const DAY_MS = 86_400_000;
/** The years 1 to 9999. */
const [EARLIEST, TOO_LATE] = [-62_135_596_800n * NANOS, 253_402_300_800n * NANOS];

const duration = (nanos: bigint): Count => new Boxed('duration', int(nanos));

function timestamp(nanos: bigint, zone: number): Timestamp {
  return nanos >= EARLIEST && nanos < TOO_LATE
    ? new Boxed('timestamp', nanos, zone)
    : raise('timestamp overflow');
}

/** The offset of a named zone at a moment, such as `+05:30`. */
function offsetIn(timeZone: string, date: Date, meter: Meter): string {
  meter.charge(1000);
  try {
    const text = date.toLocaleString('en-US', { timeZone, timeZoneName: 'longOffset' });
    return text.slice(text.indexOf('GMT') + 3) || '+00:00';
  } catch {
    return unreadable(timeZone, 'a time zone');
  }
}

/** A Date whose UTC fields are the local fields in a zone. */
function localDate({ id }: Count, zone: string, meter: Meter): Date {
  const date = wholeSecondDate(id);
  const offset = /^[-+]?\d\d?:\d\d?$/.test(zone) ? zone : offsetIn(zone || 'UTC', date, meter);
  const [hours = 0, minutes = 0, seconds = 0] = offset.split(':').map((part) => Math.abs(Number(part)));
  const shift = (offset.startsWith('-') ? -1000 : 1000) * (hours * 3600 + minutes * 60 + seconds);
  return new Date(date.getTime() + shift + Number(subsecond(id) / NANOS_PER_MS));
}

const PARTS: Record<string, (date: Date) => number> = {
  getFullYear: (date) => date.getUTCFullYear(),
  getMonth: (date) => date.getUTCMonth(),
  getDayOfYear: (date) => (date.getTime() - new Date(date).setUTCMonth(0, 1)) / DAY_MS,
  getDate: (date) => date.getUTCDate(),
  getDayOfMonth: (date) => date.getUTCDate() - 1,
  getDayOfWeek: (date) => date.getUTCDay(),
  getHours: (date) => date.getUTCHours(),
  getMinutes: (date) => date.getUTCMinutes(),
  getSeconds: (date) => date.getUTCSeconds(),
  getMilliseconds: (date) => date.getUTCMilliseconds(),
};

export const TIMES: Library = {
  'duration(string): duration': (text: string) =>
    duration(parseGoDuration(text) ?? unreadable(text, 'a duration')),
  'timestamp(string): timestamp': (text: string) =>
    timestamp(parseTime(text) ?? unreadable(text, 'an RFC 3339 time'), zoneOf(text)),
  'timestamp(int): timestamp': (seconds: bigint) => timestamp(seconds * NANOS, 0),
  'int(timestamp): int': ({ id }: Count) => (id - subsecond(id)) / NANOS,
  'int(duration): int': ({ id }: Count) => id,
  '+(duration, duration): duration': (a: Count, b: Count) => duration(a.id + b.id),
  '+(timestamp, duration): timestamp': (a: Timestamp, b: Count) => timestamp(a.id + b.id, a.detail),
  '+(duration, timestamp): timestamp': (a: Count, b: Timestamp) => timestamp(a.id + b.id, b.detail),
  '-(duration, duration): duration': (a: Count, b: Count) => duration(a.id - b.id),
  '-(timestamp, timestamp): duration': (a: Count, b: Count) => duration(a.id - b.id),
  '-(timestamp, duration): timestamp': (a: Timestamp, b: Count) => timestamp(a.id - b.id, a.detail),
  '.getHours(duration): int': ({ id }: Count) => id / NANOS / 3600n,
  '.getMinutes(duration): int': ({ id }: Count) => id / NANOS / 60n,
  '.getSeconds(duration): int': ({ id }: Count) => id / NANOS,
  '.getMilliseconds(duration): int': ({ id }: Count) => id / NANOS_PER_MS,
  ...forEachType(Object.keys(PARTS), (name) => {
    const part = (time: Count, zone: string, meter: Meter): bigint =>
      BigInt(getKey(PARTS, name)?.(localDate(time, zone, meter)) ?? 0);
    return {
      [`.${name}(timestamp): int`]: (time: Count, meter: Meter) => part(time, '0:0', meter),
      [`.${name}(timestamp, string): int`]: part,
    };
  }),
};
