/** How many of a stream's nodes were in each state, for as long as the server has run. The cluster doesn't keep that. */
import { jsonEqual } from '../api/json.ts';
import type { Counts } from '../views/status.ts';

/** It holds until the next one. Without counts, the fleet couldn't be read from then on. */
export interface Sample {
  at: number;
  counts?: Counts;
}

export const MAX_SAMPLES = 600;

/** Gives the same list if nothing has changed. A full list loses every second sample of its older half. */
export function withSample(samples: readonly Sample[], sample: Sample): readonly Sample[] {
  if (samples.length > 0 && jsonEqual(samples.at(-1)?.counts, sample.counts)) return samples;
  const isFull = samples.length >= MAX_SAMPLES;
  return [...samples.filter((_, i) => !isFull || i >= MAX_SAMPLES / 2 || i % 2 === 0), sample];
}
