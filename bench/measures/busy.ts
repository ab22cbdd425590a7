/** An override in one stream, while the controller plans the most demanding inputs that the limits allow in another. */
import { setTimeout as sleep } from 'node:timers/promises';
import { CONFIG_STREAMS, NODE_FILE_SETS, POLICIES } from '../../src/api/names.ts';
import type { KubeObject } from '../../src/api/object.ts';
import { eventually } from '../../test/support/eventually.ts';
import { withCluster } from '../rig/cluster.ts';
import { contentOf, FileSet, fileSetOf, objectOf, onDisk, PATIENCE } from '../rig/file-set.ts';
import { addNodes, nodeName, range } from '../rig/nodes.ts';
import { median, timed } from '../rig/timing.ts';
import { cpuMs } from '../rig/usage.ts';
import { formatNumber, type Outcome } from '../row.ts';

const [NODES, SAMPLES, stream] = [500, 8, 'busy'];

/** It costs nearly as much as one expression may, and has to be evaluated for each node. */
const costly = (i: number): string =>
  `[[${range(16).join()}]].map(l, l.map(a, l.map(b, l.map(c, a + b + c + ${i})))).size() + node.name.size()`;
const target = (files: object, name = stream, more: object = {}): KubeObject =>
  objectOf(NODE_FILE_SETS, name, { stream, config: { files }, ...more });
const keys = (count: number): object => Object.fromEntries(range(count).map((i) => [`k${i}`, i]));
const perNode = (count: number): object => ({
  'a.yaml': { template: true, data: { node: '${{ node.name }}', ...keys(count) } },
});

/** Each keeps the controller planning for far longer than the samples take. */
const INPUTS: Record<string, () => KubeObject[]> = {
  '8,000 costly template expressions': () => [
    target({
      a: {
        template: true,
        content: range(8000)
          .map((i) => `\${{ ${costly(i)} }}`)
          .join(''),
      },
    }),
  ],
  'a file of 60,000 keys for each node': () => [target(perNode(60_000))],
  '300 costly rules': () => [
    objectOf(CONFIG_STREAMS, stream, { validations: range(300).map((i) => ({ rule: `${costly(i)} > 0` })) }),
    target(perNode(0)),
  ],
  'a policy with 15,000 overriders': () => [
    objectOf(POLICIES, stream, {
      stream,
      overriders: { imageOverrider: range(15_000).map(() => ({ component: 'Tag', operator: 'remove' })) },
    }),
    target(perNode(20_000)),
  ],
  '100 selectors of 1,000 terms': () =>
    range(100).map((i) => {
      const terms = range(1000).map((k) => `k${k}!=v`);
      return target({}, `${stream}-${i}`, { nodeLabelSelector: `${terms.join()},n>${2 * i},n<${2 * i + 2}` });
    }),
};

export const measure = (): Promise<Outcome> =>
  withCluster(async (cluster) => {
    const { client } = cluster;
    await addNodes(client, NODES);
    const files = new FileSet(client);
    await files.edit();
    const controller = cluster.startController();
    const { root } = cluster.startAgent(nodeName(0));
    await files.until('updatedNodes', NODES);
    await files.until('readyNodes', 1);

    let version = 0;
    async function overrides(): Promise<number[]> {
      const samples: number[] = [];
      while (samples.length < SAMPLES) {
        const content = contentOf(`debug ${++version}`);
        const ephemeralSelector = { nodeNames: [nodeName(0)], lastDuration: '1h' };
        const override = fileSetOf('debug', files.name, content, { ephemeralSelector });
        const write = (): Promise<unknown> =>
          version === 1
            ? client.create(NODE_FILE_SETS, override)
            : client.patch(NODE_FILE_SETS, override.metadata, override);
        samples.push(await timed(() => Promise.all([onDisk(root, files.name, content), write()])));
        await sleep(100);
      }
      return samples;
    }

    const idle = median(await overrides());
    const notes: string[] = [];
    let slowest = 0;
    for (const [what, objectsOf] of Object.entries(INPUTS)) {
      const objects = objectsOf();
      const resourceOf = ({ kind }: KubeObject): typeof POLICIES =>
        [CONFIG_STREAMS, POLICIES].find((resource) => resource.kind === kind) ?? NODE_FILE_SETS;
      for (const object of objects) await client.create(resourceOf(object), object, { metadataOnly: true });
      const [started, before] = [performance.now(), cpuMs(controller)];
      const ms = Math.max(...(await overrides()));
      const share = (cpuMs(controller) - before) / (performance.now() - started);
      notes.push(
        `${what}: ${formatNumber(ms)} ms, with the controller at ${Math.round(100 * share)}% of a core`,
      );
      slowest = Math.max(slowest, ms);
      for (const object of objects.toReversed()) await client.delete(resourceOf(object), object.metadata);
      await eventually(
        async () => (await client.list(NODE_FILE_SETS, { metadataOnly: true })).length === 2,
        PATIENCE,
      );
    }
    const baseline = { title: 'when idle', value: idle };
    const title = 'slowest override, while another stream plans its worst input';
    return { rows: [{ title, unit: 'ms', figure: slowest, baseline, goal: { figure: 1000 } }], notes };
  });
