import { readinessConditions } from '../../api/conditions.ts';
import { policyOutcomes } from '../../plan/status/policy.ts';
import type { StreamPlan } from '../../plan/types.ts';
import type { Context } from '../context.ts';
import { allOf, writeStatus } from './object-writes.ts';

/** Writes the status of each policy that all of these plans have taken in as it now is. */
export async function reconcilePolicies(context: Context, plans: readonly StreamPlan[]): Promise<void> {
  const cache = context.caches.policies;
  const specs = plans.map(({ input }) => new Set(input.snapshot.policies.map(({ spec }) => spec)));
  const planned = [...cache.values()].filter(({ spec }) => specs.every((seen) => seen.has(spec)));
  await allOf(
    policyOutcomes(planned, plans).map(({ policy, matchedNodes, readiness }) => {
      const status = {
        observedGeneration: policy.metadata.generation,
        matchedNodes,
        conditions: readinessConditions(readiness),
      };
      return writeStatus(context, cache, policy, status);
    }),
  );
}
