/** Which nodes a target's canary admits to its current revision. */
import { compareUtf8 } from '../../api/go-json.ts';
import type { TargetSpec } from '../../api/kinds/target.ts';
import type { FleetNode } from '../../api/node.ts';
import type { ServingTarget } from '../../desired/types.ts';
import { canaryCutoff } from '../../resolve/count.ts';
import type { WaveSettings } from '../budget.ts';
import { byWave } from '../order/waves.ts';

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
 * order of wave, and then of name. So nodes that join can't grow a canary.
 */
export function pickCanary(
  spec: TargetSpec,
  won: readonly { node: FleetNode; hasRevision: boolean }[],
  waves?: WaveSettings,
): Canary {
  const size = canaryCutoff(canaryOf(spec), won.length);
  const others = won.filter(({ hasRevision }) => !hasRevision);
  const room = size - (won.length - others.length);
  const groups = room <= 0 ? [] : waves ? byWave(waves, others).map(([, nodes]) => nodes) : [others];
  const names = groups.flatMap((nodes) => nodes.map(({ node }) => node.facts.name).sort(compareUtf8));
  return { size, of: won.length, admitted: new Set(names.slice(0, room)) };
}
