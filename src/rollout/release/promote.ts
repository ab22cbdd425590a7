/** Decides when a target's current release becomes its stable one. */
import { groupBy } from '../../api/maps.ts';
import { isServing, overriddenAbove, wonBy, type Nodes } from '../../desired/desired.ts';
import type { StableRelease, TargetRecord } from '../../desired/releases/record.ts';
import type { DesiredNode, ServingTarget } from '../../desired/types.ts';
import { ACKNOWLEDGE_MS, isNamedByBudget } from '../budget.ts';
import { isLimited } from '../goals/canary.ts';
import { hasDiverged, hasFailed, isUnderWay, wentDown, whyDown } from '../node/states.ts';
import type { GoalNode, Rollout } from '../types.ts';
import { hasRelease, tookCurrent, whyNodesLost } from './states.ts';

/** A release that lasted less than this was only a step within one `kubectl apply`, so nothing goes back to it. */
const SAME_APPLY_MS = 300;

/** Without a budget, every node is given its goal at once, unless a freeze or a window holds it up. That is enough. */
function hasArrived(plan: GoalNode, target: ServingTarget, { budget, input }: Rollout): boolean {
  const { goal, state } = plan;
  if (goal.kind !== 'bundle' || goal.release !== target.serving.current) return false;
  const isGiven = state.entry?.bundle === goal.rendered.bundle.name;
  return budget ? isGiven && state.progress === 'loaded' : isGiven || !isNamedByBudget(input);
}

/**
 * The time from which a release may become stable although this node hasn't loaded it: 0 for now, `Infinity` for never.
 * A stable release passes every canary and never halts, so a fleet that only looks down for a moment must not promote it.
 */
function ignorableFrom(plan: GoalNode, target: ServingTarget, rollout: Rollout): number {
  const { state, gate } = plan;
  const health = rollout.health.get(target.serving.current.id);
  // A node that went down on the release counts against it, unless so few did that it is taken for chance.
  if (tookCurrent(plan, target) && (isUnderWay(state) || hasFailed(state) || state.ready))
    return wentDown(state) && health?.downByChance && health.passed > 0 ? 0 : Infinity;
  if (whyDown(state) === undefined) return Infinity;
  if (gate?.reason === 'Canary' || gate?.reason === 'Paused' || rollout.budget?.paused) return Infinity;
  if (state.ready && hasDiverged(state)) return Infinity;
  if (!state.ready || state.hasAgent) return 0;
  return state.createdAt === undefined ? Infinity : Date.parse(state.createdAt) + ACKNOWLEDGE_MS;
}

/**
 * Under a canary or a pause, a release isn't promoted while one of the target's nodes is overridden. When the override
 * ended, that node would get the stable release, and so slip past the canary or the pause.
 */
export function mayBecomeStable(target: ServingTarget, stream: { nodes: Nodes<DesiredNode> }): boolean {
  const { serving, record } = target;
  if (serving.stable === serving.current || record.halt || whyNodesLost(record)) return false;
  return !isLimited(target) || overriddenAbove(stream, target).length === 0;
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
  const wasBrief = now - Date.parse(record.stable?.since ?? '') < SAME_APPLY_MS;
  const former = (wasBrief && record.formerStable) || record.stable;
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
export function promoteReleases(rollout: Rollout): ServingTarget[] {
  const { budget, clock } = rollout;
  // In mid-rollout the first node that is waited for settles it, without a look at the others.
  const isAwaited = (plan: GoalNode, target: ServingTarget): boolean =>
    !hasArrived(plan, target, rollout) && ignorableFrom(plan, target, rollout) === Infinity;
  const unproven = rollout.targets
    .filter(isServing)
    .filter((target) => mayBecomeStable(target, rollout))
    .filter((target) => !wonBy(rollout, target).some((plan) => isAwaited(plan, target)));
  if (unproven.length === 0) return [];
  const byGoal = groupBy(rollout.nodes, ({ goal }) => (goal.kind === 'bundle' ? goal.release : undefined));
  return unproven.flatMap((target) => {
    const { current, stable } = target.serving;
    const concerned = [...wonBy(rollout, target), ...(byGoal.get(current) ?? [])];
    const open = concerned.filter((plan) => !hasArrived(plan, target, rollout));
    const isTried = concerned.some(
      (plan) => plan.state.progress === 'loaded' && hasRelease(plan, current) && !hasRelease(plan, stable),
    );
    if (!current.context || concerned.length === 0 || (open.length > 0 && !(budget && isTried))) return [];
    if (!clock.hasCome(open.reduce((last, plan) => Math.max(last, ignorableFrom(plan, target, rollout)), 0)))
      return [];
    const watched = concerned.some((plan) => plan.watched && plan.state.entry?.release === current.id);
    const record = asStable(target, watched, clock.now);
    return { ...target, record, serving: { ...target.serving, stable: current, formerStable: stable } };
  });
}
