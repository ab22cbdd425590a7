/** Maintenance windows: when they open and close, in their own time zones. */
import { Cron } from 'croner';
import { durationOr } from '../../api/duration.ts';
import type { Window } from '../../api/kinds/node-disruption-budget.ts';
import { fail, messageOf, ok, type Result } from '../../api/result.ts';
import { quoted } from '../../api/wording.ts';

export interface Schedule {
  cron: Cron;
  durationMs: number;
}

export interface Opening {
  /** When the windows that are open now close. Absent while none is open. */
  openUntil?: number;
  /** When a window next opens. */
  next: number;
}

function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}

/** The error starts with the field's name. */
export function parseWindow({ schedule, duration, timeZone = 'UTC' }: Window): Result<Schedule> {
  if (!isTimeZone(timeZone))
    return fail(`timeZone: ${quoted(timeZone)} is no time zone: use a name such as Europe/Berlin`);
  const durationMs = durationOr(duration, 0);
  if (durationMs < 1000) return fail('duration: it must be at least 1s');
  const refuse = (why: string): Result<Schedule> => fail(`schedule: ${quoted(schedule)} ${why}`);
  // croner would take a text with a colon for a single date.
  if (schedule.includes(':') || !/^(@\w+|\S+(\s+\S+){4})$/.test(schedule.trim()))
    return refuse('is no cron line: give the minute, hour, day, month and weekday, as in "0 2 * * 1-5"');
  try {
    const cron = new Cron(schedule.trim(), { timezone: timeZone });
    return cron.nextRun(new Date(0)) ? ok({ cron, durationMs }) : refuse('names a day that never comes');
  } catch (error) {
    return refuse(`is no cron line: ${messageOf(error).replace(/^CronPattern: /, '')}`);
  }
}

/** A time that the clocks skip comes at the moment of their change. One that they repeat comes once. */
function startAfter({ cron }: Schedule, time: number): number {
  return cron.nextRun(new Date(time))?.getTime() ?? Infinity;
}

export function openingOf(schedules: readonly Schedule[], now: number): Opening {
  const ends = schedules.flatMap((schedule) => {
    const start = startAfter(schedule, now - schedule.durationMs);
    return start <= now ? start + schedule.durationMs : [];
  });
  return {
    openUntil: ends.length > 0 ? Math.max(...ends) : undefined,
    next: Math.min(...schedules.map((schedule) => startAfter(schedule, now))),
  };
}
