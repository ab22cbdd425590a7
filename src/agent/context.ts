/** What the streams of one agent share. */
import { posix, relative, resolve } from 'node:path';
import type { Logger } from 'pino';
import { Semaphore } from '../kube/semaphore.ts';
import { hostPerformer, loggingPerformer, type Performer } from './actions/runner.ts';
import { Claims } from './files/claims.ts';
import { makeFolder } from './disk/durable.ts';
import { isWithin, resolveOnHost } from './disk/host-path.ts';
import { placesIn, type Places } from './disk/places.ts';
import type { AgentMetrics } from './metrics.ts';
import { ACTION_KINDS, parseActionGrant, type ActionGrant } from './actions/permissions.ts';
import { RESCUE_GRACE_MS } from './rescue/rescue.ts';
import type { BundleSource } from './source/source.ts';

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

export interface AgentContext extends Pick<AgentOptions, 'node' | 'source' | 'log' | 'metrics'> {
  places: Places;
  /** The same, as the node sees them. */
  nodePlaces: Places;
  execPrefix: readonly string[];
  rescue: boolean;
  rescueGraceMs: number;
  /** As the node sees them. No `path` may lead into these. */
  ownFolders: string[];
  hostRoot: string;
  allowPaths: string[];
  grants: ActionGrant[];
  watch: boolean;
  performer: Performer;
  claims: Claims;
  systemdTurns: Semaphore;
}

export async function openContext(options: AgentOptions, onPathRelease: () => void): Promise<AgentContext> {
  const { node, source, log, metrics, logActions, execPrefix = [], watch = true } = options;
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
    node,
    source,
    log,
    metrics,
    places,
    nodePlaces: placesIn(asNodeSees(hostRoot, resolve(options.root))),
    execPrefix,
    rescue: Boolean(options.rescue) && !logActions,
    rescueGraceMs: options.rescueGraceMs ?? RESCUE_GRACE_MS,
    ownFolders: own.map((folder) => asNodeSees(hostRoot, folder)),
    hostRoot,
    allowPaths: (options.allowPaths ?? []).map((prefix) => posix.resolve('/', prefix)),
    grants,
    watch,
    performer: logActions ? loggingPerformer(log) : hostPerformer({ hostRoot, execPrefix }),
    claims: new Claims(onPathRelease),
    systemdTurns: new Semaphore(1),
  };
}

/** A folder outside the host root is taken to be mounted where the node has it. */
function asNodeSees(hostRoot: string, folder: string): string {
  const path = isWithin(hostRoot, folder) ? `/${relative(hostRoot, folder)}` : folder;
  return resolveOnHost(hostRoot, path) ?? path;
}
