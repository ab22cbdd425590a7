/** Where one node stands in one stream, as its NodeConfigState shows it. */
import { featuresOf } from '../../api/features.ts';
import type {
  Assignment,
  NodeConfigState,
  StreamEntry,
  StreamReport,
} from '../../api/kinds/node-config-state.ts';
import { byIdentity } from '../../api/maps.ts';
import type { FleetNode } from '../../api/node.ts';
import { asPlanned } from '../sent-back.ts';

/** What keeps a node's bound pods from running on the files that it has loaded. */
export interface PodVerdict {
  /** `waiting` for a replacement, `blocked` by a disruption budget, or `failed` on the new files. */
  state: 'waiting' | 'blocked' | 'failed';
  message: string;
}

/** How far a node has come with what its entry asks. */
export type Progress =
  /** The entry is absent, or asks nothing. */
  | 'unasked'
  /** The agent hasn't answered yet. */
  | 'given'
  | 'applying'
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
  leaving?: boolean;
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
  /** The entry that the plan goes by: with this plan's notes, and naming the change that the node was sent back from. */
  entry?: StreamEntry;
  report?: StreamReport;
  pods?: PodVerdict;
  /** Whether `entry` has notes that are yet to be stored. */
  noted?: boolean;
  /** What the node's watch waits for. */
  awaits?: string;
  /** How far the agent is with what it was last asked, which for a node that was sent back is the way back. */
  files: Progress;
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
  return report.phase === 'Ready' ? 'loaded' : 'applying';
}

export function progressOf({ entry, files, pods }: Pick<NodeState, 'entry' | 'files' | 'pods'>): Progress {
  if (entry?.sentBack) return entry.sentBack.failed ? 'reverted' : 'suspect';
  if (pods?.state === 'failed') return 'crashed';
  if (entry?.watch?.notReadySince && files !== 'reverted') return 'suspect';
  if (pods) return 'restarting';
  return files === 'loaded' && entry?.watch && !entry.watch.result ? 'verifying' : files;
}

export function entryOf(state: NodeConfigState | undefined, stream: string): StreamEntry | undefined {
  return state?.spec?.streams?.find(({ name }) => name === stream);
}

export function reportOf(state: NodeConfigState | undefined, stream: string): StreamReport | undefined {
  return state?.status?.streams?.find(({ name }) => name === stream);
}

export function nodeStateOf(
  node: { name: string } & Pick<FleetNode, 'ready' | 'leaving'>,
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
    leaving: node.leaving,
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

/** Whether the Node's own condition is the node's trouble. Machines also die by themselves, so one proves little. */
export function wentDown({ entry, progress }: NodeState): boolean {
  return entry?.sentBack ? entry.sentBack.reason === 'NodeNotReady' : progress === 'suspect';
}

/** A slot is free again once its node is settled, which costs no write: the entry keeps its `slot` field. */
export function holdsSlot({ entry, progress }: NodeState): boolean {
  return entry?.slot !== undefined && progress !== 'loaded' && progress !== 'reverted';
}

/** Whether the agent has begun a move under a budget. If the node goes down now, the move may be the cause. */
export function isUnderWay(node: NodeState): boolean {
  return holdsSlot(node) && ['applying', 'restarting', 'verifying', 'suspect'].includes(node.progress);
}

/** Whether a move was taken back from the agent, which hasn't been heard from since. */
export function isMissing({ entry, observedGeneration }: NodeState): boolean {
  return entry?.missed !== undefined && observedGeneration <= entry.missed.generation;
}

/** Whether someone on the node has told the agent to leave the stream alone. */
export function isOnHold({ report }: NodeState): boolean {
  return report?.reason === 'Held';
}

/** Whether the agent won't act on an entry that it has answered before, as after etcd was restored. */
export function hasDiverged({ report }: NodeState): boolean {
  return report?.reason === 'Diverged';
}

/** Why the node can't be moved under a budget, if it can't. */
export function whyDown(node: NodeState): string | undefined {
  if (!node.ready) return 'the Node is not Ready';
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
