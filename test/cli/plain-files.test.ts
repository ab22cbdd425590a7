import { chmodSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { printManifests } from '../../src/install/manifest.ts';
import { fileSetOf } from '../../src/operations/create-fileset.ts';
import { runCli } from '../support/cli.ts';
import { tempDir } from '../support/temp-dir.ts';
import { configStream, folderOf, node } from './objects.ts';

const withFiles = (files) => ({
  apiVersion: 'nodeconfig.dev/v1alpha1',
  kind: 'NodeFileSet',
  metadata: { name: 'base' },
  spec: { stream: 'app', config: { files } },
});

describe('kcc create fileset', () => {
  it('prints a target that gives the nodes the same bytes', async () => {
    const files = {
      'a.toml': '\ufeff# c\r\nb = 1.0',
      'broken.json': '{',
      tabs: '\tfirst\n\n',
      spaces: '  a \n\u0085\n',
      yes: 'no',
      empty: '',
      bytes: Buffer.from([0xff, 0]),
      'run.sh': '#!/bin/sh\n',
    };
    const cwd = tempDir({
      'in/.hidden': '',
      'gpu.toml': '',
      'rest.yaml': printManifests([node('n', { a: 'b' }), configStream('app')]),
    });
    for (const [name, bytes] of Object.entries(files)) writeFileSync(join(cwd, 'in', name), bytes);
    chmodSync(join(cwd, 'in/run.sh'), 0o700);
    const flags = [
      '--stream',
      'app',
      '-l',
      'a=b',
      '--priority',
      '3',
      '--from-file',
      'in:/etc/app',
      '--from-file',
      'main=gpu.toml',
    ];
    const made = await runCli(['create', 'fileset', 'base', ...flags], { cwd });
    expect(made.stderr).toMatch(/^warning: in\/broken.json gets no parse: true/);
    expect(parse(made.stdout).spec).toMatchObject({
      nodeLabelSelector: 'a=b',
      priority: 3,
      config: {
        files: {
          'a.toml': { path: '/etc/app/a.toml', parse: true },
          'run.sh': { mode: '0755' },
          main: { format: 'toml', parse: true },
        },
      },
    });
    await runCli(['render', '-f', '-', '-f', 'rest.yaml', '--out', 'out'], { cwd, input: made.stdout });
    for (const [name, bytes] of Object.entries(files))
      expect(readFileSync(join(cwd, 'out/n/app', name)), name).toEqual(Buffer.from(bytes));
  });

  it.each([
    [{ fromFile: ['a.toml', 'a.toml'] }, 'two files are named a.toml'],
    [{ fromFile: ['.env'] }, 'give it another name'],
    [{ fromFile: ['a.toml:etc/a'] }, 'starts with "/"'],
    [{ fromFile: ['a.toml:/etc/../a'] }, 'is not clean'],
    [{ merge: true }, 'write FILE:/PATH'],
    [{ merge: true, fromFile: ['bad.toml:/etc/a'] }, 'line 1'],
    [{ stream: 'App' }, 'spec.stream'],
    [{ selector: 'a in' }, 'nodeLabelSelector'],
  ])('refuses %j', async ({ fromFile = ['a.toml'], ...request }, words) => {
    const dir = tempDir({ 'a.toml': '', '.env': '', 'bad.toml': '=' });
    const given = {
      name: 'a',
      stream: 'app',
      fromFile: fromFile.map((file) => `${dir}/${file}`),
      ...request,
    };
    await expect(fileSetOf(given, () => {})).rejects.toThrow(words);
  });
});

describe('merged and absent files', () => {
  const fleetWith = (data, more = {}) =>
    folderOf(
      node('n'),
      configStream('app'),
      withFiles({
        'a.toml': { path: '/etc/a.toml', merge: true, data, append: ['l'], ...more.merged },
        ...more.files,
      }),
    );
  const after = () =>
    fleetWith(
      { l: ['x'], 'io.cri': { a: 2 } },
      { merged: { remove: ['old'] }, files: { gone: { path: '/etc/gone', absent: true } } },
    );

  it('are shown by their keys in explain and diff', async () => {
    expect((await runCli(['explain', 'n', '-f', after()])).stdout).toMatchInlineSnapshot(`
      "app
        won        NodeFileSet/base: is the global target, and no other matches
        gets       config d7708c7d6698, content da0dc70f1e2c78ce
        file       a.toml: merged into /etc/a.toml
        key        ['io.cri'].a = 2
        key        l += ["x"]
        key        old is removed
        file       gone: nothing may stand at /etc/gone
      "
    `);
    const base = fleetWith({ l: ['x'], 'io.cri': { a: 1 } });
    expect((await runCli(['diff', '-f', after(), '--base', base])).stdout).toMatchInlineSnapshot(`
      "app: 1 node changes
        nodes      n
      a.toml: merged into /etc/a.toml
      --- a/a.toml
      +++ b/a.toml
      @@ -1,2 +1,3 @@
      -['io.cri'].a = 1
      +['io.cri'].a = 2
       l += ["x"]
      +old is removed
      gone: nothing may stand at /etc/gone

      1 node would change, none with an action or a restart.
      "
    `);
  });

  it('are rendered as the fragment, and as no file', async () => {
    const out = tempDir();
    await runCli(['render', '-f', after(), '--out', out]);
    expect(['a.toml', 'gone'].map((name) => existsSync(join(out, 'n/app', name)))).toEqual([true, false]);
  });
});

it.each(['validate', 'render', 'diff'])(
  "kcc %s warns of a file that won't mean what was typed, and of a kustomization",
  async (command) => {
    const dir = folderOf(node('n'), withFiles({ a: { content: '${{ node.name }}' } }));
    writeFileSync(join(dir, 'kustomization.yaml'), 'resources: [fleet.yaml]');
    const { code, stderr } = await runCli([
      command,
      '-f',
      dir,
      ...(command === 'diff' ? ['--base', dir] : []),
    ]);
    expect(stderr.replace(/\s+/g, ' ')).toMatch(/kustomization\.yaml: .*kustomize build.*set template: true/);
    expect(code).toBe(0);
  },
);
