/** Follows docs/tutorial.md as a reader would: saves its files, types its commands, and compares what they print. */
import { symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { runProgram, startCli } from '../support/cli.ts';
import { cliPath, controlPlaneBinaries } from '../support/environment.ts';
import { CONTROL_PLANE, describeIf } from '../support/suites.ts';
import { tempDir } from '../support/temp-dir.ts';
import { PAGES } from './pages.ts';

const BLOCK = /(?:Save this as `(?<file>[^`]+)`:\n\n)?^```(?<language>\w+)\n(?<text>[^]*?)^```/gm;
/** The page shows any number of these lines as one `…`. */
const PROGRESS = /^(NodeFileSet\/web-default( revision \d+)?: .*\n)*/;

/** The environment of the reader's terminals, with `kcc` and `kubectl` on the PATH. */
function terminalEnv() {
  const { etcd, apiServer, kubectl } = controlPlaneBinaries();
  const bin = tempDir();
  writeFileSync(join(bin, 'kcc'), '#!/bin/sh\nexec "$NODE" "$KCC" "$@"\n', { mode: 0o755 });
  symlinkSync(kubectl, join(bin, 'kubectl'));
  const PATH = [bin, process.env.PATH, dirname(etcd), dirname(apiServer)].join(delimiter);
  return { PATH, NODE: process.execPath, KCC: cliPath(), TMPDIR: tempDir(), KUBECACHEDIR: tempDir() };
}

describeIf([CONTROL_PLANE, 'sh', 'sed', 'grep'], 'the tutorial', () => {
  it('prints what the page shows, from an empty folder to a rollout that undoes itself', async () => {
    const [start, ...steps] = [...PAGES.get('docs/tutorial.md').matchAll(BLOCK)].map(({ groups }) => groups);
    const [cwd, env] = [tempDir(), terminalEnv()];

    expect(start.text).toMatch(/^kcc sandbox .*\n$/);
    const sandbox = startCli(start.text.trim().split(' ').slice(1), env);
    onTestFinished(() => sandbox.stop());
    await sandbox.waitUntil(() => /^export KUBECONFIG=.*\n/m.test(sandbox.logs()));
    const [pasted] = /^export KUBECONFIG=.*/m.exec(sandbox.logs());

    let last = { code: 0 };
    for (const { file, language, text } of steps) {
      if (file) {
        writeFileSync(join(cwd, file), text);
        continue;
      }
      expect(language, text).toBe('console');
      for (const run of text.split(/^\$ /m).slice(1)) {
        const [, command, shown] = /^(.*)\n([^]*)/.exec(run);
        // Each command has a shell of its own, which is given the `$?` of the one before.
        const script = ['exec 2>&1', pasted, `(exit ${last.code})`, command].join('\n');
        last = await runProgram('sh', ['-c', script], { cwd, env });
        const output = last.stdout.replaceAll(/(?<==)\/\S*\/kcc-sandbox-\w+/g, 'SANDBOX');
        const printed = shown.startsWith('…\n') ? output.replace(PROGRESS, '…\n') : output;
        expect(printed, command).toBe(shown);
      }
    }
    expect(last.stdout).toContain('rolled out');
  }, 180_000);
});
