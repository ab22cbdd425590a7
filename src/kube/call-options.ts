/** What the client and each of its calls can be told. */
import type { Query } from './paths.ts';

export interface ClientOptions {
  /** Requests in flight, not counting watches. */
  maxInFlight?: number;
  /** How long a request may go without a byte of its answer. */
  requestTimeoutMs?: number;
  /** The longest that one watch runs, and so about how long a dead one goes unnoticed. */
  watchTimeoutMs?: number;
  /** Also the field manager of writes, up to its first slash. */
  userAgent?: string;
}

export interface CallOptions {
  subresource?: string;
  dryRun?: boolean;
  /** Refuse unknown fields, as kubectl does, rather than drop them. */
  strict?: boolean;
  signal?: AbortSignal;
  /** Answer with `metadata` alone. */
  metadataOnly?: boolean;
  /** A read may be answered from the server's cache, which can lag. */
  cached?: boolean;
  /** Go before all requests that wait for their turn. */
  urgent?: boolean;
  /** Skip both the queue and `beforeWrite`. This is for the lease, which decides who may write. */
  exempt?: boolean;
  /** False: throw a 429 rather than wait as it asks. */
  retry?: boolean;
  timeoutMs?: number;
}

export interface RequestOptions extends CallOptions {
  query?: Query;
  body?: unknown;
  contentType?: string;
  accept?: string;
}

export interface Selection {
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
  metadataOnly?: boolean;
}

export type ListOptions = Selection & CallOptions & { pageSize?: number };

export interface Page<T> {
  items: T[];
  resourceVersion: string;
}

export interface PatchOptions extends CallOptions {
  /** `apply` takes over the fields that others manage. */
  type?: keyof typeof PATCH_TYPES;
  fieldManager?: string;
}

export interface DeleteOptions extends CallOptions {
  uid?: string;
  resourceVersion?: string;
  gracePeriodSeconds?: number;
}

export const PATCH_TYPES = {
  merge: 'application/merge-patch+json',
  json: 'application/json-patch+json',
  strategic: 'application/strategic-merge-patch+json',
  apply: 'application/apply-patch+yaml',
};
