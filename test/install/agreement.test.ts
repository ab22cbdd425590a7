import { cpSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { blocksOf } from '../docs/pages.ts';
import { runCli, runProgram } from '../support/cli.ts';
import { REPO } from '../support/environment.ts';
import { describeIf, programPath } from '../support/suites.ts';
import { tempDir } from '../support/temp-dir.ts';

function byName({ code, stdout, stderr }) {
  expect(code, stderr).toBe(0);
  const objects = parseAllDocuments(stdout, { version: '1.1' }).flatMap((document) => document.toJS() ?? []);
  // An overlay's namespace lands on the cluster-scoped kinds that kustomize doesn't know. The server drops it.
  for (const { kind, metadata } of objects)
    if (kind.startsWith('ValidatingAdmission')) delete metadata.namespace;
  const named = objects.map((o) => [`${o.kind}/${o.metadata.namespace ?? ''}/${o.metadata.name}`, o]);
  expect(new Map(named).size).toBe(objects.length);
  return Object.fromEntries(named);
}

const FLAGS = {
  image: 'image',
  imagePullSecrets: 'image-pull-secret',
  allowPaths: 'allow-path',
  allowActions: 'allow-action',
  bindNamespaces: 'bind-namespace',
  secretNamespaces: 'secret-namespace',
  startupTaint: 'startup-taint',
  verifyPods: 'verify-pods',
  prometheusUrl: 'prometheus-url',
  rescue: 'no-rescue',
  skipKatalystCrds: 'skip-katalyst-crds',
  controllerArgs: 'controller-arg',
  agentArgs: 'agent-arg',
};

function manifests(values, namespace = 'kcc-system') {
  const flags = Object.entries(values).flatMap(([key, value]) =>
    [value].flat().map((item) => (typeof item === 'boolean' ? `--${FLAGS[key]}` : `--${FLAGS[key]}=${item}`)),
  );
  return runCli(['manifests', '-n', namespace, ...flags]);
}

function helm(values, namespace = 'kcc-system') {
  const dir = tempDir({ 'values.json': JSON.stringify(values) });
  const args = ['template', 'kcc', join(REPO, 'chart'), '-n', namespace, '-f', join(dir, 'values.json')];
  return runProgram(programPath('helm'), args, { env: { HOME: dir } });
}

async function expectSame(...runs) {
  const [rendered, printed] = (await Promise.all(runs)).map(byName);
  // Helm makes the namespace itself, and must be told to keep the CRDs.
  delete printed['Namespace//ops'];
  for (const { kind, metadata } of Object.values(printed)) {
    if (kind === 'CustomResourceDefinition') metadata.annotations = { 'helm.sh/resource-policy': 'keep' };
  }
  expect(rendered).toEqual(printed);
  return rendered;
}

const fromValues = (values) =>
  runCli(['manifests', '-n', 'ops', '--values', '-'], { input: JSON.stringify(values) });
const expectSameValues = (values) => expectSame(helm(values, 'ops'), fromValues(values));

describeIf('kustomize', 'daemonset/', () => {
  it('builds into what kcc manifests prints', async () => {
    const built = await runProgram(programPath('kustomize'), ['build', join(REPO, 'daemonset')]);
    expect(byName(built)).toEqual(byName(await manifests({})));
  });

  it('takes an image and a namespace from an overlay', async () => {
    const overlay = {
      resources: ['daemonset'],
      namespace: 'ops',
      images: [{ name: 'kcc', newName: 'example.com/kcc', newTag: 'v2' }],
    };
    const dir = tempDir({ 'kustomization.yaml': JSON.stringify(overlay) });
    for (const folder of ['crds', 'daemonset'])
      cpSync(join(REPO, folder), join(dir, folder), { recursive: true });
    const built = await runProgram(programPath('kustomize'), ['build', dir]);
    expect(byName(built)).toEqual(byName(await manifests({ image: 'example.com/kcc:v2' }, 'ops')));
  });

  it("has components for --verify-pods, --no-rescue and --secret-namespace, and takes the manual's patch for --prometheus-url", async () => {
    const overlay = {
      resources: ['daemonset'],
      components: ['daemonset/secret-namespace', 'daemonset/verify-pods', 'daemonset/no-rescue'],
      ...parse(blocksOf('yaml').find(([, block]) => block.includes('--prometheus-url'))[1]),
    };
    const dir = tempDir({ 'kustomization.yaml': JSON.stringify(overlay) });
    for (const folder of ['crds', 'daemonset'])
      cpSync(join(REPO, folder), join(dir, folder), { recursive: true });
    const built = await runProgram(programPath('kustomize'), ['build', dir]);
    expect(byName(built)).toEqual(
      byName(
        await manifests({
          verifyPods: true,
          rescue: false,
          secretNamespaces: ['node-secrets'],
          prometheusUrl: 'http://prometheus.monitoring:9090',
        }),
      ),
    );
  });
});

describeIf('helm', 'the chart', () => {
  it.each([
    ['the defaults', {}],
    ['paths alone', { allowPaths: ['/etc/containerd/', '/etc//containerd', '/etc/sysctl.d'] }],
    ['signal and http', { allowActions: ['signal', 'http', 'signal'], allowPaths: ['/run', '/var/runner'] }],
    ['signal with the whole host', { allowActions: ['signal'], allowPaths: ['/'] }],
    ['reboot alone', { allowActions: ['reboot'] }],
    ['exec alone', { allowActions: ['exec=/usr/sbin/sysctl'] }],
    [
      'text that YAML or the kubelet could misread',
      { allowPaths: ['/etc/a b: #c/$(HOME)/{{ .x }}/"é"'], bindNamespaces: ['no', '123'] },
    ],
    [
      'everything',
      {
        image: 'example.com:5000/kcc@sha256:abc',
        imagePullSecrets: ['pull'],
        allowPaths: ['/etc/containerd'],
        allowActions: ['systemd=containerd', 'signal', 'http'],
        bindNamespaces: ['edge', 'shop', 'edge'],
        secretNamespaces: ['node-secrets', '123', 'node-secrets'],
        startupTaint: 'example.com/unconfigured',
        verifyPods: true,
        prometheusUrl: 'https://[fd00::1]:9090/select/0:1/prometheus',
        rescue: false,
        skipKatalystCrds: true,
        controllerArgs: ['--target-namespaces=ops'],
        agentArgs: ['--log-level=debug'],
      },
    ],
  ])('renders what kcc manifests prints, for %s', async (_, values) => {
    await expectSame(helm(values, 'ops'), manifests(values, 'ops'));
  });

  it("takes the docs' values, as kcc manifests does", async () => {
    const [, text] = blocksOf('yaml').find(([, block]) => block.startsWith('controller:\n'));
    const objects = await expectSameValues(parse(text));
    expect(objects['Deployment/ops/kcc-controller'].spec.template.spec).toMatchObject({
      containers: [{ resources: { requests: { cpu: '100m', memory: '384Mi' } } }],
      nodeSelector: { pool: 'system', 'kubernetes.io/os': 'linux' },
      tolerations: [{ key: 'CriticalAddonsOnly' }],
    });
    expect(objects['DaemonSet/ops/kcc-agent'].spec.template.metadata.labels.team).toBe('platform');
    expect(objects['PodMonitor/ops/kcc'].metadata.labels.release).toBe('prometheus');
  });

  it("keeps the pods' own labels and the startup taint, whatever the values say", async () => {
    const agent = {
      podLabels: { 'nodeconfig.dev/component': 'other', empty: '' },
      podAnnotations: { note: 'a: {{ b }}' },
      tolerations: [],
      priorityClassName: '',
      resources: { requests: { cpu: null }, limits: { cpu: 1.5 } },
    };
    const objects = await expectSameValues({ agent, startupTaint: 'new' });
    expect(objects['DaemonSet/ops/kcc-agent'].spec.template).toMatchObject({
      metadata: { labels: { 'nodeconfig.dev/component': 'agent' }, annotations: agent.podAnnotations },
      spec: { tolerations: [{ key: 'new', operator: 'Exists' }], priorityClassName: '' },
    });
  });

  it('has the defaults where values are missing, as after --reuse-values', async () => {
    await expectSame(helm({ controller: null, agent: null, podMonitor: null }, 'ops'), manifests({}, 'ops'));
  });

  it.each([
    { allowPaths: ['etc'] },
    { allowPaths: ['/etc/../root'] },
    { allowActions: ['reboot=now'] },
    { startupTaint: 'key:NoSchedule' },
    { prometheusUrl: 'http://me:secret@prometheus' },
  ])('refuses %j, as kcc manifests does', async (values) => {
    const [key] = Object.keys(values);
    expect(await helm(values)).toMatchObject({ code: 1, stderr: expect.stringContaining(key) });
    expect(await manifests(values)).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringContaining(FLAGS[key]),
    });
  });

  it.each([
    ['allowPath', { allowPath: ['/etc'] }],
    ['podLabel', { agent: { podLabel: {} } }],
  ])('refuses the misspelt value %s, as kcc manifests does', async (key, values) => {
    const stderr = expect.stringContaining(key);
    expect(await Promise.all([helm(values), fromValues(values)])).toMatchObject([
      { code: 1, stderr },
      { code: 2, stderr },
    ]);
  });
});

describe('npm run generate', () => {
  it('names a changed, a missing and a stray file, and mends them', async () => {
    const root = tempDir();
    const generate = (...args) =>
      runProgram(process.execPath, ['--import', 'tsx', 'scripts/generate.ts', '--root', root, ...args], {
        cwd: REPO,
      });
    for (const folder of ['crds', 'daemonset', 'chart'])
      cpSync(join(REPO, folder), join(root, folder), { recursive: true });
    writeFileSync(join(root, 'daemonset/agent.yaml'), '');
    writeFileSync(join(root, 'crds/old.yaml'), '');
    rmSync(join(root, 'chart/values.yaml'));

    const stale = await generate('--check');
    expect(stale.code).toBe(1);
    for (const file of ['daemonset/agent.yaml', 'crds/old.yaml', 'chart/values.yaml'])
      expect(stale.stderr).toContain(file);
    await generate();
    expect(await generate('--check')).toMatchObject({ code: 0, stderr: '' });
  });
});
