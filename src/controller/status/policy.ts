import { readinessConditions } from '../../api/conditions.ts';
import { policyOutcomes } from '../../plan/status/policy.ts';
import type { StreamPlan } from '../../plan/types.ts';
import type { Context } from '../context.ts';
import { writeEach, writeStatus } from './object-writes.ts';

/** Writes the status of each policy whose streams have all been planned with it as it now is. */
export async function reconcilePolicies(context: Context, plans: readonly StreamPlan[]): Promise<void> {
  const cache = context.caches.policies;
  const seen = plans.map(({ name, input }) => ({
    name,
    specs: new Set(input.snapshot.policies.map(({ spec }) => spec)),
  }));
  const planned = [...cache.values()].filter(({ spec }) =>
    seen.every(({ name, specs }) => specs.has(spec) || (spec?.stream || name) !== name),
  );
  await writeEach(policyOutcomes(planned, plans), ({ policy, matchedNodes, readiness }) => {
    const status = {
      observedGeneration: policy.metadata.generation,
      matchedNodes,
      conditions: readinessConditions(readiness),
    };
    return writeStatus(context, cache, policy, status);
  });
}
