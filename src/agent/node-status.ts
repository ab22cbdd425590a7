import { mergeConditions, readinessConditions, type Readiness } from '../api/conditions.ts';
import { FEATURES } from '../api/features.ts';
import type { NodeConfigState, NodeConfigStateStatus, StreamReport } from '../api/kinds/node-config-state.ts';
import { listExamples } from '../api/limits.ts';
import { VERSION } from '../api/version.ts';

/** The status that the object should show. `now` dates a transition, and decides nothing. */
export function statusOf(
  object: NodeConfigState,
  reports: readonly StreamReport[],
  now: number,
): NodeConfigStateStatus {
  return {
    agent: { version: VERSION, features: FEATURES },
    observedGeneration: object.metadata.generation,
    conditions: mergeConditions(object.status?.conditions, readinessConditions(readinessOf(reports)), now),
    streams: [...reports],
  };
}

function readinessOf(reports: readonly StreamReport[]): Readiness {
  const failures = reports.filter(({ phase }) => phase === 'Failed');
  const failure = failures.find(({ retrying }) => !retrying) ?? failures[0];
  if (failure) {
    const { name, reason = 'Failed', message, retrying } = failure;
    return { state: retrying ? 'reconciling' : 'stalled', reason, message: `stream ${name}: ${message}` };
  }
  const applying = reports.filter(({ phase }) => phase === 'Applying').map(({ name }) => name);
  if (applying.length > 0)
    return { state: 'reconciling', reason: 'Applying', message: `applying ${listExamples(applying)}` };
  const remarked = reports.find(({ reason }) => reason !== undefined);
  const message = remarked ? `stream ${remarked.name}: ${remarked.message}` : 'every stream is loaded';
  return { state: 'ready', reason: remarked?.reason ?? 'Loaded', message };
}
