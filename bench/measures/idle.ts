/** What kcc writes when nothing has changed, by the API server's audit log. The fleet is the example's, grown. */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { DEFAULT_VERIFY_INTERVAL_MS } from '../../src/agent/agent.ts';
import { passTestPods } from '../../src/sandbox/test-pods.ts';
import type { Write } from '../../test/support/audit.ts';
import type { Cluster } from '../../test/support/cluster.ts';
import { REPO } from '../../test/support/environment.ts';
import {
  AFTERMATH_MS,
  isLease,
  metricOf,
  untilPlanned,
  untilQuiet,
  withCluster,
  writesDuring,
} from '../rig/cluster.ts';
import { addNodes, heartbeat, inParallel, nodeName, range, realisticNode } from '../rig/nodes.ts';
import { SWARM_NOTE, withSwarm } from '../rig/swarm.ts';
import type { Outcome, Row } from '../row.ts';

const NODES = 100;
/** The example's streams ask for test pods. They pass as in the sandbox. */
const FLAGS = ['--verify-pods'];

function exampleFleet(): string {
  const dir = join(REPO, 'examples', 'fleet');
  const names = readdirSync(dir).filter((name) => name !== 'nodes.yaml');
  return names.map((name) => readFileSync(join(dir, name), 'utf8')).join('\n---\n');
}

/** The lease's writes show that the log sees the controller. */
function rowOf(title: string, writes: readonly Write[]): Row {
  const leases = writes.filter(isLease).length;
  if (leases === 0) throw new Error(`${title}: the controller wasn't running`);
  const baseline = { title: 'of the lease', value: leases };
  return { title, unit: 'writes', figure: writes.length - leases, baseline, goal: { figure: 0 } };
}

async function measureOn(cluster: Cluster): Promise<Outcome> {
  await addNodes(cluster.client, NODES, realisticNode);
  await cluster.apply(exampleFleet());
  const controller = cluster.startController(FLAGS);
  await untilPlanned(controller, NODES);
  return withSwarm(cluster, NODES, async () => {
    await untilQuiet(cluster);
    const planned = await metricOf(controller, 'kcc_nodes');
    const loaded = await metricOf(controller, 'kcc_delivery_duration_seconds_count');
    if (loaded < planned) throw new Error(`only ${loaded} of ${planned} bundles were loaded`);

    const idle = await writesDuring(cluster, () => sleep(DEFAULT_VERIFY_INTERVAL_MS - AFTERMATH_MS));
    const beating = await writesDuring(cluster, async () => {
      for (let beat = 0; beat < 3; beat++) {
        await sleep(1000);
        await inParallel(range(NODES), (i) => heartbeat(cluster.client, nodeName(i)));
      }
    });
    const restarting = await writesDuring(cluster, async () => {
      await controller.stop();
      await untilPlanned(cluster.startController(FLAGS), planned);
    });
    return {
      rows: [
        rowOf('other writes when idle', idle),
        rowOf('other writes under Node heartbeats', beating),
        rowOf('other writes on a controller restart', restarting),
      ],
      notes: [SWARM_NOTE],
    };
  });
}

export const measure = (): Promise<Outcome> =>
  withCluster(async (cluster) => {
    const stopPassing = await passTestPods(cluster.client);
    return measureOn(cluster).finally(stopPassing);
  }, true);
