/** Shared budgets, order and drains, with real agents and the shipped rights. The test plays the kubelets. */
import { beforeAll, expect, it } from 'vitest';
import { DISRUPTION_BUDGETS, NODE_FILE_SETS, NODES, PODS } from '../../src/api/names.ts';
import { httpGet } from '../support/cli.ts';
import { eventually } from '../support/eventually.ts';
import { describeCluster, useCluster } from '../support/suites.ts';
import { conditionBecomes, configStream, fileOn, fileSet, install, loaded } from './fleet.ts';

const NAMES = ['a', 'b'];
const BUDGETS = {
  group: 'policy',
  version: 'v1',
  kind: 'PodDisruptionBudget',
  plural: 'poddisruptionbudgets',
  namespaced: true,
};
const budget = (spec) => ({
  apiVersion: 'nodeconfig.dev/v1alpha1',
  kind: 'NodeDisruptionBudget',
  metadata: { name: 'all' },
  spec,
});

describeCluster('planned disruption', () => {
  const cluster = useCluster({ crds: 'none', audit: false });
  const agents = new Map();
  const files = (stream) => NAMES.map((node) => fileOn(agents.get(node), stream));
  const node = (name) => cluster.client.get(NODES, { name });
  const pods = () => cluster.client.list(PODS, { namespace: 'default' });
  const podNames = async () => (await pods()).map(({ metadata }) => metadata.name);
  const reasonBecomes = (name, reason, message = '') =>
    conditionBecomes(cluster, NODE_FILE_SETS, { name }, 'Ready', {
      reason,
      message: expect.stringContaining(message),
    });
  let controller, start;

  async function addPod(name, kind, metadata = {}) {
    const ownerReferences = kind && [{ apiVersion: 'apps/v1', kind, name, uid: name, controller: true }];
    const pod = await cluster.client.create(PODS, {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name, namespace: 'default', labels: { app: name }, ownerReferences, ...metadata },
      spec: {
        nodeName: 'a',
        terminationGracePeriodSeconds: 0,
        containers: [{ name: 'main', image: 'example.com/app' }],
      },
    });
    const status = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
    await cluster.client.patch(PODS, pod.metadata, { status }, { subresource: 'status' });
  }

  beforeAll(async () => {
    const kubeconfig = await install(cluster, '--allow-drain');
    start = () =>
      (controller = cluster.startController([
        '--allow-drain',
        '--leader-elect=false',
        '--kubeconfig',
        kubeconfig,
      ]));
    start();
    await cluster.apply({
      apiVersion: 'v1',
      kind: 'ServiceAccount',
      metadata: { name: 'default', namespace: 'default' },
    });
    for (const name of NAMES) {
      await cluster.addNode(name, { name });
      agents.set(name, cluster.startAgent(name));
    }
    await cluster.apply([fileSet('runtime', 'runtime', 'v1'), fileSet('kubelet', 'kubelet', 'v1')]);
    for (const name of ['runtime', 'kubelet']) await loaded(cluster, name);
  });

  it('stops every change during a freeze, which each command shows', async () => {
    expect((await cluster.kcc(['freeze', '--reason', 'an incident'])).stdout).toBe(
      'NodeDisruptionBudget/freeze created\n',
    );
    await conditionBecomes(cluster, DISRUPTION_BUDGETS, { name: 'freeze' }, 'Ready', { reason: 'Frozen' });
    await cluster.apply(fileSet('runtime', 'runtime', 'v2'));
    await reasonBecomes('runtime', 'Frozen', 'an incident');
    expect((await cluster.kcc(['status'])).stdout).toMatch(/^FROZEN: an incident/);
    expect((await cluster.kcc(['explain', 'a'])).stdout).toMatch(
      /gate +Frozen: the NodeDisruptionBudget freeze is paused/,
    );
    const { body } = await httpGet(controller, '/metrics');
    expect(body).toContain('kcc_gated_nodes{stream="runtime",gate="Frozen"} 2');
    expect(body).toContain('kcc_disruption_budget_paused{budget="freeze"} 1');
    expect(files('runtime')).toEqual(['v1', 'v1']);
    expect((await cluster.kcc(['unfreeze'])).stdout).toBe('NodeDisruptionBudget/freeze deleted\n');
    await eventually(() => expect(files('runtime')).toEqual(['v2', 'v2']));
  });

  it('keeps the order of two streams in one apply, and one budget over both', async () => {
    await cluster.client.patch(NODES, { name: 'b' }, { spec: { unschedulable: true } });
    await cluster.apply([
      budget({ maxUnavailable: 1 }),
      configStream('runtime', { rollout: { paused: true } }),
    ]);
    await cluster.apply([
      configStream('kubelet', { dependsOn: ['runtime'] }),
      fileSet('kubelet', 'kubelet', 'v3'),
      fileSet('runtime', 'runtime', 'v3'),
    ]);
    await reasonBecomes('kubelet', 'DependsOn', 'the current release of runtime');
    expect(files('kubelet')).toEqual(['v1', 'v1']);

    await cluster.apply(configStream('runtime', { rollout: { paused: false } }));
    await reasonBecomes('runtime', 'DisruptionBudget', 'allows 1 unavailable, and waits for b');
    await eventually(() =>
      expect([files('runtime'), files('kubelet')]).toEqual([
        ['v2', 'v3'],
        ['v1', 'v3'],
      ]),
    );
    const { status } = await conditionBecomes(cluster, DISRUPTION_BUDGETS, { name: 'all' }, 'Ready', {
      reason: 'Full',
    });
    expect(status).toMatchObject({ nodes: 2, unavailableNodes: 1, maxUnavailable: 1 });

    await cluster.client.patch(NODES, { name: 'b' }, { spec: { unschedulable: null } });
    await eventually(() => expect(files('kubelet')).toEqual(['v3', 'v3']));
    await loaded(cluster, 'kubelet');
    await cluster.client.delete(DISRUPTION_BUDGETS, { name: 'all' });
  });

  it('gives up a drain that a pod without an owner blocks, and lets the other node go ahead', async () => {
    await Promise.all([addPod('bare'), addPod('web', 'ReplicaSet'), addPod('logs', 'DaemonSet')]);
    await cluster.apply([
      configStream('kubelet', { drain: { timeout: '3s' } }),
      fileSet('kubelet', 'kubelet', 'v4'),
    ]);
    await eventually(async () => {
      await reasonBecomes('kubelet', 'DrainBlocked', 'pod default/bare has no owner');
      expect([files('kubelet'), (await node('a')).spec.unschedulable]).toEqual([['v3', 'v4'], undefined]);
    });
    expect(await podNames()).toEqual(['bare', 'logs', 'web']);
  });

  it('heeds a PodDisruptionBudget, goes on under a new controller, and leaves the Node as it was', async () => {
    const id = { name: 'web', namespace: 'default' };
    await cluster.apply({
      apiVersion: 'policy/v1',
      kind: BUDGETS.kind,
      metadata: id,
      spec: { minAvailable: 1, selector: { matchLabels: { app: 'web' } } },
    });
    const status = {
      observedGeneration: 1,
      disruptionsAllowed: 0,
      currentHealthy: 1,
      desiredHealthy: 1,
      expectedPods: 1,
    };
    await cluster.client.patch(BUDGETS, id, { status }, { subresource: 'status' });
    await cluster.apply(configStream('kubelet', { drain: { force: true } }));
    await reasonBecomes('kubelet', 'Draining', "pod default/web can't be evicted: The disruption budget web");
    expect([await podNames(), files('kubelet')]).toEqual([
      ['logs', 'web'],
      ['v3', 'v4'],
    ]);
    expect((await node('a')).metadata.annotations).toMatchObject({ 'karpenter.sh/do-not-disrupt': 'true' });

    await controller.kill();
    await cluster.client.delete(BUDGETS, id);
    start();
    await loaded(cluster, 'kubelet');
    expect([await podNames(), files('kubelet')]).toEqual([['logs'], ['v4', 'v4']]);
    await eventually(async () => {
      const { spec, metadata } = await node('a');
      expect([spec.unschedulable, metadata.annotations]).toEqual([undefined, undefined]);
    });
  });

  it("leaves a cordon that someone set in the place of kcc's own while the controller was away", async () => {
    await addPod('job', 'Job', { annotations: { 'karpenter.sh/do-not-disrupt': 'true' } });
    await cluster.apply([
      configStream('kubelet', { drain: { force: false } }),
      fileSet('kubelet', 'kubelet', 'v5'),
    ]);
    await reasonBecomes('kubelet', 'Draining', 'has the annotation karpenter.sh/do-not-disrupt');
    await controller.kill();
    for (const verb of ['uncordon', 'cordon']) expect((await cluster.kubectl([verb, 'a'])).code).toBe(0);
    await cluster.client.delete(PODS, { name: 'job', namespace: 'default' });
    start();
    await loaded(cluster, 'kubelet');
    await eventually(async () => (await node('a')).metadata.annotations === undefined);
    expect((await node('a')).spec.unschedulable).toBe(true);
    await cluster.kubectl(['uncordon', 'a']);
  });

  it('lifts its cordon when the change is taken back, and on an uninstall', async () => {
    await addPod('bare');
    const cordoned = (expected) =>
      eventually(async () => expect((await node('a')).spec.unschedulable).toBe(expected));
    await cluster.apply(fileSet('kubelet', 'kubelet', 'v6'));
    await cordoned(true);
    await cluster.apply(fileSet('kubelet', 'kubelet', 'v5'));
    await cordoned(undefined);
    await cluster.apply(fileSet('kubelet', 'kubelet', 'v7'));
    await cordoned(true);
    await controller.kill();
    const { stdout, code } = await cluster.kcc(['uninstall']);
    expect([code, stdout]).toEqual([0, expect.stringContaining('Node/a uncordoned')]);
    await cordoned(undefined);
    expect([files('kubelet')[0], await podNames()]).toEqual(['v5', ['bare', 'logs']]);
  });
});
