/** Works out the move that takes a node to its goal, and what kind of move that is. */
import type { Assignment } from '../../api/kinds/node-config-state.ts';
import { byIdentity } from '../../api/maps.ts';
import type { TargetPlan } from '../../desired/types.ts';
import { DELETION_DELAY_MS, isNamedByBudget } from '../budget.ts';
import type { NodeState } from '../node/states.ts';
import type { Goal, GoalNode, PendingMove, QueuedNode, Rollout } from '../types.ts';
import { goalFrom } from './choose.ts';

/** `kubectl delete -f` may delete a KCC a moment after its targets, and then their files stay. */
const KCC_GRACE_MS = 2000;

type Stream = Pick<Rollout, 'input' | 'targets' | 'budget' | 'clock'>;
type BundleGoal = Extract<Goal, { kind: 'bundle' }>;

/** A rollback that failed is tried again after a retry, so it takes the target's attempt. */
function assignmentFor(goal: Goal | undefined, { winner }: GoalNode): Assignment | undefined {
  if (goal?.kind === 'bundle') return goal.assignment;
  if (goal?.kind !== 'previous') return undefined;
  return { ...goal.assignment, attempt: Math.max(goal.assignment.attempt ?? 1, winner?.record.attempt ?? 1) };
}

/** The features that the goal's bundle needs and the node's agent lacks, if there are any. */
function lackedFor(goal: Goal | undefined, { features = [] }: NodeState): string[] | undefined {
  if (goal?.kind !== 'bundle' || goal.rendered.needs.length === 0) return undefined;
  const lacked = goal.rendered.needs.filter((feature) => !features.includes(feature));
  return lacked.length > 0 ? lacked : undefined;
}

/** A restored release is no way back for a node that comes from another target, or that has it and has changed itself. */
function awaitsRestore({ source, release, bundle }: Assignment, goal: BundleGoal): boolean {
  if (!source || source.ephemeral) return true;
  return (
    source.uid === goal.target.uid && (release !== goal.release.id || bundle === goal.rendered.bundle.name)
  );
}

/** Whether the node is headed back: by a rollback, an undo, a pin, or a spec that was put back as it was. */
export function goesBack({ goal, state: { entry }, undoing }: GoalNode): boolean {
  if (goal.kind === 'previous' || undoing === 'rollback') return true;
  if (goal.kind !== 'bundle' || entry === undefined) return false;
  if (entry.undo && entry.bundle === goal.rendered.bundle.name) return true;
  const { serving, record } = goal.target;
  const restores =
    goal.release === serving.current && (serving.pinned !== undefined || record.current?.restores);
  if (restores && awaitsRestore(entry, goal)) return true;
  // What a node was rolled back from is no way back, when a retry offers it again.
  return !entry.undo && goal.rendered.bundle.hash === entry.previous?.hash;
}

function stableGoal(plan: GoalNode): Goal | undefined {
  const target = plan.goal.kind === 'bundle' ? plan.goal.target : plan.winner;
  return target?.serving.stable && goalFrom(target, target.serving.stable, plan);
}

/**
 * Whether the Node is new, and so needs no slot. One that is older than the release may have files already, as after its
 * NodeConfigState was deleted. A Node that registers again looks new too, but its agent then refuses the joining entry.
 */
function isJoining(plan: GoalNode, { input }: Stream): boolean {
  const { node, state, winner } = plan;
  if (!winner || winner.serving.placement.kind === 'named' || state.report?.bundle) return false;
  if (state.entry) return state.entry.joining === true && !state.entry.bundle;
  if (!input.snapshot.history?.isNew?.(state.name)) return false;
  // A Node's time is cut to whole seconds.
  return (node.createdAt ?? 0) + 1000 > Date.parse(winner.record.current?.since ?? '');
}

const liveTargets = byIdentity(
  (targets: readonly TargetPlan[]) =>
    new Set(targets.filter(({ deleted }) => !deleted).map(({ uid }) => uid)),
);

/** When the target that the node's files came from was found deleted, if it was. */
function deletionTime({ state }: GoalNode, { input, targets, clock }: Stream): number | undefined {
  const uid = state.entry?.source?.uid ?? '';
  const record = liveTargets(targets).has(uid) || input.leaving ? undefined : input.records.get(uid);
  if (!record?.ok) return undefined;
  return record.value.deletedAt === undefined ? clock.now : Date.parse(record.value.deletedAt);
}

export function pendingMoveOf(plan: GoalNode, stream: Stream): PendingMove | undefined {
  const { goal, state } = plan;
  const { budget, input } = stream;
  const mayWait = budget !== undefined || isNamedByBudget(input);
  const joinsAt = mayWait && isJoining(plan, stream) ? stableGoal(plan) : undefined;
  if (joinsAt?.kind === 'bundle')
    return { to: joinsAt.assignment, cause: 'join', lacks: lackedFor(joinsAt, state) };

  const asked = state.progress !== 'unasked';
  const to = goal.kind === 'nothing' && (asked || !plan.winner) ? 'nothing' : assignmentFor(goal, plan);
  if (!to) return undefined;
  // The agent's last report may still name the earlier files. With a new attempt, we can tell its answer from that one.
  if (plan.undoing === 'retraction' && to !== 'nothing')
    return { to: { ...to, attempt: (state.entry?.attempt ?? 1) + 1 }, cause: 'retraction' };
  const lacks = lackedFor(goal, state);
  if (plan.undoing === 'rollback') return { to, cause: 'rollback', goesBack: true, lacks };
  const late = goal.kind === 'bundle' && goal.release === goal.target.serving.stable;
  const pending: PendingMove = { to, goesBack: goesBack(plan), late, lacks };
  if (to !== 'nothing' && to.source?.ephemeral) return pending;
  if (state.entry?.source?.ephemeral) {
    const stable = stableGoal(plan);
    const fallback = lackedFor(stable, state) ? undefined : assignmentFor(stable, plan);
    return lacks && fallback ? { to: fallback, late: true } : { ...pending, stable: fallback };
  }
  const deletedAt = deletionTime(plan, stream);
  const delay = budget ? DELETION_DELAY_MS : input.typed && to === 'nothing' ? KCC_GRACE_MS : undefined;
  return deletedAt === undefined || delay === undefined
    ? pending
    : { ...pending, notBefore: deletedAt + delay };
}

/** Whether the move is onto an override, or off one. */
export function isEphemeral({ state, pending: { to, cause } }: QueuedNode): boolean {
  if (cause === 'restart') return false;
  return Boolean(state.entry?.source?.ephemeral || (to !== 'nothing' && to.source?.ephemeral));
}
