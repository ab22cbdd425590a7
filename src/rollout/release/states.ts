/** Judges each target's current release by the nodes that took it: whether it halts, and when it is stable. */
import { listExamples, MAX_EXAMPLE_NODES } from '../../api/limits.ts';
import { groupBy } from '../../api/maps.ts';
import { ACKNOWLEDGE_MS, type Budget } from '../budget.ts';
import type { Gate } from '../gate.ts';
import {
  hasDiverged,
  hasFailed,
  isUnderWay,
  wentDown,
  whyDown,
  type NodeState,
} from '../node/states.ts';
import {
  haltOn,
  hasTooManyFailed,
  healthOf,
  trialId,
  type ReleaseHealth,
} from './health.ts';
import type { Clock } from '../types.ts';
import type { CurrentRelease, StableRelease, TargetRecord } from '../../desired/releases/record.ts';
import type { NodePlan, ReleasePlan, ServingTarget } from '../../plan/types.ts';

/** A stable release that lived less than this was only a step within one apply. */
const FLEETING_MS = 300;

/** Whether the node has been given what the release renders for it. */
export function hasRelease({ node, state }: NodePlan, release: ReleasePlan | undefined): boolean {
  const rendered = state.entry?.bundle === undefined ? undefined : release?.render(node.facts);
  return rendered?.ok === true && rendered.bundle.name === state.entry?.bundle;
}

/**
 * Whether the target's current release has changed the node, or continues one that did. A node that it leaves as the
 * stable release has it proves nothing, for better or worse.
 */
export function tookCurrent(plan: NodePlan, { uid, record, serving }: ServingTarget): boolean {
  const { entry } = plan.state;
  if (entry?.source?.uid !== uid || entry.release === undefined || hasRelease(plan, serving.stable))
    return false;
  return entry.release === record.current?.id || hasRelease(plan, serving.current);
}

const statesOf = (plans: readonly NodePlan[]): NodeState[] => plans.map(({ state }) => state);

interface Trials {
  nodes: ReadonlyMap<string, NodePlan>;
  budget: Budget;
  clock: Clock;
}

/**
 * A stable release can halt until the last node that it changed has passed its watch. Then the release before is
 * stable again. A suspect that stays down keeps the watch open for `progressDeadline` at most.
 */
function reviewStable(target: ServingTarget, own: readonly NodePlan[], { budget, clock }: Trials): void {
  const { record, serving, won, revisions } = target;
  const { stable, formerStable, attempt } = record;
  if (!stable?.watched) return;
  const took = own.filter(({ state: { entry } }) => entry?.release === stable.id && !entry.slot?.late);
  const changed = statesOf(took).filter((state) => !hasFailed(state) || state.entry?.sentBack);
  if (hasTooManyFailed(healthOf({ changed, attempt }, budget, clock), budget, won.length)) {
    const isStored = revisions.some(({ configHash }) => configHash === formerStable?.configHash);
    const current =
      record.current?.id === stable.id ? { ...record.current, context: stable.context } : record.current;
    target.record = {
      ...record,
      current,
      stable: isStored ? formerStable : undefined,
      formerStable: undefined,
    };
    serving.stable = isStored ? serving.formerStable : undefined;
    return;
  }
  const isOpen = ({ watched, state: { entry } }: NodePlan): boolean =>
    watched && !(entry?.sentBack && clock.hasLasted(entry.sentBack.at, budget.progressDeadlineMs));
  if (!took.some(isOpen)) target.record = { ...record, stable: { ...stable, watched: undefined } };
}

/**
 * Nodes that get a stable release later, as when a selector is widened, may be unlike those that proved it. So they
 * start slowly too, and stop at the failure threshold. That halts nothing, so the nodes that have the release keep it.
 */
function healthOfLate(target: ServingTarget, late: readonly NodeState[], trials: Trials): ReleaseHealth {
  const { budget, clock } = trials;
  const changed = late.filter(
    ({ entry, progress }) =>
      progress !== 'loaded' || clock.now - Date.parse(entry?.slot?.since ?? '') < budget.progressDeadlineMs,
  );
  const health = healthOf({ changed, attempt: target.record.attempt }, budget, clock);
  if (!hasTooManyFailed(health, budget, target.won.length)) return health;
  const names = listExamples(health.failed.map(({ name }) => name).sort());
  const message = `the release failed on ${names}, which got it late: mend that and run \`kcc rollout retry\``;
  return { ...health, gate: { reason: 'Halted', message } };
}

/** Auto-repair deletes the nodes that a release kills, and their entries with them. So the record remembers suspects. */
function withLostNodes(
  current: CurrentRelease,
  took: readonly NodePlan[],
  { nodes }: Trials,
): CurrentRelease {
  const isGone = ({ name, uid }: { name: string; uid?: string }): boolean => {
    const { node } = nodes.get(name) ?? {};
    return node?.uid !== uid || (node?.leaving === true && !node.ready);
  };
  const lost = [...(current.lost ?? []), ...(current.suspects ?? []).filter(isGone).map(({ name }) => name)];
  const suspects = took
    .filter(({ state }) => state.progress === 'suspect' && wentDown(state))
    .map(({ node, state }) => ({ name: state.name, uid: node.uid }))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  const few = <T>(list: T[]): T[] | undefined =>
    list.length > 0 ? list.slice(0, MAX_EXAMPLE_NODES) : undefined;
  return { ...current, suspects: few(suspects), lost: few(lost) };
}

/** What stalls a release whose suspects keep being deleted. */
export function lossGate({ current }: TargetRecord): Gate | undefined {
  if (!current?.lost || current.lost.length < 2) return undefined;
  const message =
    `${listExamples(current.lost)} stopped being Ready on the release, and were then deleted: ` +
    'correct it, or run `kcc rollout retry`';
  return { reason: 'Stalled', message };
}

function tryCurrent(
  target: ServingTarget,
  release: CurrentRelease,
  own: readonly NodePlan[],
  trials: Trials,
): ReleaseHealth {
  const { budget, clock } = trials;
  const { record, won } = target;
  const took = own.filter((plan) => tookCurrent(plan, target));
  const health = healthOf({ changed: statesOf(took), attempt: record.attempt }, budget, clock);
  const halts = hasTooManyFailed(health, budget, won.length);
  target.record = {
    ...record,
    current:
      health.passed > 0
        ? { ...release, suspects: undefined, lost: undefined }
        : withLostNodes(release, took, trials),
    halt: halts ? haltOn(health, record.stable?.base === release.base, clock.now) : undefined,
  };
  return { ...health, gate: lossGate(target.record) };
}

/** Halts the releases that fail. Returns the health of each release that may still spread, by `trialId`. */
export function tryReleases(targets: readonly ServingTarget[], trials: Trials): Map<string, ReleaseHealth> {
  const bySource = groupBy(trials.nodes.values(), ({ state }) => state.entry?.source?.uid);
  const health = new Map<string, ReleaseHealth>();
  for (const target of targets) {
    const own = bySource.get(target.uid) ?? [];
    reviewStable(target, own, trials);
    const { current, stable, halt, attempt } = target.record;
    if (stable) {
      const took = statesOf(own).filter(({ entry }) => entry?.release === stable.id);
      const byLateness = groupBy(took, ({ entry }) => entry?.slot?.late === true);
      const changed = byLateness.get(false) ?? [];
      health.set(stable.id, healthOf({ changed, attempt }, trials.budget, trials.clock));
      health.set(trialId(stable.id, true), healthOfLate(target, byLateness.get(true) ?? [], trials));
    }
    if (current && current.id !== stable?.id && !halt)
      health.set(current.id, tryCurrent(target, current, own, trials));
  }
  return health;
}

/** Without a budget, every node is given its goal at once, and that is enough. */
function isSettled(plan: NodePlan, target: ServingTarget, budgeted: boolean): boolean {
  const { goal, state } = plan;
  if (goal.kind !== 'bundle' || goal.release !== target.serving.current) return false;
  return !budgeted || (state.progress === 'loaded' && state.entry?.bundle === goal.rendered.bundle.name);
}

/**
 * From when a release can be stable without this node, which hasn't loaded it. A stable release passes every canary
 * and never halts, so a fleet that only looks down for a moment must not make it so.
 */
function excusedFrom(plan: NodePlan, target: ServingTarget, health: ReleaseHealth | undefined): number {
  const { state, gate } = plan;
  // A node that went down on the release counts against it, unless so few did that it is taken for chance.
  if (tookCurrent(plan, target) && (isUnderWay(state) || hasFailed(state) || state.ready))
    return wentDown(state) && health?.tolerant && health.passed > 0 ? 0 : Infinity;
  if (whyDown(state) === undefined) return Infinity;
  if (gate?.reason === 'Canary' || gate?.reason === 'Paused') return Infinity;
  if (state.ready && hasDiverged(state)) return Infinity;
  if (!state.ready || state.hasAgent) return 0;
  return state.createdAt === undefined ? Infinity : Date.parse(state.createdAt) + ACKNOWLEDGE_MS;
}

export function mayBecomeStable({ serving, record, awaitsOverridden }: ServingTarget): boolean {
  return serving.stable !== serving.current && !record.halt && !awaitsOverridden && !lossGate(record);
}

/** The record of a target whose current release has become stable. */
export function asStable({ serving, record }: ServingTarget, watched: boolean, now: number): TargetRecord {
  const { id, base, configHash, partsId, context } = serving.current;
  if (!context || !record.current) return record;
  const { since, restores } = record.current;
  const stable: StableRelease = {
    id,
    base,
    configHash,
    partsId,
    context,
    since,
    watched: watched || undefined,
  };
  const fleeting = now - Date.parse(record.stable?.since ?? '') < FLEETING_MS;
  const former = (fleeting && record.formerStable) || record.stable;
  return {
    ...record,
    current: { id, base, configHash, partsId, since, restores },
    stable,
    formerStable: former && { ...former, watched: undefined },
  };
}

/**
 * Makes a release stable once all of its nodes have loaded it, down nodes aside. If there are such, one of the nodes
 * that it changes must have loaded it.
 */
export function stabilize(
  targets: readonly ServingTarget[],
  nodes: Iterable<NodePlan>,
  health: ReadonlyMap<string, ReleaseHealth> | undefined,
  clock: Clock,
): void {
  const unproven = targets.filter(mayBecomeStable);
  if (unproven.length === 0) return;
  const byGoal = groupBy(nodes, ({ goal }) => (goal.kind === 'bundle' ? goal.release : undefined));
  for (const target of unproven) {
    const { current, stable } = target.serving;
    const own = health?.get(current.id);
    const concerned = [...target.won, ...(byGoal.get(current) ?? [])];
    const open = concerned.filter((plan) => !isSettled(plan, target, health !== undefined));
    const isTried = concerned.some(
      (plan) => plan.state.progress === 'loaded' && hasRelease(plan, current) && !hasRelease(plan, stable),
    );
    if (concerned.length === 0 || (open.length > 0 && !isTried)) continue;
    const from = open.reduce(
      (last, plan) => Math.max(last, health ? excusedFrom(plan, target, own) : Infinity),
      0,
    );
    const watched = concerned.some((plan) => plan.watched && plan.state.entry?.release === current.id);
    if (clock.hasCome(from)) target.record = asStable(target, watched, clock.now);
  }
}
