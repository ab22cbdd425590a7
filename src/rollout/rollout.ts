/** The stages between what a stream's nodes should have and the scheduler. Each returns a new value. */
import { withTargets } from '../desired/desired.ts';
import type { DesiredStream } from '../desired/types.ts';
import { budgetIn } from './budget.ts';
import { Clock } from './clock.ts';
import { chooseGoals } from './goals/choose.ts';
import { observeNodes } from './node/observe.ts';
import { promoteReleases } from './release/promote.ts';
import { judgeReleases } from './release/states.ts';
import { healthOfRestart } from './restart/moves.ts';
import { restartRequestOf } from './restart/request.ts';
import type { Rollout } from './types.ts';

export function rolloutOf(stream: DesiredStream, now: number): Rollout {
  const { snapshot, configStream } = stream.input;
  const budget = budgetIn(snapshot, stream.name);
  const clock = new Clock(now);
  const { observed, ...tests } = observeNodes(stream, budget, clock);
  const { changed, health } = judgeReleases(observed, budget, clock);
  const restart = budget && configStream && restartRequestOf(configStream);
  if (restart) health.set(restart.id, healthOfRestart(restart, observed.nodes, budget, clock));
  const rollout = {
    ...chooseGoals(withTargets(observed, changed), budget),
    budget,
    restart,
    health,
    ...tests,
    clock,
  };
  const promoted = snapshot.history ? promoteReleases(rollout) : [];
  if (promoted.length === 0) return rollout;
  // A stable release passes canaries and pauses, so it may be the goal of further nodes.
  return { ...rollout, ...chooseGoals(withTargets(rollout, promoted), budget) };
}
