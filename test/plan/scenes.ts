/** Ways to set a world up and to look at it, which the planner's tests share. */
import { targetReadiness } from '../../src/plan/status/target.ts';
import { files, World } from './world.ts';

/** A fleet that has settled on `v1` of the global target `main`, and is no longer watched. */
export function fleet(count, rollout = {}, more = {}) {
  const world = new World(count, { rollout, ...more });
  world.edit('main', { config: files('v1') });
  for (let plan = world.pass(5000); plan.wakeAt < Infinity;) plan = world.pass(plan.wakeAt - world.now);
  return world;
}

export const moved = (plan) =>
  [...plan.nodes.values()].filter(({ move }) => move && !move.isNote).map(({ state }) => state.name);
export const readiness = (plan, index = 0) => targetReadiness(plan.targets[index], plan);
export const restarts = (world) => [...world.agents.values()].flatMap((agent) => agent.restarts);
export const ephemeral = (...nodeNames) => ({
  ephemeralSelector: { nodeNames, lastDuration: '10m' },
  config: files('debug'),
});

/** The size of each wave, when every agent finishes before the next plan. */
export function waves(world) {
  const sizes = [];
  for (let size; (size = moved(world.reconcile()).length) > 0; sizes.push(size))
    [1, 2].forEach(() => world.stepAll());
  return sizes;
}
