/** One rollout with the default budget over a large fleet, in which machines also fail by themselves. */
import { targetReadiness } from '../../../src/plan/status/target.ts';
import { seededRandom } from '../../support/random.ts';
import { files, World } from '../world.ts';

const NODES = 5000;
const TICK_MS = 20_000;
/** Undisturbed, the rollout and its last watch take about this many ticks, and all mishaps fall within them. */
const TROUBLED_TICKS = 32;
/** How long Kubernetes takes to notice what a change has done to a Node. */
const NOTICE_TICKS = 2;

/** By tick, what happens to 1% of the nodes: half die for good, and half are away for 20 to 120 s. */
function mishaps(world, random) {
  const byTick = new Map();
  const setUp = (tick, name, up) => byTick.set(tick, [...(byTick.get(tick) ?? []), { name, up }]);
  const names = [...world.nodes.keys()];
  for (let i = 0; i < NODES / 100; i++) {
    const [name] = names.splice(random.int(0, names.length - 1), 1);
    const tick = random.int(0, TROUBLED_TICKS);
    setUp(tick, name, false);
    if (random.chance(0.5)) setUp(tick + random.int(1, 6), name, true);
  }
  return byTick;
}

const isReady = (plan) => targetReadiness(plan.targets[0], plan).state === 'ready';

export function rollOutOverLargeFleet(seed, text) {
  const random = seededRandom(seed);
  const world = new World(NODES);
  world.hasKubelets = true;
  world.edit('main', { config: files('v1') });
  world.settle({ agentSteps: 2 });
  world.now += 60_000;
  world.setStream({ onChange: [{ systemd: { unit: 'containerd' } }] });
  world.edit('main', { config: files(text) });

  const planned = mishaps(world, random);
  const changedAt = new Map();
  let [plan, tick] = [undefined, 0];
  world.onRestart = (name) => changedAt.set(name, tick);
  for (; tick < 4 * TROUBLED_TICKS; tick++, world.now += tick > TROUBLED_TICKS + 8 ? 10 * TICK_MS : TICK_MS) {
    for (const { name, up } of planned.get(tick) ?? []) {
      world.agents.get(name).alive = up;
      world.setReady(name, up);
    }
    for (const [name, at] of changedAt) if (tick === at + NOTICE_TICKS) world.notice(name);
    plan = world.reconcile();
    world.stepAll();
    world.stepAll();
    const { halt } = world.record('main');
    if (halt ? world.count(text) === 0 : tick > TROUBLED_TICKS + 8 && isReady(plan)) break;
  }
  const alive = [...world.agents.values()].filter((agent) => agent.alive);
  return {
    wentThrough: alive.every(({ content }) => content === text) && isReady(plan),
    reached: [...world.agents.values()].filter(({ restarts }) => restarts.includes(text)).length,
    left: world.count(text),
  };
}
