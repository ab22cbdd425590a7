/** Random histories of one stream, and of several. KCC_HISTORIES and KCC_SITES set how many, and KCC_SEED the first seed. */
import { setImmediate } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { History } from './history.ts';
import { newTally } from './invariants.ts';
import { newSiteTally, SiteHistory } from './site-history.ts';

const FIRST_SEED = Number(process.env.KCC_SEED ?? 1);

it.for([
  ['the budget, the canary and the halt of a stream', 'KCC_HISTORIES', 300, History, newTally],
  ['shared budgets, windows, order and cordons across streams', 'KCC_SITES', 40, SiteHistory, newSiteTally],
])(
  'keeps %s through random histories, and converges',
  { timeout: 0 },
  async ([, flag, usual, Kind, tally]) => {
    const [count, seen, broken] = [Number(process.env[flag] ?? usual), tally(), []];
    for (let seed = FIRST_SEED; seed < FIRST_SEED + count && broken.length < 20; seed++) {
      try {
        new Kind(seed, seen).play();
      } catch (error) {
        broken.push(`KCC_SEED=${seed} ${flag}=1: ${error.message}`);
      }
      // What a WeakRef points to can be collected only between turns of the event loop.
      await setImmediate();
    }
    expect(broken).toEqual([]);
    // The checks say nothing unless the histories reach what they guard.
    for (const [what, reached] of Object.entries(seen))
      expect(reached, what).toBeGreaterThanOrEqual(Math.floor(count / 100));
  },
);
