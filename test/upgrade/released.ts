/** The released version of kcc, built from git history with the libraries that are installed now. */
import { spawnSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { runProgram } from '../support/cli.ts';
import { cliPath, REPO } from '../support/environment.ts';
import type { Need } from '../support/suites.ts';
import { tempDir } from '../support/temp-dir.ts';

const COMMIT = '287621f';

export interface Build {
  /** The CLI's entry point. */
  cli: string;
  /** The folder of its CRDs. */
  crds: string;
}

export const HISTORY: Need = {
  name: `git, and a clone whose history has the released commit ${COMMIT}`,
  met: spawnSync('git', ['cat-file', '-e', `${COMMIT}^{commit}`], { cwd: REPO }).status === 0,
};

export function currentBuild(): Build {
  return { cli: cliPath(), crds: join(REPO, 'crds') };
}

export async function buildReleased(): Promise<Build> {
  const dir = tempDir();
  const run = async (cwd: string, program: string, ...args: string[]) => {
    const { code, stderr } = await runProgram(program, args, { cwd, timeoutMs: 110_000 });
    if (code !== 0) throw new Error(`cannot build ${COMMIT}: ${program} ended with ${code}: ${stderr}`);
  };
  await run(REPO, 'git', 'archive', '--output', join(dir, 'source.tar'), COMMIT);
  await run(dir, 'tar', '-xf', 'source.tar');
  symlinkSync(join(REPO, 'node_modules'), join(dir, 'node_modules'));
  await run(dir, process.execPath, '--import', 'tsx', 'scripts/build.ts');
  return { cli: join(dir, 'dist', 'kcc.js'), crds: join(dir, 'crds') };
}
