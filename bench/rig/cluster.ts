import { setTimeout as sleep } from 'node:timers/promises';
import type { Service } from '../../src/sandbox/service.ts';
import type { Write } from '../../test/support/audit.ts';
import { httpGet } from '../../test/support/cli.ts';
import { startCluster, type Cluster } from '../../test/support/cluster.ts';
import { eventually } from '../../test/support/eventually.ts';
import { PATIENCE } from './file-set.ts';

/** Rejects when a controller or an agent fails, as one does that is starved until it loses its lease. */
async function crashIn({ processes }: Cluster, signal: AbortSignal): Promise<never> {
  for (;;) {
    await sleep(1000, undefined, { signal });
    for (const daemon of processes)
      if (!daemon.running && (await daemon.exited) !== 0) throw new Error(await daemon.describeEnd());
  }
}

/** A control plane of its own for `use`. The audit log, which slows the API server, is off unless asked for. */
export async function withCluster<T>(use: (cluster: Cluster) => Promise<T>, audit = false): Promise<T> {
  const cluster = await startCluster({ audit });
  const done = new AbortController();
  try {
    return await Promise.race([use(cluster), crashIn(cluster, done.signal)]);
  } finally {
    done.abort();
    await cluster.stop();
  }
}

/** The sum of a metric's series, or of those with `label`. */
export async function metricOf(daemon: Service, name: string, label = ''): Promise<number> {
  const { body } = await httpGet(daemon, '/metrics');
  const series = body.split('\n').filter((line) => line.startsWith(`${name}{`) && line.includes(label));
  return series.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}

/** Waits until a controller has planned `nodes` nodes, summed over its streams. */
export async function untilPlanned(controller: Service, nodes: number): Promise<void> {
  await eventually(async () => (await metricOf(controller, 'kcc_nodes')) >= nodes, {
    ...PATIENCE,
    intervalMs: 500,
  });
}

/** Longer than the controller puts off any write, in a fleet of up to 2,000 nodes. */
export const AFTERMATH_MS = 3000;

export const isLease = ({ resource }: Write): boolean => resource === 'leases';

/** What the controller and the agents write during `work` and just after it. The cluster needs its audit log. */
export async function writesDuring(cluster: Cluster, work: () => Promise<unknown>): Promise<Write[]> {
  const before = cluster.writes('kcc-').length;
  await work();
  await sleep(AFTERMATH_MS);
  return cluster.writes('kcc-').slice(before);
}

export async function untilQuiet(cluster: Cluster): Promise<void> {
  await eventually(async () => (await writesDuring(cluster, async () => {})).every(isLease), PATIENCE);
}
