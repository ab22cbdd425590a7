import { expect, it } from 'vitest';
import { Settling } from '../../src/controller/deliver/settling.ts';

/** When the stream is planned, for edits at these times. */
function plannedAt(edits: number[]) {
  const [settling, times] = [new Settling(), [] as number[]];
  for (let now = 0, due = false; now < 5000; now++) {
    if (edits.includes(now)) settling.edited(now);
    due ||= edits.includes(now);
    if (!due || settling.waitMs(now) > 0) continue;
    times.push(now);
    due = false;
  }
  return times;
}

it.each([
  ['one apply as one', [0, 40, 90], [390]],
  ['two applies as two', [0, 1000], [300, 1300]],
  ['edits that never rest all the same', Array.from({ length: 16 }, (_, i) => i * 200), [1500, 3100]],
])('a stream with a budget plans %s', (_, edits, times) => {
  expect(plannedAt(edits)).toEqual(times);
});
