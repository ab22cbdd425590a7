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
import { readCluster, type Scope } from './read-cluster.ts';
import type { Fleet } from './model/fleet.ts';
import type { Reader } from './reader.ts';

/** Time alone changes a plan too, and what is shown of it. */
const TICK_MS = 1000;
const MIN_REST_MS = 50;

function unlessHeartbeat(node: KubeObject, previous: KubeObject | undefined): KubeObject {
  return previous && jsonEqual(fleetNodeOf(node), fleetNodeOf(previous)) ? previous : node;
}

class Watcher implements Reader {
  readonly client: KubeClient;
  readonly #once: Reader;
  readonly #caches = new Map<string, Promise<Informer>>();
  readonly #informers = new Set<Informer>();
  readonly #resources = new Map<string, Promise<Resource | undefined>>();
  changed = new AbortController();

  constructor(once: Reader) {
    this.#once = once;
    this.client = once.client;
  }

  /** Why some answers may be out of date. */
  get fault(): Error | undefined {
    return [...this.#informers].find(({ error }) => error)?.error;
  }

  async list(resource: Resource, selection: Selection = {}): Promise<KubeObject[]> {
    const key = JSON.stringify([resource, selection]);
    const cache = this.#caches.get(key) ?? this.#open(resource, selection);
    this.#caches.set(key, cache);
    return [...(await cache).values()];
  }

  async get(resource: Resource, { name, namespace }: ObjectId): Promise<KubeObject | undefined> {
    return (await this.list(resource, { namespace, fieldSelector: nameSelector(name) }))[0];
  }

  find(apiVersion: string, kind: string): Promise<Resource | undefined> {
    const key = `${apiVersion} ${kind}`;
    const resource = this.#resources.get(key) ?? this.#once.find(apiVersion, kind);
    this.#resources.set(key, resource);
    return resource;
  }

  now(): Promise<number> {
    return this.#once.now();
  }

  stop(): void {
    for (const informer of this.#informers) informer.stop();
  }

  /** A first list that fails is the command's failure. Later faults pass. */
  #open(resource: Resource, selection: Selection): Promise<Informer> {
    return new Promise((resolve, reject) => {
      const informer: Informer = new Informer(this.client, resource, {
        ...selection,
        transform: resource === NODES ? unlessHeartbeat : undefined,
        onChange: () => this.changed.abort(),
        onState: ({ synced, error }) => {
          if (synced) return resolve(informer);
          if (!error) return;
          informer.stop();
          this.#informers.delete(informer);
          reject(error);
        },
      });
      this.#informers.add(informer.start());
    });
  }
}

/** The fleet, again after each change and once a second. With a `fault`, it may be out of date. */
export async function* watchCluster(
  once: Reader,
  scope: Scope,
): AsyncGenerator<{ fleet: Fleet; fault?: Error }> {
  const watcher = new Watcher(once);
  try {
    for (;;) {
      watcher.changed = new AbortController();
      const fleet = await readCluster(watcher, scope);
      const started = performance.now();
      yield { fleet, fault: watcher.fault };
      // A large fleet changes all the time, and planning it must not take a whole core.
      await pause(Math.min(5 * TICK_MS, Math.max(MIN_REST_MS, 2 * (performance.now() - started))));
      await pause(TICK_MS, watcher.changed.signal);
    }
  } finally {
    watcher.stop();
  }
}
