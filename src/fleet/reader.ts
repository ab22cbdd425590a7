/** How a command asks a cluster for objects: once, or from caches that follow it (watch-cluster.ts). */
import type { KubeObject, Resource } from '../api/object.ts';
import type { Selection } from '../kube/call-options.ts';
import type { KubeClient } from '../kube/client.ts';
import { findResource } from '../kube/discovery.ts';
import { ApiError } from '../kube/errors.ts';
import type { ObjectId } from '../kube/paths.ts';

export interface Reader {
  client: KubeClient;
  list(resource: Resource, selection?: Selection): Promise<KubeObject[]>;
  get(resource: Resource, id: ObjectId): Promise<KubeObject | undefined>;
  find(apiVersion: string, kind: string): Promise<Resource | undefined>;
  /** The cluster's time, by which targets expire. */
  now(): Promise<number>;
}

/** The server tells whole seconds, so this machine's clock is the better one while they agree. */
const CLOCKS_AGREE_MS = 2000;

/** Any user may ask who they are, which stores nothing, and the answer bears the server's time. */
async function clockOffset(client: KubeClient): Promise<number> {
  const body = { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' };
  const sent = Date.now();
  try {
    const path = `/apis/${body.apiVersion}/selfsubjectreviews`;
    const { metadata } = await client.request<KubeObject>('POST', path, { body });
    const time = Date.parse(metadata.creationTimestamp ?? '');
    const differs = time < sent - CLOCKS_AGREE_MS || time > Date.now() + CLOCKS_AGREE_MS;
    return differs ? time - Date.now() : 0;
  } catch (error) {
    if (error instanceof ApiError) return 0;
    throw error;
  }
}

export function readerOf(client: KubeClient): Reader {
  let offset: Promise<number> | undefined;
  return {
    client,
    list: (resource, selection) => client.list(resource, selection),
    get: (resource, id) => client.get(resource, id),
    find: (apiVersion, kind) => findResource(client, apiVersion, kind),
    now: async () => (await (offset ??= clockOffset(client))) + Date.now(),
  };
}
