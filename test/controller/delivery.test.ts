import { beforeAll, expect, it } from 'vitest';
import * as names from '../../src/api/names.ts';
import { EVENTS } from '../../src/api/names.ts';
import { httpGet } from '../support/cli.ts';
import { eventually } from '../support/eventually.ts';
import { describeCluster, useCluster } from '../support/suites.ts';
import {
  barrier,
  conditionBecomes,
  configStream,
  controllerWrites,
  entryOn,
  fileOn,
  fileSet,
  loaded,
} from './fleet.ts';

const {
  CONFIG_MAPS,
  CONFIG_STREAMS,
  CONTROLLER_REVISIONS,
  NODE_CONFIG_STATES,
  NODE_FILE_SETS,
  NODES,
  POLICIES,
} = names;
const RESTARTING = { onChange: [{ signal: { process: 'app' } }], rollout: { maxUnavailable: 2 } };

describeCluster('NodeFileSets', () => {
  const cluster = useCluster({ users: { limited: [] } });
  let controller, one, two;
  const start = (args = []) => (controller = cluster.startController(['--leader-elect=false', ...args]));
  const texts = (stream) => [one, two].map((agent) => fileOn(agent, stream));
  const becomes = (stream, ...expected) => eventually(() => expect(texts(stream)).toEqual(expected));
  const restarts = (agent, stream) =>
    agent
      .logs()
      .split('\n')
      .filter((line) => line.includes(`"stream":"${stream}"`) && line.includes('action ended')).length;
  const stored = async (resource, type, stream) => {
    const all = await cluster.client.list(resource, {
      namespace: 'kcc-system',
      labelSelector: `${names.TYPE_LABEL}=${type}`,
    });
    return all.filter(({ metadata }) => metadata.annotations[names.STREAM_ANNOTATION] === stream);
  };

  beforeAll(async () => {
    await Promise.all([cluster.addNode('one', { pool: 'a' }), cluster.addNode('two', { pool: 'b' })]);
    await cluster.apply([configStream('app', RESTARTING), fileSet('app', 'app', 'v1')]);
    start();
    [one, two] = ['one', 'two'].map((node) => cluster.startAgent(node, ['--log-actions']));
    await loaded(cluster, 'app');
  });

  it('share one bundle among nodes, and show useful columns', async () => {
    expect([texts('app'), restarts(one, 'app')]).toEqual([['v1', 'v1'], 1]);
    expect(await stored(CONTROLLER_REVISIONS, 'bundle', 'app')).toHaveLength(1);
    const { stdout } = await cluster.kubectl(['get', 'fileset', 'app']);
    expect(stdout).toMatch(
      /STREAM +SELECTOR +PRIORITY +NODES +UPDATED +HASH +VALID +READY[^]*app +app +2 +2 +[0-9a-f]{12} +True +True/,
    );
  });

  it('cost no write and no restart for a heartbeat, a re-apply or a new controller', async () => {
    await conditionBecomes(cluster, CONFIG_STREAMS, { name: 'app' }, 'Ready', { status: 'True' });
    await barrier(cluster);
    const before = controllerWrites(cluster);
    const conditions = [{ type: 'Ready', status: 'True', lastHeartbeatTime: '2030-01-01T00:00:00Z' }];
    await cluster.client.patch(NODES, { name: 'one' }, { status: { conditions } }, { subresource: 'status' });
    await cluster.apply([configStream('app', RESTARTING), fileSet('app', 'app', 'v1')]);
    await barrier(cluster);
    await controller.kill();
    start();
    await barrier(cluster);
    await barrier(cluster);
    expect([controllerWrites(cluster).slice(before.length), restarts(one, 'app')]).toEqual([[], 1]);
  });

  it('deliver edits made while the controller was down, with one restart', async () => {
    await controller.stop();
    for (const text of ['v2', 'v3']) await cluster.apply(fileSet('app', 'app', text));
    start();
    await loaded(cluster, 'app');
    expect([texts('app'), restarts(one, 'app'), restarts(two, 'app')]).toEqual([['v3', 'v3'], 2, 2]);
  });

  it('decide nothing while one list is forbidden, and say so', async () => {
    await controller.stop();
    const rbac = 'rbac.authorization.k8s.io';
    const rules = (...resources) => [
      {
        apiGroups: ['', 'apps', 'apiextensions.k8s.io', names.KATALYST_GROUP],
        resources: ['*'],
        verbs: ['*'],
      },
      {
        apiGroups: [names.GROUP],
        resources: resources.flatMap(({ plural }) => [plural, `${plural}/status`]),
        verbs: ['*'],
      },
    ];
    const others = [
      CONFIG_STREAMS,
      NODE_CONFIG_STATES,
      POLICIES,
      names.CONFIG_BINDINGS,
      names.DISRUPTION_BUDGETS,
    ];
    const object = (kind, fields) => ({
      apiVersion: `${rbac}/v1`,
      kind,
      metadata: { name: 'limited' },
      ...fields,
    });
    await cluster.apply([
      object('ClusterRole', { rules: rules(...others) }),
      object('ClusterRoleBinding', {
        roleRef: { apiGroup: rbac, kind: 'ClusterRole', name: 'limited' },
        subjects: [{ kind: 'User', name: 'limited' }],
      }),
    ]);
    const before = controllerWrites(cluster);
    start(['--kubeconfig', await cluster.kubeconfigFor('limited')]);
    await eventually(async () =>
      expect(await httpGet(controller, '/readyz')).toMatchObject({
        status: 503,
        body: expect.stringContaining("can't watch nodefilesets"),
      }),
    );
    await cluster.apply(object('ClusterRole', { rules: rules(...others, NODE_FILE_SETS) }));
    await barrier(cluster);
    expect([controllerWrites(cluster).slice(before.length), texts('app')]).toEqual([[], ['v3', 'v3']]);
    expect((await httpGet(controller, '/readyz')).status).toBe(200);
  });

  it('turn valid untouched when the other side of a conflict is deleted', async () => {
    await cluster.apply(fileSet('left', 'clash', 'left', { nodeLabelSelector: 'pool=a' }));
    await becomes('clash', 'left', undefined);
    await cluster.apply(fileSet('right', 'clash', 'right', { nodeLabelSelector: 'pool' }));
    for (const name of ['left', 'right'])
      await conditionBecomes(cluster, NODE_FILE_SETS, { name }, 'Valid', { status: 'False' });
    expect(texts('clash')).toEqual(['left', undefined]);
    await eventually(async () => {
      const events = await cluster.client.list(EVENTS, {
        fieldSelector: 'involvedObject.name=right,type=Warning',
      });
      expect(events.map(({ message }) => message)).toEqual([
        expect.stringContaining('overlaps with that of NodeFileSet/left'),
      ]);
    });
    await cluster.client.delete(NODE_FILE_SETS, { name: 'left' });
    await becomes('clash', 'right', 'right');
  });

  it('leave nothing behind when deleted', async () => {
    await cluster.client.delete(NODE_FILE_SETS, { name: 'right' });
    await becomes('clash', undefined, undefined);
    await eventually(async () => {
      const left = [
        stored(CONFIG_MAPS, 'record', 'clash'),
        ...['revision', 'bundle'].map((type) => stored(CONTROLLER_REVISIONS, type, 'clash')),
      ];
      expect((await Promise.all(left)).flat()).toEqual([]);
    });
  });

  it('go when deleted, though a canary keeps their successor from a node', async () => {
    await cluster.apply(fileSet('old', 'heir', 'old'));
    await becomes('heir', 'old', 'old');
    const updateStrategy = { rollingUpdate: { canary: 1 } };
    await cluster.apply(fileSet('new', 'heir', 'new', { nodeLabelSelector: 'pool', updateStrategy }));
    await becomes('heir', 'new', 'old');
    await cluster.client.delete(NODE_FILE_SETS, { name: 'old' });
    await eventually(async () =>
      expect(await cluster.client.get(NODE_FILE_SETS, { name: 'old' })).toBeUndefined(),
    );
    expect(texts('heir')).toEqual(['new', 'old']);
    await cluster.client.delete(NODE_FILE_SETS, { name: 'new' });
    await becomes('heir', undefined, undefined);
  });

  it('restart nothing when a label brings a winner with the same bytes', async () => {
    await cluster.apply(fileSet('twin', 'app', 'v3', { nodeLabelSelector: 'twin' }));
    await cluster.client.patch(NODES, { name: 'one' }, { metadata: { labels: { twin: '' } } });
    await eventually(async () => expect((await entryOn(cluster, 'one', 'app')).source.name).toBe('twin'));
    await loaded(cluster, 'twin');
    expect(restarts(one, 'app')).toBe(2);
    expect(
      JSON.parse((await cluster.kcc(['explain', 'one', '--stream', 'app', '-o', 'json'])).stdout).streams[0]
        .winner.name,
    ).toBe('twin');
  });

  it('put a deleted NodeConfigState and a deleted bundle back, and restart nothing', async () => {
    const { bundle } = await entryOn(cluster, 'two', 'app');
    await cluster.client.delete(CONTROLLER_REVISIONS, { name: bundle, namespace: 'kcc-system' });
    await cluster.client.delete(NODE_CONFIG_STATES, { name: 'two' });
    await eventually(async () => {
      expect((await cluster.client.get(NODE_CONFIG_STATES, { name: 'two' })).status.streams).toMatchObject([
        { bundle, phase: 'Ready' },
      ]);
      expect(
        await cluster.client.get(CONTROLLER_REVISIONS, { name: bundle, namespace: 'kcc-system' }),
      ).toBeDefined();
    });
    expect(restarts(two, 'app')).toBe(2);
  });

  it('keep an expired target that a GitOps tool tracks, inert', async () => {
    const labels = { 'kustomize.toolkit.fluxcd.io/name': 'apps' };
    const lasting = (lastDuration) =>
      fileSet(
        'debug',
        'app',
        'debug',
        { ephemeralSelector: { nodeNames: ['two'], lastDuration } },
        { labels },
      );
    await cluster.apply(lasting('1h'));
    await becomes('app', 'v3', 'debug');
    await cluster.apply(lasting('1ms'));
    await conditionBecomes(cluster, NODE_FILE_SETS, { name: 'debug' }, 'Ready', { reason: 'Expired' });
    await becomes('app', 'v3', 'v3');
  });

  it('hold a path until the stream has a ConfigStream, which then stays while it is needed', async () => {
    const config = { files: { 'app.conf': { content: 'x', path: '/etc/app.conf' } } };
    await cluster.apply(fileSet('placed', 'placed', '', { config }));
    await conditionBecomes(cluster, NODE_FILE_SETS, { name: 'placed' }, 'Stalled', {
      message: expect.stringContaining('ConfigStream'),
    });
    expect(await entryOn(cluster, 'one', 'placed')).toBeUndefined();
    await cluster.apply(configStream('placed'));
    await conditionBecomes(cluster, CONFIG_STREAMS, { name: 'placed' }, 'Stalled', {
      message: expect.stringContaining('--allow-path'),
    });
    await cluster.client.delete(CONFIG_STREAMS, { name: 'placed' });
    await barrier(cluster);
    expect((await cluster.client.get(CONFIG_STREAMS, { name: 'placed' })).metadata.finalizers).toEqual([
      names.STREAM_FINALIZER,
    ]);
    await cluster.client.delete(NODE_FILE_SETS, { name: 'placed' });
    await eventually(async () =>
      expect(await cluster.client.get(CONFIG_STREAMS, { name: 'placed' })).toBeUndefined(),
    );
  });

  it('follow the source of a data output, and are held without it', async () => {
    const from = { apiVersion: 'v1', kind: 'ConfigMap', namespace: 'default', name: 'source' };
    const source = (text) => ({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'source', namespace: 'default' },
      data: { text },
    });
    const dataInputs = [
      { valueFrom: { dataOutputName: 'text' }, toFieldPaths: ["files['app.conf'].content"] },
    ];
    await cluster.apply([
      configStream('fed', { dataOutputs: [{ name: 'text', from, fieldPath: 'data.text' }], dataInputs }),
      fileSet('fed', 'fed', ''),
    ]);
    const { status } = await conditionBecomes(cluster, CONFIG_STREAMS, { name: 'fed' }, 'Stalled', {
      reason: 'DependencyUnsatisfied',
    });
    expect(status.dependency.unsatisfied).toMatchObject([
      { reason: expect.stringContaining("doesn't exist") },
    ]);
    for (const text of ['first', 'second']) {
      await cluster.apply(source(text));
      await becomes('fed', text, text);
    }
    expect(
      (await conditionBecomes(cluster, CONFIG_STREAMS, { name: 'fed' }, 'Ready', { status: 'True' })).status
        .dependency,
    ).toBeUndefined();
  });

  it("follow a schema's ConfigMap, which may come late", async () => {
    const configMapRef = { namespace: 'default', name: 'schemas', key: 'app' };
    const schemas = (type) => ({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'schemas', namespace: 'default' },
      data: { app: `{type: object, properties: {a: {type: ${type}}}}` },
    });
    const target = fileSet('shaped', 'shaped', '');
    target.spec.config.files['app.conf'] = { content: 'a = 1', format: 'toml', parse: true };
    await cluster.apply([configStream('shaped', { schemas: { 'app.conf': { configMapRef } } }), target]);
    const stalls = (reason) =>
      conditionBecomes(cluster, CONFIG_STREAMS, { name: 'shaped' }, 'Stalled', { reason });
    await stalls('DependencyUnsatisfied');
    await cluster.apply(schemas('string'));
    await stalls('ConfigInvalid');
    await cluster.apply(schemas('integer'));
    await becomes('shaped', 'a = 1', 'a = 1');
  });

  it('hold only the node that a policy fails for, and the policy names the field', async () => {
    const policy = (path) => ({
      apiVersion: `${names.GROUP}/v1alpha1`,
      kind: POLICIES.kind,
      metadata: { name: 'tune' },
      spec: {
        stream: 'tuned',
        targetNodes: { nodeNames: ['one'] },
        overriders: { plaintext: [{ path, operator: 'replace', value: 'tuned' }] },
      },
    });
    // Each kind has a watch of its own, so the target could overtake a policy that came just before it.
    await cluster.apply(policy('/files/typo/content'));
    await conditionBecomes(cluster, POLICIES, { name: 'tune' }, 'Ready', { reason: 'NoMatch' });
    await cluster.apply(fileSet('tuned', 'tuned', 'plain'));
    await conditionBecomes(cluster, POLICIES, { name: 'tune' }, 'Ready', {
      status: 'False',
      message: expect.stringMatching(/one.*\/files\/typo/),
    });
    await becomes('tuned', undefined, 'plain');
    await cluster.apply(policy('/files/app.conf/content'));
    await becomes('tuned', 'tuned', 'plain');
    expect(
      (await conditionBecomes(cluster, POLICIES, { name: 'tune' }, 'Ready', { status: 'True' })).status
        .matchedNodes,
    ).toBe(1);
  });

  it("report a rule's misspelt field on a stream that has no target yet", async () => {
    await cluster.apply(configStream('ruled', { validations: [{ rule: 'size(self.fils) > 0' }] }));
    await conditionBecomes(cluster, CONFIG_STREAMS, { name: 'ruled' }, 'Stalled', {
      message: expect.stringContaining('fils'),
    });
    await cluster.apply(configStream('ruled'));
    await conditionBecomes(cluster, CONFIG_STREAMS, { name: 'ruled' }, 'Ready', { status: 'True' });
  });

  it('show in the metrics, by stream and never by node', async () => {
    await cluster.apply(fileSet('tuned', 'tuned', 'again'));
    await loaded(cluster, 'tuned');
    const { body } = await httpGet(controller, '/metrics');
    expect(body).toContain('kcc_nodes{stream="tuned",phase="ready"} 2');
    expect(body).toContain('kcc_delivery_duration_seconds_count{stream="tuned"} 3');
    expect(body).toMatch(/controller_runtime_reconcile_total\{controller="stream",result="success"\} [1-9]/);
    expect(body).not.toMatch(/"(one|two)"/);
  });

  it('lose the NodeConfigState of a Node that is deleted', async () => {
    await cluster.client.delete(NODES, { name: 'two' });
    await eventually(async () =>
      expect(await cluster.client.get(NODE_CONFIG_STATES, { name: 'two' })).toBeUndefined(),
    );
    expect(fileOn(two, 'app')).toBe('v3');
  });

  it('all arrive when several streams move the same nodes at once', async () => {
    const [streams, spec] = [['red', 'green', 'blue'], { nodeLabelSelector: 'crowd' }];
    const crowd = Array.from({ length: 60 }, (_, i) => `crowd-${i}`);
    await Promise.all(crowd.map((node) => cluster.addNode(node, { crowd: '' })));
    for (const revision of [1, 2]) {
      await Promise.all(streams.map((name) => cluster.apply(fileSet(name, name, `v${revision}`, spec))));
      await eventually(async () => {
        const entries = (await cluster.client.list(NODE_CONFIG_STATES)).flatMap(({ spec }) => spec.streams);
        const given = entries.filter(
          ({ name, source }) => streams.includes(name) && source.revision === revision,
        );
        expect(given).toHaveLength(crowd.length * streams.length);
      });
    }
  });
});
