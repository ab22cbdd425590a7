/** The example's streams on made-up nodes, on a day with something to see. The controller is real, and the agents are stand-ins. */
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { addNodes } from '../bench/rig/nodes.ts';
import { reportOnAll, type Deviation } from '../bench/rig/reports.ts';
import { CONFIG_STREAMS, DEFAULT_NAMESPACE, NODE_FILE_SETS, NODES } from '../src/api/names.ts';
import type { NodeObject } from '../src/api/node.ts';
import type { Resource } from '../src/api/object.ts';
import { planFleet } from '../src/fleet/model/fleet.ts';
import { readCluster } from '../src/fleet/read-cluster.ts';
import { readUnchecked } from '../src/fleet/read-files.ts';
import { readerOf } from '../src/fleet/reader.ts';
import type { StreamPlan } from '../src/plan/types.ts';
import { countsOf } from '../src/views/status.ts';
import type { Cluster } from '../test/support/cluster.ts';
import { REPO } from '../test/support/environment.ts';

const ZONE = 'topology.kubernetes.io/zone';
const ZONES = ['eu-1a', 'eu-1b', 'eu-1c', 'us-1a', 'eu-1a', 'us-1b', 'eu-1b', 'us-1a'];

function nodeOf(i: number): NodeObject {
  const [zone = '', pool] = [ZONES[i % ZONES.length], i % 7 === 3 ? 'gpu' : 'general'];
  const labels = { pool, 'topology.kubernetes.io/region': zone.slice(0, 2), [ZONE]: zone };
  const status = { capacity: { cpu: pool === 'gpu' ? '64' : '8' } };
  return { apiVersion: 'v1', kind: NODES.kind, metadata: { name: `${pool}-${i}`, labels }, status };
}

const CRI = 'io.containerd.grpc.v1.cri';
const BUDGET = { maxUnavailable: '6%', watchFor: '0s' };

const kubeletFails: Deviation = ({ name, source }) =>
  name === 'kubelet' && source?.revision === 2
    ? { phase: 'Failed', reason: 'HealthFailed', message: 'kubelet: maxPods must not be negative' }
    : undefined;

export class ScreenshotFleet {
  constructor(readonly cluster: Cluster) {}

  /** The streams have no budget at first, so that one write gives a node all its files. */
  async start(nodes: number): Promise<void> {
    const { cluster } = this;
    const { manifests } = await readUnchecked([join(REPO, 'examples/fleet')], console.warn);
    await addNodes(cluster.client, nodes, nodeOf);
    const objects = manifests.map(({ object }) =>
      object.kind === CONFIG_STREAMS.kind ? { ...object, spec: {} } : object,
    );
    await cluster.apply(objects.filter(({ kind }) => kind !== NODES.kind));
    await this.#patch(NODE_FILE_SETS, 'containerd-debug', {
      ephemeralSelector: { nodeNames: ['general-1'], lastDuration: '45m' },
    });
    cluster.startController(['--leader-elect', 'false']);
    const isStable = ({ targets }: StreamPlan): boolean => targets.every(({ record }) => record?.stable);
    await this.#runUntil(
      undefined,
      (plan) => isStable(plan) && countsOf(plan.nodes.values()).ready === nodes,
    );
  }

  /** A bad kubelet config halts, a node dies, and a change of containerd's config gets into its second wave. */
  async haveADay(): Promise<void> {
    const { client } = this.cluster;
    await this.#patch(CONFIG_STREAMS, 'kubelet', { rollout: BUDGET });
    await this.#patch(CONFIG_STREAMS, 'containerd', { rollout: { ...BUDGET, waves: { byLabel: ZONE } } });
    await this.#edit('kubelet-default', 'kubelet.yaml', { maxPods: -250 });
    await this.#runUntil('kubelet', ({ targets }) => targets.some(({ record }) => record?.halt));

    const conditions = [{ type: 'Ready', status: 'Unknown' }];
    await client.patch(NODES, { name: 'general-2' }, { status: { conditions } }, { subresource: 'status' });
    for (const name of ['containerd-default', 'containerd-gpu'])
      await this.#edit(name, 'config.toml', { plugins: { [CRI]: { max_concurrent_downloads: 6 } } });
    await this.#runUntil('containerd', ({ nodes }) => countsOf(nodes.values()).ready > nodes.size * 0.3);
    await reportOnAll(client, (entry, earlier) =>
      entry.bundle === earlier?.bundle ? kubeletFails(entry) : { phase: 'Applying' },
    );
  }

  async #patch(resource: Resource, name: string, spec: object): Promise<void> {
    await this.cluster.client.patch(resource, { name }, { spec });
  }

  #edit(name: string, file: string, data: object): Promise<void> {
    return this.#patch(NODE_FILE_SETS, name, { config: { files: { [file]: { data } } } });
  }

  async #runUntil(stream: string | undefined, isDone: (plan: StreamPlan) => boolean): Promise<void> {
    const { client } = this.cluster;
    const deadline = performance.now() + 900_000;
    while (performance.now() < deadline) {
      await sleep(1500);
      const fleet = await readCluster(readerOf(client), { namespace: DEFAULT_NAMESPACE, stream });
      if (planFleet(fleet, stream).streams.every(isDone)) return;
      await reportOnAll(client, kubeletFails);
    }
    throw new Error(`the rollout of ${stream ?? 'the first files'} is stuck`);
  }
}
