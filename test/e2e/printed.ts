/** The flags and manifests that the docs print, and what the tests do with them. */
import { parseAllDocuments } from 'yaml';
import { expect } from 'vitest';
import { NODE_CONFIG_STATES, NODE_FILE_SETS, PODS } from '../../src/api/names.ts';
import { PAGES } from '../docs/pages.ts';
import { SHELL_IMAGE } from './rig/images.ts';
import { soon } from './rig/programs.ts';
import { API_ADDRESS } from './rig/site.ts';

export const CRI = 'io.containerd.grpc.v1.cri';
export const CONTAINERD_CONFIG = '/etc/containerd/config.toml';

/** What stands under one heading. Each call gives new objects, which the caller may edit. */
function printed(page, heading) {
  const section = PAGES.get(page)
    .split(/^#{2,} /m)
    .find((text) => text.startsWith(`${heading}\n`));
  const block = (language) => new RegExp(`^\`\`\`${language}\\n([^]*?)^\`\`\``, 'm').exec(section)?.[1] ?? '';
  const objects = parseAllDocuments(block('yaml')).map((document) => document.toJS());
  const [stream, fileSet, secret] = ['ConfigStream', 'NodeFileSet', 'Secret'].map((name) =>
    objects.find(({ kind }) => kind === name),
  );
  return {
    flags: block('sh').match(/[^\s\\]+/g) ?? [],
    stream,
    fileSet,
    secret,
    files: fileSet.spec.config.files,
  };
}

export const readmeExample = () => printed('README.md', 'What you write');
export const mergingExample = (heading) => printed('docs/merging.md', heading);
export const secretsExample = (heading) => printed('docs/secrets.md', heading);
export const recipe = (name) => printed('docs/recipes.md', name);

/** The CRI plugin refuses these beside the recipe's `config_path`. */
export const MIRRORS = { 'quay.io': { endpoint: ['https://mirror.example.com'] } };

/** The ways to break containerd. Each edits the files of its recipe. */
export const BREAK_CONTAINERD = {
  cni(files) {
    files['config.toml'].data.plugins[CRI].cni = { conf_dir: '/etc/cni/misspelt.d' };
  },
  /** containerd runs on without the plugin, so the node's own probe passes. */
  cri(files) {
    const { data } = files['config.toml'];
    delete data.required_plugins;
    delete files['config.toml'].append;
    data.plugins[CRI].registry.mirrors = MIRRORS;
  },
  runtime(files) {
    const runc = { options: { BinaryName: '/opt/no-such-runc' } };
    files['config.toml'].data.plugins[CRI].containerd = { runtimes: { runc } };
  },
  dropIn(files) {
    const content = '[Service]\nExecStart=\nExecStart=/usr/bin/containerd --no-such-flag\n';
    files['flags.conf'] = { path: '/etc/systemd/system/containerd.service.d/50-flags.conf', content };
  },
};

export async function install(rig, flags) {
  await rig.install(...flags);
  for (const workload of ['daemonset/kcc-agent', 'deployment/kcc-controller']) {
    await rig.kubectl('rollout', 'status', '--namespace=kcc-system', workload);
  }
}

export const apply = (rig, { stream, fileSet, secret }) =>
  rig.cluster.apply([secret ?? [], stream, fileSet].flat());

/** Waits until a NodeFileSet's present spec has this condition, and returns it. */
export function conditionOf(rig, { metadata: { name } }, type) {
  return soon(async () => {
    const { metadata, status } = await rig.cluster.client.get(NODE_FILE_SETS, { name });
    expect(status.observedGeneration).toBe(metadata.generation);
    expect(status.conditions).toContainEqual(expect.objectContaining({ type, status: 'True' }));
    return status.conditions.find((condition) => condition.type === type);
  }, 300_000);
}

/** Applies the manifests, and waits until every node that they select has loaded them. */
export async function rollOut(rig, manifests) {
  await apply(rig, manifests);
  await conditionOf(rig, manifests.fileSet, 'Ready');
}

/** Deletes the target, and waits until every agent has carried that out. */
export async function takeAway(rig, { fileSet: { metadata, spec } }) {
  const { client } = rig.cluster;
  await client.delete(NODE_FILE_SETS, metadata);
  await soon(async () => {
    const entries = (await client.list(NODE_CONFIG_STATES)).flatMap((state) => state.spec?.streams ?? []);
    expect(entries.filter(({ name }) => name === spec.stream)).toEqual([]);
  });
}

/** What the controller asks of a node in a stream, and what its agent reports. */
export async function stateOf(rig, node, { metadata }) {
  const { spec, status } = await rig.cluster.client.get(NODE_CONFIG_STATES, { name: node.name });
  const [entry, report] = [spec, status].map(({ streams }) =>
    streams.find(({ name }) => name === metadata.name),
  );
  return { entry, report };
}

/** An id that changes whenever the unit starts. */
export const runOf = (node, unit) =>
  node.run('systemctl', 'show', '--property=InvocationID', '--value', unit);

/** The files and the running units of rescues. */
export async function rescuesOn(node) {
  const files = await node.run('find', '/etc/systemd', '/run/systemd/system', '-name', 'kcc-rescue-*');
  return files + (await node.run('systemctl', 'list-units', '--no-legend', 'kcc-rescue-*'));
}

/** The settings that the running containerd's CRI plugin logged when it started, as `Name:value` words. */
export async function criSettingsOf(node) {
  const run = `_SYSTEMD_INVOCATION_ID=${(await runOf(node, 'containerd')).trim()}`;
  const line = await soon(() => node.run('journalctl', '--output=cat', '--grep=cri plugin with config', run));
  return line.split(/[ {}[\]]+/);
}

/** The node works if it is Ready, and a new pod on it reaches the API server through the pod network. */
export async function expectWorking(rig, node) {
  const { client } = rig.cluster;
  await soon(() => rig.takesPods(node));
  const command = ['busybox', 'nc', '-w', '5', API_ADDRESS, '443', '-e', 'busybox', 'true'];
  const { metadata } = await client.create(PODS, {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { generateName: 'caller-', namespace: 'default' },
    spec: {
      nodeName: node.name,
      restartPolicy: 'Never',
      containers: [{ name: 'nc', image: SHELL_IMAGE, command }],
    },
  });
  const phase = await soon(async () => {
    const { status } = await client.get(PODS, metadata);
    return ['Succeeded', 'Failed'].includes(status.phase) && status.phase;
  });
  expect(phase, `a pod's call from ${node.name}`).toBe('Succeeded');
}
