/** What a run of tests or benchmarks shares. It travels in the environment, so workers inherit it. */
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { bundleCli } from '../../scripts/bundle.ts';
import { messageOf } from '../../src/api/result.ts';
import {
  type Binaries,
  defaultCacheDir,
  findBinaries,
  findOrInstallBinaries,
} from '../../src/sandbox/control-plane/binaries.ts';

export const REPO = fileURLToPath(new URL('../..', import.meta.url));
export const SHARED = join(REPO, '..', 'shared');
const INSTALLED = join(REPO, 'node_modules', '.cache', 'control-plane');

/** Bundles the CLI, and installs the control plane if conda can. Returns what removes the run's files. */
export async function prepareRun(): Promise<() => void> {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'kcc-')));
  process.env.KCC_TEST_DIR = dir;
  process.env.NODE_COMPILE_CACHE = join(dir, 'compiled');
  // A CLI that doesn't bundle fails the tests that run it, and no others.
  await bundleCli(join(dir, 'cli')).catch(
    (error: unknown) => (process.env.KCC_TEST_BUNDLE_ERROR = messageOf(error)),
  );
  if (!controlPlaneBinaries()) {
    await findOrInstallBinaries({ env: process.env, cacheDir: INSTALLED, onProgress: console.warn }).catch(
      (error: unknown) => console.warn(messageOf(error)),
    );
  }
  return () => rmSync(dir, { recursive: true, force: true, maxRetries: 3 });
}

export function runDir(): string {
  const dir = process.env.KCC_TEST_DIR;
  if (!dir) throw new Error('call prepareRun() first');
  return dir;
}

/** The bundled CLI's entry point. */
export function cliPath(): string {
  if (process.env.KCC_TEST_BUNDLE_ERROR) throw new Error(process.env.KCC_TEST_BUNDLE_ERROR);
  return join(runDir(), 'cli', 'kcc.js');
}

export function controlPlaneBinaries(): Binaries | undefined {
  return findBinaries(process.env, defaultCacheDir(process.env)) ?? findBinaries(process.env, INSTALLED);
}

/** The environment for a child process, in which it can't find the developer's own cluster. */
export function isolatedEnv(overrides: NodeJS.ProcessEnv = {}): NodeJS.ProcessEnv {
  // Loading extra certificates would double the time that each short command takes.
  const { KUBERNETES_SERVICE_HOST, NODE_NAME, FORCE_COLOR, NODE_EXTRA_CA_CERTS, ...env } = process.env;
  return { ...env, KUBECONFIG: join(runDir(), 'no-kubeconfig'), NO_COLOR: '1', ...overrides };
}
