/** Stops the controller and the agents, so that neither takes what follows for an order. */
import { listExamples } from '../../api/limits.ts';
import {
  CONTROLLER,
  DAEMON_SETS,
  DEPLOYMENTS,
  LEASES,
  PODS,
  REPLICA_SETS,
  COMPONENT_LABEL,
} from '../../api/names.ts';
import type { KubeObject } from '../../api/object.ts';
import type { Lease } from '../../kube/leader-election.ts';
import { nameSelector } from '../../kube/paths.ts';
import { describe, remove, waitOut, type Removal } from './removal.ts';

const OF_CONTROLLER = `${COMPONENT_LABEL}=controller`;

/** With a wrong `-n`, the CRDs would be pulled from under a controller that still runs. */
export async function refuseOtherInstall({ client, namespace }: Removal): Promise<void> {
  const signs = [
    ...(await client.list(DEPLOYMENTS, { labelSelector: OF_CONTROLLER, metadataOnly: true })),
    ...(await client.list(LEASES, { fieldSelector: nameSelector(CONTROLLER), metadataOnly: true })),
  ];
  const isHere = ({ metadata }: KubeObject): boolean => metadata.namespace === namespace;
  const deployments = signs.filter(({ kind }) => kind === DEPLOYMENTS.kind);
  // A lease outlives its controller, so one elsewhere counts only when nothing here says otherwise.
  const other = (signs.some(isHere) ? deployments : signs).find((sign) => !isHere(sign));
  if (other) {
    throw new Error(
      `found ${describe(other)}, outside ${namespace}: pass -n ${other.metadata.namespace}, or delete it if it is left over`,
    );
  }
}

/** A pod on a node that is down never goes. Past its grace period, the lease tells whether it still works. */
function mayRun({ metadata: { deletionTimestamp } }: KubeObject): boolean {
  return deletionTimestamp === undefined || Date.parse(deletionTimestamp) > Date.now();
}

async function stopPods(removal: Removal): Promise<void> {
  const { client, namespace } = removal;
  const ours = { namespace, labelSelector: COMPONENT_LABEL, metadataOnly: true };
  for (const resource of [DEPLOYMENTS, DAEMON_SETS]) {
    for (const workload of await client.list(resource, ours)) await remove(removal, resource, workload);
  }
  await waitOut(removal, async () => {
    const controllers = { ...ours, labelSelector: OF_CONTROLLER };
    // The garbage collector would do this too, but may be far behind.
    for (const set of await client.list(REPLICA_SETS, controllers))
      await client.delete(REPLICA_SETS, set.metadata);
    const pods = (await client.list(PODS, controllers)).filter(mayRun);
    for (const { metadata } of pods) if (!metadata.deletionTimestamp) await client.delete(PODS, metadata);
    if (pods.length === 0) return undefined;
    return `the controller still runs, as ${listExamples(pods.map(describe))}: suspend whatever creates it again`;
  });
}

/** As in an election, the lease is timed by our own clock. This also finds a controller that is no pod. */
async function awaitLease(removal: Removal): Promise<void> {
  let seen: { renewTime?: string; at: number } | undefined;
  await waitOut(removal, async () => {
    const lease = await removal.client.get<Lease>(LEASES, { name: CONTROLLER, namespace: removal.namespace });
    const { holderIdentity, renewTime, leaseDurationSeconds = 0 } = lease?.spec ?? {};
    if (!holderIdentity) return undefined;
    if (!seen || seen.renewTime !== renewTime) seen = { renewTime, at: performance.now() };
    if (performance.now() > seen.at + leaseDurationSeconds * 1000) return undefined;
    return `the controller ${holderIdentity} still holds the lease ${removal.namespace}/${CONTROLLER}: stop it`;
  });
}

export async function stopDaemons(removal: Removal): Promise<void> {
  await stopPods(removal);
  await awaitLease(removal);
}
