/** `kubectl apply`, for a cluster of our own: in an order that works, and making the namespaces that are named. */
import type { Crd } from '../api/crd.ts';
import { isJsonObject, type JsonObject } from '../api/json.ts';
import { stringifyJson } from '../api/json-text.ts';
import { CRDS, LAST_APPLIED_ANNOTATION, NODES, SECRETS } from '../api/names.ts';
import type { NodeObject } from '../api/node.ts';
import { describeRef, isKind, type KubeObject, refOf, type Resource } from '../api/object.ts';
import { messageOf } from '../api/result.ts';
import { pause } from '../kube/backoff.ts';
import type { KubeClient } from '../kube/client.ts';
import { findResource } from '../kube/discovery.ts';
import { ensureNamespace } from '../kube/namespace.ts';

/** All of an object's annotations must fit in 256 KiB. */
const MAX_LAST_APPLIED_BYTES = 128 * 1024;
const SERVED_WITHIN_MS = 30_000;

export class ApplyError extends Error {
  readonly object: KubeObject;

  constructor(object: KubeObject, cause: unknown) {
    super(`${describeRef(refOf(object))}: ${messageOf(cause)}`, { cause });
    this.object = object;
  }
}

/** Returns the objects as stored, in the order given. Throws an ApplyError for the first that is refused. */
export async function applyObjects(
  client: KubeClient,
  objects: readonly KubeObject[],
): Promise<KubeObject[]> {
  const resources = new Map<string, Resource | undefined>();
  const namespaces = new Set(['default']);
  const stored = new Map<KubeObject, KubeObject>();
  const applyOne = async (object: KubeObject): Promise<void> => {
    if (isKind(object, SECRETS)) requireTextValues(object);
    const { apiVersion, kind } = object;
    const type = `${kind} in ${apiVersion}`;
    const resource = resources.get(type) ?? (await findResource(client, apiVersion, kind));
    if (!resource) throw new Error(`the cluster has no kind ${type}: add its CRD`);
    resources.set(type, resource);
    const namespace = resource.namespaced ? object.metadata.namespace || 'default' : undefined;
    if (namespace && !namespaces.has(namespace)) await ensureNamespace(client, namespace);
    if (namespace) namespaces.add(namespace);
    stored.set(object, await write(client, resource, object, namespace));
  };
  const each = async (some: KubeObject[], step: (object: KubeObject) => Promise<void>): Promise<void> => {
    for (const object of some) {
      await step(object).catch((error: unknown) => Promise.reject(new ApplyError(object, error)));
    }
  };
  const crds = objects.filter((object) => isKind(object, CRDS));
  await each(crds, applyOne);
  await each(crds, (crd) => untilServed(client, crd as Crd));
  await each(
    objects.filter((object) => !isKind(object, CRDS)),
    applyOne,
  );
  return objects.map((object) => stored.get(object) as KubeObject);
}

/** The API server would refuse these too, but it quotes the value. */
function requireTextValues(secret: KubeObject): void {
  for (const field of ['data', 'stringData']) {
    const values = (secret as unknown as JsonObject)[field] ?? {};
    if (!isJsonObject(values)) throw new Error(`${field} must be a map`);
    const key = Object.keys(values).find((each) => typeof (values[each] ?? '') !== 'string');
    if (key !== undefined) throw new Error(`the key ${key} of ${field} is no string: put it in quotes`);
  }
}

/** It writes as kubectl, with kubectl's annotation, so that the user's own `kubectl apply` can follow. */
async function write(
  client: KubeClient,
  resource: Resource,
  object: KubeObject,
  namespace?: string,
): Promise<KubeObject> {
  // A dump of another cluster has fields that only that cluster could set.
  const { name, labels, annotations, finalizers } = object.metadata;
  const { status, ...rest } = object as NodeObject;
  const { [LAST_APPLIED_ANNOTATION]: earlier, ...own } = annotations ?? {};
  const metadata = { name, namespace, labels, finalizers, annotations: own };
  const text = stringifyJson({ ...rest, metadata });
  if (Buffer.byteLength(text) < MAX_LAST_APPLIED_BYTES && resource.kind !== CRDS.kind)
    own[LAST_APPLIED_ANNOTATION] = text;
  const options = { type: 'apply', fieldManager: 'kubectl', strict: true } as const;
  const applied = await client.patch(resource, metadata, { ...rest, metadata }, options);
  // No kubelet will ever fill in the capacity and addresses that templates read.
  if (!status || !isKind(object, NODES)) return applied;
  return client.patch(resource, metadata, { status }, { subresource: 'status' });
}

async function untilServed(client: KubeClient, { spec }: Crd): Promise<void> {
  const deadline = performance.now() + SERVED_WITHIN_MS;
  for (const { name } of spec.versions.filter(({ served }) => served)) {
    while (!(await findResource(client, `${spec.group}/${name}`, spec.names.kind))) {
      if (performance.now() > deadline)
        throw new Error("the cluster doesn't serve it: do its names clash with another CRD's?");
      await pause(25);
    }
  }
}
