/** How each NodeOverridePolicy stands, over all streams. */
import type { Readiness } from '../../api/conditions.ts';
import type { NodeOverridePolicy } from '../../api/kinds/node-override-policy.ts';
import { append } from '../../api/maps.ts';
import { POLICIES } from '../../api/names.ts';
import { countOf } from '../../api/wording.ts';
import { policyProblems } from '../../render/policies/select.ts';
import type { NodePlan, StreamPlan } from '../types.ts';
import { faultOf, heldReadiness } from './readiness.ts';

export interface PolicyOutcome {
  policy: NodeOverridePolicy;
  matchedNodes: number;
  readiness: Readiness;
}

function readinessOf(policy: NodeOverridePolicy, matched: number, held: readonly NodePlan[]): Readiness {
  const problems = policyProblems(policy);
  const stalled = heldReadiness(held);
  if (stalled) return stalled;
  if (problems.length > 0) return { state: 'stalled', reason: 'InvalidPolicy', message: problems.join('; ') };
  if (matched > 0) return { state: 'ready', reason: 'Applied', message: `it applies to ${countOf(matched)}` };
  const message = 'warning: it matches no node: check its stream, resourceSelectors and targetNodes';
  return { state: 'ready', reason: 'NoMatch', message };
}

export function policyOutcomes(
  policies: readonly NodeOverridePolicy[],
  streams: readonly StreamPlan[],
): PolicyOutcome[] {
  const matched = new Map(policies.map(({ metadata }) => [metadata.name, new Set<string>()]));
  const held = new Map<string, NodePlan[]>();
  for (const stream of policies.length > 0 ? streams : []) {
    for (const [name, node] of stream.nodes) {
      for (const policy of node.rendered?.policies ?? []) matched.get(policy)?.add(name);
      const by = faultOf(node)?.by;
      if (by?.kind === POLICIES.kind) append(held, by.name, node);
    }
  }
  return policies.map((policy) => {
    const { name } = policy.metadata;
    const matchedNodes = matched.get(name)?.size ?? 0;
    return { policy, matchedNodes, readiness: readinessOf(policy, matchedNodes, held.get(name) ?? []) };
  });
}
