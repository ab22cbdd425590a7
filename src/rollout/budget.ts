/** A stream's budget, with its defaults, and the times that a rollout keeps to. */
import { durationOr } from '../api/duration.ts';
import type { ConfigStreamSpec, Verification } from '../api/kinds/config-stream.ts';
import type { DisruptionBudgetSpec } from '../api/kinds/node-disruption-budget.ts';
import type { Result } from '../api/result.ts';
import type { Snapshot } from '../desired/snapshot.ts';
import { scaledCount } from '../resolve/count.ts';
import { parseSelector, type Selector } from '../resolve/selector.ts';

/** How long an agent has to acknowledge a move. */
export const ACKNOWLEDGE_MS = 30_000;
/** How often a move is offered again to an agent that hasn't been heard from. */
export const OFFER_AGAIN_MS = 180_000;
/** How long a node that can't begin its move, as on a full disk, keeps other nodes waiting. */
export const STUCK_MS = 5000;
/** How long a release's first node must stay Ready after a unit's restart. Kubernetes needs a minute to notice a dead node. */
export const FIRST_NODE_MS = 90_000;
/** How late the moves caused by a deletion start, so that a rename restarts nothing. */
export const DELETION_DELAY_MS = 10_000;

export interface WaveSettings {
  byLabel: string;
  order: readonly string[];
  soakMs: number;
}

export interface Budget {
  maxUnavailable: number | string;
  failureThreshold: number | string;
  autoRollback: boolean;
  progressDeadlineMs: number;
  paused: boolean;
  /** The nodes that may move. While it doesn't parse, none may. */
  movable: Result<Selector>;
  minReadyMs: number;
  /** Whether a release's second node waits `FIRST_NODE_MS` for the first. */
  awaitsFirstNode: boolean;
  /** It is at least `minReadyMs`. */
  watchForMs: number;
  notReadyTimeoutMs: number;
  verify: readonly Verification[];
  waves?: WaveSettings;
  /** How a node is drained, should its agent ask for that. */
  drain: { timeoutMs: number; force: boolean };
}

/** The budget of a stream that has one. */
export function budgetFrom({ rollout = {}, onChange = [], mode, drain }: ConfigStreamSpec = {}): Budget {
  const { waves } = rollout;
  const minReadyMs = durationOr(rollout.minReady, 0);
  return {
    maxUnavailable: rollout.maxUnavailable ?? '10%',
    failureThreshold: rollout.failureThreshold ?? 1,
    autoRollback: rollout.autoRollback ?? true,
    progressDeadlineMs: durationOr(rollout.progressDeadline, 600_000),
    paused: rollout.paused ?? false,
    movable: parseSelector(rollout.nodeLabelSelector ?? ''),
    minReadyMs,
    awaitsFirstNode:
      rollout.minReady === undefined &&
      mode !== 'Observe' &&
      onChange.some(({ systemd, reboot }) => systemd ?? reboot),
    watchForMs: Math.max(minReadyMs, durationOr(rollout.watchFor, 120_000)),
    notReadyTimeoutMs: durationOr(rollout.notReadyTimeout, 30_000),
    verify: mode === 'Observe' ? [] : (rollout.verify ?? []),
    waves: waves && { byLabel: waves.byLabel, order: waves.order ?? [], soakMs: durationOr(waves.soak, 0) },
    drain: { timeoutMs: durationOr(drain?.timeout, 900_000), force: drain?.force ?? false },
  };
}

/** A stream has a budget when it asks for one, or when a change restarts something. */
export function budgetOf(spec: ConfigStreamSpec = {}, restartsPods = false): Budget | undefined {
  const { rollout, dependsOn, drain, onChange, onRemove, health } = spec;
  const asks = rollout ?? drain ?? health ?? (dependsOn?.length || onChange?.length || onRemove?.length);
  return asks || restartsPods ? budgetFrom(spec) : undefined;
}

export function namesStream({ streams = [] }: DisruptionBudgetSpec, stream: string): boolean {
  return streams.includes('*') || streams.includes(stream);
}

/** Whether a freeze or a window may hold the stream's changes up, even if it has no budget. */
export function isNamedByBudget({ snapshot, name }: { snapshot: Snapshot; name: string }): boolean {
  return snapshot.disruptionBudgets.some(({ spec = {} }) => namesStream(spec, name));
}

/** A NodeDisruptionBudget counts slots. So one that limits a stream by name, or by `*`, gives that stream a budget too. */
export function budgetIn(snapshot: Snapshot, stream: string): Budget | undefined {
  const { spec } = snapshot.configStreams.get(stream) ?? {};
  const isLimited = snapshot.disruptionBudgets.some(
    ({ spec: limit = {} }) => limit.maxUnavailable !== undefined && namesStream(limit, stream),
  );
  return isLimited ? budgetFrom(spec) : budgetOf(spec, snapshot.restartsPods(stream));
}

/** One of the budget's amounts among `nodes` nodes. */
export function amountOf(value: number | string, nodes: number): number {
  return Math.max(1, scaledCount(value, nodes));
}
