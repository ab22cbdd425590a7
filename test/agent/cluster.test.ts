import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pino } from 'pino';
import { afterEach, expect, it, onTestFinished } from 'vitest';
import { clusterSource } from '../../src/agent/source/cluster.ts';
import { encodeBundle, type Bundle } from '../../src/api/bundle.ts';
import { FEATURES } from '../../src/api/features.ts';
import type { NodeConfigState } from '../../src/api/kinds/node-config-state.ts';
import { CONTROLLER_REVISIONS, DEFAULT_NAMESPACE, EVENTS, NODE_CONFIG_STATES } from '../../src/api/names.ts';
import { pack } from '../../src/api/packed.ts';
import { VERSION } from '../../src/api/version.ts';
import { connect } from '../../src/kube/connection/connect.ts';
import type { KubeEvent } from '../../src/kube/event-recorder.ts';
import { httpGet, runCli, runProgram } from '../support/cli.ts';
import { cliPath } from '../support/environment.ts';
import { eventually } from '../support/eventually.ts';
import { describeCluster, useCluster } from '../support/suites.ts';
import { tempDir } from '../support/temp-dir.ts';
import { bundleOf, fragment, sh } from './bundles.ts';
import { read, startNode } from './test-node.ts';

describeCluster('the agent in a cluster', () => {
  const cluster = useCluster();
  afterEach(() => cluster.killProcesses());

  const publish = (bundle: Bundle) => cluster.apply(encodeBundle(bundle, DEFAULT_NAMESPACE));
  const entryOf = (bundle: Bundle, more = {}) => ({
    name: bundle.stream,
    bundle: bundle.name,
    attempt: 1,
    ...more,
  });
  const assign = (name: string, ...streams: object[]) =>
    cluster.apply({
      apiVersion: 'nodeconfig.dev/v1alpha1',
      kind: 'NodeConfigState',
      metadata: { name },
      spec: { streams },
    });
  const writes = (name: string) => cluster.writes('kcc-agent').filter((write) => write.name === name);
  const file = (agent: { root: string }) => read(join(agent.root, 'config/app/a'));
  const SLOT = { slot: { since: '2001-01-01T00:00:00Z' } };

  async function give(node: string, bundle: Bundle, more = {}) {
    await publish(bundle);
    await assign(node, entryOf(bundle, more));
  }

  /** Waits for a status that describes the current spec. */
  function shows(name: string, ...streams: object[]) {
    return eventually(async () => {
      const { metadata, status } = (await cluster.client.get<NodeConfigState>(NODE_CONFIG_STATES, { name }))!;
      expect(status).toMatchObject({
        agent: { version: VERSION, features: FEATURES },
        observedGeneration: metadata.generation,
        streams,
      });
      return status!;
    });
  }

  it('reports on first sight, writes once per change, and writes nothing when it restarts', async () => {
    const agent = cluster.startAgent('n1');
    await eventually(async () =>
      expect((await httpGet(agent, '/readyz')).body).toContain('no NodeConfigState n1'),
    );
    await assign('n1');
    expect((await shows('n1')).conditions).toMatchObject([{ type: 'Ready', status: 'True' }]);
    const bundle = bundleOf({ a: 'private words' });
    await give('n1', bundle);
    const report = { ...entryOf(bundle), phase: 'Ready', writtenHash: bundle.hash, loadedHash: bundle.hash };
    expect((await shows('n1', report)).streams).toEqual([report]);
    expect(file(agent)).toBe('private words');
    expect((await httpGet(agent, '/metrics')).body).toMatch(
      /kcc_agent_streams\{phase="Ready"\} 1\n.*kcc_agent_apply_duration_seconds_count\{result="success"\} 1\n/s,
    );
    expect(await agent.stop()).toBe(0);
    expect(agent.logs()).not.toContain('private');
    // A third is an Applying report, where the machine was slow.
    const before = writes('n1').length;
    expect([2, 3]).toContain(before);

    expect(await cluster.startAgent('n1', ['--once']).exited).toBe(0);
    expect(writes('n1')).toHaveLength(before);
  });

  it('backs off, and says why, when another agent has its name', async () => {
    await give('twin', bundleOf({ a: '1' }, { onChange: [{ exec: sh('true') }] }));
    const agents = [
      cluster.startAgent('twin'),
      cluster.startAgent('twin', ['--allow-action', 'exec', '--root', tempDir()]),
    ];
    await eventually(async () => {
      const answers = await Promise.all(agents.map((agent) => httpGet(agent, '/readyz')));
      expect(answers.map(({ body }) => body).join()).toContain('no other agent has this --node-name');
    });
    await Promise.all(agents.map((agent) => agent.stop()));
    expect(writes('twin').filter(({ code }) => code < 300).length).toBeLessThan(30);
  });

  it('keeps its files when its object goes, reports to a new one, and removes only when told', async () => {
    const bundle = bundleOf({ a: '1' });
    await give('n2', bundle, { attempt: 2 });
    const agent = cluster.startAgent('n2');
    const report = { bundle: bundle.name, attempt: 2, phase: 'Ready', loadedHash: bundle.hash };
    await shows('n2', report);
    await cluster.client.delete(NODE_CONFIG_STATES, { name: 'n2' });
    await assign('n2');
    await shows('n2', report);
    await cluster.client.patch(
      NODE_CONFIG_STATES,
      { name: 'n2' },
      { status: null },
      { subresource: 'status' },
    );
    await shows('n2', report);
    expect(file(agent)).toBe('1');

    await assign('n2', { name: 'app', remove: true, attempt: 3, ...SLOT });
    const { streams } = await shows('n2', { phase: 'Ready', attempt: 3 });
    expect([streams, file(agent)]).toEqual([[{ name: 'app', attempt: 3, phase: 'Ready' }], undefined]);
    await assign('n2');
    await shows('n2');
  });

  it('acknowledges a slot at once, even during an action, and reports a failure with an Event', async () => {
    const gate = join(cluster.dir, 'gate');
    const slow = bundleOf(
      { a: '1' },
      {
        onChange: [
          { exec: sh('while [ -d "$1" ] && [ ! -e "$2" ]; do sleep 0.02; done', cluster.dir, gate) },
        ],
      },
    );
    const bad = bundleOf({ a: '2' }, { check: sh('echo line 1 is wrong; false') });
    await give('n3', slow, SLOT);
    const agent = cluster.startAgent('n3', ['--allow-action', 'exec']);
    await eventually(() => file(agent) === '1');
    await give('n3', bad, SLOT);
    await shows('n3', { bundle: bad.name, phase: 'Applying' });
    writeFileSync(gate, '');
    const { conditions } = await shows('n3', {
      phase: 'Failed',
      reason: 'CheckFailed',
      loadedHash: slow.hash,
    });
    expect(conditions).toMatchObject([
      { type: 'Ready', status: 'False' },
      { type: 'Stalled', reason: 'CheckFailed' },
    ]);
    await eventually(async () => {
      const events = await cluster.client.list<KubeEvent>(EVENTS, {
        fieldSelector: 'involvedObject.name=n3',
      });
      expect(events).toMatchObject([
        { reason: 'CheckFailed', message: expect.stringContaining('line 1 is wrong') },
      ]);
    });
    expect((await httpGet(agent, '/metrics')).body).toContain(
      'kcc_agent_actions_total{kind="exec",result="success"} 1',
    );
  });

  it('never acts on a grant that was taken back before its acknowledgement arrived', async () => {
    const ran = join(cluster.dir, 'ran');
    const [old, granted] = [
      bundleOf({ a: '1' }),
      bundleOf({ a: '2' }, { check: { command: ['touch', ran] } }),
    ];
    await publish(granted);
    await give('n4', old);
    const proxy = await cluster.proxy();
    const client = await connect({ kubeconfig: proxy.kubeconfig, userAgent: 'kcc-agent' });
    const direct = await connect({ kubeconfig: cluster.kubeconfig, userAgent: 'kcc-agent' });
    onTestFinished(() => [client, direct].forEach((each) => each.close()));
    // Only reads go through the proxy.
    client.patch = direct.patch.bind(direct);
    const source = clusterSource({
      client,
      node: 'n4',
      namespace: DEFAULT_NAMESPACE,
      log: pino({ level: 'silent' }),
    });
    const fetch = source.fetch.bind(source);
    // The grant goes while the bundle is on its way, and a dead watch keeps that from the agent.
    source.fetch = async (name, signal) => {
      const bundle = await fetch(name, signal);
      if (name !== granted.name) return bundle;
      proxy.stall();
      await assign('n4', entryOf(old));
      return bundle;
    };
    const node = await startNode({ source });
    await shows('n4', { phase: 'Ready' });
    await assign('n4', entryOf(granted, SLOT));
    await eventually(() => writes('n4').some(({ code }) => code === 409));
    proxy.heal();
    await shows('n4', { bundle: old.name, phase: 'Ready' });
    expect([file(node), read(ran)]).toEqual(['1', undefined]);
  });

  it('retries a bundle that is missing or damaged', async () => {
    const [bundle, other] = [bundleOf({ a: 'late' }), bundleOf({ a: 'forged' })];
    await assign('n5', entryOf(bundle, SLOT));
    const agent = cluster.startAgent('n5');
    await shows('n5', {
      phase: 'Failed',
      retrying: true,
      message: expect.stringContaining('there is no app-'),
    });
    await publish({ ...other, name: bundle.name });
    await shows('n5', {
      phase: 'Failed',
      retrying: true,
      message: expect.stringContaining("doesn't match its hash"),
    });
    expect(file(agent)).toBeUndefined();
    await cluster.client.delete(CONTROLLER_REVISIONS, { name: bundle.name, namespace: DEFAULT_NAMESPACE });
    await publish(bundle);
    await shows('n5', { phase: 'Ready', loadedHash: bundle.hash });
  });

  it.each([
    ['format', pack({}, 3), "a format that this version of kcc doesn't read"],
    ['need', pack({ needs: ['onRemove', 'later'], files: [{ later: true }] }, 2), 'it needs later,'],
  ])(
    'refuses a bundle with an unknown %s for good, and judges it again when it starts',
    async (node, data, cause) => {
      const bundle = bundleOf({ a: node });
      await cluster.apply({ ...encodeBundle(bundle, DEFAULT_NAMESPACE), data });
      await assign(node, entryOf(bundle, SLOT));
      const agent = cluster.startAgent(node);
      const { streams } = await shows(node, {
        reason: 'InvalidBundle',
        message: expect.stringContaining(cause),
      });
      expect([streams[0].retrying, file(agent)]).toEqual([undefined, undefined]);
      await agent.stop();
      // To the next agent, a bundle that it can read looks as this one would after an upgrade.
      await cluster.client.delete(CONTROLLER_REVISIONS, { name: bundle.name, namespace: DEFAULT_NAMESPACE });
      await publish(bundle);
      cluster.startAgent(node);
      await shows(node, { phase: 'Ready', loadedHash: bundle.hash });
    },
  );

  it('starts with the API down, repairs its files, stays alive, and catches up', async () => {
    await give('n6', bundleOf({ a: '1' }));
    const first = cluster.startAgent('n6', ['--once']);
    expect(await first.exited).toBe(0);
    writeFileSync(join(first.root, 'config/app/a'), 'damaged');
    const proxy = await cluster.proxy();
    proxy.refuse();
    const agent = cluster.startAgent('n6', ['--kubeconfig', proxy.kubeconfig]);
    await eventually(() => file(agent) === '1');
    await eventually(async () => expect((await httpGet(agent, '/readyz')).body).toContain('cannot watch'));
    expect((await httpGet(agent, '/healthz')).status).toBe(200);
    await give('n6', bundleOf({ a: '2' }));
    proxy.heal();
    await eventually(() => file(agent) === '2');
    await eventually(async () => (await httpGet(agent, '/readyz')).status === 200);
  });

  it('keeps a second agent out of its root, but not after a kill', async () => {
    await assign('n7');
    const first = cluster.startAgent('n7');
    await shows('n7');
    const second = cluster.startAgent('n7', ['--once']);
    expect([await second.exited, second.logs()]).toEqual([
      2,
      expect.stringContaining('another agent is running'),
    ]);
    await first.kill();
    expect(await cluster.startAgent('n7', ['--once']).exited).toBe(0);
  });

  it("loads no editor from the built CLI until a bundle merges, and then only that format's", async () => {
    const dir = tempDir({
      'list.cjs': "process.on('exit', () => console.log(JSON.stringify(Object.keys(require.cache))));",
    });
    const flags = ['--node-name', 'n9', '--root', join(dir, 'kcc'), '--host-root', join(dir, 'host')];
    const env = { KUBECONFIG: cluster.kubeconfig, NODE_OPTIONS: `--require "${join(dir, 'list.cjs')}"` };
    async function editorsFor(file) {
      await give('n9', bundleOf({ file }));
      const { code, stdout } = await runCli(['agent', '--once', '--allow-path', '/etc', ...flags], { env });
      expect(code).toBe(0);
      const chunks = JSON.parse(stdout.trim().split('\n').at(-1)).filter((path) => path.endsWith('.js'));
      const sources = chunks.flatMap((path) => JSON.parse(read(`${path}.map`)).sources);
      expect(sources.join()).toContain('src/agent/agent.ts');
      expect(sources.join()).not.toMatch(/@kubernetes\/client-node|@opentelemetry/);
      return sources
        .flatMap(
          (source) =>
            /src\/edit\/(?:formats\/)?(editor-for|toml|yaml|json|ini|block)\.ts$/.exec(source)?.[1] ?? [],
        )
        .sort();
    }
    expect(await editorsFor({ content: '', path: '/etc/app.conf', absent: true })).toEqual([]);
    expect(await editorsFor(fragment('a = 1'))).toEqual(['editor-for', 'toml']);
  });

  it("never starts V8's optimizing compiler, which would cost 4 MiB on every node", async () => {
    await give('n10', bundleOf({ a: { content: '1' } }));
    const args = ['agent', '--once', '--node-name', 'n10', '--root', tempDir()];
    const env = { KUBECONFIG: cluster.kubeconfig };
    const { code, stdout } = await runProgram(process.execPath, ['--trace-opt', cliPath(), ...args], { env });
    expect([code, stdout]).toEqual([0, expect.not.stringMatching(/completed (compiling|optimizing)/)]);
  });

  it('exits with 1 from --once when a stream fails, and with 2 for an unknown node', async () => {
    await give('n8', bundleOf({ a: { content: '1', path: '/etc/a' } }));
    const agent = cluster.startAgent('n8', ['--once']);
    expect([await agent.exited, agent.logs()]).toEqual([
      1,
      expect.stringContaining('app: NotAllowed: /etc/a is outside'),
    ]);
    await shows('n8', { reason: 'NotAllowed' });
    expect(await cluster.startAgent('nobody', ['--once']).exited).toBe(2);
  });
});
