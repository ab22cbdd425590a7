/** A rollout that `verify` guards, from the target to the nodes' files. The test plays the kubelet. */
import { afterAll, beforeAll, expect, it } from 'vitest';
import { NODE_CONFIG_STATES, NODE_FILE_SETS, PODS } from '../../src/api/names.ts';
import { askPrometheus } from '../../src/controller/verify/prometheus.ts';
import { withNodeName } from '../../src/rollout/node/promql.ts';
import { freePort } from '../../src/sandbox/control-plane/ports.ts';
import { eventually } from '../support/eventually.ts';
import { startPrometheus } from '../support/prometheus.ts';
import { describeCluster, describeIf, useCluster } from '../support/suites.ts';
import {
  barrier,
  conditionBecomes,
  configStream,
  entryOn,
  fileOn,
  fileSet,
  install,
  loaded,
} from './fleet.ts';

const NODES = ['a', 'b'];

describeCluster('a stream with tests', () => {
  const cluster = useCluster({ crds: 'none', audit: false });
  const agents = new Map();
  let prometheusPort;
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
    const kubeconfig = await install(cluster, '--verify-pods');
    prometheusPort = await freePort();
    cluster.startController([
      '--verify-pods',
      `--prometheus-url=http://127.0.0.1:${prometheusPort}/`,
      '--leader-elect=false',
      '--kubeconfig',
      kubeconfig,
    ]);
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

  describeIf('prometheus', 'with a prometheus test', () => {
    const FAILING = 'app_failing{node="$(KCC_NODE)"} > 0';
    const contents = () => NODES.map((node) => fileOn(agents.get(node), 'metered'));
    const guard = (query) =>
      cluster.apply(
        configStream('metered', {
          rollout: { minReady: '1s', verify: [{ prometheus: { query }, timeout: '0s' }] },
        }),
      );
    const status = () => cluster.kcc(['rollout', 'status', 'fileset/metered']);
    const ask = (promql) =>
      askPrometheus(`http://127.0.0.1:${prometheusPort}`, { promql }, new AbortController().signal);
    const metrics = () =>
      [
        ...contents().map((text, i) => `app_failing{node="${NODES[i]}"} ${Number(text === 'bad')}\n`),
        'app_up{at="n1xeu:9100"} 1\napp_up{at="n2.eu:9100"} 1\n',
      ].join('');
    let stop;
    afterAll(() => stop?.());

    it('waits while Prometheus is down, shows its refusal of a query, and goes on once that is corrected', async () => {
      await cluster.apply(fileSet('metered', 'metered', 'old'));
      await loaded(cluster, 'metered');
      await guard('app_failing >');
      await barrier(cluster);
      await cluster.apply(fileSet('metered', 'metered', 'good'));
      await conditionBecomes(cluster, NODE_FILE_SETS, { name: 'metered' }, 'Reconciling', {
        message: expect.stringMatching(/Prometheus doesn't answer: .*ECONNREFUSED/),
      });
      stop = await startPrometheus(prometheusPort, metrics);
      const refused = await status();
      expect(refused.code).toBe(1);
      expect(refused.stdout + refused.stderr).toMatch(/refuses the\s+query:[^]*parse\s+error/);
      expect(contents().toSorted()).toEqual(['good', 'old']);
      await guard(FAILING);
      expect(await status()).toMatchObject({ code: 0 });
      expect(contents()).toEqual(['good', 'good']);
    });

    it('sends back the node for which the query returns a series, and halts', async () => {
      await eventually(async () => expect((await ask('app_failing')).outcome).toBe('series'));
      await cluster.apply(fileSet('metered', 'metered', 'bad'));
      await conditionBecomes(cluster, NODE_FILE_SETS, { name: 'metered' }, 'Stalled', {
        message: expect.stringMatching(/failed on 1 node .*VerifyFailed.*app_failing\{.*node="[ab]"/),
      });
      expect(contents()).toEqual(['good', 'good']);
    });

    it.each([
      'app_up{at="$(KCC_NODE):9100"}',
      'app_up{at=~"$(KCC_NODE):.*"}',
      "app_up{at =~ # it's a (comment\n '$(KCC_NODE):\\\\d+'}",
      'app_up{at=~`$(KCC_NODE):\\d+`}',
      'app_up unless app_up{at!~"$(KCC_NODE):.*"}',
      'label_replace(app_up{job="app",at!=""}, "me", "$(KCC_NODE)", "at", "$(KCC_NODE):.*") and on(me) label_replace(vector(1), "me", "$(KCC_NODE)", "", "")',
    ])("keeps the node's name as text in %j", async (query) => {
      await guard(query);
      expect(await ask(withNodeName(query, 'n1.eu'))).toMatchObject({ outcome: 'empty' });
      expect(await ask(withNodeName(query, 'n2.eu'))).toMatchObject({ outcome: 'series' });
    });

    it('refuses a name outside quotes, and a query that gives no series', async () => {
      await expect(guard('app_up{at="a"} > $(KCC_NODE)')).rejects.toThrow('must be inside quotes');
      expect(await ask('1 > bool 0')).toMatchObject({
        outcome: 'invalid',
        message: expect.stringContaining('scalar'),
      });
    });
  });

  it("stops and starts a node's clocks as soon as another stream reboots it", async () => {
    await cluster.addNode('c', { name: 'c' });
    const agent = cluster.startAgent('c');
    const target = (content) => fileSet('watched', 'watched', content, { nodeLabelSelector: 'name=c' });
    const watch = async () => (await entryOn(cluster, 'c', 'watched')).watch;
    await cluster.apply(target('old'));
    await loaded(cluster, 'watched');
    await cluster.apply(configStream('watched', { rollout: { minReady: '1h' } }));
    await barrier(cluster);
    await cluster.apply(target('new'));
    await eventually(async () => expect(await watch()).toHaveProperty('loadedAt'));
    await agent.stop();
    await barrier(cluster);
    const { streams } = (await cluster.client.get(NODE_CONFIG_STATES, { name: 'c' })).status;
    for (const reason of ['Rebooting', undefined]) {
      const status = { streams: [...streams, { name: 'other', phase: 'Applying', reason }] };
      await cluster.client.patch(NODE_CONFIG_STATES, { name: 'c' }, { status }, { subresource: 'status' });
      await eventually(async () => expect('rebootingSince' in (await watch())).toBe(reason !== undefined));
    }
  });
});
