/**
 * The one resolver. The controller and every command call it, so an explanation can't disagree with a delivery.
 * For each stream it judges the targets, ranks and renders the nodes, tries the releases, and plans the moves.
 */
import { budgetOf } from '../rollout/budget.ts';
import { hasFailed, holdsSlot, isUnderWay, whyDown } from '../rollout/node/states.ts';
import { Clock } from '../rollout/types.ts';
import { GoalChooser } from '../rollout/goals/choose.ts';
import { judgeTargets } from '../desired/targets/judge.ts';
import { Memo } from '../desired/memo.ts';
import { goesBack, planMoves } from '../rollout/goals/pending.ts';
import { isServing, rankNodes } from '../desired/targets/rank.ts';
import { streamShareOf } from '../desired/releases/releases.ts';
import { departedRecords } from './retention.ts';
import { admitTarget } from '../desired/targets/serve.ts';
import type { Snapshot } from '../desired/snapshot.ts';
import { streamInputOf, streamNames } from '../desired/stream-input.ts';
import { stabilize, tryReleases } from '../rollout/release/states.ts';
import type { NodePlan, Phase, StreamPlan } from './types.ts';
import { watchNodes } from '../rollout/node/observe.ts';

/** `queued` is true for a node that the budget has yet to move. What it failed on is then of the past. */
function phaseOf(plan: NodePlan, queued: boolean, budgeted: boolean): Phase {
  const { goal, state, gate, winner } = plan;
  const moves = plan.move !== undefined && !plan.move.isNote;
  if (goal.kind === 'held') return 'held';
  if (!winner && (state.progress === 'unasked' || goal.kind === 'keep')) return 'none';
  if (!moves && !queued && (hasFailed(state) || state.progress === 'retrying')) return 'failed';
  const busy = moves || !['loaded', 'unasked', 'reverted'].includes(state.progress);
  if (!busy && !gate) return 'ready';
  // A node that isn't Ready is still waited for if the change may be the cause, or the cure.
  const awaited =
    !state.ready &&
    (isUnderWay(state) || (budgeted && (moves || queued || holdsSlot(state)) && goesBack(plan)));
  if (whyDown(awaited ? { ...state, ready: true } : state) !== undefined) return 'down';
  return busy ? 'moving' : 'waiting';
}

function endPhaseOf({ goal }: NodePlan): Phase {
  return goal.kind === 'bundle' ? 'ready' : goal.kind === 'held' ? 'held' : 'none';
}

/** Pass the same `memo` for each plan of one stream, and only what changed is resolved and rendered again. */
export function planStream(
  snapshot: Snapshot,
  name: string,
  now: number,
  memo: Memo = new Memo(),
): StreamPlan {
  const input = streamInputOf(snapshot, name);
  const budget = budgetOf(input.configStream?.spec, snapshot.restartsPods(name));
  const share = streamShareOf(input, memo);
  const setting = { input, share, now, memo };
  const clock = new Clock(now);
  const judged = judgeTargets(input, now, memo);
  const contenders = judged.flatMap((one) => admitTarget(one, setting) ?? []);
  const { fleet, podTests } = watchNodes(input, budget, clock);
  const nodes = rankNodes(contenders, fleet, setting);
  const targets = judged.map(({ target }) => target);
  const serving = targets.filter(isServing);

  const health = budget && tryReleases(serving, { nodes, budget, clock });
  const chooser = new GoalChooser(input, targets, budget);
  for (const node of nodes.values()) node.goal = chooser.choose(node);
  memo.turn();

  const { problems, warnings, unsatisfied } = share;
  const departed = departedRecords(input, targets, nodes, now);
  const expiries = targets.flatMap(({ expiresAt, serving }) => [expiresAt, serving?.expiresAt ?? Infinity]);
  const wakeAt = expiries.reduce((first, time) => (time > now ? Math.min(first, time) : first), Infinity);
  const stream: StreamPlan = {
    name,
    input,
    budget,
    targets,
    departed,
    nodes,
    problems,
    warnings,
    unsatisfied,
    overdue: [],
    podTests,
    wakeAt,
  };
  if (!snapshot.history) {
    for (const node of nodes.values()) node.phase = endPhaseOf(node);
    return stream;
  }

  const round = planMoves(stream, { chooser, health, clock });
  for (const [nodeName, node] of nodes) {
    node.move = round.moves.get(nodeName);
    node.gate ??= round.gates.get(nodeName);
    node.phase = phaseOf(node, round.gates.has(nodeName), budget !== undefined);
  }
  stabilize(serving, nodes.values(), health, clock);
  return { ...stream, overdue: round.overdue, wakeAt: Math.min(wakeAt, clock.wakeAt) };
}

/** Plans every stream, in order of name. */
export function plan(snapshot: Snapshot, now: number): StreamPlan[] {
  return streamNames(snapshot).map((name) => planStream(snapshot, name, now));
}
