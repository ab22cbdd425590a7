/** Random histories of one stream. KCC_HISTORIES sets how many, and KCC_SEED the first seed. */
import { expect, it } from 'vitest';
import { History } from './history.ts';
import { newTally } from './invariants.ts';

const HISTORIES = Number(process.env.KCC_HISTORIES ?? 500);
const FIRST_SEED = Number(process.env.KCC_SEED ?? 1);

it(
  'keeps the budget, the canary and the halt through random histories, and converges',
  { timeout: HISTORIES * 500 + 10_000 },
  () => {
    const seen = newTally();
    const broken = [];
    for (let seed = FIRST_SEED; seed < FIRST_SEED + HISTORIES && broken.length < 20; seed++) {
      try {
        new History(seed, seen).play();
      } catch (error) {
        broken.push(`KCC_SEED=${seed} KCC_HISTORIES=1: ${error.message}`);
      }
    }
    expect(broken).toEqual([]);
    // The checks say nothing unless the histories reach what they guard.
    for (const [what, count] of Object.entries(seen))
      expect(count, what).toBeGreaterThanOrEqual(Math.floor(HISTORIES / 100));
  },
);
