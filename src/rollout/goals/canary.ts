/** Which nodes a target's canary admits to its current revision. */
import { compareUtf8 } from '../../api/go-json.ts';
import type { TargetSpec } from '../../api/kinds/target.ts';
import type { ServingTarget } from '../../desired/types.ts';
import { canaryCutoff } from '../../resolve/count.ts';

export function canaryOf(spec: TargetSpec): number | string | undefined {
  return spec.updateStrategy?.rollingUpdate?.canary;
}

/**
 * Whether a pause or a canary keeps the target's current release from some nodes. Neither limits a pin, which is a
 * rollback. A revision that is stable has had its canary.
 */
export function isLimited({ serving: { spec, pinned, current, stable } }: ServingTarget): boolean {
  if (pinned) return false;
  return (
    spec.paused === true ||
    ((canaryOf(spec) ?? '100%') !== '100%' && stable?.configHash !== current.configHash)
  );
}

export interface Canary {
  size: number;
  /** How many nodes it was picked from. */
  of: number;
  /** Its nodes that don't have the revision yet. */
  admitted: ReadonlySet<string>;
}

/**
 * Of the nodes that a target wins, those that have its current revision count first, and the rest are taken in
 * order of name. So nodes that join can't grow a canary.
 */
export function pickCanary(spec: TargetSpec, won: readonly { name: string; hasRevision: boolean }[]): Canary {
  const size = canaryCutoff(canaryOf(spec), won.length);
  const others = won.filter(({ hasRevision }) => !hasRevision).map(({ name }) => name);
  const room = size - (won.length - others.length);
  return { size, of: won.length, admitted: new Set(room > 0 ? others.sort(compareUtf8).slice(0, room) : []) };
}
