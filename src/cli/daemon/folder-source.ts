/** `kcc agent -f`: a node's bundles from a folder of manifests, with no cluster. */
import type { BundleSource, Wanted } from '../../agent/source/source.ts';
import type { Bundle } from '../../api/bundle.ts';
import type { StreamEntry } from '../../api/kinds/node-config-state.ts';
import { describeRef, refOf } from '../../api/object.ts';
import { messageOf } from '../../api/result.ts';
import type { Loaded } from '../../manifests/load.ts';
import type { Log } from '../../kube/log.ts';
import { keepsFiles } from '../../plan/stream-input.ts';
import type { StreamPlan } from '../../plan/types.ts';
import { describeAt, fleetOf, refuse } from '../../fleet/read-files.ts';
import { planFleet, type Fleet } from '../../fleet/model/fleet.ts';
import { FolderWatch, readFolder } from '../../fleet/watch-files.ts';
import { nodeNamesIn, parseLabels, withLabels, type LabelEdits } from '../../fleet/model/what-if.ts';
import { complain } from '../text/output.ts';
import { invalidTargets, unregistered } from '../../views/findings.ts';

export interface FolderOptions {
  paths: string[];
  node: string;
  labels?: string[];
  /** Reads the files once, and throws if they are unusable. */
  once?: boolean;
  log: Log;
}

interface Resolved {
  streams: StreamEntry[];
  bundles: Map<string, Bundle>;
  keeping: Set<string>;
  /** Why streams are held. */
  holds: string[];
  /** The files have Nodes, but nothing describes this one, as when its name is mistyped. */
  undescribed: boolean;
  wakeAt: number;
}

/** Timers stand still while a machine sleeps, so a long wait is made of short ones. */
const MAX_WAIT_MS = 60_000;

/** There is no record of an invalid target's last valid spec, so any node may be one that it served. */
function holdsOn(stream: StreamPlan, fleet: Fleet, node: string): string[] {
  const goal = stream.nodes.get(node)?.goal;
  if (goal?.kind === 'held') return [describeAt(fleet, goal.fault.by, goal.fault.message)];
  return invalidTargets([stream]).map(({ object, message }) => describeAt(fleet, object, message));
}

function resolve(files: Loaded, node: string, labels: LabelEdits): Resolved {
  const fleet = withLabels(fleetOf(files), node, labels);
  const objects = fleet.objects.filter(({ kind, metadata }) => kind !== 'Node' || metadata.name === node);
  const { snapshot, streams } = planFleet({ ...fleet, objects });
  const savedAt = new Map(files.manifests.map((one) => [describeRef(refOf(one.object)), one.modifiedAt]));
  const entries = new Map<string, StreamEntry>();
  const [bundles, holds] = [new Map<string, Bundle>(), new Set<string>()];
  const hold = (name: string, causes: string[]): void => {
    entries.set(name, { name });
    for (const cause of causes) holds.add(`${name} is held: ${cause}`);
  };
  for (const stream of streams) {
    const [causes, goal] = [holdsOn(stream, fleet, node), stream.nodes.get(node)?.goal];
    if (causes.length > 0) hold(stream.name, causes);
    else if (goal?.kind === 'bundle') {
      const { bundle } = goal.rendered;
      // Saving the winner's file again is how a failed bundle is retried.
      const attempt = Math.max(1, Math.floor(savedAt.get(describeRef(goal.target.ref)) ?? 1));
      entries.set(stream.name, { name: stream.name, bundle: bundle.name, attempt });
      bundles.set(bundle.name, bundle);
    }
  }
  for (const { stream } of unregistered(objects, snapshot))
    hold(stream, ['no KatalystCustomConfig registers it']);
  const wakeAt = Math.min(...streams.map((stream) => stream.wakeAt));
  const named = nodeNamesIn(fleetOf(files));
  const undescribed = labels.size === 0 && named.length > 0 && !named.includes(node);
  const keeping = new Set(streams.filter(({ input }) => keepsFiles(input)).map(({ name }) => name));
  return { streams: [...entries.values()], bundles, keeping, holds: [...holds], undescribed, wakeAt };
}

class FolderSource implements BundleSource {
  readonly #options: FolderOptions;
  readonly #labels: LabelEdits;
  /** The last usable reading. Targets go on expiring from it while the folder is broken. */
  #files?: Loaded;
  #resolved?: Resolved;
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
    const { node, log, once } = this.#options;
    clearTimeout(this.#timer);
    if (!this.#files) return;
    const [known, warned] = [new Set(this.#resolved?.holds), this.#resolved?.undescribed];
    try {
      this.#resolved = resolve(this.#files, node, this.#labels);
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
