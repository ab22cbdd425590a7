import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { NODES } from '../../src/api/names.ts';
import { connect } from '../../src/kube/connection/connect.ts';
import { applyObjects } from '../../src/sandbox/apply.ts';
import { runCli, runProgram, startCli } from '../support/cli.ts';
import { controlPlaneBinaries, REPO } from '../support/environment.ts';
import { eventually } from '../support/eventually.ts';
import { describeCluster } from '../support/suites.ts';
import { tempDir } from '../support/temp-dir.ts';

const fleet = (file) => `
apiVersion: v1
kind: Node
metadata: {name: given, uid: of-another-cluster, resourceVersion: "7"}
status: {capacity: {cpu: "64"}}
---
apiVersion: nodeconfig.dev/v1alpha1
kind: NodeFileSet
metadata: {name: motd}
spec: {stream: motd, config: {files: {motd: ${file}}}}
---
apiVersion: nodeconfig.dev/v1alpha1
kind: ConfigStream
metadata: {name: motd}
spec: {onChange: [{exec: {command: ["false"]}}]}
`;

/** It names the binaries, so that the sandbox never sets out to install them. */
function environment() {
  const { etcd, apiServer } = controlPlaneBinaries();
  return { TMPDIR: tempDir(), PATH: [dirname(etcd), dirname(apiServer), process.env.PATH].join(':') };
}

async function started(args, env) {
  const sandbox = startCli(['sandbox', ...args], env);
  onTestFinished(async () => void (await sandbox.stop()));
  await sandbox.waitUntil(() => sandbox.logs().includes('export KUBECONFIG='));
  return { sandbox, kubeconfig: /KUBECONFIG=(.*)/.exec(sandbox.logs())[1] };
}

it.each([
  [{ stringData: { pin: 7357 } }, 'the key pin of stringData is no string: put it in quotes'],
  [{ data: 'hunter2' }, 'data must be a map'],
])('never sends the Secret %j, whose value the server would quote in its refusal', async (fields, why) => {
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'a' }, ...fields };
  await expect(applyObjects(undefined, [secret])).rejects.toMatchObject({ message: `Secret/a: ${why}` });
});

describeCluster('kcc sandbox', () => {
  it('delivers to given, added and later nodes, takes an edit by kubectl, and leaves nothing on Ctrl-C', async () => {
    const env = environment();
    const manifests = tempDir({ 'fleet.yaml': fleet('{path: /etc/motd, content: one}') });
    const { sandbox, kubeconfig } = await started(['-f', manifests, '--nodes', '1'], env);
    const dir = dirname(dirname(kubeconfig));
    const motd = (node) => readFileSync(join(dir, 'nodes', node, 'host/etc/motd'), 'utf8');
    await eventually(() => expect(['given', 'node-1'].map(motd)).toEqual(['one', 'one']));

    const client = await connect({ kubeconfig });
    onTestFinished(() => client.close());
    expect((await client.get(NODES, { name: 'given' })).status.capacity).toEqual({ cpu: '64' });
    await client.create(NODES, { apiVersion: 'v1', kind: 'Node', metadata: { name: 'later' } });
    const input = fleet('{path: /etc/motd, content: two}').split('---')[1];
    const args = ['apply', '-f-', `--kubeconfig=${kubeconfig}`, `--cache-dir=${tempDir()}`];
    expect(await runProgram(controlPlaneBinaries().kubectl, args, { input })).toMatchObject({
      code: 0,
      stderr: '',
    });
    await eventually(() => expect(['given', 'node-1', 'later'].map(motd)).toEqual(['two', 'two', 'two']));

    sandbox.signal('SIGINT');
    expect(await sandbox.exited).toBe(0);
    expect(readdirSync(env.TMPDIR)).toEqual([]);
    await expect(client.list(NODES)).rejects.toThrow("can't reach");
  }, 120_000);

  it('delivers all of the example fleet, whose streams ask for test pods', async () => {
    const { kubeconfig } = await started(['-f', join(REPO, 'examples/fleet')], environment());
    const env = { KUBECONFIG: kubeconfig };
    const loaded = async () => (await runCli(['status'], { env })).stdout.match(/^\S+\s+4\/4 .* Loaded$/gm);
    await eventually(async () => expect(await loaded()).toHaveLength(4), {
      timeoutMs: 60_000,
      intervalMs: 1000,
    });
  }, 120_000);

  it('names the file and line of an object that the server refuses, and leaves nothing', async () => {
    const env = environment();
    const cwd = tempDir({ 'fleet.yaml': fleet('{content: one, mood: good}') });
    const { code, stderr } = await runCli(['sandbox', '-f', 'fleet.yaml'], { cwd, env });
    expect([code, stderr]).toEqual([
      2,
      expect.stringMatching(/error: fleet.yaml:7: NodeFileSet\/motd: .*mood/),
    ]);
    expect(readdirSync(env.TMPDIR)).toEqual([]);
  });

  it.each([
    [['--nodes', '51'], '51 nodes are more than a sandbox runs, 50'],
    [['--nodes', 'many'], 'must be a whole number'],
    [['--allow-action', 'reboot'], 'reboot'],
    [['-f', 'missing.yaml'], 'missing.yaml'],
    [['-f', '.'], 'holds no .yaml'],
  ])('refuses %j before it starts anything', async (args, message) => {
    const { code, stderr } = await runCli(['sandbox', ...args], { cwd: tempDir(), env: environment() });
    expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
    expect(stderr).not.toContain('Starting');
  });
});
