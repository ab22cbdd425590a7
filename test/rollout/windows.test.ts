import { describe, expect, it } from 'vitest';
import { openingOf, parseWindow } from '../../src/rollout/disruption/windows.ts';
import { seededRandom } from '../support/random.ts';

const MINUTE = 60_000;
const iso = (time) => time && new Date(time).toISOString().slice(5, 16);

function opening(window, at) {
  const { openUntil, next } = openingOf([parseWindow(window).value], Date.parse(at));
  return [iso(openUntil), iso(next)];
}

describe('a window', () => {
  const nightly = { schedule: '30 2 * * *', duration: '3h', timeZone: 'Europe/Berlin' };

  it.for([
    ['before it opens', '2030-01-10T01:29:59Z', undefined, '01-10T01:30'],
    ['as it opens', '2030-01-10T01:30:00Z', '01-10T04:30', '01-11T01:30'],
    ['in its last second', '2030-01-10T04:29:59.999Z', '01-10T04:30', '01-11T01:30'],
    ['as it closes', '2030-01-10T04:30:00Z', undefined, '01-11T01:30'],
    ['in summer', '2030-07-10T00:30:00Z', '07-10T03:30', '07-11T00:30'],
    ['when the clocks skip its start', '2030-03-31T01:00:00Z', '03-31T04:00', '04-01T00:30'],
    ['when they repeat its start', '2030-10-27T01:45:00Z', '10-27T03:30', '10-28T01:30'],
    ['after the repeated start would have ended', '2030-10-27T03:45:00Z', undefined, '10-28T01:30'],
  ])('is right %s', ([, at, ...expected]) => expect(opening(nightly, at)).toEqual(expected));

  it('with several starts in a day follows the clock', () => {
    const often = { ...nightly, schedule: '0,45 2 * * *', duration: '10m' };
    expect(opening(often, '2030-03-31T00:00:00Z')).toEqual([undefined, '04-01T00:00']);
    expect(opening(often, '2030-10-27T00:50:00Z')).toEqual(['10-27T00:55', '10-27T01:00']);
  });

  it('is in UTC by default, and may last into the next day', () => {
    const weekend = { schedule: '0 22 * * fri', duration: '50h' };
    expect(opening(weekend, '2030-01-06T23:00:00Z')).toEqual(['01-07T00:00', '01-11T22:00']);
  });

  it.for([
    ['Europe/Berlin', '2030-03-31'],
    ['Europe/Berlin', '2030-10-27'],
    ['America/New_York', '2030-03-10'],
    ['America/New_York', '2030-11-03'],
    ['America/Santiago', '2030-09-08'],
    ['Australia/Lord_Howe', '2030-04-07'],
  ])(
    'opens once a day for its whole duration, at the local time, around the change in %s on %s',
    ([timeZone, day]) => {
      const random = seededRandom(day.length + timeZone.length);
      const clock = new Intl.DateTimeFormat('en-GB', { timeZone, timeStyle: 'short' });
      for (const hour of [0, 1, 2, 3, 23]) {
        const minute = random.pick([0, 15, 30, 45]);
        const schedules = [
          parseWindow({ schedule: `${minute} ${hour} * * *`, duration: '90m', timeZone }).value,
        ];
        const starts = [openingOf(schedules, Date.parse(day) - 48 * 60 * MINUTE).next];
        while (starts.length < 5) starts.push(openingOf(schedules, starts.at(-1)).next);
        const local = [hour, minute].map((part) => String(part).padStart(2, '0')).join(':');
        expect(starts.filter((start) => clock.format(start) !== local).length).toBeLessThanOrEqual(1);
        for (const [i, start] of starts.slice(1).entries()) {
          expect(Math.abs(start - starts[i] - 24 * 60 * MINUTE)).toBeLessThanOrEqual(60 * MINUTE);
          const isOpen = (minutes) => openingOf(schedules, start + minutes * MINUTE).openUntil !== undefined;
          expect([-1, 0, random.int(1, 88), 89, 90, random.int(91, 200)].map(isOpen)).toEqual([
            false,
            true,
            true,
            true,
            false,
            false,
          ]);
        }
      }
    },
  );

  it.for([
    [{ schedule: '0 2 * *' }, /^schedule: .* is no cron line: give the minute/],
    [{ schedule: '0 0 2 * * *' }, /^schedule: .* is no cron line: give the minute/],
    [{ schedule: '2030-01-01T02:00:00' }, /^schedule: .* is no cron line/],
    [{ schedule: '61 2 * * *' }, /^schedule: .* Invalid value for minute: 61/],
    [{ schedule: '0 2 30 2 *' }, /^schedule: .* names a day that never comes/],
    [{ timeZone: 'Europe/Berlinn' }, /^timeZone: "Europe.Berlinn" is no time zone/],
    [{ timeZone: '' }, /^timeZone: /],
    [{ duration: '0' }, /^duration: /],
  ])('is refused with %j', ([fields, message]) => {
    expect(parseWindow({ ...nightly, ...fields }).error).toMatch(message);
  });
});
