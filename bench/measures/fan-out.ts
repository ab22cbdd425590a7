/**
 * One edit given to every node, beside a bare client that repeats the controller's node writes on a twin cluster.
 * No agent runs: their work would be the same on both sides, and would only pull the ratio towards 1.
 */
import type { NodeConfigState } from '../../src/api/kinds/node-config-state.ts';
import { NODE_CONFIG_STATES } from '../../src/api/names.ts';
import { WRITES_IN_FLIGHT } from '../../src/controller/deliver/deliver.ts';
import { specPatch } from '../../src/controller/deliver/node-states.ts';
import { collectionPath, objectPath } from '../../src/kube/paths.ts';
import type { Cluster } from '../../test/support/cluster.ts';
import { BareClient, events } from '../rig/bare-client.ts';
import { withCluster } from '../rig/cluster.ts';
import { FileSet } from '../rig/file-set.ts';
import { addNodes, inParallel } from '../rig/nodes.ts';
import { inTurns, mean, timed } from '../rig/timing.ts';
import { formatNumber, type Outcome, type Row } from '../row.ts';

const fieldManager = 'kcc-controller';
const statesOf = ({ client }: Cluster): Promise<NodeConfigState[]> =>
  client.list(NODE_CONFIG_STATES, { pageSize: 1000 });

async function byController(cluster: Cluster, nodes: number): Promise<() => Promise<number>> {
  const files = new FileSet(cluster.client);
  await files.edit();
  cluster.startController();
  await files.until('updatedNodes', nodes);
  const watch = await new BareClient(cluster).watch(NODE_CONFIG_STATES);
  return async () => {
    const ms = await timed(() => Promise.all([events(watch, nodes), files.edit()]));
    await files.until('updatedNodes', nodes);
    return ms;
  };
}

async function byBareClient(twin: Cluster, original: Cluster): Promise<() => Promise<number>> {
  await inParallel(
    await statesOf(original),
    ({ apiVersion, kind, metadata: { name, ownerReferences }, spec }) =>
      twin.client.request('POST', collectionPath(NODE_CONFIG_STATES), {
        query: { fieldManager },
        body: { apiVersion, kind, metadata: { name, ownerReferences }, spec },
      }),
  );
  const bare = new BareClient(twin);
  // One stands in for the controller's watch, and the other times the writes, as on the original.
  const [watch] = await Promise.all([bare.watch(NODE_CONFIG_STATES), bare.watch(NODE_CONFIG_STATES)]);
  return async () => {
    const specs = new Map((await statesOf(original)).map(({ metadata, spec }) => [metadata.name, spec]));
    const writes = (await statesOf(twin)).map((state) => ({
      path: `${objectPath(NODE_CONFIG_STATES, state.metadata)}?fieldManager=${fieldManager}`,
      body: JSON.stringify(specPatch(state, specs.get(state.metadata.name))),
    }));
    return timed(() =>
      Promise.all([
        events(watch, writes.length),
        inParallel(writes, ({ path, body }) => bare.patch(path, body), WRITES_IN_FLIGHT),
      ]),
    );
  };
}

const rowFor = (nodes: number, rounds: number, ratio: number): Promise<Row> =>
  withCluster((cluster) =>
    withCluster(async (twin) => {
      await Promise.all([addNodes(cluster.client, nodes), addNodes(twin.client, nodes)]);
      const controller = await byController(cluster, nodes);
      const [ours, bare] = await inTurns(
        { warmUps: 0, rounds },
        controller,
        await byBareClient(twin, cluster),
      );
      return {
        title: `one edit given to ${formatNumber(nodes)} nodes`,
        unit: 's',
        figure: mean(ours) / 1000,
        baseline: { title: 'bare client, same writes', value: mean(bare) / 1000 },
        goal: { ratio },
      };
    }),
  );

export async function measure(): Promise<Outcome> {
  return { rows: [await rowFor(1000, 10, 1.15), await rowFor(5000, 3, 1.1)] };
}
