/**
 * The states of a node on its way through a change in one stream. None is stored: `progressOf` reads the state from
 * the node's entry, which the controller writes, and its report, which the agent writes. docs/rollouts.md draws this.
 *
 * | from                            | to         | when                                                          |
 * |---------------------------------|------------|---------------------------------------------------------------|
 * | unasked, loaded, reverted       | given      | The scheduler writes a new entry.                             |
 * | given                           | applying   | The agent acknowledges the entry.                             |
 * | given, draining, retrying       | loaded     | The scheduler takes the move back, so the old files stand.    |
 * | applying                        | draining   | The check has passed, and the agent asks for clearance.       |
 * | draining                        | applying   | Its turn has come, and the node is empty if it has to be.     |
 * | applying                        | retrying   | A write or a fetch fails. The agent goes on trying.           |
 * | applying                        | reverted   | The check, an action or the probe fails.                      |
 * | applying                        | restarting | The files are loaded, and bound pods have to follow.          |
 * | restarting                      | crashed    | A bound pod fails on the files.                               |
 * | applying, restarting            | verifying  | The files are loaded, and watch.ts has yet to pass the node.  |
 * | verifying                       | loaded     | It has stayed Ready for `minReady`, and passed its tests.     |
 * | applying, verifying, loaded     | suspect    | Within `watchFor`, it stops being Ready or fails a test.      |
 * | suspect                         | verifying  | It recovers on the new files.                                 |
 * | suspect                         | reverted   | It was sent back, and recovers on the earlier files.          |
 */
import { featuresOf } from '../../api/features.ts';
import {
  entryOf,
  isRebooting,
  isRestart,
  reportOf,
  type Assignment,
  type NodeConfigState,
  type StreamEntry,
  type StreamReport,
} from '../../api/kinds/node-config-state.ts';
import { byIdentity } from '../../api/maps.ts';
import type { PodVerdict } from '../../desired/snapshot.ts';

/** How far a node has come with what its entry asks. */
export type Progress =
  /** The entry is absent, or asks nothing. */
  | 'unasked'
  /** The agent hasn't answered yet. */
  | 'given'
  | 'applying'
  /** The change needs a drain or a reboot. The agent has touched nothing, and waits for clearance. */
  | 'draining'
  /** The disk or the network failed, or a path is taken, and the agent will try again. */
  | 'retrying'
  /** The files are loaded, and bound pods have yet to follow. */
  | 'restarting'
  /** The files are loaded, and a bound pod fails on them. */
  | 'crashed'
  /** The files are loaded, and the node has yet to stay Ready for `minReady` or to pass its tests. */
  | 'verifying'
  /** The Node stopped being Ready during its watch, or was sent back, and the cause isn't known yet. */
  | 'suspect'
  | 'loaded'
  /** The change failed, and the node has gone back: by itself, or because the controller sent it. */
  | 'reverted';

export interface NodeState {
  name: string;
  /** The Node's own Ready condition. */
  ready: boolean;
  notReadySince?: number;
  /** Whether the Node is being deleted, or removed by an autoscaler. */
  leaving?: boolean;
  /** Why its NodeConfigState can't be written just now, if it can't. */
  unwritable?: string;
  /** Whether its agent is rebooting it, for any stream. */
  rebooting?: boolean;
  /** Whether its agent has ever reported. */
  hasAgent: boolean;
  features?: readonly string[];
  /** When the NodeConfigState was made. Absent while there is none. */
  createdAt?: string;
  /** The NodeConfigState's generation, and the last that the agent has seen. */
  generation: number;
  observedGeneration: number;
  /** The entry as the API holds it. */
  stored?: StreamEntry;
  /** `stored` with this plan's notes. For a node that was sent back it names the failed change: see `asPlanned`. */
  entry?: StreamEntry;
  report?: StreamReport;
  pods?: PodVerdict;
  /** Whether `entry` has notes that are yet to be stored. */
  noted?: boolean;
  /** What the node's watch waits for. */
  awaits?: string;
  /** How far the agent is with what it was last asked, which for a node that was sent back is the way back. */
  files: Progress;
  /** The node's state: `files`, together with what its watch and its bound pods show. */
  progress: Progress;
}

export function filesProgress(entry: StreamEntry | undefined, report: StreamReport | undefined): Progress {
  if (!entry?.bundle && !entry?.remove) return 'unasked';
  if (!report || report.bundle !== entry.bundle || (report.attempt ?? 1) !== (entry.attempt ?? 1))
    return 'given';
  // An agent goes ahead by itself once the other stream has let go of a path, and needs its slot for that.
  if (report.phase === 'Failed')
    return report.retrying || report.reason === 'PathConflict' ? 'retrying' : 'reverted';
  if (report.reason === 'RevertFailed') return 'reverted';
  if (report.reason === 'AwaitingClearance' && !entry.clearance?.grantedAt) return 'draining';
  return report.phase === 'Ready' ? 'loaded' : 'applying';
}

export function progressOf({ entry, files, pods }: Pick<NodeState, 'entry' | 'files' | 'pods'>): Progress {
  if (entry?.sentBack) return entry.sentBack.failed ? 'reverted' : 'suspect';
  if (pods?.state === 'failed') return 'crashed';
  if (entry?.watch?.notReadySince && files !== 'reverted') return 'suspect';
  if (pods) return 'restarting';
  return files === 'loaded' && entry?.watch && !entry.watch.result ? 'verifying' : files;
}

/**
 * A node that the controller sends back is planned like one that reverted by itself: its entry goes on naming the
 * change that failed. But an agent does what its entry names, so the stored entry names the way back, and keeps the
 * change in `sentBack.from`. These two functions turn one form into the other. A restart has no way back.
 */
function asPlanned(stored: StreamEntry): StreamEntry {
  const { name, slot, previous, watch, sentBack, clearance, restart } = stored;
  if (!sentBack || isRestart(stored)) return stored;
  return { name, ...sentBack.from, slot, previous, watch, sentBack, clearance, restart };
}

export function asStored(planned: StreamEntry): StreamEntry {
  const {
    name,
    slot,
    previous,
    watch,
    sentBack,
    clearance,
    restart,
    hash,
    bundle,
    attempt,
    source,
    release,
  } = planned;
  if (!sentBack || isRestart(planned)) return planned;
  const back = previous?.bundle
    ? { ...previous, attempt: Math.max(previous.attempt ?? 1, attempt ?? 1) }
    : { remove: true, attempt: 1 };
  const from = { hash, bundle, attempt, source, release };
  return {
    name,
    ...back,
    undo: true,
    slot,
    previous,
    watch,
    clearance,
    restart,
    sentBack: { ...sentBack, from },
  };
}

/** The entry of a node that the controller no longer waits for. */
export function withoutNotes(entry: StreamEntry): StreamEntry {
  return { ...entry, slot: undefined, watch: undefined, sentBack: undefined, clearance: undefined };
}

export function nodeStateOf(
  node: Pick<NodeState, 'name' | 'ready' | 'notReadySince' | 'leaving' | 'unwritable'>,
  stream: string,
  state: NodeConfigState | undefined,
  podsOn?: (node: string) => PodVerdict | undefined,
): NodeState {
  const [stored, report] = [entryOf(state, stream), reportOf(state, stream)];
  const entry = stored && asPlanned(stored);
  const files = filesProgress(stored, report);
  const pods = files === 'loaded' && stored?.bundle && !stored.sentBack ? podsOn?.(node.name) : undefined;
  return {
    name: node.name,
    ready: node.ready,
    notReadySince: node.notReadySince,
    leaving: node.leaving,
    unwritable: node.unwritable,
    rebooting: isRebooting(state),
    hasAgent: state?.status?.agent !== undefined,
    features: featuresOf(state?.status?.agent),
    createdAt: state?.metadata.creationTimestamp,
    generation: state?.metadata.generation ?? 0,
    observedGeneration: state?.status?.observedGeneration ?? 0,
    stored,
    entry,
    report,
    pods,
    files,
    progress: progressOf({ entry, files, pods }),
  };
}

export function hasFailed({ progress }: NodeState): boolean {
  return progress === 'reverted' || progress === 'crashed';
}

export function hasFailedRemoval(node: NodeState): boolean {
  return node.entry?.remove === true && hasFailed(node);
}

/** Whether the Node stopped being Ready after the change. Machines also die by themselves, so one such node proves little. */
export function wentDown({ entry, progress }: NodeState): boolean {
  return entry?.sentBack ? entry.sentBack.reason === 'NodeNotReady' : progress === 'suspect';
}

export function isSettled(progress: Progress): boolean {
  return progress === 'loaded' || progress === 'reverted';
}

/** A slot is free again once its node is settled, which costs no write: the entry keeps its `slot` field. */
export function holdsSlot({ entry, progress }: NodeState): boolean {
  return entry?.slot !== undefined && !isSettled(progress);
}

/** Whether the agent has begun a move under a budget. If the node goes down now, the move may be the cause. */
export function isUnderWay(node: NodeState): boolean {
  return holdsSlot(node) && ['applying', 'restarting', 'verifying', 'suspect'].includes(node.progress);
}

/** Whether the node still has the files that it had before its move. Only then can the move be taken back. */
export function hasOldFiles({ entry, report }: NodeState): boolean {
  return (report?.writtenHash || undefined) === (isRestart(entry) ? entry : entry?.previous)?.hash;
}

/** Whether a move was taken back from the agent, which hasn't been heard from since. */
export function isMissing({ entry, observedGeneration }: NodeState): boolean {
  return entry?.missed !== undefined && observedGeneration <= entry.missed.generation;
}

/** Whether someone on the node has told the agent to leave the stream alone. */
export function isOnHold({ report }: NodeState): boolean {
  return report?.reason === 'Held';
}

/** Whether the cluster asks for an older bundle than the node has, as after an etcd restore. The agent refuses that. */
export function hasDiverged({ report }: NodeState): boolean {
  return report?.reason === 'Diverged';
}

/** Why the node can't be moved under a budget, if it can't. */
export function whyDown(node: NodeState): string | undefined {
  if (!node.ready) return 'the Node is not Ready';
  if (node.unwritable) return `its NodeConfigState can't be written: ${node.unwritable}`;
  if (!node.hasAgent) return 'its agent has never reported';
  if (isOnHold(node)) return 'the stream is on hold on the node';
  if (hasDiverged(node)) return 'its agent has yet to report what the node has';
  return isMissing(node) ? "its agent didn't acknowledge the last move" : undefined;
}

export const assignmentOf = byIdentity(
  ({ hash, bundle, attempt, source, release }: Assignment): Assignment => ({
    hash,
    bundle,
    attempt,
    source,
    release,
  }),
);

const NONE: Assignment = {};

/** What the node last had in working order. It is empty when the node had nothing. */
export function lastWorking({ entry, report, progress }: NodeState): Assignment {
  if (entry && progress === 'loaded') return entry.remove ? NONE : assignmentOf(entry);
  // With an attempt of its own, the agent's answer can't be mistaken for that to the restart.
  if (entry && isRestart(entry)) return { ...assignmentOf(entry), attempt: (entry.attempt ?? 1) + 1 };
  if (entry?.previous?.bundle || report?.phase !== 'Ready' || !report.bundle) return entry?.previous ?? NONE;
  // The NodeConfigState is newer than the node's files, so only the agent knows of them.
  const own = report.bundle === entry?.bundle;
  return own ? NONE : { hash: report.loadedHash, bundle: report.bundle, attempt: report.attempt };
}

/** The cause of a node's failure or delay: in the controller's words if it found the fault, or else in the agent's. */
export function failureOf({ entry, pods, awaits, report }: NodeState): string {
  const { failed, reason, message } = entry?.sentBack ?? {};
  if (failed) return `${reason}: ${message}`;
  return awaits ?? pods?.message ?? [report?.reason, report?.message].filter(Boolean).join(': ');
}
