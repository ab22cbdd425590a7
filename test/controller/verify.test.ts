/** A rollout that a `pod` test guards, from the target to the nodes' files. The test plays the kubelet. */
import { beforeAll, expect, it } from 'vitest';
import { NODE_FILE_SETS, PODS } from '../../src/api/names.ts';
import { eventually } from '../support/eventually.ts';
import { describeCluster, useCluster } from '../support/suites.ts';
import { barrier, conditionBecomes, configStream, fileOn, fileSet, loaded } from './fleet.ts';

const NODES = ['a', 'b'];

describeCluster('a stream with a pod test', () => {
  const cluster = useCluster({ crds: 'none', audit: false });
  const agents = new Map();
  const files = () => NODES.map((node) => fileOn(agents.get(node), 'app'));
  const pods = () => cluster.client.list(PODS, { namespace: 'kcc-verify' });

  /** Ends each test pod, with a failure where the node's file is `bad`. */
  async function runPods() {
    for (const { metadata, spec, status } of await pods()) {
      if (status.phase !== 'Pending') continue;
      const isBad = fileOn(agents.get(spec.nodeName), 'app') === 'bad';
      const ended = isBad ? { phase: 'Failed', message: 'no runtime' } : { phase: 'Succeeded' };
      await cluster.client.patch(PODS, metadata, { status: ended }, { subresource: 'status' });
    }
  }

  beforeAll(async () => {
    const { stdout } = await cluster.kcc(['manifests', '--image=example.com/kcc:1', '--verify-pods']);
    const applied = await cluster.kubectl(['apply', '--server-side', '-f', '-'], { input: stdout });
    expect(applied.code, applied.stderr).toBe(0);
    const token = await cluster.serviceAccountToken('kcc-system', 'kcc-controller');
    const kubeconfig = await cluster.kubeconfigWith({ token });
    cluster.startController(['--verify-pods', '--leader-elect=false', '--kubeconfig', kubeconfig]);
    for (const node of NODES) {
      await cluster.addNode(node);
      agents.set(node, cluster.startAgent(node));
    }
    await cluster.apply(fileSet('app', 'app', 'old'));
    await loaded(cluster, 'app');
    await cluster.apply(configStream('app', { rollout: { maxUnavailable: 1, verify: [{ pod: {} }] } }));
    await barrier(cluster);
  });

  it("moves the second node only once the first one's pod has passed", async () => {
    await cluster.apply(fileSet('app', 'app', 'good'));
    await eventually(async () => {
      expect(files().toSorted()).toEqual(['good', 'old']);
      expect((await pods()).map(({ spec }) => spec.nodeName)).toEqual([NODES[files().indexOf('good')]]);
    });
    await barrier(cluster);
    expect(files().toSorted()).toEqual(['good', 'old']);
    await eventually(async () => {
      await runPods();
      expect(files()).toEqual(['good', 'good']);
      const { status } = await cluster.client.get(NODE_FILE_SETS, { name: 'app' });
      expect(status.conditions).toContainEqual(expect.objectContaining({ type: 'Ready', status: 'True' }));
      expect(await pods()).toEqual([]);
    });
  });

  it('sends back the node whose pod fails, and halts', async () => {
    await cluster.apply(fileSet('app', 'app', 'bad'));
    await eventually(() => expect(files().toSorted()).toEqual(['bad', 'good']));
    const spared = files().indexOf('good');
    const seen = new Set();
    await eventually(async () => {
      seen.add(files()[spared]);
      await runPods();
      const { status } = await cluster.client.get(NODE_FILE_SETS, { name: 'app' });
      expect(status.conditions).toContainEqual(expect.objectContaining({ type: 'Stalled', status: 'True' }));
      expect(files()).toEqual(['good', 'good']);
      expect(await pods()).toEqual([]);
    });
    expect([...seen]).toEqual(['good']);
    await conditionBecomes(cluster, NODE_FILE_SETS, { name: 'app' }, 'Stalled', {
      message: expect.stringMatching(/VerifyFailed.*no runtime/),
    });
  });
});
