/** The controller's CPU time for a rollout under the default budget, where each wave waits for agents' reports. */
import { CONFIG_STREAMS } from '../../src/api/names.ts';
import { withCluster } from '../rig/cluster.ts';
import { FileSet, objectOf } from '../rig/file-set.ts';
import { addNodes } from '../rig/nodes.ts';
import { SWARM_NOTE, withSwarm } from '../rig/swarm.ts';
import { inTurns, mean } from '../rig/timing.ts';
import { cpuMs } from '../rig/usage.ts';
import type { Outcome } from '../row.ts';

/** A sample moves this many nodes in either fleet, so that neither controller is less warmed up than the other. */
const MOVES = 1000;

/** `use` gets a function that rolls out, and gives the milliseconds of CPU per node. */
function withFleet<T>(nodes: number, use: (sample: () => Promise<number>) => Promise<T>): Promise<T> {
  return withCluster(async (cluster) => {
    const files = new FileSet(cluster.client);
    await addNodes(cluster.client, nodes);
    await files.edit();
    const controller = cluster.startController();
    await files.until('updatedNodes', nodes);
    return withSwarm(cluster, nodes, async () => {
      await files.until('readyNodes', nodes);
      await cluster.apply(objectOf(CONFIG_STREAMS, files.name, { rollout: { maxUnavailable: '10%' } }));
      return use(async () => {
        const before = cpuMs(controller);
        for (let moved = 0; moved < MOVES; moved += nodes) {
          await files.edit();
          await files.until('readyNodes', nodes);
        }
        return (cpuMs(controller) - before) / MOVES;
      });
    });
  });
}

export async function measure(): Promise<Outcome> {
  const [large, small] = await withFleet(1000, (large) =>
    withFleet(100, (small) => inTurns({ warmUps: 0, rounds: 2 }, large, small)),
  );
  return {
    rows: [
      {
        title: 'budgeted rollout over 1,000 nodes, CPU per node',
        unit: 'ms',
        figure: mean(large),
        baseline: { title: '100 nodes', value: mean(small) },
        goal: { ratio: 1.5 },
      },
    ],
    notes: [SWARM_NOTE],
  };
}
