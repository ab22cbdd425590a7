/**
 * Plans a fleet as it will stand once its rollouts have succeeded. One plan isn't enough: a release that becomes stable
 * then goes to the nodes that fell to its target from behind another's gate.
 */
import type { KubeObject } from '../../api/object.ts';
import { isServing, wonBy } from '../../desired/desired.ts';
import { encodeRecord } from '../../desired/releases/record.ts';
import { encodeRevision } from '../../desired/targets/revisions.ts';
import type { ServingTarget } from '../../desired/types.ts';
import { overlaid, planFleet, type Fleet, type FleetPlan } from '../../fleet/model/fleet.ts';
import { atRest } from '../../plan/delivery.ts';
import type { NodePlan, StreamPlan } from '../../plan/types.ts';
import { asStable, mayBecomeStable } from '../../rollout/release/promote.ts';

function becomesStable(target: ServingTarget, stream: StreamPlan): boolean {
  const { current } = target.serving;
  const takesIt = (plan: NodePlan): boolean =>
    plan.goal.kind === 'bundle' &&
    plan.goal.release === current &&
    atRest(plan, stream).bundle === plan.goal.rendered.bundle.name;
  return (
    mayBecomeStable(target, stream) &&
    wonBy(stream, target).length > 0 &&
    wonBy(stream, target).every(takesIt)
  );
}

/** What the controller would have stored by then. */
function storedAsStable(target: ServingTarget, namespace: string, now: number): KubeObject[] {
  if (!target.serving.current.context) return [];
  return [
    encodeRecord(asStable(target, false, now), namespace),
    ...target.revisions.map((revision) => encodeRevision(revision, namespace)),
  ];
}

export function planSettled(fleet: Fleet): FleetPlan {
  const plan = planFleet(fleet);
  const namespace = fleet.historyNamespace;
  if (namespace === undefined) return plan;
  const stored = plan.streams.flatMap((stream) => {
    const gated = [...stream.nodes.values()].filter(
      ({ gate, goal, winner }) => gate && (goal.kind !== 'bundle' || goal.target !== winner),
    );
    const fallbacks = new Set(gated.flatMap(({ candidates }) => candidates.slice(1)));
    return stream.targets
      .filter(isServing)
      .filter((target) => fallbacks.has(target) && becomesStable(target, stream))
      .flatMap((target) => storedAsStable(target, namespace, fleet.now));
  });
  return stored.length === 0 ? plan : planSettled({ ...fleet, objects: overlaid(fleet.objects, stored) });
}
