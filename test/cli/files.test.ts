import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { printManifests } from '../../src/install/manifest.ts';
import { runCli, runProgram } from '../support/cli.ts';
import { REPO } from '../support/environment.ts';
import { tempDir } from '../support/temp-dir.ts';
import { configStream, fileSet, folderOf, node, policy } from './objects.ts';

const EXAMPLE = join(REPO, 'examples', 'fleet');
const NODES = [node('a', { pool: 'gpu' }), node('b', { pool: 'web' })];
const RESTART = { onChange: [{ systemd: { unit: 'app' } }] };

const json = async (args, options?) => JSON.parse((await runCli([...args, '-o', 'json'], options)).stdout);

async function expectGolden(text, name) {
  expect(text.split('\n').filter((line) => line.length > 80)).toEqual([]);
  await expect(text).toMatchFileSnapshot(`golden/${name}.txt`);
}

describe('kcc explain', () => {
  it('tells the story of each stream, and says that files have no history', async () => {
    const { code, stdout, stderr } = await runCli(['explain', 'general-2', '-f', EXAMPLE]);
    await expectGolden(stdout, 'explain');
    expect([code, stderr]).toEqual([
      0,
      'note: files have no history, so this is the end state of any rollout.\n',
    ]);
  });

  it('gives scripts the winner, the hashes, each candidate and each change', async () => {
    const dir = folderOf(
      ...NODES,
      fileSet('base', 'app', { level: 1 }),
      fileSet('gpu', 'app', { level: 2 }, { nodeLabelSelector: 'pool=gpu' }),
      fileSet('web', 'web', {}, { nodeLabelSelector: 'pool=web' }),
      policy('big', 'app', { pool: 'gpu' }, 'level', 9007199254740993n),
    );
    const { stdout } = await runCli(['explain', 'a', '-f', dir, '-o', 'json']);
    expect(stdout).toContain('"to": 9007199254740993');
    expect(JSON.parse(stdout)).toMatchObject({
      node: 'a',
      streams: [
        {
          name: 'app',
          winner: { kind: 'NodeFileSet', name: 'gpu' },
          configHash: expect.stringMatching(/^[0-9a-f]{12}$/),
          hash: expect.stringMatching(/^[0-9a-f]{16}$/),
          candidates: [
            { name: 'gpu', outcome: 'won' },
            { name: 'base', outcome: 'lost', reason: expect.stringContaining('global') },
          ],
          changes: [{ path: '/files/app.json/data/level', by: 'NodeOverridePolicy/big', from: 2 }],
        },
        { name: 'web', winner: null, hash: null, candidates: [{ outcome: 'unmatched' }] },
      ],
    });
  });

  it('answers "what if" for a node that exists, and for one that does not', async () => {
    const winner = async (name, label) =>
      (await json(['explain', name, '-f', EXAMPLE, '--stream', 'sysctl', '--label', label])).streams[0].winner
        .name;
    expect(await Promise.all([winner('new', 'pool=gpu'), winner('gpu-1', 'pool-')])).toEqual([
      'sysctl-gpu',
      'sysctl-default',
    ]);
  });

  it.each([
    [['gpu1'], 'the files have no Node "gpu1": did you mean "gpu-1"?'],
    [['gpu-1', '--stream', 'sysclt'], 'there is no stream "sysclt": did you mean "sysctl"?'],
    [['gpu-1', '--label', 'pool'], '--label "pool": write KEY=VALUE, or KEY- to remove a label'],
  ])('refuses %j in one line', async (args, message) => {
    expect(await runCli(['explain', ...args, '-f', EXAMPLE])).toEqual({
      code: 2,
      stdout: '',
      stderr: `error: ${message}\n`,
    });
  });
});

describe('kcc render', () => {
  it('writes the files with their modes, and says who won what', async () => {
    const out = tempDir({ 'gpu-1/sysctl/stale.conf': 'x', 'notes.txt': 'mine' });
    const { code, stdout } = await runCli(['render', '-f', EXAMPLE, '--out', out]);
    await expectGolden(stdout, 'render');
    expect([code, readdirSync(join(out, 'gpu-1', 'sysctl')), existsSync(join(out, 'notes.txt'))]).toEqual([
      0,
      ['90-kcc.conf'],
      true,
    ]);
    const file = join(out, 'gpu-1', 'sysctl', '90-kcc.conf');
    expect(readFileSync(file, 'utf8')).toContain('vm.max_map_count=1048576\n');
    expect(statSync(file).mode & 0o777).toBe(0o644);
  });

  it('says why a node is held, writes the others and exits with 1', async () => {
    const dir = folderOf(
      ...NODES,
      fileSet('base', 'app', {}),
      policy('p', 'app', { pool: 'gpu' }, 'x', 1, 'replace'),
    );
    const { code, stderr } = await runCli(['render', '-f', '.', '--out', 'out'], { cwd: dir });
    expect(stderr).toMatch(
      /^error: fleet.yaml:\d+: NodeOverridePolicy\/p: .*this holds 1 node \(a\) in app$/m,
    );
    expect([code, readdirSync(join(dir, 'out'))]).toEqual([1, ['b']]);
  });

  it.each([
    ['out', true],
    ['../out', false],
  ])('warns only if the next run would read --out %s', async (out, warns) => {
    const cwd = join(
      tempDir({ 'in/fleet.yaml': printManifests([node('a'), fileSet('base', 'app', {})]) }),
      'in',
    );
    const { code, stderr } = await runCli(['render', '-f', '.', '--out', out], { cwd });
    expect([code, stderr.includes('--out lies within -f .')]).toEqual([0, warns]);
  });

  it('refuses an empty -f', async () => {
    expect(await runCli(['render', '-f', ''])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('Name a file or a folder.'),
    });
  });

  it('writes nothing beyond its folder for a node name that is a path', async () => {
    const dir = folderOf(fileSet('base', 'app', {}));
    const { code } = await runCli(['render', '../x', '--label', 'a=b', '-f', '.', '--out', 'out'], {
      cwd: dir,
    });
    expect([code, readdirSync(dir)]).toEqual([2, ['fleet.yaml']]);
  });
});

describe('a path in two streams', () => {
  const fleetWith = (nodeLabelSelector) =>
    folderOf(
      node('a', { pool: 'gpu' }),
      node('b'),
      ...['one', 'two'].map((name) => configStream(name)),
      fileSet('one', 'one', {}, { nodeLabelSelector: 'pool' }, { path: '/etc/app.json' }),
      fileSet('two', 'two', {}, { nodeLabelSelector }, { path: '/etc/app.json' }),
    );

  it('is warned of by validate and diff, where the two meet on a node', async () => {
    const [apart, meeting] = [fleetWith('!pool'), fleetWith(undefined)];
    const runs = await Promise.all([
      runCli(['validate', '-f', meeting]),
      runCli(['diff', '-f', meeting, '--base', apart]),
      runCli(['validate', '-f', apart]),
    ]);
    const warning = 'NodeFileSet/two: the streams one and two both deliver to /etc/app.json on 1 node (a)';
    expect(runs.map(({ stderr }) => stderr.includes(warning))).toEqual([true, true, false]);
  });
});

describe("kubectl's habits", () => {
  it.each([
    [['explain', 'node/gpu-1'], 'won        NodeFileSet/sysctl-gpu'],
    [['render', 'nodes/gpu-1'], '==> gpu-1/sysctl/90-kcc.conf <=='],
    [['diff', '--base', EXAMPLE], 'No node would change.'],
  ])('hold for %j, with -R', async (args, text) => {
    expect(await runCli([...args, '-Rf', EXAMPLE])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(text),
    });
  });
});

describe('an empty -n, as from an unset variable', () => {
  it.each(['uninstall', 'controller', 'agent', 'status'])('is refused by %s', async (command) => {
    const { code, stderr } = await runCli([command, '-n', '', '--kubeconfig', join(tempDir(), 'none')]);
    expect([code, stderr]).toEqual([2, expect.stringContaining('Name a namespace.')]);
  });
});

describe("users' text", () => {
  const note = '\u001b[2J\u009b1m\u202eevil\n  won        forged';
  const dir = () =>
    folderOf(
      node('a', {}, { annotations: { note } }),
      fileSet('base', 'app', { note: '${{ node.annotations.note }}' }, {}, { template: true }),
    );
  // eslint-disable-next-line no-control-regex
  const steering = /[\u001b\u009b\u202e]|^ {2}won +forged/m;

  it.each([['explain'], ['render']])('reaches the terminal escaped in %s', async (command) => {
    const { stdout } = await runCli([command, 'a', '-f', dir()]);
    expect(stdout).toContain('evil');
    expect(stdout).not.toMatch(steering);
  });

  it.each([['json'], ['yaml']])('is escaped in -o %s, and reads back the same', async (format) => {
    const { stdout } = await runCli(['explain', 'a', '-f', dir(), '-o', format]);
    expect(stdout).not.toMatch(steering);
    expect(parse(stdout).streams[0].changes[0].to).toBe(note);
  });

  it('is escaped in the refusal of a label', async () => {
    const { code, stdout } = await runCli(['validate', '-f', folderOf(node('a', { pool: note }))]);
    expect([code, stdout]).toEqual([1, expect.stringContaining('evil')]);
    expect(stdout).not.toMatch(steering);
  });
});

describe('kcc validate', () => {
  const faulty = () =>
    tempDir({
      'a.yaml': printManifests([fileSet('good', 'app', {}), fileSet('typo', 'app', {}, { priorty: 1 })]),
      'b.yaml': printManifests([fileSet('selector', 'app', {}, { nodeLabelSelector: 'pool in gpu' })]),
      'c.yaml': 'kind: [\n',
      'd.yaml': printManifests([...NODES, policy('missing', 'app', { pool: 'gpu' }, 'x', 1, 'replace')]),
    });

  it('passes the example', async () => {
    expect(await runCli(['validate', '-f', EXAMPLE])).toMatchObject({ code: 0, stderr: '' });
  });

  it('names the file, line and cause of each fault', async () => {
    const { code, stdout } = await runCli(['validate', '-f', '.'], { cwd: faulty() });
    await expect(stdout).toMatchFileSnapshot('golden/validate.txt');
    expect(code).toBe(1);
  });

  it('gives scripts every object, valid ones too', async () => {
    expect(await json(['validate', '-f', '.'], { cwd: faulty() })).toMatchObject({
      valid: false,
      objects: [
        { kind: 'NodeFileSet', name: 'good', file: 'a.yaml', line: 1, valid: true, messages: [] },
        {
          name: 'typo',
          file: 'a.yaml',
          line: 12,
          valid: false,
          messages: [expect.stringContaining('priorty')],
        },
        { name: 'selector', valid: false },
        { name: 'missing', valid: false },
      ],
      held: [{ stream: 'app', nodes: ['a'] }],
    });
  });

  it('warns of a fault that no node shows yet, from standard input', async () => {
    const input = printManifests([fileSet('base', 'app', {}, {}, { path: '/etc/app.json' })]);
    const { code, stderr } = await runCli(['validate', '-f', '-'], { input });
    expect([code, stderr]).toEqual([0, expect.stringContaining('create a ConfigStream named app')]);
  });

  it('fails to run, rather than pass, on a missing or empty folder', async () => {
    const runs = await Promise.all(
      [join(tempDir(), 'gone'), tempDir()].map((dir) => runCli(['validate', '-f', dir])),
    );
    expect(runs.map(({ code }) => code)).toEqual([2, 2]);
  });

  it('does not pass an empty pipe in silence', async () => {
    const message = 'no object in stdin: check what writes it\n';
    const runs = [[], ['-f', EXAMPLE]].map((more) => runCli(['validate', '-f', '-', ...more], { input: '' }));
    expect(await Promise.all(runs)).toMatchObject([
      { code: 2, stdout: '', stderr: `error: ${message}` },
      { code: 0, stderr: `warning: ${message}` },
    ]);
  });
});

describe('kcc diff --base', () => {
  const named = { name: '${{ node.name }}' };
  const base = () =>
    folderOf(
      ...NODES,
      configStream('app', RESTART),
      fileSet('app', 'app', { level: 1, ...named }, {}, { template: true }),
      configStream('quiet', RESTART),
      fileSet('quiet', 'quiet', {}),
      fileSet('old', 'old', { gone: true }, { nodeLabelSelector: 'pool=web' }),
      fileSet('held', 'held', {}),
    );
  const change = () =>
    folderOf(
      configStream('app', { ...RESTART, consumerNamespaces: ['edge'] }),
      fileSet('app', 'app', { level: 2, ...named }, {}, { template: true, mode: '0600' }),
      fileSet('lonely', 'app', {}, { nodeLabelSelector: 'pool=gpus' }),
      configStream('quiet', { ...RESTART, driftPolicy: 'Report' }),
      fileSet('quiet', 'quiet', {}),
      fileSet('held', 'held', {}),
      policy('missing', 'held', { pool: 'gpu' }, 'x', 1, 'replace'),
      {
        ...configStream('proxy'),
        kind: 'ConfigBinding',
        metadata: { name: 'proxy', namespace: 'edge' },
        spec: {
          application: { apiVersion: 'apps/v1', kind: 'DaemonSet', name: 'proxy' },
          binding: { stream: 'app' },
        },
      },
    );

  it('groups nodes by change, with actions, held nodes and targets that match nothing', async () => {
    const { code, stdout } = await runCli(['diff', '-f', change(), '--base', base()]);
    await expectGolden(stdout, 'diff');
    expect(code).toBe(1);
  });

  it('writes the same as Markdown', async () => {
    const { code, stdout } = await runCli(['diff', '-f', change(), '--base', base(), '-o', 'markdown']);
    await expect(stdout).toMatchFileSnapshot('golden/diff-markdown.txt');
    expect(code).toBe(1);
  });

  it('gives scripts the groups and the held nodes', async () => {
    expect(await json(['diff', '-f', change(), '--base', base()])).toMatchObject({
      groups: [
        { stream: 'app', nodes: ['a', 'b'], actions: ['systemd restart app'], pods: [], restarts: true },
        { stream: 'old', nodes: ['b'], diff: expect.stringContaining('+++ /dev/null') },
        { stream: 'quiet', nodes: ['a', 'b'], actions: [], restarts: false },
      ],
      held: [{ stream: 'held', nodes: ['a'] }],
    });
  });

  it('gives the cost of a change, by the fields that change on each node', async () => {
    const when = (field) => [`files['app.json'].data.${field}`];
    const onChange = [...RESTART.onChange, { reboot: {}, when: when('kernel') }];
    const fleet = (stream, everywhere, onGpus) =>
      folderOf(
        ...NODES,
        configStream('app', stream),
        fileSet('app', 'app', everywhere),
        fileSet('gpus', 'app', onGpus, { nodeLabelSelector: 'pool=gpu' }),
      );
    const careful = { onChange, drain: { when: [...when('kernel'), ...when('policy')] } };
    const diff = (...data) => [
      'diff',
      '-f',
      fleet(careful, ...data),
      '--base',
      fleet(RESTART, { policy: 1 }, {}),
    ];
    const [restart, both] = await Promise.all([
      json(diff({ policy: 1, pods: 2 }, { pods: 2 })),
      runCli(diff({ policy: 2 }, { kernel: 1 })),
    ]);
    expect(restart.cost).toEqual({ changed: 2, restarted: 2, drained: 0, rebooted: 0 });
    expect(both.stdout).toMatch(/drains +each node first\n +runs +systemd restart app\n +runs +reboot\n/);
    expect(both.stdout).toContain(
      '2 nodes would change, 2 with an action or a restart, 2 drained, 1 rebooted.',
    );
  });

  it('exits with 0 when nothing differs', async () => {
    expect(await runCli(['diff', '-f', base(), '--base', base()])).toMatchObject({
      code: 0,
      stdout: 'No node would change.\n',
    });
  });

  it('takes every --base, and standard input for one side only', async () => {
    const [nodes, targets] = [folderOf(...NODES), folderOf(fileSet('app', 'app', {}))];
    const runs = await Promise.all([
      runCli(['diff', '-f', targets, '--base', targets, '--base', nodes]),
      runCli(['diff', '-f', '-', '--base', '-'], { input: printManifests(NODES) }),
    ]);
    expect(runs).toMatchObject([
      { code: 0, stdout: 'No node would change.\n' },
      { code: 2, stderr: expect.stringContaining('both name standard input') },
    ]);
  });

  it('exits with 2 for targets that conflict', async () => {
    const cwd = folderOf(fileSet('one', 'app', {}), fileSet('two', 'app', {}));
    const { code, stdout, stderr } = await runCli(['diff', '-f', '.', '--base', base()], { cwd });
    expect([code, stdout, stderr]).toEqual([
      2,
      '',
      expect.stringMatching(/^error: fleet.yaml:1: NodeFileSet\/one: .*two/),
    ]);
  });
});

describe('kcc status -f', () => {
  it('shows each stream and target, and why nodes are held', async () => {
    const dir = folderOf(
      ...NODES,
      fileSet('base', 'app', {}),
      fileSet('a-name-that-is-far-too-long-for-its-column', 'app', {}, { nodeLabelSelector: 'pool=web' }),
      fileSet('other', 'other', {}),
      fileSet('debug', 'other', {}, { ephemeralSelector: { nodeNames: ['b'], lastDuration: '30m20s' } }),
      policy('missing', 'app', { pool: 'gpu' }, 'x', 1, 'replace'),
    );
    await expectGolden((await runCli(['status', '-f', dir])).stdout, 'status');
  });
});

describe('kcc init', () => {
  it('writes the example from the bundle alone, and overwrites nothing', async () => {
    const cwd = tempDir();
    expect((await runCli(['init', 'example', 'fleet'], { cwd })).code).toBe(0);
    const contents = (dir) => readdirSync(dir).map((name) => [name, readFileSync(join(dir, name), 'utf8')]);
    expect(contents(join(cwd, 'fleet'))).toEqual(contents(EXAMPLE));

    writeFileSync(join(cwd, 'fleet', 'nodes.yaml'), 'mine');
    expect((await runCli(['init', 'example', 'fleet'], { cwd })).code).toBe(2);
    expect(readFileSync(join(cwd, 'fleet', 'nodes.yaml'), 'utf8')).toBe('mine');
  });

  it('prints a type whose targets render', async () => {
    const type = await runCli(['init', 'type', 'ProxyConfig', '--selector-key', 'pool']);
    const target = {
      apiVersion: 'config.example.com/v1alpha1',
      kind: 'ProxyConfig',
      metadata: { name: 'gpu' },
      spec: { nodeLabelSelector: 'pool=gpu', config: { workers: 4 } },
    };
    const { stdout } = await runCli(['render', 'a', '-f', '-', '-f', folderOf(...NODES, target)], {
      input: type.stdout,
    });
    expect(stdout).toBe('==> a/proxyconfigs.config.example.com/config.json <==\n{\n  "workers": 4\n}\n');
  });
});

describe('npm start', () => {
  it("delivers the example through the agent's writer, and suggests what to try", async () => {
    const out = tempDir();
    const args = ['--import', 'tsx', 'scripts/start.ts', out];
    const { code, stdout } = await runProgram(process.execPath, args, { cwd: REPO });
    expect([code, stdout]).toEqual([0, expect.stringContaining('Try next:')]);
    expect(stdout).toContain(readFileSync(join(out, 'gpu-1/config/containerd/.hash'), 'utf8').trim());
    expect(readFileSync(join(out, 'gpu-1/host/etc/containerd/config.toml'), 'utf8')).toContain('nvidia');
  });
});
