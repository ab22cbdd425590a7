/** Follows a node's bound pods through the restart that new files call for, and says how that is going. */
import { formatDuration } from '../api/duration.ts';
import { entryOf, reportOf, type NodeConfigState } from '../api/kinds/node-config-state.ts';
import { keyOf, timestamp } from '../api/object.ts';
import type { PodVerdict } from '../desired/snapshot.ts';
import { storedRestartsOf, type AwaitedDaemon, type PendingRestarts } from './pending-restarts.ts';
import type { Pod } from './pod.ts';
import type { Workload } from './workload.ts';

/** Without a probe, a program that dies on its config is Ready for a moment first. */
const UNPROBED_SETTLE_MS = 3000;
const RESTARTED_SETTLE_MS = 10_000;

export interface BoundPod {
  pod: Pod;
  workload: Workload;
}

/** What is known of one node, for one stream. */
export interface Observation {
  state: NodeConfigState;
  nodeReady: boolean;
  /** The node's bound pods, ending ones too. */
  pods: readonly BoundPod[];
  /** The bound DaemonSets that would put a pod on the node, by UID. */
  daemons: ReadonlyMap<string, Workload>;
  /** The namespaces that the controller may not look into. Their pending restarts are left as they are. */
  hidden: ReadonlySet<string>;
  /** When the controller first saw the pod Ready. */
  readySince: (pod: Pod) => number;
  deadlineMs: number;
  now: number;
}

export interface Step {
  pending: PendingRestarts;
  /** The stale pods that should go now. */
  restart: Pod[];
  /** When the passing of time alone changes the result, or `Infinity`. */
  wakeAt: number;
}

/** The content hash on the node's disk: empty for no files, and undefined while the agent hasn't said. */
export function writtenHash(state: NodeConfigState, stream: string): string | undefined {
  const report = reportOf(state, stream);
  if (report?.writtenHash) return report.writtenHash;
  const isBare = report ? report.phase !== 'Applying' : state.status?.agent && !entryOf(state, stream);
  return isBare ? '' : undefined;
}

/**
 * Where a node starts when nothing is stored for it. We assume that its pods run on the files that it has loaded, so
 * a new binding restarts nothing. Undefined while we don't know which files the node has.
 */
export function initialRestarts(state: NodeConfigState, stream: string): PendingRestarts | undefined {
  const report = reportOf(state, stream);
  if (report) return { stream, hash: report.loadedHash ?? '' };
  return entryOf(state, stream)?.bundle ? { stream, hash: '' } : undefined;
}

/** Whether the node has written files that are newer than the stored hash. */
export function isBehind({ stream, hash }: PendingRestarts, state: NodeConfigState): boolean {
  return (writtenHash(state, stream) ?? hash) !== hash;
}

/** Whether the node is about to write other files. */
function isExpecting({ stream, hash }: PendingRestarts, state: NodeConfigState): boolean {
  const [entry, report] = [entryOf(state, stream), reportOf(state, stream)];
  if (entry?.hash === undefined || entry.hash === hash || report?.reason === 'Held') return false;
  const answered = report?.bundle === entry.bundle && (report?.attempt ?? 1) === (entry.attempt ?? 1);
  return !answered || report?.phase === 'Applying' || report?.retrying === true;
}

/** The awaited DaemonSets, and those whose pod is Ready now. New files may break a pod before we hear of them. */
function withReadyDaemons(
  awaited: readonly AwaitedDaemon[],
  { pods, daemons }: Observation,
): AwaitedDaemon[] {
  const all = new Map(awaited.map((daemon) => [daemon.uid, daemon]));
  for (const { pod, workload } of pods) {
    const { namespace = '', name, uid = '' } = workload.metadata;
    if (pod.ready && !pod.ending && daemons.has(uid) && !all.has(uid)) all.set(uid, { namespace, name, uid });
  }
  return [...all.values()];
}

/** Every pod that is there when we learn of new files may have started before them. */
function afterWrite(pending: PendingRestarts, hash: string, observed: Observation): PendingRestarts {
  const { stream, stale = [], awaited = [] } = pending;
  // Removing the files restarts nothing, unless it undoes a first delivery on which a pod is not Ready yet.
  if (hash === '' && !awaited.some(({ due }) => due)) return { stream, hash };
  return {
    stream,
    hash,
    stale: [
      ...stale.filter(({ namespace }) => observed.hidden.has(namespace)),
      ...observed.pods.map(({ pod }) => ({ namespace: pod.metadata.namespace ?? '', uid: pod.uid })),
    ],
    awaited: withReadyDaemons(awaited, observed).map(({ namespace, name, uid }) => ({
      namespace,
      name,
      uid,
      due: true,
    })),
  };
}

function settleMs({ probed, restarts }: Pod, { minReadySeconds }: Workload): number {
  const least = restarts > 0 ? RESTARTED_SETTLE_MS : probed ? 0 : UNPROBED_SETTLE_MS;
  return Math.max(least, minReadySeconds * 1000);
}

/** Follows one DaemonSet's pod through its replacement. A result without `daemon` means that the wait is over. */
function follow(
  daemon: AwaitedDaemon,
  stale: ReadonlySet<string>,
  observed: Observation,
): { daemon?: AwaitedDaemon; wakeAt?: number } {
  const { now, deadlineMs } = observed;
  const workload = observed.daemons.get(daemon.uid);
  if (observed.hidden.has(daemon.namespace) || (workload && !daemon.due)) return { daemon };
  if (!workload) return {};
  const live = observed.pods.flatMap(({ pod }) =>
    pod.controller?.uid === daemon.uid && !pod.ending ? pod : [],
  );
  if (live.some(({ uid }) => stale.has(uid))) return { daemon };

  const since = daemon.since ?? timestamp(now);
  const ready = live.find((pod) => pod.ready);
  if (ready) {
    const wakeAt = observed.readySince(ready) + settleMs(ready, workload);
    return wakeAt <= now ? {} : { daemon: { ...daemon, since }, wakeAt };
  }
  if (daemon.failure !== undefined) return { daemon };
  const [pod] = live;
  const subject = `pod ${pod && keyOf(pod.metadata)}`;
  if (pod?.crash) return { daemon: { ...daemon, since, failure: `${subject}: ${pod.crash}` } };
  // The pod status of a node that is down is out of date, so the deadline waits: only a real failure rolls back.
  if (!observed.nodeReady) return { daemon: { ...daemon, since: undefined } };
  // `since` is cut to whole seconds.
  const wakeAt = Date.parse(since) + 1000 + deadlineMs;
  if (wakeAt > now) return { daemon: { ...daemon, since }, wakeAt };
  const what = pod ? `${subject} is not Ready` : `DaemonSet ${keyOf(daemon)} has made no new pod`;
  return { daemon: { ...daemon, since, failure: `${what} after ${formatDuration(deadlineMs)}` } };
}

export function advance(before: PendingRestarts, observed: Observation): Step {
  const { state, pods, hidden, daemons } = observed;
  const hash = writtenHash(state, before.stream) ?? before.hash;
  const pending = hash === before.hash ? before : afterWrite(before, hash, observed);

  const present = new Set(pods.map(({ pod }) => pod.uid));
  const stale = (pending.stale ?? []).filter(
    ({ namespace, uid }) => present.has(uid) || hidden.has(namespace),
  );
  const staleUids = new Set(stale.map(({ uid }) => uid));
  const noted = isExpecting(pending, state)
    ? withReadyDaemons(pending.awaited ?? [], observed)
    : (pending.awaited ?? []).filter(({ due }) => due);
  const followed = noted.map((daemon) => follow(daemon, staleUids, observed));
  const awaited = followed.flatMap(({ daemon }) => daemon ?? []);

  const isReplaced = ({ kind, metadata }: Workload): boolean =>
    kind !== 'DaemonSet' || daemons.has(metadata.uid ?? '');
  return {
    pending: {
      stream: pending.stream,
      hash,
      stale: stale.length > 0 ? stale : undefined,
      awaited: awaited.length > 0 ? awaited : undefined,
    },
    restart: pods.flatMap(({ pod, workload }) =>
      staleUids.has(pod.uid) && !pod.ending && isReplaced(workload) ? pod : [],
    ),
    wakeAt: Math.min(...followed.map(({ wakeAt = Infinity }) => wakeAt)),
  };
}

/** `obstacle` says what keeps a DaemonSet's stale pod from going, if anything does. */
export function verdictOf(
  pending: PendingRestarts,
  state: NodeConfigState,
  obstacle: (daemon: AwaitedDaemon) => string | undefined,
): PodVerdict | undefined {
  if (isBehind(pending, state)) return { state: 'waiting', message: 'its bound pods have yet to restart' };
  const due = pending.awaited?.filter((daemon) => daemon.due) ?? [];
  const failure = due.find((daemon) => daemon.failure !== undefined)?.failure;
  if (failure !== undefined) return { state: 'failed', message: failure };
  const refusal = due.map(obstacle).find((message) => message !== undefined);
  if (refusal !== undefined) return { state: 'blocked', message: refusal };
  return (
    due[0] && {
      state: 'waiting',
      message: `DaemonSet ${keyOf(due[0])} has no Ready pod on the new files yet`,
    }
  );
}

/** The verdict from the annotation alone, for the CLI. Only the controller itself knows of a refused eviction. */
export function storedVerdict(state: NodeConfigState, stream: string): PodVerdict | undefined {
  const pending = storedRestartsOf(state, stream);
  return pending && verdictOf(pending, state, () => undefined);
}
