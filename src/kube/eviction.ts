/** Asks the API server to evict a pod, which it does only if the pod's disruption budget allows that. */
import { PODS } from '../api/names.ts';
import type { ObjectMeta } from '../api/object.ts';
import type { KubeClient } from './client.ts';
import type { ApiError } from './errors.ts';

/** It throws a conflict if another pod has taken the name, and is not sent again after a refusal. */
export async function evict(client: KubeClient, { name, namespace, uid }: ObjectMeta): Promise<void> {
  const eviction = {
    apiVersion: 'policy/v1',
    kind: 'Eviction',
    metadata: { name, namespace },
    deleteOptions: { preconditions: { uid } },
  };
  await client.create(PODS, eviction, { subresource: 'eviction', retry: false });
}

/** The cause of a refused eviction. It names the PodDisruptionBudget, if one refused. */
export function refusalOf({ message, details }: ApiError): string {
  return details?.causes?.find(({ reason }) => reason === 'DisruptionBudget')?.message ?? message;
}
