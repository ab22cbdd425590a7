/** Thousands of targets and hundreds of policies, each of which selects every target and meets one node. */
import { NODE_FILE_SETS, POLICIES } from '../../src/api/names.ts';
import { isLease, untilPlanned, untilQuiet, withCluster, writesDuring } from '../rig/cluster.ts';
import { contentOf, fileSetOf, onDisk, policyFor } from '../rig/file-set.ts';
import { addNodes, inParallel, nodeName, plainNode, range } from '../rig/nodes.ts';
import { timed } from '../rig/timing.ts';
import { bareNodeMiB, cpuMs, peakMiB } from '../rig/usage.ts';
import { formatNumber, type Outcome } from '../row.ts';

const [TARGETS, POLICY_COUNT, STREAM] = [2000, 500, 'app'];
const EDITED = nodeName(7);

export const measure = (): Promise<Outcome> =>
  withCluster(async (cluster) => {
    const { client } = cluster;
    await addNodes(client, TARGETS, (i) => plainNode(i, { pool: `p${i}` }));
    await inParallel(range(TARGETS), (i) =>
      client.create(
        NODE_FILE_SETS,
        fileSetOf(`pool-${i}`, STREAM, contentOf(i), { nodeLabelSelector: `pool=p${i}` }),
      ),
    );
    await inParallel(range(POLICY_COUNT), (i) =>
      client.create(POLICIES, policyFor(nodeName(i), STREAM, `tuned ${i}`)),
    );
    const controller = cluster.startController();
    const { root } = cluster.startAgent(EDITED);
    await untilPlanned(controller, TARGETS);
    await untilQuiet(cluster);

    const edits: { writes: string[]; ms: number; cpu: number }[] = [];
    for (const value of ['first', 'second', 'third']) {
      const policy = policyFor(EDITED, STREAM, value);
      const edit = (): Promise<unknown> =>
        Promise.all([onDisk(root, STREAM, value), client.patch(POLICIES, policy.metadata, policy)]);
      const before = cpuMs(controller);
      let ms = 0;
      const all = await writesDuring(cluster, async () => {
        ms = await timed(edit);
        await untilQuiet(cluster);
      });
      const writes = all.filter((write) => !isLease(write) && write.userAgent.startsWith('kcc-controller'));
      edits.push({
        writes: writes.map(({ verb, resource }) => `${verb} ${resource}`),
        ms,
        cpu: cpuMs(controller) - before,
      });
    }
    const { writes, ms, cpu } = edits.reduce((most, one) =>
      one.writes.length >= most.writes.length ? one : most,
    );
    return {
      rows: [
        {
          title: 'controller peak, 2,000 targets, 500 policies',
          unit: 'MiB',
          figure: peakMiB(controller),
          baseline: { title: 'bare Node', value: await bareNodeMiB() },
          goal: { figure: 250 },
        },
        {
          title: 'an edit of a policy that meets one node',
          unit: 'writes',
          figure: writes.length,
          baseline: { title: 'one for each target', value: TARGETS },
          goal: { figure: 10 },
        },
      ],
      notes: [
        `the edit was on disk after ${formatNumber(ms)} ms, and cost the controller ${formatNumber(cpu)} ms of CPU`,
        `its writes were: ${writes.join(', ')}`,
      ],
    };
  }, true);
