/** Reads from a node's plan what it has, what it should have by now, and where it will come to rest. */
import type { Assignment } from '../api/kinds/node-config-state.ts';
import type { ReleasePlan, RenderedBundle } from '../desired/types.ts';
import { needsStreamEdit } from '../rollout/gates.ts';
import { pendingMoveOf } from '../rollout/goals/pending.ts';
import { lastWorking } from '../rollout/node/states.ts';
import type { NodePlan, StreamPlan } from './types.ts';

/** A bundle on a node, and where it came from. It is empty for no files. `rendered` is absent when no release renders the bundle any more. */
export interface Delivery extends Assignment {
  rendered?: RenderedBundle;
}

export function deliveryOf({ source }: ReleasePlan, rendered: RenderedBundle): Delivery {
  return { hash: rendered.bundle.hash, bundle: rendered.bundle.name, source, rendered };
}

function withRendered(assignment: Assignment, { candidates, node }: NodePlan): Delivery {
  const { hash, bundle, source } = assignment;
  const rendered = candidates
    .filter(({ uid }) => bundle !== undefined && (source?.uid ?? uid) === uid)
    .flatMap(({ serving: { current, stable } }) => (stable ? [current, stable] : [current]))
    .map((release) => release.render(node.facts))
    .find((one): one is RenderedBundle => one.ok && one.bundle.name === bundle);
  return { hash, bundle, source, rendered };
}

/** What the node was last given, unless it failed on that and went back. */
export function given(plan: NodePlan): Delivery {
  const { state } = plan;
  const stands = state.progress !== 'reverted' && state.progress !== 'unasked' && !state.entry?.sentBack;
  return withRendered(stands ? (state.entry ?? {}) : lastWorking(state), plan);
}

/** Whether a person, rather than the budget, keeps the node from its goal. */
function waitsForPerson(plan: NodePlan, stream: StreamPlan): boolean {
  const { node, state, move } = plan;
  const pending = move && !move.isNote ? undefined : pendingMoveOf(plan, stream);
  return (
    pending !== undefined &&
    stream.budget !== undefined &&
    needsStreamEdit({ node, state, pending }, stream.budget)
  );
}

/** What the node has once the budget has let it move. Canaries, pauses and halts still keep it back. */
export function atRest(plan: NodePlan, stream: StreamPlan): Delivery {
  const { goal, state, move, gate } = plan;
  if (goal.kind === 'held' || goal.kind === 'keep') return given(plan);
  // Only an entry has files removed, and the node has none, as after its Node was registered anew.
  if (goal.kind === 'nothing' && state.progress === 'unasked') return given(plan);
  if (stream.input.snapshot.history && waitsForPerson(plan, stream)) return given(plan);
  if (state.progress === 'reverted' && (!move || move.isNote) && !gate) return given(plan);
  if (goal.kind === 'previous') return withRendered(goal.assignment, plan);
  return goal.kind === 'bundle' ? deliveryOf(goal.release, goal.rendered) : {};
}

/** What the node should have on disk just now. */
export function due(plan: NodePlan, stream: StreamPlan): Delivery {
  const { move, state } = plan;
  if (!stream.input.snapshot.history) return atRest(plan, stream);
  const again = move?.entry?.bundle === state.entry?.bundle && move?.entry?.attempt === state.entry?.attempt;
  return !move || (again && state.progress === 'reverted')
    ? given(plan)
    : withRendered(move.entry ?? {}, plan);
}
