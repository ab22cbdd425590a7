import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { runCli, runProgram } from '../support/cli.ts';
import { REPO } from '../support/environment.ts';
import { pathWithKcc } from '../support/kcc-on-path.ts';
import { describeIf } from '../support/suites.ts';
import { tempDir } from '../support/temp-dir.ts';

const EXAMPLE = join(REPO, 'examples', 'fleet');

/** What is typed before Tab, and the line after it. */
const LINES = [
  ['kcc rollout unp', 'kcc rollout unpin'],
  ['kcc validate -f note', 'kcc validate -f notes.yaml'],
  ['kcc explain --label a=b:c -f fleet gp', 'kcc explain --label a=b:c -f fleet gpu-1'],
  ['kcc render -f ~/fleet --stream=kub', 'kcc render -f HOME/fleet --stream=kubelet'],
];

const SHELLS = {
  bash: ['bash --norc -i', 'source <(kcc completion bash)'],
  zsh: ['zsh -f -i', 'bindkey -e; autoload -U compinit; compinit -u -D; source <(kcc completion zsh)'],
  fish: ['fish --no-config -i', 'kcc completion fish | source'],
};

for (const [shell, [command, setUp]] of Object.entries(SHELLS)) {
  describeIf([shell, 'script'], `Tab in ${shell}`, () => {
    it('completes commands, paths, nodes and streams', async () => {
      const cwd = tempDir({ 'notes.yaml': '' });
      symlinkSync(EXAMPLE, join(cwd, 'fleet'));
      // Ctrl-A goes to the start of the line, so that the shell records the line and doesn't run it.
      const typed = LINES.map(([before]) => `${before}\t\x01record `);
      const PATH = pathWithKcc({ record: 'echo "$*" >> lines' });
      const env = {
        PATH,
        HOME: cwd,
        TERM: 'xterm',
        SHELL: '/bin/sh',
        XDG_CONFIG_HOME: cwd,
        XDG_DATA_HOME: cwd,
      };
      const input = [setUp, ...typed, 'exit', ''].join('\n');
      const { stdout } = await runProgram('script', ['-qc', command, '/dev/null'], { cwd, env, input });
      const lines = readFileSync(join(cwd, 'lines'), 'utf8').replaceAll(cwd, 'HOME').trim().split('\n');
      expect(lines, stdout).toEqual(LINES.map(([, after]) => after));
    });
  });
}

describe('completion', () => {
  it.concurrent.each([
    ['expl', ['explain']],
    ['diff -o ', ['json', 'yaml', 'markdown']],
    ['diff --pr', ['--prune']],
    ['explain -ffleet node/general', ['node/general-1', 'node/general-2']],
    ['explain -f fleet gpu-1 ', []],
    ['explain -f missing ', []],
    ['explain ', []],
  ])('offers for "kcc %s" %j', async (line, offered) => {
    const { code, stdout, stderr } = await runCli(['__complete', ...line.split(' ')], {
      cwd: join(EXAMPLE, '..'),
    });
    expect([code, stdout.match(/^[^\t\n]+/gm) ?? [], stderr]).toEqual([0, offered, '']);
  });
});
