import { compareUtf8 } from '../../api/go-json.ts';
import type { TargetSpec } from '../../api/kinds/target.ts';
import { canaryCutoff } from '../../resolve/count.ts';
import type { Gate } from '../gate.ts';

export function canaryOf(spec: TargetSpec): number | string | undefined {
  return spec.updateStrategy?.rollingUpdate?.canary;
}

/** What keeps a target's current revision from some nodes, and the nodes that may newly take it all the same. */
export interface CanaryLimit {
  gate: Gate;
  admitted: ReadonlySet<string>;
}

/**
 * Of the nodes that a target wins, those that have its current revision count first, and the rest are taken in
 * order of name. So nodes that join can't grow a canary.
 */
export function canaryLimit(
  spec: TargetSpec,
  won: readonly { name: string; hasRevision: boolean }[],
): CanaryLimit | undefined {
  if (spec.paused)
    return { gate: { reason: 'Paused', message: 'the target is paused' }, admitted: new Set() };
  const canary = canaryOf(spec);
  if (canary === undefined || canary === '100%') return undefined;
  const cutoff = canaryCutoff(canary, won.length);
  const others = won.filter(({ hasRevision }) => !hasRevision).map(({ name }) => name);
  const room = cutoff - (won.length - others.length);
  return {
    gate: { reason: 'Canary', message: `the canary is ${cutoff} of ${won.length} nodes` },
    admitted: new Set(room > 0 ? others.sort(compareUtf8).slice(0, room) : []),
  };
}
