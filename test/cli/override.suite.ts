import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { parseDuration } from '../../src/api/duration.ts';
import { NODE_FILE_SETS } from '../../src/api/names.ts';
import { eventually } from '../support/eventually.ts';
import { tempDir } from '../support/temp-dir.ts';
import { PROXY_STREAM } from './live-fleet.ts';
import { canary, configStream, fileSet, policy } from './objects.ts';

export function overrideSuite(fleet) {
  const { cluster } = fleet;
  const override = (...args) => fleet.kcc('override', '--stream', 'debug', ...args);
  const set = (setting) => ['--set', `files['app.json'].data.${setting}`];
  const overrides = () => cluster.client.list(NODE_FILE_SETS, { labelSelector: 'nodeconfig.dev/override' });
  const has = (node, data, stream = 'debug') =>
    eventually(() => expect(fleet.data(node, stream)).toEqual(data));
  const base = (level, spec) =>
    fileSet('debug', 'debug', { level, node: '${{ node.name }}' }, spec, { template: true });

  beforeAll(async () => {
    const validations = [{ rule: "self.files['app.json'].data.level < 100", message: 'level is too high' }];
    await fleet.deliver(
      'debug',
      configStream('debug', { validations }),
      policy('debug', 'debug', { pool: 'gpu' }, 'gpu', true),
      base(1),
    );
    await fleet.deliver('debug', base(2, canary(1)));
  });

  it('sets a field inside parsed content, on top of what a policy has set there', async () => {
    const file = { data: undefined, parse: true, content: '{"z": 1.0,   "level": 1, "gpu": false}' };
    await fleet.deliver(
      'parsed',
      policy('parsed', 'parsed', { pool: 'gpu' }, 'gpu', true),
      fileSet('parsed', 'parsed', {}, {}, file),
    );
    const { stdout } = await fleet.kcc('override', 'n2', '--stream', 'parsed', ...set('level=2'));
    expect(stdout).toContain('+{"z": 1.0,   "level": 2, "gpu": true}');
    await has('n2', { z: 1, level: 2, gpu: true }, 'parsed');
    await fleet.kcc('override', 'n2', '--stream', 'parsed', '--clear');
    await has('n2', { z: 1, level: 1, gpu: true }, 'parsed');
    await eventually(async () => expect(await overrides()).toEqual([]));
  });

  it('starts from what the node runs behind its gate, adds to itself, extends, and clears', async () => {
    expect((await override('n2', ...set('trace=on'), '--for', '10m')).stdout).toContain('+  "trace": true');
    await has('n2', { level: 1, gpu: true, node: 'n2', trace: true });
    // This run's clock is three hours fast, which must change nothing.
    const skew = join(
      tempDir({ 'skew.cjs': 'const { now } = Date; Date.now = () => now() + 3 * 3_600_000;' }),
      'skew.cjs',
    );
    const args = ['override', 'n2', '--stream', 'debug', ...set('level=7'), '--for', '1h'];
    expect((await cluster.kcc(args, { env: { NODE_OPTIONS: `--require "${skew}"` } })).stdout).toMatch(
      /updated\n[^]*, in (1h|1h1s|59m59s)\n/,
    );
    await has('n2', { level: 7, gpu: true, node: 'n2', trace: true });
    const [target, ...others] = await overrides();
    const expiresAt =
      Date.parse(target.metadata.creationTimestamp) +
      parseDuration(target.spec.ephemeralSelector.lastDuration).value;
    expect([others, Math.round((expiresAt - Date.now()) / 60_000)]).toEqual([[], 60]);
    expect((await fleet.json('status', 'debug')).overrides).toMatchObject([
      { stream: 'debug', nodes: ['n2'] },
    ]);

    await override('node/n2', '--clear');
    await has('n2', { level: 1, gpu: true, node: 'n2' });
    await eventually(async () => expect(await overrides()).toEqual([]));
  });

  it('writes nothing for what would be held, for an unknown node, or in a dry run', async () => {
    const [held, unknown, dry] = await Promise.all([
      override('n3', 'n4', ...set('level=100')),
      override('n3', 'nine', ...set('level=3')),
      override('n3', 'n4', ...set('level=3'), '--for', '1000h', '--dry-run'),
    ]);
    expect(held).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/n3 would be held.*level is too high/),
    });
    expect(unknown).toMatchObject({ code: 2, stderr: expect.stringContaining('no Node "nine"') });
    expect(await overrides()).toEqual([]);
    expect(dry.stdout).toContain('lastDuration: 1000h\n');
    const applied = await cluster.kubectl(['apply', '--dry-run=server', '-f', '-'], { input: dry.stdout });
    expect(applied.stdout.match(/created/g)).toHaveLength(2);
  });

  it('opens an editor, and keeps the text of an edit that it refuses', async () => {
    const script =
      "const fs = require('fs'), [to, file] = process.argv.slice(2); fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace('level: 1', to));";
    const dir = tempDir({ 'edit.cjs': script });
    const edit = (to, ...more) =>
      cluster.kcc(['override', 'n5', '--stream', 'debug', '--edit', ...more], {
        env: { TMPDIR: dir, KUBE_EDITOR: `"${process.execPath}" "${join(dir, 'edit.cjs')}" "${to}"` },
      });
    const kept = /Your text is kept in (.*)\.\n/.exec(
      (await edit('level: 500', ...set('trace=on'))).stderr,
    )[1];
    expect(readFileSync(join(kept, 'n5.yaml'), 'utf8')).toMatch(/^# .* empty it to cancel[^]*level: 500/);
    await edit('level: 5');
    await has('n5', { level: 5, node: 'n5' });
  });

  it('adds to an override whose config has a null in a list', async () => {
    await override('n4', ...set('list=[null]'));
    expect(await override('n4', ...set('level=4'))).toMatchObject({ code: 0 });
    await has('n4', { level: 4, list: [null], node: 'n4' });
  });

  it('warns where Keep would leave its files for good', async () => {
    const target = fileSet('kept', 'kept', {}, { nodeLabelSelector: 'pool=gpu' });
    await fleet.deliver('kept', configStream('kept', { deletionPolicy: 'Keep' }), target);
    const { stderr } = await fleet.kcc(
      'override',
      'n1',
      'n3',
      '--stream',
      'kept',
      ...set('level=1'),
      '--dry-run',
    );
    expect(stderr).toMatch(/^warning: n3 has no other target[^\n]*\n$/);
  });

  it('overrides a typed stream', async () => {
    const before = fleet.data('n1', PROXY_STREAM);
    const { stdout } = await fleet.kcc(
      'override',
      'n1',
      '--stream',
      PROXY_STREAM,
      '--set',
      'log.level=debug',
    );
    expect(stdout).toMatch(/^ProxyConfig\/edge\/override-n1-\w+ created/);
    await has('n1', { ...before, log: { level: 'debug' } }, PROXY_STREAM);
    expect(fleet.data('n2', PROXY_STREAM)).toEqual(before);
  });
}
