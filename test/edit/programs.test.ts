/** The real programs read what the editors write. */
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'smol-toml';
import { expect, it } from 'vitest';
import type { EditFormat } from '../../src/edit/editor.ts';
import { EDITORS } from '../../src/edit/editors.ts';
import { toJson, type Value } from '../../src/edit/value.ts';
import { seededRandom } from '../support/random.ts';
import { describeIf, programPath } from '../support/suites.ts';
import { tempDir } from '../support/temp-dir.ts';
import { must } from './outcome.ts';
import { sample } from './samples.ts';

const run = (program: string, ...args: string[]) =>
  execFileSync(programPath(program), args, { encoding: 'utf8', stdio: 'pipe' });
const fileWith = (name: string, text: string) => join(tempDir({ [name]: text }), name);
const whole = (format: EditFormat, value: Value) =>
  must(EDITORS[format].edit('', [{ op: 'set', path: [], value }]));

const VALUES = [
  '',
  'a b',
  ' a ',
  `it's "so"`,
  '$HOME `id` $(id)',
  'a\\b\\',
  'one\n#two\n',
  '#a;b',
  '~',
  '*',
  'é😀',
  '\t',
];
const VARIABLES = Object.fromEntries(VALUES.map((value, i) => [`V${i}`, value]));

function sourced(text: string, names: string[]): Record<string, string> {
  const script = `. "$1"; printf '%s\\0' ${names.map((name) => `"$${name}"`).join(' ')}`;
  const values = run('sh', '-c', script, 'sh', fileWith('env', text)).split('\0');
  return Object.fromEntries(names.map((name, i) => [name, values[i]]));
}

describeIf('containerd', 'containerd', () => {
  it('reads its default config with our keys, and with a table that another tool adds beneath ours', () => {
    const original = run('containerd', 'config', 'default');
    const cri =
      Object.keys(parse(original).plugins).find((name) => /cri\.v1\.runtime/.test(name)) ??
      'io.containerd.grpc.v1.cri';
    const runtime = `plugins."${cri}".containerd.runtimes.added`;
    const { text, undo } = must(
      EDITORS.toml.merge(original, { text: `oom_score = -7\n${runtime} = { runtime_type = 'x.y' }` }),
    );
    const theirs = `\n[${runtime}.options]\nBinaryName = "theirs"\n`;
    const dump = (config: string) =>
      parse(run('containerd', '--config', fileWith('config.toml', config), 'config', 'dump'));
    const merged = dump(text + theirs);
    expect(merged.oom_score).toBe(-7);
    expect(merged.plugins[cri].containerd.runtimes.added).toMatchObject({
      runtime_type: 'x.y',
      options: { BinaryName: 'theirs' },
    });
    expect(must(EDITORS.toml.undo(text + theirs, undo)).text).toBe(original + theirs);
  });
});

describeIf('sh', 'sh', () => {
  it.each(['x', '"x"', "'x'"])('reads each value that replaces %s', (old) => {
    const text = Object.keys(VARIABLES)
      .map((name) => `export ${name}=${old} # why\n`)
      .join('');
    const edited = must(EDITORS.env.edit(text, [{ op: 'set', path: [], value: VARIABLES }]));
    expect(sourced(edited, Object.keys(VARIABLES))).toEqual(VARIABLES);
  });

  it('reads a file as the editor does', () => {
    for (let seed = 1; seed <= 15; seed++) {
      const text = sample(seededRandom(seed), 'env').text.replace(/[\r\ufeff]/g, '');
      const value = toJson(must(EDITORS.env.read(text)));
      expect(Object.entries(sourced(text, Object.keys(value)))).toEqual(Object.entries(value));
    }
  });
});

describeIf('systemd-analyze', 'systemd', () => {
  it('reads a merged unit', () => {
    const original =
      '[Unit]\nDescription=old\n[Service]\nExecStart=/missing \\\n  --flag\n[Unit]\nDefaultDependencies=no\n';
    const fragment = whole('ini', {
      Unit: { Description: 'new # text' },
      Service: { ExecStart: ['', '/bin/sh -c :'], Nice: 5 },
    });
    const unit = fileWith('kcc-test.service', must(EDITORS.ini.merge(original, { text: fragment })).text);
    const { status, stdout } = spawnSync(programPath('systemd-analyze'), ['verify', '--man=no', unit], {
      encoding: 'utf8',
      env: { SYSTEMD_LOG_LEVEL: 'debug', SYSTEMD_UNIT_PATH: join(unit, '..') },
    });
    expect(status).toBe(0);
    expect(stdout).toContain('Description: new # text');
    expect(stdout).toContain('Nice: 5');
    expect(stdout.match(/Command Line: .*/g)).toEqual(['Command Line: /bin/sh -c :']);
  });
});

const GENERATOR = '/usr/lib/systemd/user-environment-generators/30-systemd-environment-d-generator';

describeIf(
  ['sh', { name: GENERATOR, met: existsSync(GENERATOR) }],
  "systemd's parser of environment files",
  () => {
    it('reads each value', () => {
      // This program parses as `EnvironmentFile=` does, but then expands variables and drops empty ones.
      // It also prints `~` without quotes.
      const variables = Object.fromEntries(
        Object.entries(VARIABLES).filter(([, value]) => /^[^$~]+$/.test(value)),
      );
      const dir = tempDir({ 'environment.d/kcc.conf': whole('env', variables) });
      const printed = execFileSync(GENERATOR, { encoding: 'utf8', env: { XDG_CONFIG_HOME: dir } });
      // It prints newlines and tabs as escapes, which `sh` leaves as they are.
      const escaped = Object.entries(variables).map(([name, value]) => [
        name,
        value.replaceAll('\n', '\\n').replaceAll('\t', '\\t'),
      ]);
      expect(Object.entries(sourced(printed, Object.keys(variables)))).toEqual(escaped);
    });
  },
);
