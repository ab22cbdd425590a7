/** `kcc agent -f`: a node's bundles from a folder of manifests, with no cluster. */
import type { BundleSource, Wanted } from '../../agent/source/source.ts';
import type { Bundle } from '../../api/bundle.ts';
import { messageOf } from '../../api/result.ts';
import { refuse } from '../../fleet/model/problems.ts';
import { parseLabels, withLabels, type LabelEdits } from '../../fleet/model/what-if.ts';
import { fleetOf } from '../../fleet/read-files.ts';
import { FolderWatch, readFolder } from '../../fleet/watch-files.ts';
import type { Log } from '../../kube/log.ts';
import type { Loaded } from '../../manifests/admit/admit.ts';
import { MasterKey } from '../../secrets/master-key.ts';
import type { KeyPair } from '../../secrets/wrapping.ts';
import { nodeBundles, type NodeBundles } from '../../views/node-bundles.ts';
import { complain } from '../text/terminal.ts';

export interface FolderOptions {
  paths: string[];
  node: string;
  /** Keys the hashes of secrets, which any program on the node can read. */
  pair: KeyPair;
  labels?: string[];
  /** Reads the files once, and throws if they are unusable. */
  once?: boolean;
  log: Log;
}

/** Timers stand still while a machine sleeps, so a long wait is made of short ones. */
const MAX_WAIT_MS = 60_000;

class FolderSource implements BundleSource {
  readonly #options: FolderOptions;
  readonly #labels: LabelEdits;
  /** The last usable reading. Targets go on expiring from it while the folder is broken. */
  #files?: Loaded;
  #resolved?: NodeBundles;
  #problems: string[] = ['the files have yet to be read'];
  #watch?: FolderWatch;
  #timer?: NodeJS.Timeout;

  constructor(options: FolderOptions, files?: Loaded) {
    this.#options = options;
    this.#labels = parseLabels(options.labels);
    this.#files = files;
    // A bad name is the command's failure, and no fault of the files that a later save could mend.
    withLabels({ objects: [], now: 0 }, options.node, this.#labels);
  }

  start(onWanted: (wanted: Wanted) => void): void {
    const { paths, log } = this.#options;
    if (this.#files) return this.#offer(onWanted);
    this.#watch = new FolderWatch(paths, log, ({ files, problems, warnings }) => {
      this.#problems = problems;
      for (const warning of warnings) log.warn({ warning }, 'read the files');
      for (const problem of problems) log.warn({ problem }, "can't use the files, so nothing changes");
      if (problems.length > 0) return;
      this.#files = files;
      this.#offer(onWanted);
    });
  }

  fetch(name: string): Promise<Bundle> {
    const bundle = this.#resolved?.bundles.get(name);
    return bundle ? Promise.resolve(bundle) : Promise.reject(new Error(`the files no longer give ${name}`));
  }

  problem(): string | undefined {
    return this.#problems[0];
  }

  async stop(): Promise<void> {
    clearTimeout(this.#timer);
    await this.#watch?.stop();
  }

  #offer(onWanted: (wanted: Wanted) => void): void {
    const { node, pair, log, once } = this.#options;
    const key = new MasterKey(Buffer.from(pair.privateKey, 'base64url'));
    clearTimeout(this.#timer);
    if (!this.#files) return;
    const [known, warned] = [new Set(this.#resolved?.holds), this.#resolved?.undescribed];
    try {
      this.#resolved = nodeBundles(fleetOf(this.#files), node, this.#labels, (...secret) =>
        key.versionOf(...secret),
      );
    } catch (error) {
      if (once) throw error;
      this.#problems = [messageOf(error)];
      return log.error({ err: error }, "can't resolve the files, so nothing changes");
    }
    const { streams, keeping, holds, undescribed, wakeAt } = this.#resolved;
    if (undescribed && !warned)
      log.warn({ node }, 'the files have no such Node, so it has no labels: check --node-name');
    for (const problem of holds) {
      if (once) complain('error', problem);
      else if (!known.has(problem)) log.warn({ problem }, 'a stream keeps what it has');
    }
    if (once && holds.length > 0) process.exitCode = 1;
    onWanted({ streams, complete: true, keeping });
    if (once || wakeAt === Infinity) return;
    this.#timer = setTimeout(() => this.#offer(onWanted), Math.min(MAX_WAIT_MS, wakeAt - Date.now() + 1));
  }
}

export async function folderSource(options: FolderOptions): Promise<BundleSource> {
  if (!options.once && options.paths.includes('-')) {
    throw new Error("standard input can't be followed: add --once, or name a folder");
  }
  if (!options.once) return new FolderSource(options);
  const { files, problems, warnings } = await readFolder(options.paths);
  for (const warning of warnings) options.log.warn({ warning }, 'read the files');
  refuse(problems);
  return new FolderSource(options, files);
}
