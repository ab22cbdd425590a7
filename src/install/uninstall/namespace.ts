/** Empties kcc's namespaces of what the controller wrote, and deletes each if nothing else is there. */
import {
  CONFIG_MAPS,
  CONTROLLER,
  CONTROLLER_KEY,
  CONTROLLER_REVISIONS,
  LEASES,
  NAMESPACES,
  PODS,
  SECRETS,
  TYPE_LABEL,
  VERIFY,
  COMPONENT_LABEL,
} from '../../api/names.ts';
import type { KubeObject } from '../../api/object.ts';
import { messageOf } from '../../api/result.ts';
import { resourcesOf } from '../../kube/discovery.ts';
import { hasCode } from '../../kube/errors.ts';
import { collectionPath, nameSelector } from '../../kube/paths.ts';
import { describe, remove, type Removal } from './removal.ts';

/** Kubernetes puts these in a namespace unasked. */
const AUTOMATIC = ['Event', 'PodMetrics', 'ServiceAccount/default', 'ConfigMap/kube-root-ca.crt'];

export async function removeControllerState(removal: Removal): Promise<void> {
  const { client, namespace } = removal;
  for (const resource of [CONTROLLER_REVISIONS, CONFIG_MAPS]) {
    const { length } = await client.list(resource, {
      namespace,
      labelSelector: TYPE_LABEL,
      metadataOnly: true,
    });
    if (length === 0) continue;
    const all = {
      query: { labelSelector: TYPE_LABEL },
      accept: 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1',
    };
    if (!removal.dryRun) await client.request('DELETE', collectionPath(resource, namespace), all);
    removal.report(`${length} of the controller's ${resource.kind}s deleted`);
  }
  const [key] = await client.list(SECRETS, {
    namespace,
    fieldSelector: nameSelector(CONTROLLER_KEY),
    metadataOnly: true,
  });
  if (key) await remove(removal, SECRETS, key);
  const lease = await client.get(LEASES, { name: CONTROLLER, namespace });
  if (lease) await remove(removal, LEASES, lease);
}

/** They get no grace period, since one on a dead node would keep its namespace for good. */
export async function removeTestPods(removal: Removal): Promise<void> {
  const { client } = removal;
  for (const pod of await client.list(PODS, {
    namespace: VERIFY,
    labelSelector: TYPE_LABEL,
    metadataOnly: true,
  })) {
    if (!removal.dryRun) await client.delete(PODS, pod.metadata, { gracePeriodSeconds: 0 });
    removal.report(`${describe(pod)} deleted`);
  }
}

function isSomeoneElses({ kind, metadata: { name, labels = {}, ownerReferences } }: KubeObject): boolean {
  const ours =
    COMPONENT_LABEL in labels || TYPE_LABEL in labels || (kind === LEASES.kind && name === CONTROLLER);
  return (
    !ours && !ownerReferences?.length && !AUTOMATIC.includes(kind) && !AUTOMATIC.includes(`${kind}/${name}`)
  );
}

/** Why the namespace must stay, if it must. */
async function reasonToKeep({ client, namespace }: Removal): Promise<string | undefined> {
  type Groups = { groups: { versions: { groupVersion: string }[] }[] };
  const { groups } = await client.request<Groups>('GET', '/apis');
  const apiVersions = groups.flatMap(({ versions }) => versions.map(({ groupVersion }) => groupVersion));
  for (const apiVersion of ['v1', ...apiVersions]) {
    for (const resource of (await resourcesOf(client, apiVersion)).filter(({ namespaced }) => namespaced)) {
      const objects = await client
        .list(resource, { namespace, metadataOnly: true })
        .catch((error: unknown) => {
          // Some resources, such as access reviews, can't be listed and hold nothing.
          if (hasCode(error, 405) || hasCode(error, 404)) return [];
          throw error;
        });
      const other = objects.find(isSomeoneElses);
      if (other) return `it holds ${describe(other)}`;
    }
  }
  return undefined;
}

export async function removeNamespace(removal: Removal): Promise<void> {
  const namespace = await removal.client.get(NAMESPACES, { name: removal.namespace });
  if (!namespace?.metadata.labels?.[COMPONENT_LABEL] || namespace.metadata.deletionTimestamp) return;
  const reason = await reasonToKeep(removal).catch(
    (error: unknown) => `it may hold other things (${messageOf(error)})`,
  );
  if (reason === undefined) await remove(removal, NAMESPACES, namespace);
  else removal.report(`${describe(namespace)} kept: ${reason}`);
}
