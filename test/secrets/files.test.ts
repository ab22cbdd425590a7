/** Secrets among the manifests, with no cluster. */
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { configStream, fileSet } from '../controller/fleet.ts';
import { runCli } from '../support/cli.ts';
import { tempDir } from '../support/temp-dir.ts';
import { modeAt, secretFiles, secretObject, sightings } from './objects.ts';

const VALUE = 'correct-horse-battery';
const NODE = { apiVersion: 'v1', kind: 'Node', metadata: { name: 'n1', labels: { pool: 'a' } } };
const target = (spec = {}) => fileSet('app', 'app', '', { config: secretFiles(), ...spec });
const textOf = (objects) => objects.map((object) => JSON.stringify(object)).join('\n---\n');
const folderOf = (...objects) => tempDir({ 'all.yaml': textOf([NODE, ...objects]) });

it('agent -f delivers a Secret, follows its value, and keeps the file when the Secret goes', async () => {
  const [folder, root] = [folderOf(), tempDir()];
  const file = join(root, 'config/app/app.conf');
  const apply = (...secrets) => {
    writeFileSync(join(folder, 'all.yaml'), textOf([target(), ...secrets]));
    return runCli(['agent', '-f', folder, '--once', '--node-name=n1', `--root=${root}`]);
  };
  const first = await apply({ ...secretObject(''), data: undefined, stringData: { password: VALUE } });
  expect([first.code, readFileSync(file, 'utf8'), modeAt(join(root, 'config/app/..data/app.conf'))]).toEqual([
    0,
    VALUE,
    0o600,
  ]);
  expect(sightings([['output', first.stdout + first.stderr]], VALUE)).toEqual([]);
  await apply(secretObject('next'));
  expect(await apply()).toMatchObject({ code: 1, stderr: expect.stringContaining("login doesn't exist") });
  expect(readFileSync(file, 'utf8')).toBe('next');
});

it("the commands show the reference, and nothing that depends on the Secret's value", async () => {
  const [folder, out] = [folderOf(target(), secretObject(VALUE)), tempDir()];
  const [json, withoutSecret, written] = await Promise.all([
    runCli(['render', '-f', folder, '-o', 'json']),
    runCli(['render', '-f', folderOf(target()), '-o', 'json']),
    runCli(['render', '-f', folder, '--out', out]),
  ]);
  expect(JSON.parse(json.stdout).bundles[0].files).toEqual([
    { name: 'app.conf', mode: '0600', ...secretFiles().files['app.conf'] },
  ]);
  expect(withoutSecret).toEqual(json);
  expect([written.code, existsSync(join(out, 'n1/app/app.conf'))]).toEqual([0, false]);
});

it('validate refuses an open selector and a binding, and warns where it lacks the Secret', async () => {
  const open = target({ nodeLabelSelector: 'pool=a' });
  const binding = {
    apiVersion: 'nodeconfig.dev/v1alpha1',
    kind: 'ConfigBinding',
    metadata: { name: 'app' },
    spec: {
      application: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'app' },
      binding: { stream: 'app' },
    },
  };
  const outcomes = await Promise.all(
    [
      [open, secretObject(VALUE)],
      [open, { ...secretObject(VALUE), sops: {} }],
      [target(), configStream('app', { consumerNamespaces: ['*'] }), binding],
      [target({ config: secretFiles({ template: true }) })],
    ].map((objects) => runCli(['validate', '-f', folderOf(...objects)])),
  );
  expect(outcomes.map(({ code, stdout, stderr }) => [code, stdout + stderr])).toEqual([
    [1, expect.stringContaining('a node can set its own label pool')],
    [0, expect.stringContaining('went unchecked, and may be refused')],
    [1, expect.stringContaining('has a secret, so no pod may mount it')],
    [1, expect.stringContaining("a secret can't be a template")],
  ]);
});
