/** Where an agent learns what its node should have, and where it reports: a cluster, or a folder. Neither is trusted. */
import { bundleBytes, isSealed, type Bundle, type BundleFile, type Merge } from '../../api/bundle.ts';
import type { PastChange, StreamEntry, StreamReport } from '../../api/kinds/node-config-state.ts';
import { MAX_BUNDLE_BYTES, MAX_BUNDLE_FILES } from '../../api/limits.ts';
import { areKnown } from '../actions/kinds.ts';

export interface Wanted {
  /** An entry with neither `bundle` nor `remove` leaves its stream as it is. */
  streams: readonly StreamEntry[];
  /** The reports that the source held beside these entries. */
  reports?: readonly StreamReport[];
  /** The source knows every stream, so any other that the node has is to be removed. */
  complete?: boolean;
  /** The streams whose deletionPolicy is Keep by now, for those removals. */
  keeping?: ReadonlySet<string>;
  /** The streams whose folders need a file `type`. Without this list, such files are left as they are. */
  bound?: readonly string[];
}

export interface AgentEvent {
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
}

export interface BundleSource {
  /** Calls `onWanted` whenever it knows what the node should have. While it doesn't know, it stays silent. */
  start(onWanted: (wanted: Wanted) => void): void;
  /** Gives the verified bundle of this name. A rejection is retried, unless it is an UnsupportedBundleError. */
  fetch(name: string, signal: AbortSignal): Promise<Bundle>;
  /** Takes every stream's report, as of the last `onWanted`. They may be the same as last time. */
  report?(reports: readonly StreamReport[]): void;
  /**
   * Resolves once the `Applying` report for an entry with a `slot` is known to have arrived while the entry
   * still stood. Rejects when `signal` aborts. A source that grants no slots needs none.
   */
  acknowledged?(entry: StreamEntry, signal: AbortSignal): Promise<void>;
  /** Resolves once a report of the stream with this reason is known to have arrived. Rejects when `signal` aborts. */
  reported?(stream: string, reason: string, signal: AbortSignal): Promise<void>;
  /** Takes the account of a change, just before the report on its end. */
  changed?(change: PastChange): void;
  event?(event: AgentEvent): void;
  /** Why the source can't tell what the node should have just now, for /readyz. */
  problem?(): string | undefined;
  stop?(): Promise<void>;
}

/** What a source throws for a bundle that a later version of kcc made. Fetching it again wouldn't help. */
export class UnsupportedBundleError extends Error {}

/**
 * Why a bundle can't be applied on any node. A hash shows that a bundle is whole, not who made it, so nothing that
 * reaches the disk or a command line is taken on trust.
 */
export function bundleProblem(bundle: Bundle, stream: string): string | undefined {
  const { files, handling } = bundle;
  if (bundle.stream !== stream) return `it belongs to the stream ${bundle.stream}`;
  if (files.length > MAX_BUNDLE_FILES) return `it has more than ${MAX_BUNDLE_FILES} files`;
  if (bundleBytes(bundle) > MAX_BUNDLE_BYTES) return `its files exceed ${MAX_BUNDLE_BYTES >> 20} MiB`;
  if (new Set(files.map(({ name }) => name)).size < files.length) return 'two of its files have one name';
  for (const file of files) {
    const problem = isSealed(file) ? 'is a secret that has not been opened' : fileProblem(file);
    if (problem) return `its file ${JSON.stringify(file.name)} ${problem}`;
  }
  const rebootsEarly = [...(handling.onChange?.slice(0, -1) ?? []), ...(handling.onRemove ?? [])];
  if (rebootsEarly.some(({ reboot }) => reboot))
    return 'it has a reboot that is not the last action of onChange';
  if (areKnown([...(handling.onChange ?? []), ...(handling.onRemove ?? [])], handling.health))
    return undefined;
  return 'it has an action or probe that this agent does not know: upgrade the agent';
}

const MERGE_FORMATS: Record<Merge['format'], true> = {
  toml: true,
  yaml: true,
  json: true,
  ini: true,
  keyvalue: true,
  env: true,
  block: true,
};

function isMerge({ format, append = [], remove = [] }: Merge): boolean {
  const isPath = (keys: unknown): boolean =>
    Array.isArray(keys) && keys.every((key) => typeof key === 'string');
  return (
    Object.hasOwn(MERGE_FORMATS, format) &&
    [append, remove].every((paths) => Array.isArray(paths) && paths.every(isPath))
  );
}

function fileProblem({ name, path, mode, owner, merge, absent }: BundleFile): string | undefined {
  if (merge && (absent || !isMerge(merge)))
    return 'is merged in a way that this agent does not know: upgrade the agent';
  if ((merge ?? absent) && path === undefined) return 'is merged or absent, but has no path';
  if (!/^[-\w][-.\w]{0,252}$/.test(name)) return 'has a name that is not allowed';
  if (path !== undefined && !/^\/[^\0]*[^/\0]$/.test(path))
    return 'has a path that is not the absolute path of a file';
  if (mode !== (mode & 0o777)) return 'has a mode beyond 0777, such as set-uid or set-gid';
  const isId = (id: string): boolean => Number(id) < 2 ** 32 - 1;
  if (owner !== undefined && !(/^\d+:\d+$/.test(owner) && owner.split(':').every(isId))) {
    return 'has an owner that is not uid:gid, each below 4294967295';
  }
  return undefined;
}
