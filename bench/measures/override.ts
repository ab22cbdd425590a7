/** An override of one node, made just after an edit has begun to reach all the others. */
import { NODE_CONFIG_STATES, NODE_FILE_SETS } from '../../src/api/names.ts';
import { BareClient, events } from '../rig/bare-client.ts';
import { metricOf, withCluster } from '../rig/cluster.ts';
import { contentOf, FileSet, fileSetOf, onDisk } from '../rig/file-set.ts';
import { addNodes, nodeName } from '../rig/nodes.ts';
import { SWARM_NOTE, withSwarm } from '../rig/swarm.ts';
import { timed } from '../rig/timing.ts';
import { formatNumber, type Outcome } from '../row.ts';

const NODES = 2000;
/** It is last in the controller's order, and its agent is a process of its own. */
const DEBUGGED = nodeName(NODES);

export const measure = (): Promise<Outcome> =>
  withCluster(async (cluster) => {
    const { client } = cluster;
    await addNodes(client, NODES + 1);
    const files = new FileSet(client);
    await files.edit();
    const controller = cluster.startController();
    await files.until('updatedNodes', NODES + 1);
    const { root } = cluster.startAgent(DEBUGGED);
    const moves = (): Promise<number> => metricOf(controller, 'kcc_node_moves_total');

    return withSwarm(cluster, NODES, async () => {
      await files.until('readyNodes', NODES + 1);
      const [before, begun] = [await moves(), new AbortController()];
      const watch = await new BareClient(cluster).watch(NODE_CONFIG_STATES, undefined, begun.signal);
      const edited = performance.now();
      await Promise.all([events(watch, 1), files.edit()]);
      begun.abort();

      const content = contentOf('debug');
      const ephemeralSelector = { nodeNames: [DEBUGGED], lastDuration: '1h' };
      const override = fileSetOf('debug', files.name, content, { ephemeralSelector });
      const ms = await timed(() =>
        Promise.all([onDisk(root, files.name, content), client.create(NODE_FILE_SETS, override)]),
      );
      // Asked afterwards, so it can only be too high.
      const moved = (await moves()) - before - 1;
      await files.until('readyNodes', NODES);
      const seconds = (performance.now() - edited) / 1000;
      return {
        rows: [
          {
            title: 'moved before an override is on disk',
            unit: 'nodes',
            figure: moved,
            baseline: { title: 'being moved', value: NODES },
            goal: { ratio: 0.1 },
          },
        ],
        notes: [
          `the override took ${formatNumber(ms)} ms, and all other nodes had loaded the edit after ${formatNumber(seconds)} s`,
          SWARM_NOTE,
        ],
      };
    });
  });
