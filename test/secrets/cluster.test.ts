/**
 * A secret's life on a cluster with the shipped RBAC, where each daemon has its own token. The nodes a and b get it, and
 * the node outsider doesn't. The tests build on each other, and note all that shows on the way, which the last one searches.
 */
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { gunzipSync } from 'node:zlib';
import { beforeAll, expect, it } from 'vitest';
import * as names from '../../src/api/names.ts';
import { connect } from '../../src/kube/connection/connect.ts';
import { resourcesOf } from '../../src/kube/discovery.ts';
import { unwrapKey } from '../../src/secrets/wrapping.ts';
import { conditionBecomes, configStream, entryOn, fileOn, fileSet, loaded } from '../controller/fleet.ts';
import { urlOf } from '../support/browser.ts';
import { httpGet, startCli } from '../support/cli.ts';
import { eventually } from '../support/eventually.ts';
import { describeCluster, useCluster } from '../support/suites.ts';
import { tempDir } from '../support/temp-dir.ts';
import { POOL, REF, secretFiles, secretObject, sightings, textsBeneath } from './objects.ts';

const NS = names.DEFAULT_NAMESPACE;
const [FIRST, SECOND, BAD, THIRD] = [
  'first-Qm7x2LpVd',
  'second-Zr4wT9kHc',
  'bad-Yh3nB8sJfe',
  'third-Kd5vX1gMa',
];
const POOLS = { a: 'inner', b: 'inner', outsider: 'outer' };

/** The text of an object, and of all that is packed in it. */
function unpacked(object) {
  const gzip = object.data?.gzip ?? object.binaryData?.gzip;
  const inner = gzip === undefined ? '' : gunzipSync(Buffer.from(gzip, 'base64')).toString();
  return JSON.stringify(object) + inner;
}

describeCluster('a secret', () => {
  const cluster = useCluster({ crds: 'none', audit: false });
  const scratch = tempDir({ runs: '' });
  const [agents, kubeconfigs, seen] = [new Map(), new Map(), []];
  let controller, resources;

  const files = () => [...agents.values()].map((agent) => fileOn(agent, 'app'));
  const filesBecome = (value) => eventually(() => expect(files()).toEqual([value, value, 'plain']));
  const runs = () => readFileSync(join(scratch, 'runs'), 'utf8');
  const stateOf = (name) => cluster.client.get(names.NODE_CONFIG_STATES, { name });
  const stalls = (reason) =>
    conditionBecomes(cluster, names.NODE_FILE_SETS, { name: 'app' }, 'Stalled', { status: 'True', reason });
  const storedVersions = () =>
    cluster.client.list(names.CONTROLLER_REVISIONS, {
      namespace: NS,
      labelSelector: `${names.TYPE_LABEL}=secret`,
    });
  const pairOf = (node) => JSON.parse(readFileSync(join(agents.get(node).root, 'state/key'), 'utf8')).state;
  const target = (more) =>
    fileSet('app', 'app', '', {
      nodeLabelSelector: `${POOL}=inner`,
      priority: 1,
      config: secretFiles(),
      ...more,
    });

  const startAgent = (node) =>
    agents.set(
      node,
      cluster.startAgent(node, [
        '--allow-action=exec',
        '--log-level=debug',
        '--kubeconfig',
        kubeconfigs.get(node),
      ]),
    );
  const startController = () =>
    (controller = cluster.startController([
      `--secret-namespace=${REF.namespace}`,
      '--leader-elect=false',
      '--log-level=debug',
      `--kubeconfig=${kubeconfigs.get('controller')}`,
    ]));

  async function noteCluster() {
    for (const object of (await Promise.all(resources.map((one) => cluster.client.list(one)))).flat()) {
      if (object.kind !== 'Secret' || object.metadata.name !== REF.name)
        seen.push([`${object.kind}/${object.metadata.name}`, unpacked(object)]);
    }
    for (const daemon of [controller, ...agents.values()])
      seen.push([`the metrics of ${daemon.name}`, (await httpGet(daemon, '/metrics')).body]);
    seen.push(...textsBeneath(join(cluster.dir, 'nodes/outsider')));
  }

  /** As a user who may read all but Secrets. */
  async function kcc(...args) {
    const result = await cluster.kcc(args, { env: { KUBECONFIG: kubeconfigs.get('user') } });
    seen.push([`kcc ${args.join(' ')}`, result.stdout + result.stderr]);
    expect(result.stderr, args.join(' ')).not.toMatch(/forbidden|unknown (command|option)/i);
    return result;
  }

  /** Each screen's data, as the server sends it to the page. */
  async function notePage() {
    const ui = startCli(['ui'], { KUBECONFIG: kubeconfigs.get('user') });
    cluster.processes.push(ui);
    const url = await urlOf(ui);
    for (const query of ['fleet', 'stream&stream=app', 'node&node=a', 'compare&node=a&other=outsider']) {
      const input = Readable.fromWeb((await fetch(`${url}events?screen=${query}`)).body);
      for await (const line of createInterface(input)) {
        seen.push([`the screen ${query}`, line]);
        if (line.includes(`"screen":"${query.split('&')[0]}"`)) break;
      }
      input.destroy();
    }
    await ui.stop();
    expect(seen.at(-1)[1]).toContain('(secret: the key password of Secret/node-secrets/login, version');
  }

  beforeAll(async () => {
    await cluster.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: REF.namespace } });
    const { stdout } = await cluster.kcc([
      'manifests',
      '--image=example.com/kcc:1',
      `--secret-namespace=${REF.namespace}`,
    ]);
    const applied = await cluster.kubectl(['apply', '--server-side', '-f', '-'], { input: stdout });
    expect(applied.code, applied.stderr).toBe(0);
    const rbac = 'rbac.authorization.k8s.io';
    const metadata = { name: 'user', namespace: NS };
    await cluster.apply([
      { apiVersion: 'v1', kind: 'ServiceAccount', metadata },
      {
        apiVersion: `${rbac}/v1`,
        kind: 'ClusterRole',
        metadata,
        rules: [
          {
            apiGroups: [names.GROUP, names.KATALYST_GROUP, 'apps', names.CRDS.group],
            resources: ['*'],
            verbs: ['*'],
          },
          {
            apiGroups: [''],
            resources: ['nodes', 'configmaps', 'pods', 'events'],
            verbs: ['get', 'list', 'watch'],
          },
        ],
      },
      {
        apiVersion: `${rbac}/v1`,
        kind: 'ClusterRoleBinding',
        metadata,
        roleRef: { apiGroup: rbac, kind: 'ClusterRole', name: 'user' },
        subjects: [{ kind: 'ServiceAccount', ...metadata }],
      },
    ]);
    const signIn = async (who, ...account) =>
      kubeconfigs.set(
        who,
        await cluster.kubeconfigWith({ token: await cluster.serviceAccountToken(NS, ...account) }),
      );
    await signIn('user', 'user');
    await signIn('controller', names.CONTROLLER);
    startController();
    for (const [node, pool] of Object.entries(POOLS)) {
      await cluster.addNode(node, { [POOL]: pool });
      const spec = {
        nodeName: node,
        serviceAccountName: names.AGENT,
        containers: [{ name: 'agent', image: 'kcc' }],
      };
      await cluster.apply({ apiVersion: 'v1', kind: 'Pod', metadata: { name: node, namespace: NS }, spec });
      await signIn(node, names.AGENT, node);
      startAgent(node);
    }
    const apis = [
      'v1',
      'apps/v1',
      'coordination.k8s.io/v1',
      `${names.GROUP}/v1alpha1`,
      `${names.KATALYST_GROUP}/v1alpha1`,
    ];
    resources = (await Promise.all(apis.map((api) => resourcesOf(cluster.client, api))))
      .flat()
      .filter(({ kind }) => !['Binding', 'ComponentStatus'].includes(kind));

    // The first node to try a bad value passes, so that there is one to roll back.
    const script = `echo "$KCC_NODE" >> runs; cat "$KCC_DIR/app.conf"; ! grep -q ^bad "$KCC_DIR/app.conf" || mkdir passed`;
    await cluster.apply([
      configStream('app', {
        onChange: [{ exec: { command: ['sh', '-c', `cd "$0"; ${script}`, scratch] } }],
        rollout: { maxUnavailable: 1 },
        consumerNamespaces: ['*'],
      }),
      target(),
      fileSet('rest', 'app', 'plain', { nodeLabelSelector: `${POOL}=outer` }),
    ]);
  });

  it('waits for its Secret, says so alike in the status and the commands, and then reaches its nodes', async () => {
    await stalls('SecretUnavailable');
    await cluster.apply(secretObject(FIRST, { 'nodeconfig.dev/streams': 'other' }));
    await eventually(async () =>
      expect((await kcc('explain', 'a', '-o', 'json')).stdout).toContain(
        "doesn't let the stream app deliver it",
      ),
    );
    await cluster.apply(secretObject(FIRST));
    await filesBecome(FIRST);
    await loaded(cluster, 'app');
    const [a, b] = await Promise.all(['a', 'b'].map((node) => entryOn(cluster, node, 'app')));
    expect(a.bundle).toBe(b.bundle);
    const { streams } = JSON.parse((await kcc('explain', 'a', '-o', 'json')).stdout);
    expect(streams).toMatchObject([{ hash: a.hash, next: null, phase: 'ready' }]);
    await noteCluster();
  });

  it("opens to no other node's token and key, and the controller to no other Secret", async () => {
    const [outsider, asController] = await Promise.all(
      ['outsider', 'controller'].map((who) => connect({ kubeconfig: kubeconfigs.get(who) })),
    );
    const refused = (request) => expect(request).rejects.toMatchObject({ code: 403 });
    const [key, status] = [
      { name: names.CONTROLLER_KEY, namespace: NS },
      { publicKey: pairOf('outsider').publicKey },
    ];
    await refused(outsider.get(names.SECRETS, REF));
    await refused(outsider.get(names.SECRETS, key));
    await refused(
      outsider.patch(names.NODE_CONFIG_STATES, { name: 'a' }, { status }, { subresource: 'status' }),
    );
    await refused(outsider.patch(names.NODE_CONFIG_STATES, { name: 'outsider' }, { spec: { streams: [] } }));
    await refused(asController.list(names.SECRETS, { namespace: NS }));
    await refused(
      asController.create(names.SECRETS, { ...secretObject('x'), metadata: { name: 'x', namespace: NS } }),
    );

    const [{ version, wrapped }] = (await outsider.get(names.NODE_CONFIG_STATES, { name: 'a' })).spec
      .streams[0].keys;
    const opens = async (node, pair) =>
      (await unwrapKey(wrapped, { node, stream: 'app', version }, pair)) !== undefined;
    expect([
      await opens('a', pairOf('a')),
      await opens('a', pairOf('outsider')),
      await opens('outsider', pairOf('outsider')),
    ]).toEqual([true, false, false]);
    expect((await entryOn(cluster, 'outsider', 'app')).keys).toBeUndefined();
    for (const client of [outsider, asController]) client.close();
  });

  it("is refused on a node whose entry has a key copied from another node's", async () => {
    await controller.kill();
    const setEntry = (entry) =>
      cluster.client.patch(names.NODE_CONFIG_STATES, { name: 'outsider' }, { spec: { streams: [entry] } });
    const [own, copy] = await Promise.all(['outsider', 'a'].map((node) => entryOn(cluster, node, 'app')));
    await setEntry(copy);
    const reportBecomes = (report) =>
      eventually(async () => expect((await stateOf('outsider')).status.streams).toMatchObject([report]));
    await reportBecomes({ message: expect.stringContaining('wrapped for another node') });
    await setEntry(own);
    await reportBecomes({ phase: 'Ready' });
    startController();
  });

  it('rotates, and rolls back from a value on which a command fails and prints it', async () => {
    await cluster.apply(secretObject(SECOND));
    await filesBecome(SECOND);
    await loaded(cluster, 'app');
    await cluster.apply(secretObject(BAD));
    await stalls('Halted');
    await eventually(() => expect(runs().split('\n').length - 1).toBe(3 + 2 + 4));
    await filesBecome(SECOND);
    const outputs = ['a', 'b'].flatMap((node) => textsBeneath(join(agents.get(node).root, 'state')));
    expect(sightings(outputs, BAD)).toContainEqual(expect.stringContaining('state/journal/app/failed'));

    const folder = tempDir({ 'app.json': JSON.stringify(target({ config: secretFiles({ mode: '0400' }) })) });
    const commands = [
      ['explain', 'a'],
      ['render'],
      ['status'],
      ['validate'],
      ['diff', '-f', folder],
      ['rollout', 'history', 'app'],
      ['rollout', 'history', 'app', '--releases'],
      ['history', 'a'],
      ...['a', 'b'].map((node) => ['inspect', `--root=${agents.get(node).root}`]),
    ];
    await Promise.all(commands.flatMap((args) => [kcc(...args), kcc(...args, '-o', 'json')]));
    await kcc('rollout', 'status', 'app', '--timeout=5s');
    await noteCluster();
    await notePage();
    await cluster.apply(secretObject(THIRD));
    await filesBecome(THIRD);
    await loaded(cluster, 'app');
  }, 120_000);

  it('goes with an override, which copies its reference', async () => {
    const made = await kcc('override', 'a', '--stream=app', '--set', "files['extra'].content=debug");
    expect(made.code, made.stderr).toBe(0);
    await eventually(() => expect(fileOn(agents.get('a'), 'app', 'extra')).toBe('debug'));
    await filesBecome(THIRD);
    await noteCluster();
    await kcc('override', 'a', '--stream=app', '--clear');
    await eventually(() => expect(fileOn(agents.get('a'), 'app', 'extra')).toBeUndefined());
    const { hash } = await entryOn(cluster, 'b', 'app');
    await eventually(async () =>
      expect((await stateOf('a')).status.streams).toMatchObject([{ phase: 'Ready', loadedHash: hash }]),
    );
  });

  it("restarts nothing when a node's key, and then the controller's, is lost", async () => {
    const [before, { hash }] = [runs(), await entryOn(cluster, 'a', 'app')];
    await agents.get('a').stop();
    const lost = pairOf('a').publicKey;
    rmSync(join(agents.get('a').root, 'state/key'));
    startAgent('a');
    await eventually(async () => {
      const { keys } = await entryOn(cluster, 'a', 'app');
      expect(keys.map(({ publicKey }) => publicKey)).toEqual([pairOf('a').publicKey]);
      expect(pairOf('a').publicKey).not.toBe(lost);
    });

    await controller.kill();
    await cluster.client.delete(names.SECRETS, { name: names.CONTROLLER_KEY, namespace: NS });
    startController();
    await eventually(async () => {
      for (const node of ['a', 'b'])
        expect((await stateOf(node)).status.streams[0].loadedHash).not.toBe(hash);
    });
    await loaded(cluster, 'app');
    await filesBecome(THIRD);
    expect(runs()).toBe(before);
  });

  it('keeps a ConfigBinding out of its stream', async () => {
    const metadata = { name: 'app', namespace: 'default' };
    const spec = {
      application: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'app' },
      binding: { stream: 'app' },
    };
    await cluster.apply({ apiVersion: `${names.GROUP}/v1alpha1`, kind: 'ConfigBinding', metadata, spec });
    await conditionBecomes(cluster, names.CONFIG_BINDINGS, metadata, 'Ready', { reason: 'StreamHasSecret' });
    await cluster.client.delete(names.CONFIG_BINDINGS, metadata);
  });

  it('stays on its nodes when the Secret is deleted, and leaves nothing stored once its files are gone', async () => {
    await cluster.client.delete(names.SECRETS, REF);
    await stalls('SecretUnavailable');
    await filesBecome(THIRD);
    await noteCluster();
    expect(await storedVersions()).not.toEqual([]);
    await cluster.apply(
      fileSet('app', 'app', 'plain', { nodeLabelSelector: `${POOL}=inner`, revisionHistoryLimit: 0 }),
    );
    await filesBecome('plain');
    await loaded(cluster, 'app');
    await cluster.apply(
      fileSet('app', 'app', 'later', { nodeLabelSelector: `${POOL}=inner`, revisionHistoryLimit: 0 }),
    );
    await eventually(async () => {
      expect(await storedVersions()).toEqual([]);
      const labelSelector = `${names.TYPE_LABEL}=secret-index`;
      expect(await cluster.client.list(names.CONFIG_MAPS, { namespace: NS, labelSelector })).toEqual([]);
    });
  });

  it('has shown nowhere, in any form', () => {
    const logs = cluster.processes.map((daemon) => [`the log of ${daemon.name}`, daemon.logs()]);
    expect(seen.map(([place]) => place)).toEqual(
      expect.arrayContaining([
        expect.stringMatching(/^Event\//),
        expect.stringMatching(/^ControllerRevision\/secret-app/),
      ]),
    );
    expect(sightings([...seen, ...logs], FIRST, SECOND, BAD, THIRD)).toEqual([]);
  });
});
