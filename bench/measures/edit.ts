/** From sending an edit until the file reads as edited, with the controller and the agent as their own processes. */
import { setTimeout as sleep } from 'node:timers/promises';
import { CONFIG_MAPS } from '../../src/api/names.ts';
import { objectPath } from '../../src/kube/paths.ts';
import { BareClient, events } from '../rig/bare-client.ts';
import { withCluster } from '../rig/cluster.ts';
import { contentOf, FileSet, onDisk } from '../rig/file-set.ts';
import { addNodes, nodeName } from '../rig/nodes.ts';
import { inTurns, median, quantile, timed } from '../rig/timing.ts';
import { formatNumber, type Outcome } from '../row.ts';

/** Each sample starts on a cluster at rest: the status of the edit before has been written by then. */
const REST_MS = 150;

export const measure = (): Promise<Outcome> =>
  withCluster(async (cluster) => {
    await addNodes(cluster.client, 1);
    cluster.startController();
    const { root } = cluster.startAgent(nodeName(0));
    const files = new FileSet(cluster.client);
    await files.edit();
    await files.until('readyNodes', 1);
    const toFile = async (): Promise<number> => {
      await sleep(REST_MS);
      const written = onDisk(root, files.name, files.nextContent);
      return timed(() => Promise.all([written, files.edit()]));
    };

    const metadata = { name: 'hop', namespace: 'default' };
    await cluster.client.create(CONFIG_MAPS, { apiVersion: 'v1', kind: CONFIG_MAPS.kind, metadata });
    const bare = new BareClient(cluster);
    const watch = await bare.watch(CONFIG_MAPS, metadata.namespace);
    let version = 0;
    const hop = async (): Promise<number> => {
      await sleep(REST_MS);
      const body = JSON.stringify({ data: { content: contentOf(++version) } });
      return timed(() =>
        Promise.all([events(watch, 1), bare.patch(objectPath(CONFIG_MAPS, metadata), body)]),
      );
    };

    const [edits, hops] = await inTurns({ warmUps: 5, rounds: 51 }, toFile, hop);
    const baseline = { title: 'patch to watch event', value: median(hops) };
    return {
      rows: [
        { title: 'edit to file, median', unit: 'ms', figure: median(edits), baseline, goal: { ratio: 6 } },
      ],
      notes: [`nine in ten edits took ${formatNumber(quantile(edits, 0.9))} ms or less`],
    };
  });
