/** A NodeDisruptionBudget's status. */
import { readinessConditions, type Readiness } from '../../api/conditions.ts';
import type { DisruptionBudgetStatus } from '../../api/kinds/node-disruption-budget.ts';
import { timestamp } from '../../api/object.ts';
import { countOf } from '../../api/wording.ts';
import type { Snapshot } from '../../desired/snapshot.ts';
import type { DisruptionBudget } from '../../rollout/disruption/budgets.ts';
import { FleetLimits } from '../../rollout/disruption/limits.ts';

export interface BudgetOutcome {
  budget: DisruptionBudget;
  readiness: Readiness;
  /** Its conditions have no times yet. */
  status: DisruptionBudgetStatus;
}

/** A budget that stops changes as it was told to is in good order, so only an invalid one isn't Ready. */
function readinessOf(
  { problems, paused, reason }: DisruptionBudget,
  status: DisruptionBudgetStatus,
): Readiness {
  const { nodes = 0, unavailableNodes = 0, maxUnavailable = Infinity, openUntil, nextWindow } = status;
  const ready = (reason: string, message: string): Readiness => ({ state: 'ready', reason, message });
  if (problems.length > 0) return { state: 'stalled', reason: 'Invalid', message: problems.join('; ') };
  if (paused) return ready('Frozen', `no change begins${reason ? `: ${reason}` : ''}`);
  if (nextWindow && !openUntil) return ready('Closed', `its next window opens at ${nextWindow}`);
  const counts = `${unavailableNodes} of ${countOf(nodes)} unavailable`;
  return ready(unavailableNodes >= maxUnavailable ? 'Full' : 'Open', counts);
}

/** In order of name. `wakeAt` is when time alone changes one of them. */
export function budgetOutcomes(
  snapshot: Snapshot,
  now: number,
): { outcomes: BudgetOutcome[]; wakeAt: number } {
  const limits = new FleetLimits(snapshot, now);
  const timeOf = (time = Infinity): string | undefined => {
    limits.clock.hasCome(time);
    return time < Infinity ? timestamp(time) : undefined;
  };
  const outcomes = limits.budgets.map((budget): BudgetOutcome => {
    const [{ nodes, unavailable, changing, limit }, opening] = [
      limits.usageOf(budget),
      limits.openingOf(budget),
    ];
    const status = {
      nodes,
      unavailableNodes: unavailable.size,
      changingNodes: changing.size,
      maxUnavailable: limit < Infinity ? limit : undefined,
      openUntil: timeOf(opening?.openUntil),
      nextWindow: timeOf(opening?.next),
    };
    const readiness = readinessOf(budget, status);
    return { budget, readiness, status: { ...status, conditions: readinessConditions(readiness) } };
  });
  return { outcomes, wakeAt: limits.clock.wakeAt };
}
