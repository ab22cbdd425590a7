/** One target for all nodes, and a policy of 3.6 KB for each of them. */
import { CONFIG_MAPS, DEFAULT_NAMESPACE, POLICIES, TARGET_UID_LABEL } from '../../src/api/names.ts';
import { withCluster } from '../rig/cluster.ts';
import { FileSet, noise, onDisk, policyFor } from '../rig/file-set.ts';
import { addNodes, inParallel, nodeName, range } from '../rig/nodes.ts';
import { timed } from '../rig/timing.ts';
import { bareNodeMiB, peakMiB } from '../rig/usage.ts';
import { formatNumber, type Outcome } from '../row.ts';

const [NODES, LENGTH] = [5000, 3600];

export const measure = (): Promise<Outcome> =>
  withCluster(async (cluster) => {
    const { client } = cluster;
    const files = new FileSet(client);
    await addNodes(client, NODES);
    await files.edit();
    await inParallel(range(NODES), (i) =>
      client.create(POLICIES, policyFor(nodeName(i), files.name, noise(`${i}`, LENGTH))),
    );
    const controller = cluster.startController();
    await files.until('updatedNodes', NODES);
    const { root } = cluster.startAgent(nodeName(0));
    await files.until('readyNodes', 1);

    const policy = policyFor(nodeName(0), files.name, 'edited');
    const ms = await timed(() =>
      Promise.all([onDisk(root, files.name, 'edited'), client.patch(POLICIES, policy.metadata, policy)]),
    );
    const record = await client.list(CONFIG_MAPS, {
      namespace: DEFAULT_NAMESPACE,
      labelSelector: TARGET_UID_LABEL,
    });
    return {
      rows: [
        {
          title: "a target's record under 5,000 policies of 3.6 KB",
          unit: 'KiB',
          figure: JSON.stringify(record).length / 1024,
          baseline: { title: 'the policies', value: (NODES * LENGTH) / 1024 },
        },
        {
          title: 'controller peak with those policies',
          unit: 'MiB',
          figure: peakMiB(controller),
          baseline: { title: 'bare Node', value: await bareNodeMiB() },
        },
      ],
      notes: [`an edit of one policy was on disk after ${formatNumber(ms)} ms`],
    };
  });
