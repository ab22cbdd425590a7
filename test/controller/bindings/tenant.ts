/** A namespace and a stream of one name. With no kubelet or controller manager, it plays both for its pods. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import type { ConfigBinding } from '../../../src/api/kinds/config-binding.ts';
import type { ConfigStream } from '../../../src/api/kinds/config-stream.ts';
import {
  CONFIG_BINDINGS,
  CONFIG_STREAMS,
  NODE_CONFIG_STATES,
  NODE_FILE_SETS,
  PODS,
} from '../../../src/api/names.ts';
import { storedRestarts } from '../../../src/bindings/pending-restarts.ts';
import { installManifests } from '../../../src/install/install.ts';
import { DEFAULT_OPTIONS } from '../../../src/install/options.ts';
import { bindNamespaceRbac } from '../../../src/install/rbac.ts';
import { findResource } from '../../../src/kube/discovery.ts';
import {
  binding,
  configStream,
  fileSet,
  podSpec,
  workload,
  type WorkloadObject,
} from '../../bindings/objects.ts';
import type { Cluster } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';

/** Installs the shipped rights and policies, and returns the flags that run a controller under them. */
export async function controllerFlags(cluster: Cluster, options = {}) {
  const manifests = installManifests({ ...DEFAULT_OPTIONS, ...options });
  await cluster.apply(manifests.filter(({ kind }) => /Role|ServiceAccount|Admission/.test(kind)));
  const token = await cluster.serviceAccountToken('kcc-system', 'kcc-controller');
  return ['--kubeconfig', await cluster.kubeconfigWith({ token }), '--leader-elect=false'];
}

export const READY = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
export const UNREADY = { phase: 'Running', conditions: [{ type: 'Ready', status: 'False' }] };
export const CRASHING = {
  ...UNREADY,
  containerStatuses: [{ name: 'main', restartCount: 1, state: { waiting: { reason: 'CrashLoopBackOff' } } }],
};

export const probed = () =>
  podSpec({ containers: [{ name: 'main', image: 'proxy', readinessProbe: { tcpSocket: { port: 80 } } }] });

export class Tenant {
  #made = 0;

  constructor(
    readonly cluster: Cluster,
    readonly name: string,
  ) {}

  async open(stream = {}) {
    await this.cluster.apply([
      bindNamespaceRbac('kcc-system', this.name),
      configStream(this.name, { consumerNamespaces: [this.name], ...stream }),
    ]);
    return this;
  }

  /** A bound workload whose stream has been delivered, with a Ready pod on each of `nodes`. */
  async run(nodes: string[], { kind = 'DaemonSet', stream = {}, more = {} } = {}) {
    await this.open(stream);
    await this.cluster.apply([
      ...nodes.map((node) => fileSet(this.name, 'one', node)),
      workload(kind, this.name, 'app', probed(), more),
      binding(this.name, { application: { kind } }),
    ]);
    await this.bound();
    for (const node of nodes) await this.loaded('one', node);
    await this.streamShows('Loaded');
    const pods = [];
    for (const node of nodes) pods.push(await this.startPod(node, READY, kind));
    return pods;
  }

  async get(kind: string, name = 'app', apiVersion = 'apps/v1') {
    const resource = await findResource(this.cluster.client, apiVersion, kind);
    return (await this.cluster.client.get<WorkloadObject>(resource!, { name, namespace: this.name }))!;
  }

  binding(name = 'config') {
    return this.cluster.client.get<ConfigBinding>(CONFIG_BINDINGS, { name, namespace: this.name });
  }

  /** Waits for the binding's Ready condition to have this reason, and returns its message. */
  bound(reason = 'Bound', name = 'config'): Promise<string> {
    return eventually(async () => {
      const { metadata, status } = (await this.binding(name))!;
      const ready = status?.conditions?.find(({ type }) => type === 'Ready');
      expect(ready).toMatchObject({ reason, status: reason === 'Bound' ? 'True' : 'False' });
      expect(status?.observedGeneration).toBe(metadata.generation);
      return ready?.message ?? '';
    });
  }

  async streamCondition() {
    const stream = await this.cluster.client.get<ConfigStream>(CONFIG_STREAMS, { name: this.name });
    return stream?.status?.conditions?.find(({ type }) => type === 'Ready');
  }

  /**
   * Waits until the controller has heard that the node loaded `content`. A file on disk comes before the report, and
   * the stream's condition may still speak of the edit before: only the target's names its generation.
   */
  async loaded(content: string, node: string) {
    await eventually(async () => {
      const name = `${this.name}-${node}`;
      const { metadata, status } = (await this.cluster.client.get<NodeFileSet>(NODE_FILE_SETS, { name }))!;
      expect(status).toMatchObject({ observedGeneration: metadata.generation, readyNodes: 1 });
    });
    expect(this.file(node)).toBe(content);
  }

  streamShows(reason: string): Promise<string> {
    return eventually(async () => {
      const ready = await this.streamCondition();
      expect(ready).toMatchObject({ reason });
      return ready?.message ?? '';
    });
  }

  async pendingRestarts(node: string) {
    const state = await this.cluster.client.get(NODE_CONFIG_STATES, { name: node });
    return storedRestarts(state!).find(({ stream }) => stream === this.name)!;
  }

  file(node: string) {
    return readFileSync(join(this.cluster.dir, 'nodes', node, 'kcc/config', this.name, 'app.conf'), 'utf8');
  }

  write(content: string, node: string) {
    return this.cluster.apply(fileSet(this.name, content, node));
  }

  /** A pod from the workload's template as it stands. */
  async startPod(nodeName: string, status: object, kind = 'DaemonSet', owned = true) {
    const { metadata: owner, spec } = await this.get(kind);
    const reference =
      kind === 'Deployment'
        ? { kind: 'ReplicaSet', name: 'app-1', uid: 'app-1' }
        : { kind, name: owner.name, uid: owner.uid! };
    const metadata = {
      name: `app-${nodeName}-${++this.#made}`,
      namespace: this.name,
      labels: { ...spec.template.metadata?.labels, 'pod-template-hash': '1' },
      ownerReferences: owned ? [{ apiVersion: 'apps/v1', ...reference, controller: true }] : [],
    };
    await this.cluster.client.create(PODS, {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata,
      spec: { ...spec.template.spec, nodeName },
    });
    await this.setStatus(metadata.name, status);
    return metadata.name;
  }

  setStatus(name: string, status: object) {
    return this.cluster.client.patch(
      PODS,
      { name, namespace: this.name },
      { status },
      { subresource: 'status' },
    );
  }

  /** Waits until the pod has been told to go, and ends it as its kubelet would. */
  async reap(name: string) {
    const id = { name, namespace: this.name };
    await eventually(async () => !!(await this.cluster.client.get(PODS, id))?.metadata.deletionTimestamp);
    await this.cluster.client.delete(PODS, id, { gracePeriodSeconds: 0 });
  }

  /** What the controller has done to pods here, refused evictions aside. */
  removals() {
    return this.cluster
      .writes('kcc-controller')
      .filter(({ resource, namespace, code }) => resource === 'pods' && namespace === this.name && code < 300)
      .map(({ subresource, verb, name }) => `${subresource ?? verb} ${name}`);
  }

  async allowDisruptions(disruptionsAllowed: number) {
    const [budget] = await this.cluster.apply({
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      metadata: { name: 'app', namespace: this.name },
      spec: { minAvailable: 1, selector: { matchLabels: { app: 'app' } } },
    });
    const resource = await findResource(this.cluster.client, 'policy/v1', 'PodDisruptionBudget');
    const status = {
      observedGeneration: 1,
      disruptionsAllowed,
      currentHealthy: 1,
      desiredHealthy: 1,
      expectedPods: 1,
    };
    await this.cluster.client.patch(resource!, budget!.metadata, { status }, { subresource: 'status' });
  }
}
