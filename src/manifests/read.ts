/** Reads the files, folders and standard input that `-f` names. */
import { createReadStream, type Stats } from 'node:fs';
import { readdir, readFile, realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { getSystemErrorMap } from 'node:util';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { MAX_MANIFEST_BYTES } from '../api/limits.ts';
import { admit, type AdmitOptions, type Loaded } from './admit/admit.ts';
import type { Reading } from './manifest.ts';
import { parseManifests } from './parse.ts';

type Input = AsyncIterable<Uint8Array | string>;

export interface ReadOptions {
  stdin?: Input;
}

/** Its name as a file. */
export const STDIN = 'stdin';
const MANIFEST_NAME = /\.(ya?ml|json)$/;
/** Editors' lock files, `.git`, and the `..data` folders of a mounted ConfigMap, whose files are linked beside them. */
const SKIPPED_NAME = /^\./;
const KUSTOMIZATION = /^(kustomization\.ya?ml|Kustomization)$/;
const NOT_BUILT =
  'kcc ignores it, and reads the files beside it as they are: pipe "kustomize build" or "kubectl kustomize" into "-f -"';
const TOO_LARGE = `it is larger than the limit of ${MAX_MANIFEST_BYTES / 2 ** 20} MiB: split it into several files`;

/** Nothing, past the size limit. */
async function streamBytes(input: Input): Promise<Uint8Array | undefined> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of input) {
    const bytes = typeof chunk === 'string' ? Buffer.from(chunk) : chunk;
    if ((size += bytes.length) > MAX_MANIFEST_BYTES) return undefined;
    chunks.push(bytes);
  }
  return Buffer.concat(chunks);
}

/** A pipe has no size until it has been read. */
async function fileBytes(path: string, stats: Stats): Promise<Uint8Array | undefined> {
  if (!stats.isFile()) return streamBytes(createReadStream(path));
  return stats.size > MAX_MANIFEST_BYTES ? undefined : readFile(path);
}

class Reader {
  readonly reading: Reading = { manifests: [], problems: [], warnings: [], files: [] };
  /** Links can lead to a file twice, or around in a circle. */
  private readonly seen = new Set<string>();

  add(file: string, bytes: Uint8Array | undefined, modifiedAt: number): void {
    const { manifests, problems, warnings, files } = this.reading;
    if (bytes === undefined) return void problems.push({ file, message: TOO_LARGE });
    // As kubectl does, this reads UTF-8 unless a byte order mark says UTF-16.
    const parsed = parseManifests(legacyHookDecode(bytes, 'utf-8'), file, modifiedAt);
    for (const manifest of parsed.manifests) manifests.push(manifest);
    problems.push(...parsed.problems);
    warnings.push(...parsed.warnings);
    files.push({ file, objects: parsed.manifests.length });
  }

  /** A path that was named is read whatever it is called, even a pipe. In a folder, only manifests are. */
  async visit(path: string, named: boolean): Promise<void> {
    try {
      const stats = await stat(path);
      const wanted = named || stats.isDirectory() || (stats.isFile() && MANIFEST_NAME.test(path));
      if (!wanted) return;
      const identity = stats.isFile() || stats.isDirectory() ? await realpath(path) : path;
      if (this.seen.has(identity)) return;
      this.seen.add(identity);
      if (stats.isDirectory()) {
        const names = (await readdir(path)).filter((name) => !SKIPPED_NAME.test(name)).sort();
        for (const name of names) {
          if (KUSTOMIZATION.test(name))
            this.reading.warnings.push({ file: join(path, name), message: NOT_BUILT });
          else await this.visit(join(path, name), false);
        }
      } else this.add(path, await fileBytes(path, stats), stats.mtimeMs);
    } catch (error) {
      const cause = getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1];
      if (cause === undefined) throw error;
      // Even a broken link with no extension counts: it may be a subfolder that is not mounted yet.
      this.reading.problems.push({ file: path, message: `can't be read: ${cause}` });
    }
  }
}

export async function readManifests(paths: readonly string[], options: ReadOptions = {}): Promise<Reading> {
  const reader = new Reader();
  for (const path of new Set(paths)) {
    if (path === '-') reader.add(STDIN, await streamBytes(options.stdin ?? process.stdin), Date.now());
    else await reader.visit(path, true);
  }
  return reader.reading;
}

/** What a cluster would hold after `kubectl apply -R -f` of these paths, and what it would refuse. */
export async function loadManifests(
  paths: readonly string[],
  options: ReadOptions & AdmitOptions = {},
): Promise<Loaded> {
  const reading = await readManifests(paths, options);
  const admission = admit(reading.manifests, options);
  return {
    ...admission,
    problems: [...reading.problems, ...admission.problems],
    warnings: [...reading.warnings, ...admission.warnings],
    files: reading.files,
    unreadable: reading.problems,
  };
}
