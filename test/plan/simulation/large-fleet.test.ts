/**
 * Rollouts over 5,000 nodes, of which 1% die or flap for reasons of their own. KCC_FLEETS sets how many seeds are run,
 * and then the counts are printed.
 */
import { expect, it } from 'vitest';
import { rollOutOverLargeFleet } from './large-fleet.ts';

const FLEETS = Number(process.env.KCC_FLEETS ?? 1);
const seeds = Array.from({ length: FLEETS }, (_, i) => i + 1);
const options = { timeout: FLEETS * 120_000 };
const print = (...what) => process.env.KCC_FLEETS && console.log(...what);

it('lets a good release through in at least 99 seeds of 100', options, () => {
  const stopped = seeds.filter((seed) => !rollOutOverLargeFleet(seed, 'good').wentThrough);
  print('A good release was stopped in the seeds', stopped);
  expect(stopped.length).toBeLessThanOrEqual(FLEETS / 100);
});

it('takes a release that kills its nodes no further than the first', options, () => {
  const outcomes = seeds.map((seed) => rollOutOverLargeFleet(seed, 'kills'));
  print('A bad release reached', outcomes.map(({ reached }) => reached).join(), 'nodes');
  expect(outcomes).toEqual(seeds.map(() => ({ wentThrough: false, reached: 1, left: 0 })));
});
