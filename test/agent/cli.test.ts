import { describe, expect, it, onTestFinished } from 'vitest';
import { runCli, startCli } from '../support/cli.ts';
import { eventually } from '../support/eventually.ts';
import { placedBundle } from './bundles.ts';
import { TestNode } from './test-node.ts';
import { build } from 'esbuild';
import { REPO } from '../support/environment.ts';
import { tempDir } from '../support/temp-dir.ts';

describe('kcc wait', () => {
  it('blocks from before the root exists until the stream is loaded, or with --written until it is on disk', async () => {
    const node = new TestNode();
    const args = ['wait', '--stream', 'app', '--root', node.root];
    const [loaded, written] = [startCli(args), startCli([...args, '--written'])];
    onTestFinished(async () => void (await Promise.all([loaded.kill(), written.kill()])));
    await eventually(() =>
      [loaded, written].every((wait) => wait.logs().includes('waiting for the stream app')),
    );
    await node.start();
    node.offer(placedBundle('one', { onChange: [node.noting(node.gate)] }));
    expect(await written.exited).toBe(0);
    const impatient = await runCli([...args, '--timeout', '100ms']);
    expect([impatient.code, loaded.running]).toEqual([1, true]);
    expect(impatient.stderr).toContain('timed out waiting for the stream app');
    node.open();
    expect(await loaded.exited).toBe(0);
  });
});

describe('kcc agent', () => {
  it.each([
    [['--allow-path', 'etc'], 'absolute path'],
    [['--allow-action', 'halt'], 'use one of signal, systemd, http, exec, reboot'],
    [['--verify-interval', '5'], 'is not a duration'],
    [['--label', 'a=b'], '--label needs -f'],
  ])('refuses %j', async (args, cause) => {
    const { code, stderr } = await runCli(['agent', '--root', tempDir(), '--http-addr', 'off', ...args]);
    expect([code, stderr]).toEqual([2, expect.stringContaining(cause)]);
  });

  it('loads no schema, YAML or CEL library, and no resolver, in a pod', async () => {
    const { metafile } = await build({
      absWorkingDir: REPO,
      entryPoints: ['src/cli/agent.ts'],
      // These are loaded on demand. A pod asks only for an editor, to merge, and for HPKE, to open a secret.
      external: ['*/folder-source.ts', '*/kubeconfig.ts', './formats/*', './open-secrets.ts'],
      bundle: true,
      platform: 'node',
      format: 'esm',
      write: false,
      metafile: true,
    });
    const inputs = Object.keys(metafile.inputs);
    expect(inputs).toContain('src/agent/source/cluster.ts');
    expect(
      inputs.filter((path) =>
        /^node_modules\/(zod|yaml|re2js|hpke)\/|^src\/(plan|resolve|render|schema)\//.test(path),
      ),
    ).toEqual([]);
  });
});
