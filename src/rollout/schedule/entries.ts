/** Builds the entries that move a node. */
import {
  isRestart,
  type Assignment,
  type Source,
  type StreamEntry,
} from '../../api/kinds/node-config-state.ts';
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
  withoutNotes,
  type NodeState,
} from '../node/states.ts';
import type { PendingMove, Rollout } from '../types.ts';

export type Destination = PendingMove['to'];

/** What an entry needs to know of its stream. */
export interface EntryContext {
  stream: string;
  /** Whether its deletionPolicy is Keep now. The bundle that a node has may be older than that. */
  keep?: boolean;
  /** The retry annotation of its ConfigStream. */
  retryToken?: string;
}

export function entryContextOf({ name, input }: Rollout): EntryContext {
  const retryToken = input.configStream?.metadata.annotations?.[RETRY_ANNOTATION];
  return { stream: name, keep: keepsFiles(input), retryToken };
}

/** Whether the entry is marked as an `undo`. Such a removal takes the files away even under `deletionPolicy: Keep`. */
export function undoes({ cause }: PendingMove): true | undefined {
  return cause === 'rollback' || cause === 'retraction' || undefined;
}

/** Without a budget a whole fleet moves in one plan, mostly from one bundle to one other, so equal entries are shared. */
const plainEntries = byIdentity((context: EntryContext) =>
  byIdentity((to: Assignment) =>
    byIdentity((previous: Assignment): StreamEntry => ({ name: context.stream, previous, ...to })),
  ),
);

export function entryFor(
  context: EntryContext,
  node: NodeState,
  to: Destination,
  { slot, undo, joining, watch }: Pick<StreamEntry, 'slot' | 'undo' | 'joining' | 'watch'> = {},
): StreamEntry {
  const { stream, keep, retryToken } = context;
  const previous = lastWorking(node);
  if (to !== 'nothing')
    return slot || undo || joining
      ? { name: stream, slot, undo, previous, ...to, joining, watch }
      : plainEntries(context)(to)(previous);
  // A report names the bundle that it answers. A removal has none, so only its attempt tells it from the last removal.
  const before = node.report && !node.report.bundle ? (node.report.attempt ?? 1) : 0;
  const isUndo = undo ?? (node.entry?.remove && node.entry.undo);
  return {
    name: stream,
    slot,
    previous,
    remove: true,
    undo: isUndo,
    keep: (keep && !isUndo) || undefined,
    attempt: before + 1,
    retryToken,
  };
}

/** Undoes a grant that the agent has not begun. */
export function takenBack(
  stream: string,
  node: NodeState,
  now: number,
  why?: Partial<StreamEntry['missed']>,
): StreamEntry {
  const previous = node.entry?.previous ?? {};
  // If we know the earlier files only from the agent's report, their bundle may not be stored. Then the entry asks for
  // nothing, which leaves them alone as well.
  const asked = isRestart(node.entry)
    ? { ...lastWorking(node), undo: node.entry?.undo }
    : previous.source && previous;
  return {
    name: stream,
    ...asked,
    previous,
    missed: { at: timestamp(now), generation: node.generation, ...why },
  };
}

/**
 * Makes an ordinary down node of a suspect that has died by chance. If its agent never heard that it was sent back, it
 * keeps the change, so that it has nothing to do should it return.
 */
export function withoutSlot({ files }: NodeState, entry: StreamEntry): StreamEntry {
  return withoutNotes(files === 'given' ? entry : asStored(entry));
}

/** Whether the node failed on a removal, and is to try it again. */
export function isRetried(node: NodeState, { retryToken }: EntryContext): boolean {
  return hasFailedRemoval(node) && retryToken !== undefined && retryToken !== node.entry?.retryToken;
}

/** Whether the entry asks for `to` already, though perhaps from another source. */
export function asksFor(node: NodeState, to: Destination, context: EntryContext): boolean {
  const { entry } = node;
  if (to === 'nothing') {
    const outdated =
      context.keep && entry?.remove && !entry.keep && !entry.undo && node.progress !== 'loaded';
    return !entry?.bundle && !outdated && !isRetried(node, context);
  }
  if (!entry || entry.bundle !== to.bundle) return false;
  return !hasFailed(node) || (entry.attempt ?? 1) >= (to.attempt ?? 1);
}

/** A plan asks this of every node that is at its goal, so it is spelt out. A UID stands for a kind and a name too. */
function isSameSource(a: Source | undefined, b: Source | undefined): boolean {
  return (
    a?.uid === b?.uid &&
    a?.revision === b?.revision &&
    a?.configHash === b?.configHash &&
    a?.ephemeral === b?.ephemeral
  );
}

/**
 * The entry for a node that has the right bundle already, but from another source. It asks nothing of the agent.
 * If the source is another target, the entry names no release, so that target's halt won't roll the node back. But if
 * the node failed on the bundle, it names the new release, so that the failure counts against it.
 */
export function withNewSource(entry: StreamEntry, to: Assignment, failed: boolean): StreamEntry | undefined {
  if (isSameSource(entry.source, to.source)) return undefined;
  const failedRelease = failed && entry.slot && !entry.slot.late ? to.release : undefined;
  return {
    ...entry,
    source: to.source,
    release: entry.source?.uid === to.source?.uid ? entry.release : failedRelease,
  };
}

/** The entry for a node that has none but reports the right bundle, as after its NodeConfigState was lost. */
export function adopted(
  stream: string,
  { progress, report }: NodeState,
  to: Destination,
): StreamEntry | undefined {
  if (to === 'nothing' || progress !== 'unasked' || report?.phase !== 'Ready') return undefined;
  if (report.bundle !== to.bundle) return undefined;
  return { name: stream, ...assignmentOf(to), attempt: report.attempt, release: undefined };
}
