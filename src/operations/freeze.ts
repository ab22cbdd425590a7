/** A freeze is a paused NodeDisruptionBudget over every node and stream. */
import type { NodeDisruptionBudget } from '../api/kinds/node-disruption-budget.ts';
import { DISRUPTION_BUDGETS, FREEZE } from '../api/names.ts';
import { apiVersionOf } from '../api/object.ts';
import type { KubeClient } from '../kube/client.ts';
import { isNotServed } from '../kube/errors.ts';

const ID = { name: FREEZE };

/** Gives the freeze that stood before, if there was one. This one takes its place whole. */
export async function freeze(client: KubeClient, reason: string): Promise<NodeDisruptionBudget | undefined> {
  const before = await client.get<NodeDisruptionBudget>(DISRUPTION_BUDGETS, ID);
  const object: NodeDisruptionBudget = {
    apiVersion: apiVersionOf(DISRUPTION_BUDGETS),
    kind: DISRUPTION_BUDGETS.kind,
    metadata: ID,
    spec: { streams: ['*'], paused: true, reason },
  };
  try {
    // With no resource version in it, the patch can't lose a race against the controller's status.
    const spec = { ...object.spec, nodeLabelSelector: null, maxUnavailable: null, windows: null };
    await (before
      ? client.patch(DISRUPTION_BUDGETS, ID, { spec })
      : client.create(DISRUPTION_BUDGETS, object));
    return before;
  } catch (error) {
    if (!isNotServed(error)) throw error;
    throw new Error('the cluster has no NodeDisruptionBudgets: upgrade the install with kcc manifests', {
      cause: error,
    });
  }
}

/** Tells whether there was a freeze, and gives the other budgets that are still paused. */
export async function unfreeze(client: KubeClient): Promise<{ wasFrozen: boolean; paused: string[] }> {
  const budgets = await client.list<NodeDisruptionBudget>(DISRUPTION_BUDGETS);
  const others = budgets.filter(({ metadata }) => metadata.name !== FREEZE);
  const wasFrozen = others.length < budgets.length;
  if (wasFrozen) await client.delete(DISRUPTION_BUDGETS, ID);
  return {
    wasFrozen,
    paused: others.filter(({ spec }) => spec?.paused).map(({ metadata }) => metadata.name),
  };
}
