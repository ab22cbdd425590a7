/**
 * Plans a fleet as it will stand once its rollouts have succeeded. One plan isn't enough: a release that becomes stable
 * then goes to the nodes that fell to its target from behind another's gate.
 */
import type { KubeObject } from '../../api/object.ts';
import { isServing, wonBy } from '../../desired/desired.ts';
import { encodePolicyRecord, encodeRecord } from '../../desired/releases/record.ts';
import { encodeRevision } from '../../desired/targets/revisions.ts';
import type { ServingTarget, TargetPlan } from '../../desired/types.ts';
import { overlaid, planFleet, type Fleet, type FleetPlan } from '../../fleet/model/fleet.ts';
import { atRest } from '../../plan/delivery.ts';
import { recordWritesOf } from '../../plan/retention.ts';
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
function storedAsStable(
  stream: StreamPlan,
  promoted: Set<TargetPlan>,
  namespace: string,
  now: number,
): KubeObject[] {
  if (promoted.size === 0) return [];
  const targets = stream.targets.map((target) =>
    isServing(target) && promoted.has(target) ? { ...target, record: asStable(target, false, now) } : target,
  );
  const writes = recordWritesOf({ ...stream, targets });
  return [
    ...writes.targets.map(({ record, format }) => encodeRecord(record, namespace, format)),
    ...writes.policies.map((record) => encodePolicyRecord(record, namespace)),
    ...targets.flatMap(({ revisions }) => revisions.map((revision) => encodeRevision(revision, namespace))),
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
    const promoted = stream.targets
      .filter(isServing)
      .filter(
        (target) => fallbacks.has(target) && target.serving.current.context && becomesStable(target, stream),
      );
    return storedAsStable(stream, new Set(promoted), namespace, fleet.now);
  });
  return stored.length === 0 ? plan : planSettled({ ...fleet, objects: overlaid(fleet.objects, stored) });
}
