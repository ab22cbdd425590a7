/** No label holds users' text, so the number of series is fixed. */
import { Counter, Gauge, Histogram, type Registry } from 'prom-client';
import type { StreamReport } from '../api/kinds/node-config-state.ts';
import { ACTION_KINDS, type ActionKind } from './actions/kinds.ts';

export interface AgentMetrics {
  follow(reports: () => readonly StreamReport[]): void;
  applied(succeeded: boolean, ms: number): void;
  acted(kind: ActionKind, succeeded: boolean): void;
  drifted(repaired: boolean): void;
}

export function measureAgent(registry: Registry): AgentMetrics {
  const registers = [registry];
  let reports = (): readonly StreamReport[] => [];
  new Gauge({
    name: 'kcc_agent_streams',
    help: "The node's streams, by phase.",
    labelNames: ['phase'],
    registers,
    collect() {
      const now = reports();
      for (const phase of ['Applying', 'Ready', 'Failed']) {
        this.set({ phase }, now.filter((report) => report.phase === phase).length);
      }
    },
  });
  const applies = new Histogram({
    name: 'kcc_agent_apply_duration_seconds',
    help: 'Time from hearing of a change until it was loaded, or had failed.',
    labelNames: ['result'],
    buckets: [0.01, 0.025, 0.1, 0.25, 1, 5, 15, 60, 300],
    registers,
  });
  const actions = new Counter({
    name: 'kcc_agent_actions_total',
    help: 'Actions that ran, those of reverts too.',
    labelNames: ['kind', 'result'],
    registers,
  });
  const drift = new Counter({
    name: 'kcc_agent_drift_total',
    help: 'Times that something else had changed the files.',
    labelNames: ['result'],
    registers,
  });
  // A series that appears with its first count shows no increase.
  for (const result of ['success', 'failure']) {
    applies.zero({ result });
    for (const kind of ACTION_KINDS) actions.inc({ kind, result }, 0);
  }
  for (const result of ['repaired', 'reported']) drift.inc({ result }, 0);
  const resultOf = (succeeded: boolean): string => (succeeded ? 'success' : 'failure');
  return {
    follow: (source) => (reports = source),
    applied: (succeeded, ms) => applies.observe({ result: resultOf(succeeded) }, ms / 1000),
    acted: (kind, succeeded) => actions.inc({ kind, result: resultOf(succeeded) }),
    drifted: (repaired) => drift.inc({ result: repaired ? 'repaired' : 'reported' }),
  };
}
