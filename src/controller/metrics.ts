/** The controller's own metrics. Their labels are streams, budgets and fixed words, never nodes. */
import { Counter, Gauge, Histogram, type Registry } from 'prom-client';
import { entryOf, reportOf } from '../api/kinds/node-config-state.ts';
import type { NodeDisruptionBudget } from '../api/kinds/node-disruption-budget.ts';
import { increment } from '../api/maps.ts';
import { byPhase } from '../plan/status/readiness.ts';
import { targetReadiness } from '../plan/status/target.ts';
import type { NodePlan, Phase, StreamPlan } from '../plan/types.ts';
import { filesProgress } from '../rollout/node/states.ts';
import type { Caches } from './watch/caches.ts';

const PHASES: Phase[] = ['ready', 'moving', 'waiting', 'down', 'held', 'failed'];
const TARGET_STATES = ['ready', 'reconciling', 'stalled', 'halted', 'invalid'];

type Series = [value: number | undefined, ...labels: string[]];

/** A gauge that is worked out anew for each scrape. */
function scrapedGauge(
  registry: Registry,
  config: { name: string; help: string; labelNames: string[] },
  series: () => Series[],
): void {
  new Gauge({
    ...config,
    registers: [registry],
    collect() {
      this.reset();
      for (const [value, ...labels] of series()) if (value !== undefined) this.labels(...labels).set(value);
    },
  });
}

export function measurePlans(registry: Registry, plans: () => StreamPlan[]): void {
  const gauge = (
    name: string,
    help: string,
    label: string,
    count: (plan: StreamPlan) => [string, number][],
  ): void =>
    scrapedGauge(registry, { name, help, labelNames: ['stream', label] }, () =>
      plans().flatMap((plan) => count(plan).map(([value, total]): Series => [total, plan.name, value])),
    );
  gauge('kcc_nodes', "A stream's nodes, by phase.", 'phase', ({ nodes }) => {
    const nodesIn = byPhase(nodes.values());
    return PHASES.map((phase) => [phase, nodesIn(phase).length]);
  });
  gauge('kcc_gated_nodes', "A stream's nodes that wait, by gate.", 'gate', ({ nodes }) => {
    const counts = new Map<string, number>();
    for (const { gate } of nodes.values()) if (gate) increment(counts, gate.reason);
    return [...counts];
  });
  gauge('kcc_targets', "A stream's targets, by state.", 'state', (plan) => {
    const states = plan.targets.map((target) =>
      target.invalidity ? 'invalid' : target.record?.halt ? 'halted' : targetReadiness(target, plan).state,
    );
    return TARGET_STATES.map((state) => [state, states.filter((one) => one === state).length]);
  });
}

export function measureDisruptionBudgets(registry: Registry, { disruptionBudgets }: Caches): void {
  const gauge = (name: string, help: string, valueOf: (budget: NodeDisruptionBudget) => Series[0]): void =>
    scrapedGauge(registry, { name, help, labelNames: ['budget'] }, () =>
      [...disruptionBudgets.values()].map((budget) => [valueOf(budget), budget.metadata.name]),
    );
  gauge(
    'kcc_disruption_budget_unavailable_nodes',
    'Its nodes that are changing, not Ready or cordoned.',
    ({ status }) => status?.unavailableNodes,
  );
  gauge(
    'kcc_disruption_budget_max_unavailable_nodes',
    'Its limit, as a count.',
    ({ status }) => status?.maxUnavailable,
  );
  gauge('kcc_disruption_budget_paused', 'Whether it is paused, as a freeze is.', ({ spec }) =>
    Number(spec?.paused === true),
  );
  gauge('kcc_disruption_budget_next_window_timestamp_seconds', 'When its next window opens.', ({ status }) =>
    status?.nextWindow ? Date.parse(status.nextWindow) / 1000 : undefined,
  );
}

/** Returns what to call after each move. Both ends of a delivery are timed by the controller's clock. */
export function measureDeliveries(
  registry: Registry,
  { states }: Caches,
): (stream: StreamPlan, node: NodePlan) => void {
  const common = { labelNames: ['stream'], registers: [registry] };
  const moves = new Counter({
    ...common,
    name: 'kcc_node_moves_total',
    help: 'Times that a node was given another bundle, or a removal.',
  });
  const seconds = new Histogram({
    ...common,
    name: 'kcc_delivery_duration_seconds',
    help: 'Time from giving a node a bundle until its agent reported it loaded.',
    buckets: [0.05, 0.25, 1, 5, 15, 60, 300, 900],
  });
  const givenAt = new Map<string, Map<string, number>>();
  const look = (name: string): void => {
    const [pending, state] = [givenAt.get(name), states.get(name)];
    for (const [stream, time] of pending ?? []) {
      const progress = filesProgress(entryOf(state, stream), reportOf(state, stream));
      if (progress === 'loaded') seconds.observe({ stream }, (performance.now() - time) / 1000);
      if (progress === 'loaded' || progress === 'reverted' || progress === 'unasked') pending?.delete(stream);
    }
    if (pending?.size === 0) givenAt.delete(name);
  };
  states.subscribe(look);
  return ({ name: stream }, { state, move }) => {
    if (!move?.entry || move.entry.bundle === state.stored?.bundle) return;
    moves.inc({ stream });
    givenAt.set(
      state.name,
      (givenAt.get(state.name) ?? new Map<string, number>()).set(stream, performance.now()),
    );
    // The agent's report can overtake the answer to our write.
    look(state.name);
  };
}
