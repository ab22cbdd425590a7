/** Holds the nodes whose files came from a past that kcc has no record of: Katalyst's, or an earlier install's. */
import { describeRef } from '../../api/object.ts';
import type { TargetPlan } from '../../desired/types.ts';
import type { Goal, ObservedNode } from '../types.ts';

/** An invalid target goes on serving its last valid spec. Without a record that spec is unknown, so its nodes are held. */
export function holdForInvalid(target: TargetPlan | undefined): Goal | undefined {
  if (!target?.invalidity || target.record || target.expired || target.deleted) return undefined;
  const message = `${describeRef(target.ref)} is invalid, and kcc has no record of it: ${target.invalidity.message}`;
  return { kind: 'held', fault: { by: target.ref, reason: 'LastValidUnknown', message } };
}

export function holdBehindGate({ ref }: TargetPlan): Goal {
  const message = 'it has an earlier config, which kcc has no copy of: widen the canary, or resume';
  return { kind: 'held', fault: { by: ref, reason: 'RevisionUnknown', message } };
}

/**
 * A node that reports files but has no entry may have got them from a target that can't serve it now: an invalid one,
 * or its winner while that is at a gate. We hold the node, rather than give it the next target's files.
 */
export function holdUnrecorded(
  { state, winner }: ObservedNode,
  goal: Goal,
  forInvalid: Goal | undefined,
): Goal | undefined {
  const { progress, report } = state;
  if (progress !== 'unasked' || !report?.bundle || goal.kind !== 'bundle') return undefined;
  if (goal.rendered.bundle.hash === report.loadedHash || goal.release.source.ephemeral) return undefined;
  return forInvalid ?? (winner && winner !== goal.target ? holdBehindGate(winner) : undefined);
}
