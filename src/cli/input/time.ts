/** A flag that names a moment in the past. */
import { InvalidArgumentError } from 'commander';
import { parseDuration } from '../../api/duration.ts';
import { NANOS_PER_MS, parseTime } from '../../api/values/time.ts';

const DAY_MS = 86_400_000;

/** An age counts back from the cluster's time, which is known only later. */
export type Moment = (now: number) => number;

export const MOMENT_HELP = 'a time such as 2030-01-02T15:04:05Z, or an age such as 2h or 3d';

export function momentFlag(text: string): Moment {
  const nanos = parseTime(text);
  if (nanos !== undefined) return () => Number(nanos / NANOS_PER_MS);
  const [, days, rest = ''] = /^(?:(\d{1,4})d)?(.*)$/s.exec(text) ?? [];
  const age = parseDuration(days && rest === '' ? '0' : rest);
  if (!age.ok || age.value < 0) throw new InvalidArgumentError(`It must be ${MOMENT_HELP}.`);
  return (now) => now - Number(days ?? 0) * DAY_MS - age.value;
}
