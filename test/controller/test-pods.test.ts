/** Test pods and node Leases, with the rights that the install gives. The test plays the kubelet. */
import { afterAll, beforeAll, expect, it } from 'vitest';
import { CONFIG_MAPS, NAMESPACES, PODS } from '../../src/api/names.ts';
import { NodeLeases } from '../../src/controller/verify/node-leases.ts';
import { TestPods } from '../../src/controller/verify/test-pods.ts';
import { connect } from '../../src/kube/connection/connect.ts';
import { EventRecorder } from '../../src/kube/event-recorder.ts';
import { snapshotOf } from '../../src/desired/snapshot.ts';
import { eventually } from '../support/eventually.ts';
import { describeCluster, useCluster } from '../support/suites.ts';
import { install } from './fleet.ts';

const namespace = 'kcc-verify';
const quiet = () => undefined;

describeCluster('test pods', () => {
  const cluster = useCluster({ crds: 'none', audit: false });
  const started = [];
  const poked = [];
  let context, kubeconfig;

  const pod = (name) => cluster.client.get(PODS, { name, namespace });
  const podNames = async () =>
    (await cluster.client.list(PODS, { namespace })).map(({ metadata }) => metadata.name);
  const report = (name, status) =>
    eventually(() => cluster.client.patch(PODS, { name, namespace }, { status }, { subresource: 'status' }));
  const plan = (name, ...ids) => ({ name, podTests: ids.map((id) => ({ id, stream: name, node: 'a' })) });

  async function start() {
    await started.at(-1)?.stop();
    const pods = new TestPods(context, (stream) => poked.push(stream), quiet);
    started.push(pods);
    pods.start();
    await eventually(() => expect(pods.isPending).toBe(false));
    return pods;
  }

  beforeAll(async () => {
    kubeconfig = await install(cluster, '--image-pull-secret=pull', '--verify-pods');
    context = {
      client: await connect({ kubeconfig }),
      options: { namespace: 'kcc-system' },
      log: { debug: quiet, info: quiet, warn: quiet, error: quiet },
      signal: new AbortController().signal,
      observerOf: quiet,
    };
  });
  afterAll(async () => {
    await started.at(-1)?.stop();
    context?.client.close();
  });

  it("starts a pod of the agents' image on the node, with no token", async () => {
    (await start()).follow(plan('app', 'one'));
    await eventually(async () => expect(await podNames()).toEqual(['one']));
    const { spec } = await pod('one');
    expect(spec).toMatchObject({
      nodeName: 'a',
      priority: 0,
      tolerations: [{ operator: 'Exists' }],
      imagePullSecrets: [{ name: 'pull' }],
      containers: [{ image: 'example.com/kcc:1', imagePullPolicy: 'IfNotPresent' }],
    });
    expect([spec.volumes, spec.hostNetwork]).toEqual([undefined, undefined]);
  });

  const container = (state) => [
    { name: 'verify', image: 'x', imageID: '', ready: false, restartCount: 0, state },
  ];
  it.each([
    ['passed', { phase: 'Succeeded' }, ''],
    ['refused', { phase: 'Failed', reason: 'OutOfpods', message: 'no room' }, 'OutOfpods: no room'],
    [
      'failed',
      {
        phase: 'Failed',
        containerStatuses: container({ terminated: { exitCode: 128, reason: 'StartError' } }),
      },
      'exit code 128 (StartError)',
    ],
    ['pending', { containerStatuses: container({ waiting: { reason: 'ErrImagePull' } }) }, 'ErrImagePull'],
  ])('reports a pod as %s, and pokes its stream', async (outcome, status, message) => {
    const pods = started.at(-1);
    pods.follow(plan('app', outcome));
    await eventually(() => expect(pods.resultOf(outcome)?.outcome).toBe('pending'));
    await eventually(async () => expect(await podNames()).toEqual([outcome]));
    poked.length = 0;
    await report(outcome, status);
    await eventually(() => expect(pods.resultOf(outcome)).toEqual({ outcome, message }));
    expect(poked).toContain('app');
  });

  it("takes the cause of a wait from the pod's Events", async () => {
    const events = new EventRecorder(cluster.client, { component: 'kubelet' });
    events.record(await pod('pending'), 'Warning', 'FailedCreatePodSandBox', 'no CNI');
    await eventually(() =>
      expect(started.at(-1).resultOf('pending').message).toBe('FailedCreatePodSandBox: no CNI'),
    );
  });

  it('tries a pod again that the API server refuses', async () => {
    const pods = started.at(-1);
    pods.follow({
      name: 'app',
      podTests: [{ id: 'gpu', stream: 'app', node: 'a', runtimeClassName: 'gpu' }],
    });
    await eventually(() =>
      expect(pods.resultOf('gpu')).toEqual({
        outcome: 'uncreated',
        message: expect.stringContaining('RuntimeClass'),
      }),
    );
    await cluster.apply({
      apiVersion: 'node.k8s.io/v1',
      kind: 'RuntimeClass',
      metadata: { name: 'gpu' },
      handler: 'gpu',
    });
    await eventually(() => expect(pods.resultOf('gpu').outcome).toBe('pending'));
  });

  it("finds its pods after a restart, and deletes only a planned stream's leftovers", async () => {
    started.at(-1).follow(plan('app', 'kept', 'left'));
    started.at(-1).follow(plan('other', 'unplanned'));
    await eventually(async () => expect(await podNames()).toEqual(['kept', 'left', 'unplanned']));
    await report('kept', { phase: 'Succeeded' });
    poked.length = 0;
    const pods = await start();
    expect(pods.resultOf('kept').outcome).toBe('passed');
    expect(poked).toContain('other');
    pods.follow(plan('app', 'kept'));
    await eventually(async () => expect(await podNames()).toEqual(['kept', 'unplanned']));
    await pods.stop();
  });

  it("tells whether a kubelet holds a node's Lease, and assumes so when it can't be read", async () => {
    const lease = (name, holderIdentity) => ({
      apiVersion: 'coordination.k8s.io/v1',
      kind: 'Lease',
      metadata: { name, namespace: 'kube-node-lease' },
      spec: { holderIdentity },
    });
    await cluster.apply([lease('real', 'real'), lease('simulated', 'kwok')]);
    const stranger = await connect({ kubeconfig: await cluster.kubeconfigWith({ token: 'unknown' }) });
    for (const [client, expected] of [
      [context.client, [true, false, false]],
      [stranger, [true, true, true]],
    ]) {
      const woken = [];
      const leases = new NodeLeases({ ...context, client }, (stream) => woken.push(stream));
      const ask = () => ['real', 'simulated', 'bare'].map((node) => leases.hasKubelet(node, 'app'));
      expect(ask()).toEqual([undefined, undefined, undefined]);
      await eventually(() => expect(woken).toEqual(['app', 'app', 'app']));
      expect(ask()).toEqual(expected);
    }
    stranger.close();
  });

  it('has the controller tell the commands, and clear away the pods of streams that are gone', async () => {
    const controller = cluster.startController([
      '--verify-pods',
      '--leader-elect=false',
      '--kubeconfig',
      kubeconfig,
    ]);
    await eventually(async () => {
      const objects = await cluster.client.list(CONFIG_MAPS);
      expect(snapshotOf(objects, { historyNamespace: 'kcc-system' }).verifyPods).toBe(true);
      expect(await podNames()).toEqual([]);
    });
    await controller.kill();
  });

  it('goes with kcc uninstall', async () => {
    (await start()).follow(plan('app', 'last'));
    await eventually(async () => expect(await podNames()).toEqual(['last']));
    await started.at(-1).stop();
    const { code, stdout, stderr } = await cluster.kcc(['uninstall']);
    expect(code, stderr).toBe(0);
    expect(stdout).toMatch(/NetworkPolicy.*kcc-verify deleted/);
    expect(await podNames()).toEqual([]);
    expect(
      (await cluster.client.get(NAMESPACES, { name: namespace })).metadata.deletionTimestamp,
    ).toBeDefined();
  });
});
