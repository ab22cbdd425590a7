import type { IncomingMessage } from 'node:http';
import { parseJson, stringifyJson } from '../api/json-text.ts';
import { apiVersionOf, type KubeObject, type Resource } from '../api/object.ts';
import { pause } from './backoff.ts';
import {
  PATCH_TYPES,
  type CallOptions,
  type ClientOptions,
  type DeleteOptions,
  type ListOptions,
  type Page,
  type PatchOptions,
  type RequestOptions,
} from './call-options.ts';
import { type Endpoint, Transport } from './connection/transport.ts';
import { type ApiError, isNotFound, isNotServed, refusal, retryAfterMs } from './errors.ts';
import { collectionPath, type ObjectId, objectPath, withQuery } from './paths.ts';
import { Semaphore } from './semaphore.ts';

/** Nodes are large: pages of 250 raise the peak memory of listing 5,000 by some 40 MiB. */
const PAGE_SIZE = 100;
const MAX_RETRIES = 5;
const MAX_RETRY_AFTER_MS = 30_000;

function acceptMetadata(suffix: '' | 'List'): string {
  return `application/json;as=PartialObjectMetadata${suffix};g=meta.k8s.io;v=v1,application/json`;
}

/** Items of a list, and metadata-only answers, don't say what they are. */
export function withType<T>(resource: Resource, object: T): T {
  return Object.assign(object as object, { apiVersion: apiVersionOf(resource), kind: resource.kind }) as T;
}

/** Whether a write's answer shows an object on its way out with nothing left to keep it. */
export function isGone({ metadata }: KubeObject): boolean {
  const { deletionGracePeriodSeconds } = metadata as { deletionGracePeriodSeconds?: number };
  return !!metadata.deletionTimestamp && !metadata.finalizers?.length && deletionGracePeriodSeconds === 0;
}

export class KubeClient {
  readonly server: string;
  /** The context's namespace, or the pod's. */
  readonly namespace: string;
  readonly watchTimeoutMs: number;
  /** Runs just before each write is sent, after any wait. Throw to stop the write. */
  beforeWrite?: () => void;
  /** Told of every request. `code` is 0 when no answer came. */
  onRequest?: (method: string, code: number, durationMs: number) => void;
  readonly #transport: Transport;
  readonly #inFlight: Semaphore;
  readonly #timeoutMs: number;
  readonly #userAgent: string;

  constructor(endpoint: Endpoint, options: ClientOptions = {}) {
    this.server = endpoint.server;
    this.namespace = endpoint.namespace;
    this.watchTimeoutMs = options.watchTimeoutMs ?? 60_000;
    this.#transport = new Transport(endpoint);
    this.#inFlight = new Semaphore(options.maxInFlight ?? 16);
    this.#timeoutMs = options.requestTimeoutMs ?? 30_000;
    this.#userAgent = options.userAgent ?? 'kcc';
  }

  /** Undefined if there is no such object. Throws if there is no such resource. */
  async get<T = KubeObject>(
    resource: Resource,
    id: ObjectId,
    options: CallOptions = {},
  ): Promise<T | undefined> {
    const query = options.cached ? { resourceVersion: '0' } : undefined;
    return this.#onObject<T>('GET', resource, id, { ...options, query }).catch(unlessAbsent);
  }

  async list<T = KubeObject>(resource: Resource, options: ListOptions = {}): Promise<T[]> {
    const items: T[] = [];
    for await (const page of this.pages<T>(resource, options)) items.push(...page.items);
    return items;
  }

  /** The pages of one consistent list, fetched as they are asked for. */
  async *pages<T = KubeObject>(resource: Resource, options: ListOptions = {}): AsyncGenerator<Page<T>> {
    type List = { items: T[] | null; metadata: { resourceVersion: string; continue?: string } };
    const { labelSelector, fieldSelector, pageSize = PAGE_SIZE } = options;
    const accept = options.metadataOnly ? acceptMetadata('List') : undefined;
    let next: string | undefined;
    do {
      const query = { labelSelector, fieldSelector, limit: pageSize, continue: next };
      const path = collectionPath(resource, options.namespace);
      const { items, metadata } = await this.request<List>('GET', path, { ...options, query, accept });
      next = metadata.continue;
      yield {
        items: (items ?? []).map((i) => withType(resource, i)),
        resourceVersion: metadata.resourceVersion,
      };
    } while (next);
  }

  /** With a subresource, such as `eviction` or `token`, posts to the object that `metadata` names. */
  async create<T extends KubeObject>(resource: Resource, object: T, options: CallOptions = {}): Promise<T> {
    const request = { ...options, body: object };
    if (options.subresource) return this.#onObject('POST', resource, object.metadata, request);
    const path = collectionPath(resource, object.metadata.namespace);
    return withType(resource, await this.request<T>('POST', path, request));
  }

  replace<T extends KubeObject>(resource: Resource, object: T, options: CallOptions = {}): Promise<T> {
    return this.#onObject('PUT', resource, object.metadata, { ...options, body: object });
  }

  patch<T = KubeObject>(
    resource: Resource,
    id: ObjectId,
    body: unknown,
    options: PatchOptions = {},
  ): Promise<T> {
    const { type = 'merge', fieldManager = this.#userAgent.split('/')[0] } = options;
    const query = { fieldManager, force: type === 'apply' || undefined };
    return this.#onObject('PATCH', resource, id, { body, query, contentType: PATCH_TYPES[type], ...options });
  }

  /** Returns the object if it lingers, for a finalizer or a grace period. An absent object is no error. */
  async delete<T extends KubeObject = KubeObject>(
    resource: Resource,
    id: ObjectId,
    options: DeleteOptions = {},
  ): Promise<T | undefined> {
    const { uid, resourceVersion, gracePeriodSeconds } = options;
    // When a delete has a body, the server ignores the options in its query.
    const dryRun = options.dryRun ? ['All'] : undefined;
    const body = { preconditions: { uid, resourceVersion }, gracePeriodSeconds, dryRun };
    const request = { ...options, body, metadataOnly: false };
    const answer = await this.#onObject<T>('DELETE', resource, id, request).catch(unlessAbsent);
    return answer?.metadata.deletionTimestamp && !isGone(answer) ? answer : undefined;
  }

  /** Any request. A JSON answer is parsed, and any other is returned as text. */
  request<T = unknown>(method: string, path: string, options: RequestOptions = {}): Promise<T> {
    const call = (): Promise<T> => this.#retrying(method, path, options) as Promise<T>;
    return options.exempt ? call() : this.#inFlight.run(call, options.urgent);
  }

  /** Runs one watch until the server ends it, and hands over its text as it comes. */
  async stream(
    path: string,
    options: RequestOptions,
    listener: { onOpen(): void; onText(text: string): void },
  ): Promise<void> {
    const response = await this.#open('GET', path, options);
    listener.onOpen();
    await this.#transport.read(response, (text) => listener.onText(text));
  }

  /** Ends every request and connection. */
  close(): void {
    this.#transport.close();
  }

  async #onObject<T>(method: string, resource: Resource, id: ObjectId, options: RequestOptions): Promise<T> {
    const answer = await this.request<T>(method, objectPath(resource, id, options.subresource), options);
    return options.metadataOnly ? withType(resource, answer) : answer;
  }

  /** A request keeps its slot while it waits, so a busy server slows all our requests. */
  async #retrying(method: string, path: string, options: RequestOptions): Promise<unknown> {
    for (let retries = 0; ; retries++) {
      try {
        const response = await this.#open(method, path, options);
        const text = await this.#text(response);
        return response.headers['content-type']?.includes('json') ? parseJson(text) : text;
      } catch (error) {
        const waitMs = retryAfterMs(error);
        const busy = waitMs !== undefined && [429, 503].includes((error as ApiError).code);
        if (!busy || options.retry === false || retries === MAX_RETRIES) throw error;
        const jittered = Math.min(waitMs, MAX_RETRY_AFTER_MS) * (1 + Math.random() / 4);
        await pause(jittered, options.signal ?? this.#transport.closing);
      }
    }
  }

  async #open(method: string, path: string, options: RequestOptions): Promise<IncomingMessage> {
    const { body, dryRun, strict, exempt, signal } = options;
    const query = {
      dryRun: dryRun ? 'All' : undefined,
      fieldValidation: strict ? 'Strict' : undefined,
      ...options.query,
    };
    const text = body === undefined ? undefined : stringifyJson(body);
    const headers = {
      'user-agent': this.#userAgent,
      accept: options.accept ?? (options.metadataOnly ? acceptMetadata('') : 'application/json, */*'),
      ...(text !== undefined && {
        'content-type': options.contentType ?? 'application/json',
        'content-length': Buffer.byteLength(text),
      }),
    };
    const started = performance.now();
    let code = 0;
    let sent = false;
    const beforeSend = (): void => {
      if (method !== 'GET' && !exempt && !dryRun) this.beforeWrite?.();
      sent = true;
    };
    try {
      const timeoutMs = options.timeoutMs ?? this.#timeoutMs;
      const exchange = {
        method,
        path: withQuery(path, query),
        headers,
        body: text,
        timeoutMs,
        signal,
        beforeSend,
      };
      const response = await this.#transport.open(exchange);
      code = response.statusCode ?? 0;
      if (code < 300) return response;
      throw refusal(code, await this.#text(response), path, response.headers['retry-after']);
    } finally {
      if (sent) this.onRequest?.(method, code, performance.now() - started);
    }
  }

  async #text(response: IncomingMessage): Promise<string> {
    let text = '';
    await this.#transport.read(response, (chunk) => (text += chunk));
    return text;
  }
}

function unlessAbsent(error: unknown): undefined {
  if (!isNotFound(error) || isNotServed(error)) throw error;
}
