import { once } from 'node:events';
import { jsonEqual } from '../api/json.ts';
import { keyOf, type KubeObject, type ManagedFields, type Resource } from '../api/object.ts';
import { messageOf } from '../api/result.ts';
import type { CallOptions, DeleteOptions, Page } from './call-options.ts';
import { isGone, type KubeClient } from './client.ts';
import { OwnWrites, type Shown } from './informer/own-writes.ts';
import { reflect, type ReflectorOptions, type Sink } from './informer/reflector.ts';
import type { Log } from './log.ts';
import { nameSelector, type ObjectId } from './paths.ts';

export type ChangeListener<T> = (key: string, previous: T | undefined, next: T | undefined) => void;

export interface InformerState {
  /** A whole list has been read. It stays true through later faults. */
  synced: boolean;
  /** A watch is open now. */
  connected: boolean;
  /** The last fault, until a watch is open again. */
  error?: Error;
}

export interface InformerOptions<Raw, T> extends ReflectorOptions {
  /** Cuts an object down to what is kept. Return `previous` to say that nothing of interest changed. */
  transform?: (raw: Raw, previous: T | undefined) => T;
  /** What to keep of `managedFields`. By default they are dropped. */
  managers?: (entries: ManagedFields[]) => ManagedFields[];
  /** Called after the cache has changed, during the first list too. */
  onChange?: ChangeListener<T>;
  onState?: (state: InformerState) => void;
  log?: Log;
}

/** A cache of a resource's objects, by `keyOf(metadata)`, that follows the API server through any fault. */
export class Informer<Raw extends KubeObject = KubeObject, T = Raw> {
  readonly resource: Resource;
  readonly #client: KubeClient;
  readonly #options: InformerOptions<Raw, T>;
  readonly #entries = new Map<string, Shown & { value: T }>();
  readonly #listeners = new Set<ChangeListener<T>>();
  readonly #stopping = new AbortController();
  readonly #syncedOrStopped = new AbortController();
  readonly #ownWrites = new OwnWrites<Raw>({
    shown: (key) => this.#entries.get(key),
    show: (key, raw) => this.#show(key, raw),
    read: (key) => this.#read(key),
  });
  #state: InformerState = { synced: false, connected: false };
  #started = false;

  constructor(client: KubeClient, resource: Resource, options: InformerOptions<Raw, T> = {}) {
    this.#client = client;
    this.resource = resource;
    this.#options = options;
    if (options.onChange) this.#listeners.add(options.onChange);
  }

  start(): this {
    if (!this.#started)
      void reflect(this.#client, this.resource, this.#options, this.#sink(), this.#stopping.signal);
    this.#started = true;
    return this;
  }

  /** Stops for good, at once. No listener is called afterwards. */
  stop(): void {
    this.#stopping.abort();
    this.#ownWrites.clear();
    this.#state = { ...this.#state, connected: false };
    this.#syncedOrStopped.abort();
  }

  get(key: string): T | undefined {
    return this.#entries.get(key)?.value;
  }

  keys(): IterableIterator<string> {
    return this.#entries.keys();
  }

  *values(): IterableIterator<T> {
    for (const { value } of this.#entries.values()) yield value;
  }

  get size(): number {
    return this.#entries.size;
  }

  get synced(): boolean {
    return this.#state.synced;
  }

  get connected(): boolean {
    return this.#state.connected;
  }

  get error(): Error | undefined {
    return this.#state.error;
  }

  /** True once synced. False if the informer stops, or the signal aborts, before that. */
  async whenSynced(signal?: AbortSignal): Promise<boolean> {
    const done = this.#syncedOrStopped.signal;
    if (!done.aborted) await once(done, 'abort', { signal }).catch(() => undefined);
    return this.synced;
  }

  /** Returns the function that ends the subscription. */
  subscribe(listener: ChangeListener<T>): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /**
   * Passes on the outcome of a write that has just been sent: undefined for a delete. By then the cache shows
   * that write or something newer, and it never goes back.
   */
  async track<R extends Raw | undefined>(key: string, request: Promise<R>): Promise<R> {
    const remaining = request.then((raw) => (raw && !isGone(raw) ? { ...raw } : undefined));
    await this.#ownWrites.track(key, remaining);
    return request;
  }

  /** This and the three below write through the cache: see `track`. */
  create(object: Raw, options?: CallOptions): Promise<Raw> {
    return this.track(keyOf(object.metadata), this.#client.create(this.resource, object, options));
  }

  replace(object: Raw): Promise<Raw> {
    return this.track(keyOf(object.metadata), this.#client.replace(this.resource, object));
  }

  patch(id: ObjectId, body: object, options?: CallOptions): Promise<Raw> {
    return this.track(keyOf(id), this.#client.patch<Raw>(this.resource, id, body, options));
  }

  delete(id: ObjectId, options?: DeleteOptions): Promise<Raw | undefined> {
    return this.track(keyOf(id), this.#client.delete<Raw>(this.resource, id, options));
  }

  #sink(): Sink<Raw> {
    const { log } = this.#options;
    const fields = { resource: this.resource.plural };
    return {
      replace: (pages) => this.#takeList(pages),
      onEvent: ({ type, object }) => {
        const key = keyOf(object.metadata);
        const deleted = type === 'DELETED';
        if (this.#ownWrites.admitsEvent(key, object, deleted)) this.#show(key, deleted ? undefined : object);
      },
      onConnected: () => {
        if (this.error) log?.info(fields, 'watching again');
        if (!this.connected) this.#setState({ synced: true, connected: true });
      },
      onError: (error) => {
        const level = error.message === this.error?.message ? 'debug' : 'warn';
        log?.[level]({ ...fields, error: error.message }, "can't watch, and will try again");
        this.#setState({ synced: this.synced, connected: false, error });
      },
    };
  }

  async #takeList(pages: AsyncIterable<Page<Raw>>): Promise<string> {
    const listed = new Set<string>();
    let version = '';
    this.#ownWrites.listBegins();
    for await (const page of pages) {
      version = page.resourceVersion;
      for (const raw of page.items) {
        const key = keyOf(raw.metadata);
        listed.add(key);
        if (this.#ownWrites.admitsListed(key, raw)) this.#show(key, raw);
      }
    }
    for (const key of new Set([...this.#entries.keys(), ...this.#ownWrites.keys()])) {
      if (!listed.has(key) && this.#ownWrites.admitsListed(key, undefined)) this.#show(key, undefined);
    }
    this.#ownWrites.listEnded();
    if (!this.synced) this.#setState({ synced: true, connected: false });
    return version;
  }

  async #read(key: string): Promise<Raw | undefined> {
    const { labelSelector, fieldSelector, metadataOnly } = this.#options;
    const [name = '', namespace] = key.split('/').reverse();
    const [raw] = await this.#client.list<Raw>(this.resource, {
      namespace,
      labelSelector,
      fieldSelector: fieldSelector ? `${fieldSelector},${nameSelector(name)}` : nameSelector(name),
      metadataOnly,
      signal: this.#stopping.signal,
    });
    return raw;
  }

  #show(key: string, raw: Raw | undefined): void {
    const previous = this.get(key);
    this.#guarded(key, () => {
      if (raw === undefined) this.#entries.delete(key);
      else {
        const { resourceVersion: version, uid } = raw.metadata;
        this.#entries.set(key, { version, uid, value: this.#transform(raw, previous) });
      }
    });
    const next = this.get(key);
    if (next === previous) return;
    for (const listener of this.#listeners) this.#guarded(key, () => listener(key, previous, next));
  }

  #transform(whole: Raw, previous: T | undefined): T {
    const { transform, managers, metadataOnly } = this.#options;
    const { managedFields, ...rest } = whole.metadata;
    const metadata = managers && managedFields ? { ...rest, managedFields: managers(managedFields) } : rest;
    const { apiVersion, kind } = whole;
    const raw = (metadataOnly ? { apiVersion, kind, metadata } : { ...whole, metadata }) as Raw;
    if (transform) return transform(raw, previous);
    return (jsonEqual(raw, previous) ? previous : raw) as T;
  }

  #setState(state: InformerState): void {
    this.#guarded('', () => {
      this.#state = state;
      if (state.synced) this.#syncedOrStopped.abort();
      this.#options.onState?.(state);
    });
  }

  /** A bug that one object sets off must not stop the news of all the others. */
  #guarded(key: string, callback: () => void): void {
    if (this.#stopping.signal.aborted) return;
    try {
      callback();
    } catch (error) {
      const fields = { resource: this.resource.plural, key, err: error };
      if (this.#options.log) this.#options.log.error(fields, "can't handle a change");
      else process.emitWarning(`can't handle a change of ${this.resource.kind} ${key}: ${messageOf(error)}`);
    }
  }
}
