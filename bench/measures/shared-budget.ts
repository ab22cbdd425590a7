/** The controller's CPU time for each move, while three streams roll out at once under one NodeDisruptionBudget. */
import { CONFIG_STREAMS, DISRUPTION_BUDGETS } from '../../src/api/names.ts';
import { withCluster } from '../rig/cluster.ts';
import { FileSet, objectOf } from '../rig/file-set.ts';
import { addNodes, range } from '../rig/nodes.ts';
import { withReports } from '../rig/reports.ts';
import { cpuMs } from '../rig/usage.ts';
import type { Outcome } from '../row.ts';

/** Each stream makes this many moves in either fleet, so that neither controller is less warmed up than the other. */
const MOVES = 5000;
const STREAMS = 3;

function cpuPerMove(nodes: number): Promise<number> {
  return withCluster(async (cluster) => {
    const streams = range(STREAMS).map((i) => new FileSet(cluster.client, `stream-${i}`));
    const rollOut = async (): Promise<void> => {
      for (const files of streams) await files.edit();
      for (const files of streams) await files.until('readyNodes', nodes);
    };
    await addNodes(cluster.client, nodes);
    const controller = cluster.startController();
    return withReports(cluster.client, async () => {
      await rollOut();
      await cluster.apply([
        objectOf(DISRUPTION_BUDGETS, 'fleet', { maxUnavailable: '10%' }),
        ...streams.map(({ name }) => objectOf(CONFIG_STREAMS, name, { rollout: { maxUnavailable: '10%' } })),
      ]);
      const before = cpuMs(controller);
      for (let moved = 0; moved < MOVES; moved += nodes) await rollOut();
      return (cpuMs(controller) - before) / (MOVES * STREAMS);
    });
  });
}

export async function measure(): Promise<Outcome> {
  const [small, large] = [await cpuPerMove(500), await cpuPerMove(5000)];
  return {
    rows: [
      {
        title: 'three streams under one budget, 5,000 nodes, CPU per move',
        unit: 'ms',
        figure: large,
        baseline: { title: '500 nodes', value: small },
        goal: { ratio: 1.5 },
      },
    ],
    notes: ['the benchmark writes the reports in place of agents'],
  };
}
