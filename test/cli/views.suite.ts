import { expect, it } from 'vitest';
import { KATALYST_GROUP, PODS } from '../../src/api/names.ts';
import { printManifests } from '../../src/install/manifest.ts';
import { startCli } from '../support/cli.ts';
import { eventually } from '../support/eventually.ts';
import { NODES } from './live-fleet.ts';
import { configStream, fileSet } from './objects.ts';

const GPU = { nodeLabelSelector: 'pool=gpu' };

export function viewsSuite(fleet) {
  const { cluster } = fleet;
  const diff = async (objects, ...args) => JSON.parse((await fleet.diff(objects, ...args)).stdout);

  it('status --watch follows the fleet', async ({ onTestFinished }) => {
    await fleet.deliver('watched', fileSet('watched', 'watched', {}, GPU));
    const watch = startCli(['status', 'watched', '--watch'], { KUBECONFIG: cluster.kubeconfig });
    onTestFinished(() => watch.kill());
    await eventually(() => expect(watch.logs()).toMatch(/^watched +2\/2( +0){4} {2}Loaded$/m));
    await cluster.apply(fileSet('watched', 'watched', {}));
    await eventually(() => expect(watch.logs()).toMatch(/^watched +5\/5( +0){4} {2}Loaded$/m));
  });

  it('completes the names of nodes, streams and targets, and offers none without the right to read', async () => {
    await fleet.deliver('tabbed', fileSet('tabbed-gpu', 'tabbed', {}, GPU));
    const guest = await cluster.kubeconfigFor('guest');
    const lines = [
      'explain n1',
      'status tabb',
      'rollout undo fileset/tabb',
      `explain --kubeconfig ${guest} n`,
    ];
    const runs = await Promise.all(lines.map((line) => cluster.kcc(['__complete', ...line.split(' ')])));
    expect(runs).toEqual(
      ['n1\n', 'tabbed\n', 'fileset/tabbed-gpu\n', ''].map((stdout) => ({ code: 0, stdout, stderr: '' })),
    );
  });

  it('gives an error, and no answer, without the right to read or in the wrong namespace', async () => {
    const [forbidden, elsewhere] = await Promise.all([
      fleet.kcc('explain', 'n1', '--kubeconfig', await cluster.kubeconfigFor('guest')),
      fleet.kcc('explain', 'n1', '-n', 'default'),
    ]);
    expect(forbidden).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining('is forbidden') });
    expect(elsewhere).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining('with -n') });
  });

  it('warns in each command that plans, if its user may not list NodeDisruptionBudgets', async () => {
    const [apiVersion, metadata] = ['rbac.authorization.k8s.io/v1', { name: 'old' }];
    const [apiGroup] = apiVersion.split('/');
    const verbs = ['get', 'list', 'watch'];
    const ours = [
      'nodefilesets',
      'configstreams',
      'nodeoverridepolicies',
      'configbindings',
      'nodeconfigstates',
    ];
    const rules = [
      { apiGroups: ['nodeconfig.dev'], resources: ours, verbs },
      {
        apiGroups: ['', 'apps', 'apiextensions.k8s.io', KATALYST_GROUP, 'example.com'],
        resources: ['*'],
        verbs,
      },
    ];
    const roleRef = { apiGroup, kind: 'ClusterRole', name: 'old' };
    await cluster.apply([
      { apiVersion, kind: 'ClusterRole', metadata, rules },
      {
        apiVersion,
        kind: 'ClusterRoleBinding',
        metadata,
        roleRef,
        subjects: [{ apiGroup, kind: 'User', name: 'old' }],
      },
    ]);
    const target = fileSet('unlimited', 'unlimited', { level: 1 });
    await fleet.deliver('unlimited', target);
    const as = ['--kubeconfig', await cluster.kubeconfigFor('old')];
    const runs = await Promise.all([
      fleet.diff([target], ...as),
      fleet.kcc('rollout', 'status', 'unlimited', ...as),
      fleet.kcc('override', 'n1', '--stream', 'unlimited', '--clear', '--dry-run', ...as),
    ]);
    const warned = {
      code: 0,
      stderr: expect.stringContaining('warning: you may not list nodedisruptionbudgets'),
    };
    expect(runs).toMatchObject([warned, warned, warned]);
  });

  it('unfreeze takes the -n that the web page gives to each command', async () => {
    expect(await fleet.kcc('unfreeze', '-n', 'other')).toMatchObject({
      code: 0,
      stdout: 'There is no freeze.\n',
    });
  });

  it('reads the source of a data output that only the files name, and never a Secret', async () => {
    const source = (kind) => ({
      apiVersion: 'v1',
      kind,
      metadata: { name: 'dns', namespace: 'default' },
      data: { ip: 'MTAu' },
    });
    await cluster.apply([source('ConfigMap'), source('Secret')]);
    const stream = (kind) =>
      configStream('inputs', {
        dataOutputs: [
          {
            name: 'dns',
            from: { apiVersion: 'v1', kind, name: 'dns', namespace: 'default' },
            fieldPath: 'data.ip',
          },
        ],
        dataInputs: [{ valueFrom: { dataOutputName: 'dns' }, toFieldPaths: ["files['app.json'].data.dns"] }],
      });
    const [plain, secret] = await Promise.all(
      ['ConfigMap', 'Secret'].map((kind) => fleet.diff([stream(kind), fileSet('inputs', 'inputs', {})])),
    );
    expect(JSON.parse(plain.stdout).groups).toMatchObject([
      { nodes: NODES, diff: expect.stringContaining('MTAu') },
    ]);
    expect(secret).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringContaining("a Secret can't be a source"),
    });
  });

  it('diff merges as kubectl apply does, keeping a pause that the files leave out', async () => {
    const input = printManifests([fileSet('merged', 'merged', { level: 1, dropped: true })]);
    await cluster.kubectl(['apply', '-f', '-'], { input });
    await fleet.settled('merged');
    const change = [fileSet('merged', 'merged', { level: 1 })];
    expect((await diff(change)).groups).toMatchObject([
      { nodes: NODES, diff: expect.stringContaining('-  "dropped"') },
    ]);
    await cluster.kubectl(['patch', 'fileset', 'merged', '--type=merge', '-p', '{"spec":{"paused":true}}']);
    expect(await diff(change)).toMatchObject({ groups: [], waiting: [{ nodes: NODES, reason: 'Paused' }] });
  });

  it('diff shows the change that awaits nodes which have yet to be drained, and exits with 1', async () => {
    await fleet.deliver('drained', fileSet('drained', 'drained', { level: 1 }));
    await fleet.deliver('drained', configStream('drained', { rollout: { nodeLabelSelector: 'drained' } }));
    const input = printManifests([fileSet('drained', 'drained', { level: 2 })]);
    expect(await cluster.kcc(['diff', '-f', '-'], { input })).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/gate +NotSelected\n[^]*\+ {2}"level": 2/),
    });
  });

  it('diff --prune counts absent objects as deleted, and writes nothing', async () => {
    const base = fileSet('pruned', 'pruned', { level: 1 });
    await fleet.deliver('pruned', base, fileSet('pruned-gpu', 'pruned', { level: 2 }, GPU));
    const writes = () => cluster.writes('kcc/').filter(({ resource }) => resource !== 'selfsubjectreviews');
    const before = writes();
    const { groups } = await diff([base], '--prune');
    expect(groups.filter(({ stream }) => stream === 'pruned')).toMatchObject([{ nodes: ['n1', 'n2'] }]);
    expect(writes()).toEqual(before);
  });

  it('diff names the bound pods of the nodes that change', async () => {
    const objects = (level) => [
      fileSet('bound', 'bound', { level: 0 }),
      fileSet('bound-gpu', 'bound', { level }, GPU),
    ];
    await fleet.deliver('bound', configStream('bound', { consumerNamespaces: ['edge'] }), ...objects(1));
    const [labels, metadata] = [{ app: 'proxy' }, { name: 'proxy', namespace: 'edge' }];
    const spec = {
      containers: [
        { name: 'proxy', image: 'proxy', volumeMounts: [{ name: 'config', mountPath: '/config' }] },
      ],
      volumes: [{ name: 'config', hostPath: { path: '/var/lib/kcc/config/bound' } }],
    };
    const application = { apiVersion: 'apps/v1', kind: 'DaemonSet' };
    const [owner] = await cluster.apply({
      ...application,
      metadata,
      spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
    });
    const ownerReferences = [{ ...application, name: 'proxy', uid: owner.metadata.uid, controller: true }];
    for (const nodeName of ['n1', 'n3']) {
      const podMetadata = { ...metadata, name: `proxy-${nodeName}`, labels, ownerReferences };
      await cluster.client.create(PODS, {
        apiVersion: 'v1',
        kind: 'Pod',
        metadata: podMetadata,
        spec: { ...spec, nodeName },
      });
    }
    const binding = {
      ...configStream('proxy', {
        application: { ...application, name: 'proxy' },
        binding: { stream: 'bound' },
      }),
      kind: 'ConfigBinding',
      metadata,
    };
    expect((await diff([binding, ...objects(2)])).groups).toMatchObject([
      { nodes: ['n1', 'n2'], pods: ['edge/proxy-n1'] },
    ]);
  });
}
