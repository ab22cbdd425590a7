/** Builds the entries that move a node. */
import { jsonEqual } from '../../api/json.ts';
import type { Assignment, StreamEntry } from '../../api/kinds/node-config-state.ts';
import { byIdentity } from '../../api/maps.ts';
import { RETRY_ANNOTATION } from '../../api/names.ts';
import { timestamp } from '../../api/object.ts';
import { keepsFiles } from '../../desired/stream-input.ts';
import {
  assignmentOf,
  asStored,
  hasFailed,
  hasFailedRemoval,
  lastWorking,
  type NodeState,
} from '../node/states.ts';
import type { PendingMove, Rollout } from '../types.ts';

export type Destination = PendingMove['to'];

/** The stream, as its entries speak of it. */
export interface Origin {
  stream: string;
  /** Whether its deletionPolicy is Keep now. The bundle that a node has may be older than that. */
  keep?: boolean;
  /** The retry annotation of its ConfigStream. */
  retryToken?: string;
}

export function originOf({ name, input }: Rollout): Origin {
  const retryToken = input.configStream?.metadata.annotations?.[RETRY_ANNOTATION];
  return { stream: name, keep: keepsFiles(input), retryToken };
}

/** Whether the entry is marked as an `undo`, which also takes back a first delivery. */
export function undoes({ cause }: PendingMove): true | undefined {
  return cause === 'rollback' || cause === 'retraction' || undefined;
}

/** Without a budget a whole fleet moves in one plan, mostly from one bundle to one other, so equal entries are shared. */
const plainEntries = byIdentity((origin: Origin) =>
  byIdentity((to: Assignment) =>
    byIdentity((previous: Assignment): StreamEntry => ({ name: origin.stream, previous, ...to })),
  ),
);

export function entryFor(
  origin: Origin,
  node: NodeState,
  to: Destination,
  { slot, undo, joining, watch }: Pick<StreamEntry, 'slot' | 'undo' | 'joining' | 'watch'> = {},
): StreamEntry {
  const { stream, keep, retryToken } = origin;
  const move = { name: stream, slot, undo, previous: lastWorking(node) };
  if (to !== 'nothing')
    return slot || undo || joining
      ? { ...move, ...to, joining, watch }
      : plainEntries(origin)(to)(move.previous);
  // A removal has no bundle to echo, so its attempt tells it from the removal before.
  const before = node.report && !node.report.bundle ? (node.report.attempt ?? 1) : 0;
  const isUndo = undo ?? (node.entry?.remove && node.entry.undo);
  return {
    ...move,
    remove: true,
    undo: isUndo,
    keep: (keep && !isUndo) || undefined,
    attempt: before + 1,
    retryToken,
  };
}

/** Undoes a grant that the agent never acknowledged, or could not begin. */
export function takenBack(stream: string, node: NodeState, now: number): StreamEntry {
  const previous = node.entry?.previous ?? {};
  // Files that only the agent told us of may be in no stored bundle. Asking for nothing leaves them alone too.
  const asked = previous.source && previous;
  return { name: stream, ...asked, previous, missed: { at: timestamp(now), generation: node.generation } };
}

/**
 * Makes an ordinary down node of a suspect that has died by chance. If its agent never heard that it was sent back, it
 * keeps the change, so that it has nothing to do should it return.
 */
export function givenUp({ files }: NodeState, entry: StreamEntry): StreamEntry {
  return {
    ...(files === 'given' ? entry : asStored(entry)),
    slot: undefined,
    watch: undefined,
    sentBack: undefined,
  };
}

/** Whether the node failed on a removal, and is to try it again. */
export function isRetried(node: NodeState, { retryToken }: Origin): boolean {
  return hasFailedRemoval(node) && retryToken !== undefined && retryToken !== node.entry?.retryToken;
}

/** Whether the entry asks for `to` already, though perhaps from another source. */
export function asksFor(node: NodeState, to: Destination, origin: Origin): boolean {
  const { entry } = node;
  if (to === 'nothing') {
    const outdated = origin.keep && entry?.remove && !entry.keep && !entry.undo && node.progress !== 'loaded';
    return !entry?.bundle && !outdated && !isRetried(node, origin);
  }
  if (!entry || entry.bundle !== to.bundle) return false;
  return !hasFailed(node) || (entry.attempt ?? 1) >= (to.attempt ?? 1);
}

/**
 * The entry that names a new source for the bundle that the node has, which asks nothing of the agent. No release
 * of another target brought the node here, so none can roll it back. But a failure on the bundle counts for any release.
 */
export function resourced(entry: StreamEntry, to: Assignment, failed: boolean): StreamEntry | undefined {
  if (jsonEqual(entry.source, to.source)) return undefined;
  const ofOther = failed && entry.slot && !entry.slot.late ? to.release : undefined;
  return {
    ...entry,
    source: to.source,
    release: entry.source?.uid === to.source?.uid ? entry.release : ofOther,
  };
}

/** The entry that takes on a bundle which the agent has loaded unasked, as after its NodeConfigState was lost. */
export function adopted(
  stream: string,
  { progress, report }: NodeState,
  to: Destination,
): StreamEntry | undefined {
  if (to === 'nothing' || progress !== 'unasked' || report?.phase !== 'Ready') return undefined;
  if (report.bundle !== to.bundle) return undefined;
  return { name: stream, ...assignmentOf(to), attempt: report.attempt, release: undefined };
}
