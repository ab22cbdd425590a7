/**
 * The resident memory of `kcc controller` in the largest cluster: through a first delivery, a restart and an edit, and
 * then with a template that gives each node a file of its own.
 */
import { NODE_CONFIG_STATES, NODES } from '../../src/api/names.ts';
import { metricOf, untilPlanned, withCluster } from '../rig/cluster.ts';
import { FileSet, noise } from '../rig/file-set.ts';
import { addNodes, heartbeat, inParallel, nodeName, range, realisticNode } from '../rig/nodes.ts';
import { reportOnAll } from '../rig/reports.ts';
import { timed } from '../rig/timing.ts';
import { bareNodeMiB, peakMiB, residentMiB } from '../rig/usage.ts';
import { formatNumber, type Outcome } from '../row.ts';

const [NODE_COUNT, STREAMS, HEARTBEATS] = [5000, 10, 500];

export const measure = (): Promise<Outcome> =>
  withCluster(async (cluster) => {
    const { client } = cluster;
    await addNodes(client, NODE_COUNT, realisticNode);
    const streams = range(STREAMS).map((i) => new FileSet(client, `stream-${i}`));
    const forAll = (step: (files: FileSet) => Promise<void>): Promise<void> => inParallel(streams, step, 1);
    await forAll((files) => files.edit());

    const first = cluster.startController();
    await forAll((files) => files.until('updatedNodes', NODE_COUNT));
    // 50,000 real deliveries would take minutes.
    await reportOnAll(client);
    await forAll((files) => files.until('readyNodes', NODE_COUNT));
    const firstPeak = peakMiB(first);
    await first.stop();

    const second = cluster.startController();
    await untilPlanned(second, NODE_COUNT * STREAMS);
    const edited = await timed(async () => {
      await forAll((files) => files.edit());
      await forAll((files) => files.until('updatedNodes', NODE_COUNT));
    });
    const writes = await metricOf(second, 'rest_client_requests_total', 'method="PATCH"');
    await inParallel(range(HEARTBEATS), (i) => heartbeat(client, nodeName(i)));

    const [resident, peak] = [residentMiB(second), Math.max(firstPeak, peakMiB(second))];

    // With the second edit, the controller has rendered such a template for two releases.
    for (const files of [streams[0], streams[0]]) {
      await files?.put({ template: true, content: `\${{ node.name }}\n${noise(files.nextContent, 20_000)}` });
      await files?.until('updatedNodes', NODE_COUNT);
    }

    const common = { unit: 'MiB', baseline: { title: 'bare Node', value: await bareNodeMiB() } } as const;
    const kB = async (resource: typeof NODES): Promise<string> =>
      formatNumber(JSON.stringify(await client.get(resource, { name: nodeName(0) })).length / 1000);
    return {
      rows: [
        { ...common, title: 'controller peak, 5,000 Nodes, 10 streams', figure: peak, goal: { figure: 200 } },
        {
          ...common,
          title: 'the same with a 20 KB template for each node',
          figure: peakMiB(second),
          goal: { figure: 300 },
        },
      ],
      notes: [
        `before the template, it ended at ${formatNumber(resident)} MiB`,
        `a Node is ${await kB(NODES)} KB, and a NodeConfigState ${await kB(NODE_CONFIG_STATES)} KB`,
        `an edit of all streams took ${formatNumber(edited / 1000)} s, and ${formatNumber(writes / NODE_COUNT)} writes per node`,
      ],
    };
  });
