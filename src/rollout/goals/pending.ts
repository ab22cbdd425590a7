/** Turns the nodes' goals into this round's moves. */
import { needsOf } from '../../api/features.ts';
import { digest } from '../../api/go-json.ts';
import type { Assignment } from '../../api/kinds/node-config-state.ts';
import { byIdentity, increment } from '../../api/maps.ts';
import { RETRY_ANNOTATION } from '../../api/names.ts';
import type { NodeFacts } from '../../api/node.ts';
import { DELETION_DELAY_MS } from '../budget.ts';
import { planRound } from '../schedule/schedule.ts';
import type { NodeState } from '../node/states.ts';
import type { ReleaseHealth } from '../release/health.ts';
import type { Clock, Mover, Round, Want } from '../types.ts';
import { goalFrom, type GoalChooser } from './choose.ts';
import { keepsFiles } from '../../desired/stream-input.ts';
import type { Goal, NodePlan, StreamPlan } from '../../plan/types.ts';

/** `kubectl delete -f` may delete a KCC a moment after its targets, and then their files stay. */
const KCC_GRACE_MS = 2000;

const orderOf = byIdentity(({ name }: NodeFacts): number => parseInt(digest(name, 12), 16));

const assignmentTo = byIdentity(
  ({ release, rendered, target }: Extract<Goal, { kind: 'bundle' }>): Assignment => {
    const { hash, name: bundle } = rendered.bundle;
    return { hash, bundle, attempt: target.record.attempt, source: release.source, release: release.id };
  },
);

/** A rollback that failed is tried again after a retry, so it takes the target's attempt. */
function assignmentFor(goal: Goal | undefined, { winner }: NodePlan): Assignment | undefined {
  if (goal?.kind === 'bundle') return assignmentTo(goal);
  if (goal?.kind !== 'previous') return undefined;
  return { ...goal.assignment, attempt: Math.max(goal.assignment.attempt ?? 1, winner?.record.attempt ?? 1) };
}

const needs = byIdentity(needsOf);

/** The features that the goal's bundle needs and the node's agent lacks, if there are any. */
function lackedFor(goal: Goal | undefined, { features = [] }: NodeState): string[] | undefined {
  if (goal?.kind !== 'bundle' || needs(goal.rendered.bundle).length === 0) return undefined;
  const lacked = needs(goal.rendered.bundle).filter((feature) => !features.includes(feature));
  return lacked.length > 0 ? lacked : undefined;
}

/** Whether the node is headed back: by a rollback, an undo, a pin, or a spec that was put back as it was. */
export function goesBack({ goal, state: { entry }, winner }: NodePlan): boolean {
  if (goal.kind === 'previous' || (winner?.record.halt && entry?.bundle)) return true;
  if (goal.kind !== 'bundle' || entry === undefined) return false;
  const { serving, record } = goal.target;
  const restores =
    goal.release === serving.current && (serving.pinned !== undefined || record.current?.restores);
  return restores === true || goal.rendered.bundle.hash === entry.previous?.hash;
}

function stableGoal(plan: NodePlan): Goal | undefined {
  const target = plan.goal.kind === 'bundle' ? plan.goal.target : plan.winner;
  return target?.serving.stable && goalFrom(target, target.serving.stable, plan);
}

/**
 * A node that is older than the release may have any files, as after its NodeConfigState was deleted. So may a Node that
 * registers again. Only its agent can tell, which then refuses the entry.
 */
function isJoining(plan: NodePlan, { input }: StreamPlan): boolean {
  const { node, state, winner } = plan;
  if (!winner || winner.serving.placement.kind === 'named' || state.report?.bundle) return false;
  if (state.entry) return state.entry.joining === true && !state.entry.bundle;
  if (!input.snapshot.history?.isNew?.(state.name)) return false;
  // A Node's time is cut to whole seconds.
  return (node.createdAt ?? 0) + 1000 > Date.parse(winner.record.current?.since ?? '');
}

function wantOf(
  plan: NodePlan,
  stream: StreamPlan,
  chooser: GoalChooser,
  deletedAt?: number,
): Want | undefined {
  const { goal, state } = plan;
  const { budget, input } = stream;
  const joinsAt = budget && isJoining(plan, stream) ? stableGoal(plan) : undefined;
  if (joinsAt?.kind === 'bundle')
    return { to: assignmentTo(joinsAt), cause: 'join', lacks: lackedFor(joinsAt, state) };

  const asked = state.progress !== 'unasked';
  const to = goal.kind === 'nothing' && (asked || !plan.winner) ? 'nothing' : assignmentFor(goal, plan);
  if (!to) return undefined;
  // The report on the earlier files may still stand, so a new attempt shows when the agent has really gone back.
  if (chooser.retracting.has(plan) && to !== 'nothing')
    return { to: { ...to, attempt: (state.entry?.attempt ?? 1) + 1 }, cause: 'retraction' };
  const lacks = lackedFor(goal, state);
  if (chooser.rollingBack.has(plan)) return { to, cause: 'rollback', goesBack: true, lacks };
  const late = goal.kind === 'bundle' && goal.release === goal.target.serving.stable;
  const want: Want = { to, goesBack: goesBack(plan), late, lacks };
  if (to !== 'nothing' && to.source?.ephemeral) return want;
  if (state.entry?.source?.ephemeral) {
    const stable = stableGoal(plan);
    const fallback = lackedFor(stable, state) ? undefined : assignmentFor(stable, plan);
    return lacks && fallback ? { to: fallback, late: true } : { ...want, stable: fallback };
  }
  const delay = budget ? DELETION_DELAY_MS : input.typed && to === 'nothing' ? KCC_GRACE_MS : undefined;
  return deletedAt === undefined || delay === undefined ? want : { ...want, notBefore: deletedAt + delay };
}

export interface MoveFacts {
  chooser: GoalChooser;
  health?: ReadonlyMap<string, ReleaseHealth>;
  clock: Clock;
}

export function planMoves(stream: StreamPlan, { chooser, health = new Map(), clock }: MoveFacts): Round {
  const deletions = new Map(stream.departed.map(({ uid, deletedAt = '' }) => [uid, Date.parse(deletedAt)]));
  const movers: Mover[] = [];
  const byTarget = new Map<string, number>();
  for (const plan of stream.nodes.values()) {
    const { node, state, winner } = plan;
    if (!winner && !state.entry) continue;
    const source = state.entry?.source?.uid;
    if (winner) increment(byTarget, winner.uid);
    if (source !== undefined && source !== winner?.uid) increment(byTarget, source);
    const want = wantOf(plan, stream, chooser, deletions.get(source ?? ''));
    movers.push({ node, state, order: orderOf(node.facts), want });
  }
  const fleet = { nodes: movers.length, byTarget };
  const keep = keepsFiles(stream.input);
  const retryToken = stream.input.configStream?.metadata.annotations?.[RETRY_ANNOTATION];
  const { name, budget } = stream;
  const verifyPods = stream.input.snapshot.verifyPods ?? false;
  return planRound(movers, { stream: name, keep, retryToken, budget, fleet, health, verifyPods, clock });
}
