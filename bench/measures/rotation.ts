/**
 * A new value of a Secret given to 5,000 nodes, beside an edit of a plain file in another stream. No agent runs, as in
 * fan-out.ts: each node's status is made up, with a public key of its own.
 */
import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { FEATURES } from '../../src/api/features.ts';
import * as names from '../../src/api/names.ts';
import type { KubeObject } from '../../src/api/object.ts';
import { Informer } from '../../src/kube/informer.ts';
import type { Cluster } from '../../test/support/cluster.ts';
import { eventually } from '../../test/support/eventually.ts';
import { BareClient, events } from '../rig/bare-client.ts';
import { withCluster } from '../rig/cluster.ts';
import { FileSet, PATIENCE } from '../rig/file-set.ts';
import { addNodes, inParallel, nodeName, range } from '../rig/nodes.ts';
import { inTurns, mean, timed } from '../rig/timing.ts';
import type { Outcome } from '../row.ts';

const NODES = 5000;
const SECRET = { namespace: 'default', name: 'login', key: 'password' };

function rotate(cluster: Cluster): Promise<unknown> {
  const { namespace, name, key } = SECRET;
  const metadata = { namespace, name, annotations: { [names.SECRET_STREAMS_ANNOTATION]: 'secret' } };
  return cluster.apply({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata,
    data: { [key]: randomBytes(2000).toString('base64') },
  });
}

async function reportKeys({ client }: Cluster): Promise<void> {
  await inParallel(range(NODES).map(nodeName), async (name) => {
    const { x: publicKey } = generateKeyPairSync('x25519').publicKey.export({ format: 'jwk' });
    const status = { agent: { features: FEATURES }, publicKey };
    await eventually(
      () => client.patch(names.NODE_CONFIG_STATES, { name }, { status }, { subresource: 'status' }),
      PATIENCE,
    );
  });
}

/** The seconds between the renewals of the controller's lease, by its own clock, while `work` runs. */
async function renewalsDuring({ client }: Cluster, work: () => Promise<unknown>): Promise<number[]> {
  const times: number[] = [];
  const leases = new Informer<KubeObject & { spec: { renewTime: string } }>(client, names.LEASES, {
    namespace: names.DEFAULT_NAMESPACE,
    onChange: (_key, _previous, lease) => void (lease && times.push(Date.parse(lease.spec.renewTime) / 1000)),
  }).start();
  await work().finally(() => leases.stop());
  return times.slice(1).map((time, i) => time - (times[i] ?? 0));
}

export const measure = (): Promise<Outcome> =>
  withCluster(async (cluster) => {
    const [plain, secret] = [new FileSet(cluster.client, 'plain'), new FileSet(cluster.client, 'secret')];
    await addNodes(cluster.client, NODES);
    cluster.startController([`--secret-namespace=${SECRET.namespace}`]);
    await reportKeys(cluster);
    await Promise.all([rotate(cluster), plain.edit(), secret.put({ secret: SECRET })]);
    await Promise.all([plain, secret].map((files) => files.until('updatedNodes', NODES)));

    const watch = await new BareClient(cluster).watch(names.NODE_CONFIG_STATES);
    const gaps: number[] = [];
    const sample = async (files: FileSet, change: () => Promise<unknown>): Promise<number> => {
      const ms = await timed(() => Promise.all([events(watch, NODES), change()]));
      await files.until('updatedNodes', NODES);
      return ms / 1000;
    };
    const rotation = async (): Promise<number> => {
      let seconds = 0;
      gaps.push(
        ...(await renewalsDuring(
          cluster,
          async () => (seconds = await sample(secret, () => rotate(cluster))),
        )),
      );
      return seconds;
    };
    const [rotations, edits] = await inTurns({ warmUps: 0, rounds: 2 }, rotation, () =>
      sample(plain, () => plain.edit()),
    );
    return {
      rows: [
        {
          title: 'one rotation given to 5,000 nodes',
          unit: 's',
          figure: mean(rotations),
          baseline: { title: 'a plain edit', value: mean(edits) },
          goal: { ratio: 2 },
        },
        {
          title: 'longest wait for a renewal of the lease meanwhile',
          unit: 's',
          figure: Math.max(...gaps),
          baseline: { title: 'shortest', value: Math.min(...gaps) },
          goal: { ratio: 1.5 },
        },
      ],
    };
  });
