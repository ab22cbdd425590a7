/** The windows and freezes that a change would have to wait for. */
import { timestamp } from '../../api/object.ts';
import type { FleetPlan } from '../../fleet/model/fleet.ts';
import { FleetLimits } from '../../rollout/disruption/limits.ts';
import { goesBack } from '../../rollout/goals/pending.ts';

export interface Delay {
  /** The NodeDisruptionBudget. */
  budget: string;
  reason: 'Frozen' | 'Window';
  /** When its next window opens. Absent for a freeze. */
  opensAt?: string;
  nodes: string[];
}

export function delaysOf(
  changes: readonly { stream: string; nodes: readonly string[] }[],
  { snapshot, streams }: FleetPlan,
  now: number,
): Delay[] {
  const limits = new FleetLimits(snapshot, now);
  return limits.budgets.flatMap((budget): Delay[] => {
    const opening = limits.openingOf(budget);
    if (!budget.paused && (!opening || opening.openUntil !== undefined)) return [];
    const waiting = changes
      .filter(({ stream }) => limits.budgetsOf(stream).includes(budget))
      .flatMap(({ stream, nodes }) => {
        const plans = streams.find(({ name }) => name === stream)?.nodes;
        return nodes.filter((name) => {
          const plan = plans?.get(name);
          const isOverride = plan?.goal.kind === 'bundle' && plan.goal.release.source.ephemeral;
          return plan && budget.selects(plan.node) && !isOverride && !goesBack(plan);
        });
      });
    const [{ name, paused }, nodes] = [budget, [...new Set(waiting)].sort()];
    const opensAt = paused ? undefined : opening && timestamp(opening.next);
    return nodes.length > 0 ? [{ budget: name, reason: paused ? 'Frozen' : 'Window', opensAt, nodes }] : [];
  });
}
