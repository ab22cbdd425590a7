/** A reader whose answers follow the cluster: each list is made once, and then watched. */
import { jsonEqual } from '../api/json.ts';
import { NODES } from '../api/names.ts';
import { fleetNodeOf } from '../api/node.ts';
import type { KubeObject, Resource } from '../api/object.ts';
import { pause } from '../kube/backoff.ts';
import type { Selection } from '../kube/call-options.ts';
import type { KubeClient } from '../kube/client.ts';
import { Informer } from '../kube/informer.ts';
import { nameSelector, type ObjectId } from '../kube/paths.ts';
import type { Fleet } from './model/fleet.ts';
import { readCluster, type Scope } from './read-cluster.ts';
import type { Reader } from './reader.ts';

/** Time alone changes a plan too, and what is shown of it. */
const TICK_MS = 1000;
const MIN_REST_MS = 50;
/** How long it is taken for granted that the cluster lacks a kind. */
const ASK_AGAIN_MS = 5000;

function unlessHeartbeat(node: KubeObject, previous: KubeObject | undefined): KubeObject {
  return previous && jsonEqual(fleetNodeOf(node), fleetNodeOf(previous)) ? previous : node;
}

function forgetSoon(answers: Map<string, unknown>, key: string): void {
  setTimeout(() => answers.delete(key), ASK_AGAIN_MS).unref();
}

export interface WatchOptions {
  /** The least time between two readings. */
  paceMs?: (fleet: Fleet) => number;
  /** Ends the watch, also in the middle of a list. */
  signal?: AbortSignal;
}

class Watcher implements Reader {
  readonly client: KubeClient;
  readonly #once: Reader;
  readonly #caches = new Map<string, Promise<Informer>>();
  readonly #informers = new Map<string, Informer>();
  readonly #used = new Set<string>();
  readonly #resources = new Map<string, Promise<Resource | undefined>>();
  changed = new AbortController();

  constructor(once: Reader) {
    this.#once = once;
    this.client = once.client;
  }

  /** Why some answers may be out of date. */
  get fault(): Error | undefined {
    return [...this.#informers.values()].find(({ error }) => error)?.error;
  }

  async list(resource: Resource, selection: Selection = {}): Promise<KubeObject[]> {
    const key = JSON.stringify([resource, selection]);
    const cache = this.#caches.get(key) ?? this.#open(key, resource, selection);
    this.#caches.set(key, cache);
    this.#used.add(key);
    return [...(await cache).values()];
  }

  async get(resource: Resource, { name, namespace }: ObjectId): Promise<KubeObject | undefined> {
    return (await this.list(resource, { namespace, fieldSelector: nameSelector(name) }))[0];
  }

  find(apiVersion: string, kind: string): Promise<Resource | undefined> {
    const key = `${apiVersion} ${kind}`;
    const resource =
      this.#resources.get(key) ??
      this.#once.find(apiVersion, kind).then((found) => {
        if (!found) forgetSoon(this.#resources, key);
        return found;
      });
    this.#resources.set(key, resource);
    return resource;
  }

  now(): Promise<number> {
    return this.#once.now();
  }

  /** Ends the watches that the last reading had no use for. That of a deleted CRD's kind would fail for ever. */
  stopUnused(): void {
    for (const [key, informer] of this.#informers) {
      if (this.#used.has(key)) continue;
      informer.stop();
      this.#informers.delete(key);
      this.#caches.delete(key);
    }
    this.#used.clear();
  }

  stop(): void {
    this.changed.abort();
    for (const informer of this.#informers.values()) informer.stop();
  }

  /** A first list that fails is the command's failure. Later faults pass. */
  #open(key: string, resource: Resource, selection: Selection): Promise<Informer> {
    return new Promise((resolve, reject) => {
      const informer: Informer = new Informer(this.client, resource, {
        ...selection,
        transform: resource === NODES ? unlessHeartbeat : undefined,
        onChange: () => this.changed.abort(),
        onState: ({ synced, error }) => {
          if (synced) return resolve(informer);
          if (!error) return;
          informer.stop();
          this.#informers.delete(key);
          forgetSoon(this.#caches, key);
          reject(error);
        },
      });
      this.#informers.set(key, informer.start());
    });
  }
}

/** The fleet, again after each change and once a second. With a `fault`, it may be out of date. */
export async function* watchCluster(
  once: Reader,
  scope: Scope,
  { paceMs, signal }: WatchOptions = {},
): AsyncGenerator<{ fleet: Fleet; fault?: Error }> {
  const watcher = new Watcher(once);
  const stop = (): void => watcher.stop();
  signal?.addEventListener('abort', stop);
  try {
    while (!signal?.aborted) {
      watcher.changed = new AbortController();
      const fleet = await readCluster(watcher, scope);
      watcher.stopUnused();
      const started = performance.now();
      yield { fleet, fault: watcher.fault };
      // A large fleet changes all the time, and planning it must not take a whole core.
      const restMs = Math.max(MIN_REST_MS, paceMs?.(fleet) ?? 0, 2 * (performance.now() - started));
      await pause(Math.min(5 * TICK_MS, restMs), signal);
      await pause(TICK_MS, watcher.changed.signal);
    }
  } finally {
    signal?.removeEventListener('abort', stop);
    stop();
  }
}
