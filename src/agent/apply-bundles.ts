import { pino } from 'pino';
import type { Bundle } from '../api/bundle.ts';
import type { StreamReport } from '../api/kinds/node-config-state.ts';
import { startAgent } from './agent.ts';
import type { AgentOptions } from './context.ts';
import type { BundleSource } from './source/source.ts';

/** Runs an agent just long enough to give a node these bundles, and to remove its other streams. */
export async function applyBundles(
  bundles: readonly Bundle[],
  options: Omit<AgentOptions, 'source' | 'log'> & Partial<Pick<AgentOptions, 'log'>>,
): Promise<StreamReport[]> {
  const streams = bundles.map(({ stream, name }) => ({ name: stream, bundle: name }));
  const source: BundleSource = {
    start: (onWanted) => onWanted({ streams, complete: true }),
    fetch: (name) => Promise.resolve(bundles.find((bundle) => bundle.name === name) as Bundle),
  };
  const log = options.log ?? pino({ level: 'silent' });
  const agent = await startAgent({ ...options, source, log, watch: false, verifyIntervalMs: 0 });
  try {
    return await agent.settled();
  } finally {
    await agent.stop();
  }
}
