/** What the streams of one agent share. */
import { posix, relative, resolve } from 'node:path';
import type { Logger } from 'pino';
import { Semaphore } from '../kube/semaphore.ts';
import { ACTION_KINDS } from './actions/kinds.ts';
import { parseActionGrant, type ActionGrant } from './actions/permissions.ts';
import { hostRunner, loggingRunner, type Runner } from './actions/runner.ts';
import { makeFolder } from './disk/durable.ts';
import { isWithin, resolveOnHost } from './disk/host-path.ts';
import { placesIn, type Places } from './disk/places.ts';
import { Claims } from './files/claims.ts';
import type { MergeRecords } from './files/merge-records.ts';
import { recording } from './journal/recording.ts';
import type { AgentMetrics } from './metrics.ts';
import { RESCUE_GRACE_MS } from './rescue/rescue.ts';
import type { BundleSource } from './source/source.ts';
import type { LocalStream } from './stream/local-stream.ts';
import { Turns } from './turns.ts';

export interface AgentOptions {
  node: string;
  root: string;
  source: BundleSource;
  log: Logger;
  /** Where the node's `/` is. */
  hostRoot?: string;
  allowPaths?: readonly string[];
  /** As `--allow-action` takes them. */
  allowActions?: readonly string[];
  execPrefix?: readonly string[];
  /** Checks, actions and probes are logged and count as passed. */
  logActions?: boolean;
  /** Whether to leave a rescue with the node's systemd. The default is false, and `kcc agent` turns it on. */
  rescue?: boolean;
  rescueGraceMs?: number;
  /** Whether to watch the files for drift. The default is true. */
  watch?: boolean;
  /** 0 turns the timer off. */
  verifyIntervalMs?: number;
  metrics?: AgentMetrics;
}

type Defaulted = 'hostRoot' | 'allowPaths' | 'execPrefix' | 'rescue' | 'rescueGraceMs' | 'watch';

export interface AgentContext extends Omit<AgentOptions, Defaulted>, Required<Pick<AgentOptions, Defaulted>> {
  places: Places;
  /** `places` as the node sees them, outside the agent's container. */
  nodePlaces: Places;
  /** The agent's own folders, as the node sees them. No `path` may lead into these. */
  ownFolders: string[];
  /** Whether the agent's commands run on the machine whose files it writes. */
  reachesNode: boolean;
  grants: ActionGrant[];
  runner: Runner;
  claims: Claims;
  /** By name. Each stream must know where the others have secrets. */
  streams: Map<string, LocalStream>;
  /** By stream. Streams that share a file look at each other's. */
  merges: Map<string, MergeRecords>;
  /** Lets one stream at a time write merged files. */
  mergeTurns: Semaphore;
  /** Lets one stream at a time restart units, or reboot. */
  turns: Turns;
  /** Hands every stream's report to the source. */
  reportNow(): void;
  /** Aborts when the agent is asked to stop. No further action starts. */
  stopping: AbortController;
  /** Aborts when a running action has had its time to end. It is killed, and stays owed. */
  stopped: AbortController;
}

export async function openContext(
  options: AgentOptions,
  hooks: { pathReleased: () => void; reportNow: () => void },
): Promise<AgentContext> {
  const { log, logActions, execPrefix = [], watch = true } = options;
  const grants = (logActions ? ACTION_KINDS : (options.allowActions ?? [])).map((text) => {
    const grant = parseActionGrant(text);
    if (!grant.ok) throw new Error(`--allow-action ${text}: ${grant.error}`);
    return grant.value;
  });
  const places = placesIn(resolve(options.root));
  const shared = [places.config, places.loaded, places.hold];
  for (const folder of shared) await makeFolder(folder);
  await makeFolder(places.state, 0o700);
  await makeFolder(places.records);
  // Never `realpath`, which would turn /proc/1/root into the agent's own /.
  const hostRoot = resolve(options.hostRoot ?? '/');
  await makeFolder(hostRoot);
  const own = [...shared, places.lock, places.state];
  return {
    ...options,
    places,
    nodePlaces: placesIn(asNodeSees(hostRoot, resolve(options.root))),
    execPrefix,
    rescue: Boolean(options.rescue) && !logActions,
    rescueGraceMs: options.rescueGraceMs ?? RESCUE_GRACE_MS,
    ownFolders: own.map((folder) => asNodeSees(hostRoot, folder)),
    hostRoot,
    allowPaths: (options.allowPaths ?? []).map((prefix) => posix.resolve('/', prefix)),
    reachesNode: hostRoot === '/' || execPrefix.length > 0,
    grants,
    watch,
    runner: logActions ? loggingRunner(log) : recording(hostRunner(execPrefix)),
    claims: new Claims(hooks.pathReleased),
    streams: new Map(),
    merges: new Map(),
    mergeTurns: new Semaphore(1),
    turns: new Turns(),
    reportNow: hooks.reportNow,
    stopping: new AbortController(),
    stopped: new AbortController(),
  };
}

/** A folder outside the host root is taken to be mounted where the node has it. */
function asNodeSees(hostRoot: string, folder: string): string {
  const path = isWithin(hostRoot, folder) ? `/${relative(hostRoot, folder)}` : folder;
  return resolveOnHost(hostRoot, path) ?? path;
}
