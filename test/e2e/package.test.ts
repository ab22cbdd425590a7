/** Installs kcc outside the checkout, as users do. It needs the npm registry. */
import { cpSync, existsSync, mkdirSync, readFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { beforeAll, expect, it } from 'vitest';
import { runProgram } from '../support/cli.ts';
import { controlPlaneBinaries, REPO } from '../support/environment.ts';
import { CONTROL_PLANE, describeIf } from '../support/suites.ts';
import { tempDir } from '../support/temp-dir.ts';

describeIf([CONTROL_PLANE, 'git', 'npm'], 'the package', () => {
  const [source, cache] = [tempDir(), tempDir()];

  async function run(cwd, [program, ...args], env = {}) {
    const { NODE_EXTRA_CA_CERTS } = process.env;
    const npm = {
      NODE_EXTRA_CA_CERTS,
      npm_config_cache: cache,
      npm_config_audit: 'false',
      npm_config_fund: 'false',
    };
    const result = await runProgram(program, args, { cwd, env: { ...npm, ...env }, timeoutMs: 170_000 });
    expect(result.code, `${program} ${args.join(' ')}\n${result.stderr}`).toBe(0);
    return result.stdout;
  }

  async function expectMainJob(bin) {
    const dir = tempDir();
    const env = { PATH: [bin, dirname(controlPlaneBinaries().kubectl), process.env.PATH].join(delimiter) };
    await run(dir, [join(bin, 'kcc'), 'init', 'example', 'fleet'], env);
    await run(dir, ['kubectl', 'kcc', 'render', '-f', 'fleet', '--out', 'out'], env);
    await run(
      dir,
      [
        'kcc',
        'agent',
        '-f',
        'fleet',
        '--once',
        '--node-name=gpu-1',
        '--root=root',
        '--host-root=host',
        '--allow-path=/',
        '--log-actions',
      ],
      env,
    );
    const delivered = readFileSync(join(dir, 'host/etc/containerd/config.toml'), 'utf8');
    expect(delivered).toContain('nvidia');
    expect(delivered).toBe(readFileSync(join(dir, 'out/gpu-1/containerd/config.toml'), 'utf8'));
  }

  beforeAll(async () => {
    const files = (
      await run(REPO, ['git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard'])
    ).split('\0');
    for (const file of files.filter((name) => name && existsSync(join(REPO, name)))) {
      mkdirSync(dirname(join(source, file)), { recursive: true });
      cpSync(join(REPO, file), join(source, file));
    }
    await run(source, ['git', 'init', '-q']);
    await run(source, ['git', 'add', '.']);
    await run(source, [
      'git',
      '-c',
      'user.name=test',
      '-c',
      'user.email=test@example.com',
      'commit',
      '-qm',
      'test',
    ]);
  });

  it('runs the main job in a fresh clone, with npm ci and npm start', async () => {
    await run(source, ['npm', 'ci']);
    expect(await run(source, ['npm', 'start'])).toContain('Try next');
    expect(existsSync(join(source, 'out/gpu-1/config/containerd/..data/config.toml'))).toBe(true);
    expect(await run(source, ['git', 'status', '--porcelain'])).toBe('');
  });

  it('runs it when installed from that clone, as the README has it', async () => {
    const prefix = tempDir();
    await run(source, ['npm', 'install', '-g', '.'], { npm_config_prefix: prefix });
    await expectMainJob(join(prefix, 'bin'));
  });

  it('runs it when installed from npm pack', async () => {
    const prefix = tempDir();
    const tarball = (await run(source, ['npm', 'pack', '--silent', '--pack-destination', prefix]))
      .trim()
      .split('\n')
      .at(-1);
    await run(prefix, ['npm', 'install', '--global', '--prefix', prefix, join(prefix, tarball)]);
    await expectMainJob(join(prefix, 'bin'));
  });

  it('runs it when installed from a git URL', async () => {
    const prefix = tempDir();
    await run(prefix, ['npm', 'install', '--global', '--prefix', prefix, `git+${pathToFileURL(source)}`]);
    await expectMainJob(join(prefix, 'bin'));
  });
});
