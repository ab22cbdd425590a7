/** The shipped install under a real kubelet. The tests tell one story, in order. */
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { beforeAll, expect, it } from 'vitest';
import * as names from '../../src/api/names.ts';
import { LEASES } from '../../src/api/names.ts';
import { typedTargetManifests } from '../../src/install/typed-target.ts';
import { SHELL_IMAGE } from './rig/images.ts';
import { outputOf, soon } from './rig/programs.ts';
import { describeNodes, useRig } from './rig/suite.ts';

const NS = 'kcc-system';
const STARTUP_TAINT = 'example.com/unconfigured';
const AGENTS = 'nodeconfig.dev/component=agent';
const CONTROLLERS = 'nodeconfig.dev/component=controller';
const NAMESPACE_LINKS = ['mnt', 'pid', 'net', 'uts', 'ipc'].map((kind) => `/proc/self/ns/${kind}`);

const ours = (kind, name, spec, namespace?) => ({
  apiVersion: 'nodeconfig.dev/v1alpha1',
  kind,
  metadata: { name, namespace },
  spec,
});
const fileSet = (stream, file) =>
  ours('NodeFileSet', stream, { stream, config: { files: { 'app.conf': file } } });

/** It prints its config as it starts, and ends at once on a bad one. */
const PROXY_SCRIPT =
  'cat /etc/proxy/app.conf; grep -q crash /etc/proxy/app.conf && exit 1; trap exit TERM; touch /up; sleep 9999 & wait';
const PROXY = {
  apiVersion: 'apps/v1',
  kind: 'DaemonSet',
  metadata: { name: 'proxy', namespace: 'edge' },
  spec: {
    selector: { matchLabels: { app: 'proxy' } },
    template: {
      metadata: { labels: { app: 'proxy' } },
      spec: {
        containers: [
          {
            name: 'proxy',
            image: SHELL_IMAGE,
            command: ['sh', '-c', PROXY_SCRIPT],
            readinessProbe: { exec: { command: ['cat', '/up'] }, periodSeconds: 1, timeoutSeconds: 10 },
          },
        ],
      },
    },
  },
};

describeNodes('kcc under a real kubelet', () => {
  const rig = useRig(1);
  const { cluster } = rig;
  const [node] = rig.nodes;
  const kubectl = (...args) => rig.kubectl(...args);
  const onNode = (path) => node.read(path);
  const streamFile = (stream) => onNode(`/var/lib/kcc/config/${stream}/app.conf`);
  const conditionOf = async (resource, id, type) =>
    (await cluster.client.get(resource, id)).status?.conditions?.find((condition) => condition.type === type);
  const actionRuns = () => onNode('/var/lib/demo/runs').trim().split('\n').length;
  const proxiesMade = () =>
    cluster
      .writes('kube-controller-manager')
      .filter((w) => w.verb === 'create' && w.resource === 'pods' && w.namespace === 'edge' && w.code === 201)
      .length;

  async function install(...flags) {
    await rig.install('--bind-namespace=edge', `--startup-taint=${STARTUP_TAINT}`, ...flags);
    await kubectl('rollout', 'status', '-n', NS, 'daemonset/kcc-agent');
  }

  /** Applies a NodeFileSet, and waits for it as a pipeline would. */
  async function deliver(stream, file) {
    await cluster.apply(fileSet(stream, file));
    await kubectl('wait', `fileset/${stream}`, '--for=condition=Ready', '--timeout=2m');
  }

  const proxyThatRead = (text) =>
    soon(async () => {
      const [pod] = await rig.readyPods(1, 'edge');
      expect(rig.logOf(pod).at(-1)).toBe(text);
      return pod;
    });

  beforeAll(() => rig.addNamespace('edge'));

  it('starts two controllers and an agent from the shipped manifests, which lift the startup taint', async () => {
    await kubectl('taint', 'node', node.name, `${STARTUP_TAINT}:NoSchedule`);
    await install();
    await rig.readyPods(2, NS, CONTROLLERS);
    await rig.readyPods(1, NS, AGENTS);
    await soon(async () =>
      expect((await cluster.client.get(names.NODES, { name: node.name })).spec.taints).toBeUndefined(),
    );
  });

  it("delivers to the stream's folder, with mode and owner, unprivileged", async () => {
    await deliver('plain', { content: 'one\n', mode: '0600', owner: '1000:1000' });
    expect(streamFile('plain')).toBe('one\n');
    expect(statSync(node.path('/var/lib/kcc/config/plain/app.conf'))).toMatchObject({
      uid: 1000,
      gid: 1000,
      mode: 0o100600,
    });
  });

  it("delivers a new type of target, with a Service's address in it, by aggregated rights", async () => {
    const from = { apiVersion: 'v1', kind: 'Service', namespace: 'default', name: 'kubernetes' };
    await cluster.apply([
      ...typedTargetManifests({ kind: 'Gadget', group: 'example.com', namespace: 'edge' }).value,
      ours('ConfigStream', 'gadgets.example.com', {
        dataOutputs: [{ name: 'api', from, fieldPath: 'spec.clusterIP' }],
        dataInputs: [{ valueFrom: { dataOutputName: 'api' }, toFieldPaths: ['api'] }],
      }),
      {
        apiVersion: 'example.com/v1alpha1',
        kind: 'Gadget',
        metadata: { name: 'all', namespace: 'edge' },
        spec: { config: { size: 1 } },
      },
    ]);
    const file = '/var/lib/kcc/config/gadgets.example.com/config.json';
    await soon(() => expect(JSON.parse(onNode(file))).toEqual({ api: '10.96.0.1', size: 1 }));
  });

  it("signals another user's process and probes the node's loopback, still unprivileged", async () => {
    await node.write('/var/lib/demo/signals', '');
    const daemon = 'trap "echo hup" HUP; echo up; while :; do sleep 9999 & wait; done';
    const start = 'setpriv --reuid=1000 sh -c "$0" >>/var/lib/demo/signals 2>&1 & echo $! >/run/demo.pid';
    await node.run('sh', '-c', start, daemon);
    await install('--allow-path=/var/lib/demo', '--allow-action=signal', '--allow-action=http');

    const kubeletHealth = { http: { port: 10248, path: '/healthz' } };
    await cluster.apply(
      ours('ConfigStream', 'signalled', {
        onChange: [{ signal: { pidFile: '/var/run/demo.pid' } }],
        health: kubeletHealth,
      }),
    );
    await deliver('signalled', { content: 'one\n', path: '/var/lib/demo/signalled.conf' });
    expect(onNode('/var/lib/demo/signalled.conf')).toBe('one\n');
    await soon(() => expect(onNode('/var/lib/demo/signals')).toBe('up\nhup\n'));
  });

  it("writes an allowed host path, and runs an allowed command in the host's namespaces", async () => {
    await install(
      '--allow-path=/var/lib/demo',
      '--allow-action=signal',
      '--allow-action=http',
      '--allow-action=exec=/bin/sh',
    );
    const record = 'readlink "$@" >/var/lib/demo/namespaces; cat "$KCC_DIR/app.conf" >>/var/lib/demo/runs';
    const onChange = [{ exec: { command: ['/bin/sh', '-c', record, 'sh', ...NAMESPACE_LINKS] } }];
    await cluster.apply(ours('ConfigStream', 'host', { onChange }));
    await deliver('host', { content: 'one\n', path: '/var/lib/demo/app.conf' });

    expect(onNode('/var/lib/demo/app.conf')).toBe('one\n');
    expect(onNode('/var/lib/demo/runs')).toBe('one\n');
    expect(onNode('/var/lib/demo/namespaces')).toBe(await node.run('readlink', ...NAMESPACE_LINKS));
  });

  it("mounts a stream into a bound DaemonSet's pod", async () => {
    await cluster.apply(ours('ConfigStream', 'proxy', { consumerNamespaces: ['edge'] }));
    await deliver('proxy', { content: 'v1\n' });
    const application = { apiVersion: 'apps/v1', kind: 'DaemonSet', name: 'proxy' };
    await cluster.apply([
      PROXY,
      ours(
        'ConfigBinding',
        'proxy',
        { application, binding: { stream: 'proxy' }, mountPath: '/etc/proxy' },
        'edge',
      ),
    ]);
    await kubectl('wait', '-n', 'edge', 'configbinding/proxy', '--for=condition=Ready', '--timeout=2m');
    await proxyThatRead('v1');
  });

  it('replaces that pod once for a change to its stream, and not for a change to another', async () => {
    const before = proxiesMade();
    await deliver('proxy', { content: 'v2\n' });
    const { metadata } = await proxyThatRead('v2');
    await deliver('plain', { content: 'two\n' });

    expect(streamFile('plain')).toBe('two\n');
    expect((await proxyThatRead('v2')).metadata.uid).toBe(metadata.uid);
    expect(proxiesMade()).toBe(before + 1);
  });

  it('rolls back a config that crashes the pod, which recovers unaided', async () => {
    const { metadata } = await proxyThatRead('v2');
    await cluster.apply(fileSet('proxy', { content: 'crash\n' }));
    await soon(async () =>
      expect(await conditionOf(names.NODE_FILE_SETS, { name: 'proxy' }, 'Stalled')).toMatchObject({
        status: 'True',
        reason: 'Halted',
      }),
    );
    await soon(() => expect(streamFile('proxy')).toBe('v2\n'));
    expect((await proxyThatRead('v2')).metadata.uid).not.toBe(metadata.uid);
    await deliver('proxy', { content: 'v2\n' });
  });

  /** Runs `disturb` and edits one stream. That edit must arrive, and nothing else may happen. */
  async function expectOnlyTheEdit(content, disturb) {
    const before = { pod: (await proxyThatRead('v2')).metadata.uid, runs: actionRuns() };
    await disturb();
    await deliver('host', { content, path: '/var/lib/demo/app.conf' });
    expect(onNode('/var/lib/demo/app.conf')).toBe(content);
    expect({ pod: (await proxyThatRead('v2')).metadata.uid, runs: actionRuns() }).toEqual({
      ...before,
      runs: before.runs + 1,
    });
    expect(onNode('/var/lib/demo/signals')).toBe('up\nhup\n');
  }

  it("restarts nothing and loses no edit when the agent's pod is replaced, on a cordoned and tainted node", async () => {
    const [old] = await rig.readyPods(1, NS, AGENTS);
    const taints = [{ key: 'example.com/dedicated', effect: 'NoSchedule' }];
    await cluster.client.patch(names.NODES, { name: node.name }, { spec: { unschedulable: true, taints } });
    await expectOnlyTheEdit('two\n', () => kubectl('delete', 'pod', '-n', NS, old.metadata.name));
    expect((await rig.readyPods(1, NS, AGENTS))[0].metadata.uid).not.toBe(old.metadata.uid);
  });

  it('restarts nothing and loses no edit when the leader is killed', async () => {
    const leader = async () =>
      (await cluster.client.get(LEASES, { name: 'kcc-controller', namespace: NS })).spec.holderIdentity;
    const old = await leader();
    const pod = (await rig.pods(NS, CONTROLLERS)).find(({ metadata }) => old.startsWith(metadata.name));
    const container = pod.status.containerStatuses[0].containerID.replace('containerd://', '');
    await expectOnlyTheEdit('three\n', () =>
      node.run('ctr', '--namespace=k8s.io', 'tasks', 'kill', '--signal=KILL', container),
    );
    expect(await leader()).not.toBe(old);
  });

  it('has needed no right that the install lacks, and its policies are well typed', async () => {
    // The rights over the new type arrive a moment after the type does.
    const refused = cluster
      .writes('kcc-')
      .filter(({ code, resource }) => code === 403 && resource !== 'gadgets');
    expect(refused).toEqual([]);
    const { items } = JSON.parse(await kubectl('get', 'validatingadmissionpolicies', '-o', 'json'));
    expect(items.map(({ status }) => status.typeChecking)).toEqual([{}, {}]);
  });

  it('uninstalls, and leaves the files, the bound pod and no finalizer', async () => {
    const files = () => {
      const folder = node.path('/var/lib/kcc/config');
      const streams = readdirSync(folder).map((stream) => [
        stream,
        readFileSync(`${folder}/${stream}/.hash`, 'utf8'),
      ]);
      return {
        streams,
        host: ['app.conf', 'signalled.conf', 'runs', 'signals'].map((file) =>
          onNode(`/var/lib/demo/${file}`),
        ),
      };
    };
    const workload = () =>
      kubectl('get', '-n', 'edge', 'daemonset/proxy', '-o', 'jsonpath={.metadata.generation}');
    const finalizers = () => kubectl('get', 'gadgets,kcc,cnc', '-A', '-o', 'jsonpath={..finalizers}');
    const state = async () => ({
      files: files(),
      workload: await workload(),
      pod: (await proxyThatRead('v2')).metadata.uid,
    });
    const before = await state();
    expect(before.files.streams).toHaveLength(5);
    expect(await finalizers()).toContain(names.KCC_FINALIZER);

    expect(outputOf(await cluster.kcc(['uninstall'], { timeoutMs: 150_000 }))).toContain(
      'Namespace/kcc-system deleted',
    );
    await soon(async () => expect(await cluster.client.get(names.NAMESPACES, { name: NS })).toBeUndefined());

    expect(await state()).toEqual(before);
    expect(await finalizers()).toBe('');
    expect(await kubectl('get', 'gadgets', '-A', '-o', 'name')).toBe('gadget.example.com/all\n');
    expect(await kubectl('get', 'crds', '-o', 'name')).not.toContain('nodeconfig.dev');
  });
});
