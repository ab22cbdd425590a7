/**
 * Follows manifests on disk. A file that is cut at the end of a line can be valid, and an editor may move a file away
 * before it writes the new one. So a reading counts only once a second one, after a quiet moment, says the same.
 */
import { watch, type FSWatcher } from 'chokidar';
import { digest } from '../api/go-json.ts';
import { identityOf } from '../api/object.ts';
import { messageOf } from '../api/result.ts';
import { pause } from '../kube/backoff.ts';
import type { Log } from '../kube/log.ts';
import type { Loaded } from '../manifests/admit/admit.ts';
import { describeFileProblem } from '../manifests/manifest.ts';
import { loadManifests } from '../manifests/read.ts';
import { isBeneath } from './read-files.ts';

export interface FolderReading {
  files: Loaded;
  /** With any, the files are not to be used. */
  problems: string[];
  warnings: string[];
}

const SETTLE_MS = 250;
/** Losing an object can take files off the node, and is also what half a checkout or half a file looks like. */
const SETTLE_LOSS_MS = 2000;
/** A watch misses some changes, and all of them once its folder is replaced. */
const LOOK_AGAIN_MS = 10_000;
const LOOK_AGAIN_BROKEN_MS = 1000;

export async function readFolder(paths: readonly string[]): Promise<FolderReading> {
  const files = await loadManifests(paths);
  const problems = [
    ...files.problems.map(describeFileProblem),
    ...files.files.flatMap(({ file, objects }) =>
      objects > 0 || files.problems.some((problem) => problem.file === file)
        ? []
        : `${file}: it holds no object, as when half saved: finish it, or delete it`,
    ),
  ];
  // An empty folder is what a volume looks like before it is mounted.
  const empty = paths.filter(
    (path) => path !== '-' && !files.files.some(({ file }) => isBeneath(file, path)),
  );
  if (problems.length === 0)
    problems.push(...empty.map((path) => `${path}: it holds no .yaml, .yml or .json file`));
  return { files, problems, warnings: files.warnings.map(describeFileProblem) };
}

function fingerprintOf({ files, problems }: FolderReading): string {
  return digest([files.objects, files.manifests.map(({ modifiedAt }) => modifiedAt), problems], 32);
}

export class FolderWatch {
  readonly #paths: string[];
  readonly #log: Log;
  readonly #stopping = new AbortController();
  readonly #running: Promise<void>;
  #watcher?: FSWatcher;
  #stirred = new AbortController();
  #fingerprint?: string;
  #identities: string[] = [];
  #broken = false;

  /** `onReading` is given each settled reading that differs from the one before. */
  constructor(paths: string[], log: Log, onReading: (reading: FolderReading) => void) {
    [this.#paths, this.#log] = [paths, log];
    this.#running = this.#run(onReading);
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    this.#stirred.abort();
    await this.#running;
    await this.#watcher?.close();
  }

  async #run(onReading: (reading: FolderReading) => void): Promise<void> {
    const { signal } = this.#stopping;
    while (!signal.aborted) {
      this.#stirred = new AbortController();
      try {
        const reading = await this.#settledChange();
        if (signal.aborted) return;
        if (reading) onReading(reading);
        if (reading) await this.#rewatch();
      } catch (error) {
        this.#log.error({ error: messageOf(error) }, "can't read the files, so nothing changes");
      }
      await pause(this.#broken ? LOOK_AGAIN_BROKEN_MS : LOOK_AGAIN_MS, this.#stirred.signal);
    }
  }

  async #settledChange(): Promise<FolderReading | undefined> {
    let earlier: string | undefined;
    while (!this.#stopping.signal.aborted) {
      const reading = await readFolder(this.#paths);
      const fingerprint = fingerprintOf(reading);
      if (fingerprint === this.#fingerprint) return undefined;
      const identities = new Set(reading.files.objects.map(identityOf));
      const broken = reading.problems.length > 0;
      if (fingerprint === earlier) {
        [this.#fingerprint, this.#broken] = [fingerprint, broken];
        if (!broken) this.#identities = [...identities];
        return reading;
      }
      earlier = fingerprint;
      const loses = !broken && this.#identities.some((identity) => !identities.has(identity));
      await pause(loses ? SETTLE_LOSS_MS : SETTLE_MS, this.#stopping.signal);
    }
    return undefined;
  }

  /** Anew after each change, since a link may lead elsewhere now. What came in between is read once it is ready. */
  async #rewatch(): Promise<void> {
    await this.#watcher?.close();
    const stir = (): void => this.#stirred.abort();
    this.#watcher = watch(this.#paths, { ignoreInitial: true, ignored: /(^|\/)\.git(\/|$)/ })
      .on('all', stir)
      .on('ready', stir)
      .on('error', (error) =>
        this.#log.warn({ error: messageOf(error) }, "can't watch, so changes are seen late"),
      );
  }
}
