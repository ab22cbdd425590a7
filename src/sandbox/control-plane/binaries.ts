/** Finds etcd and kube-apiserver, or installs them into a cache. */
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { accessSync, constants, createWriteStream, statSync } from 'node:fs';
import { copyFile, mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import { messageOf } from '../../api/result.ts';
import type { Archive } from './envtest.ts';

export interface Binaries {
  etcd: string;
  apiServer: string;
  kubectl?: string;
}

export interface InstallOptions {
  env: NodeJS.ProcessEnv;
  cacheDir: string;
  /** The last resort. */
  archive?: Archive;
  onProgress?: (message: string) => void;
  signal?: AbortSignal;
}

/** Puts the programs somewhere beneath `scratch`, and says in which folder. */
type Source = { name: string; fetch(scratch: string): Promise<string> };

const PROGRAMS = ['etcd', 'kube-apiserver', 'kubectl'];
const CONDA_PACKAGES = ['kubernetes-server=1.34', 'kubernetes-client=1.34', 'etcd'];
const run = promisify(execFile);

export function defaultCacheDir(env: NodeJS.ProcessEnv): string {
  return join(env.XDG_CACHE_HOME || join(env.HOME ?? homedir(), '.cache'), 'kcc', 'control-plane-1.34');
}

/** Looks in `KUBEBUILDER_ASSETS`, then on `PATH`, then in `moreDirs`. */
export function findProgram(name: string, env: NodeJS.ProcessEnv, ...moreDirs: string[]): string | undefined {
  const dirs = [env.KUBEBUILDER_ASSETS, ...(env.PATH ?? '').split(delimiter), ...moreDirs];
  return dirs.flatMap((dir) => (dir ? resolve(dir, name) : [])).find(isProgram);
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** The kubectl beside the API server comes first, since it has the same version. */
export function findBinaries(env: NodeJS.ProcessEnv, cacheDir: string): Binaries | undefined {
  const [etcd, apiServer, anyKubectl] = PROGRAMS.map((name) => findProgram(name, env, cacheDir));
  if (!etcd || !apiServer) return undefined;
  return { etcd, apiServer, kubectl: findProgram('kubectl', {}, dirname(apiServer)) ?? anyKubectl };
}

export async function findOrInstallBinaries(options: InstallOptions): Promise<Binaries> {
  const { env, cacheDir, onProgress, signal } = options;
  const failures: string[] = [];
  for (const source of sourcesOf(options)) {
    if (findBinaries(env, cacheDir)) break;
    onProgress?.(`Installing etcd and kube-apiserver into ${cacheDir} by ${source.name}`);
    await install(source, cacheDir).catch((error: unknown) => {
      signal?.throwIfAborted();
      const cause = (error as Error).cause ?? error;
      failures.push(`${source.name} failed: ${messageOf(cause).trim().split('\n').at(-1)}`);
    });
  }
  const found = findBinaries(env, cacheDir);
  if (found) return found;
  const why = failures.length > 0 ? ` (${failures.join('; ')})` : '';
  throw new Error(
    `can't find or install etcd and kube-apiserver${why}: put them on PATH, or name their folder in KUBEBUILDER_ASSETS`,
  );
}

function sourcesOf({ env, archive, signal }: InstallOptions): Source[] {
  const sources = ['micromamba', 'conda'].flatMap((name): Source[] => {
    const program = findProgram(name, env);
    if (!program) return [];
    const fetch = async (scratch: string): Promise<string> => {
      const prefix = join(scratch, 'env');
      const args = [
        'create',
        '-y',
        '-q',
        '-p',
        prefix,
        '--override-channels',
        '-c',
        'conda-forge',
        ...CONDA_PACKAGES,
      ];
      await run(program, args, { env, signal });
      return join(prefix, 'bin');
    };
    return [{ name, fetch }];
  });
  if (archive) sources.push({ name: 'download', fetch: (scratch) => download(archive, scratch, signal) });
  return sources;
}

async function download({ url, sha512 }: Archive, scratch: string, signal?: AbortSignal): Promise<string> {
  const response = await fetch(url, { signal });
  if (!response.ok || !response.body) throw new Error(`${url} answered ${response.status}`);
  const file = join(scratch, 'envtest.tar.gz');
  const hash = createHash('sha512');
  const body = Readable.fromWeb(response.body).on('data', (chunk: Buffer) => hash.update(chunk));
  await pipeline(body, createWriteStream(file));
  if (hash.digest('hex') !== sha512) throw new Error(`${url} doesn't have the expected SHA-512`);
  await run('tar', ['-xzf', file, '-C', scratch], { signal });
  return join(scratch, 'controller-tools', 'envtest');
}

/** Each program arrives by a rename, so an install that is cut short or runs twice leaves no half of one. */
async function install(source: Source, cacheDir: string): Promise<void> {
  await mkdir(dirname(cacheDir), { recursive: true });
  const scratch = await mkdtemp(`${cacheDir}-`);
  try {
    const dir = await source.fetch(scratch);
    for (const name of PROGRAMS) await copyFile(join(dir, name), join(scratch, name));
    await mkdir(cacheDir, { recursive: true });
    for (const name of PROGRAMS.toReversed()) await rename(join(scratch, name), join(cacheDir, name));
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
