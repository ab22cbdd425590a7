/**
 * Makes a plan. The controller and every command call this, so an explanation can't disagree with a delivery.
 *
 * 1. `desired` says what each node of a stream should have.
 * 2. `rolloutOf` looks at how the nodes fare, halts and promotes releases, and gives each node its goal.
 * 3. `schedule` says which nodes move now, for all streams together.
 */
import { byIdentity } from '../api/maps.ts';
import { desired } from '../desired/desired.ts';
import { Memo } from '../desired/memo.ts';
import type { Snapshot } from '../desired/snapshot.ts';
import { streamNames } from '../desired/stream-input.ts';
import { goesBack } from '../rollout/goals/pending.ts';
import { hasFailed, holdsSlot, isUnderWay, whyDown } from '../rollout/node/states.ts';
import type { OtherStreams } from '../rollout/order/dependencies.ts';
import { rolloutOf } from '../rollout/rollout.ts';
import { schedule } from '../rollout/schedule/schedule.ts';
import type { GoalNode, Move, Rollout, StreamSchedule } from '../rollout/types.ts';
import { departedRecords } from './retention.ts';
import type { NodePlan, Phase, StreamPlan } from './types.ts';

/** `queued` is true for a node that waits to be moved. It doesn't count as failed, even if its last change did fail. */
function phaseOf(plan: GoalNode, move: Move | undefined, queued: boolean, budgeted: boolean): Phase {
  const { goal, state, gate, winner } = plan;
  const moves = move !== undefined && !move.isNote;
  if (goal.kind === 'held') return 'held';
  if (!winner && (state.progress === 'unasked' || goal.kind === 'keep')) return 'none';
  if (!moves && !queued && (hasFailed(state) || state.progress === 'retrying')) return 'failed';
  const busy = moves || !['loaded', 'unasked', 'reverted'].includes(state.progress);
  if (!busy && !gate && !queued) return 'ready';
  // A node that isn't Ready is still waited for if the change may be the cause, or the cure.
  const awaited =
    !state.ready &&
    (isUnderWay(state) || (budgeted && (moves || queued || holdsSlot(state)) && goesBack(plan)));
  if (whyDown(awaited ? { ...state, ready: true } : state) !== undefined) return 'down';
  return busy ? 'moving' : 'waiting';
}

function endPhaseOf({ goal }: GoalNode): Phase {
  return goal.kind === 'bundle' ? 'ready' : goal.kind === 'held' ? 'held' : 'none';
}

/** Without history there is no `schedule`, and the plan shows the end state. */
function planOf(rollout: Rollout, schedule?: StreamSchedule): StreamPlan {
  const { input, targets, budget, clock } = rollout;
  const nodes = new Map<string, NodePlan>();
  for (const plan of rollout.nodes) {
    const { node, candidates, winner, rendered, state, watched, goal, undoing } = plan;
    const [move, queuedAt] = [schedule?.moves.get(state.name), schedule?.gates.get(state.name)];
    const phase = schedule
      ? phaseOf(plan, move, queuedAt !== undefined, budget !== undefined)
      : endPhaseOf(plan);
    const gate = queuedAt?.restart ? queuedAt : (plan.gate ?? queuedAt);
    nodes.set(state.name, {
      node,
      candidates,
      winner,
      rendered,
      state,
      watched,
      goal,
      gate,
      undoing,
      move,
      phase,
    });
  }
  // Asking the clock about each expiry has the stream planned again then.
  for (const { expiresAt, serving } of targets)
    [expiresAt, serving?.expiresAt ?? 0].forEach((time) => clock.hasCome(time));
  const departed = departedRecords(input, targets, nodes, clock.now);
  const { overdue = [], waitsForOthers = false } = schedule ?? {};
  return { ...rollout, nodes, departed, overdue, waitsForOthers, wakeAt: clock.wakeAt };
}

/** The stages that each stream goes through on its own. */
export function prepare(snapshot: Snapshot, name: string, now: number, memo: Memo = new Memo()): Rollout {
  const rollout = rolloutOf(desired(snapshot, name, now, memo), now);
  memo.forgetUnused();
  return rollout;
}

/** Looks a node up in `streams`, or else in a stream that is prepared from the snapshot when it is first asked for. */
function othersOf(streams: readonly Rollout[]): OtherStreams {
  const known = new Map(streams.map((rollout) => [rollout.name, rollout]));
  const byNode = byIdentity(({ nodes }: Rollout) => new Map(nodes.map((plan) => [plan.state.name, plan])));
  return (name, { facts }) => {
    const { input, clock } = streams[0] as Rollout;
    const rollout = known.get(name) ?? prepare(input.snapshot, name, clock.now);
    known.set(name, rollout);
    return byNode(rollout).get(facts.name);
  };
}

/** Schedules the streams together. */
export function planAll(streams: readonly Rollout[], others: OtherStreams = othersOf(streams)): StreamPlan[] {
  if (!streams[0]?.input.snapshot.history) return streams.map((rollout) => planOf(rollout));
  return schedule(streams, others).map((scheduled) => planOf(...scheduled));
}

export function planStream(snapshot: Snapshot, name: string, now: number, memo?: Memo): StreamPlan {
  return planAll([prepare(snapshot, name, now, memo)])[0] as StreamPlan;
}

/** Plans the streams of these names, or else every stream, in order of name. */
export function plan(snapshot: Snapshot, now: number, names: string[] = streamNames(snapshot)): StreamPlan[] {
  return planAll(names.map((name) => prepare(snapshot, name, now)));
}
