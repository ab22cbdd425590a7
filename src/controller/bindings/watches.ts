/** The watches that bindings need: each in one namespace, and only while a binding there needs it. */
import { jsonEqual } from '../../api/json.ts';
import type { ConfigBinding } from '../../api/kinds/config-binding.ts';
import { PODS } from '../../api/names.ts';
import type { KubeObject } from '../../api/object.ts';
import { podOf, type Pod, type PodObject } from '../../bindings/pod.ts';
import { workloadOf, type Workload } from '../../bindings/workload.ts';
import { backoffMs, pause } from '../../kube/backoff.ts';
import type { KubeClient } from '../../kube/client.ts';
import { findResource } from '../../kube/discovery.ts';
import { isForbidden, isNotServed } from '../../kube/errors.ts';
import { Informer } from '../../kube/informer.ts';
import type { Log } from '../../kube/log.ts';

/** Only `pending` is waited for. `denied` and `unserved` may last, and are reported. */
export type WatchState = 'synced' | 'pending' | 'denied' | 'unserved';

function watchStateOf({ error, synced }: { error?: Error; synced: boolean }): WatchState {
  if (isForbidden(error)) return 'denied';
  if (isNotServed(error)) return 'unserved';
  return synced ? 'synced' : 'pending';
}

export interface WatchOptions {
  client: KubeClient;
  log: Log;
  /** Something other than a pod has changed in the namespace: a workload, or what can be seen there. */
  onNamespace: (namespace: string) => void;
  onPod: (node: string) => void;
}

/** All of a workload but its resource version, which changes with every status. */
function withoutVersion(workload: Workload | undefined): object | undefined {
  return workload && { ...workload, metadata: { ...workload.metadata, resourceVersion: undefined } };
}

export class WorkloadWatch {
  informer?: Informer<KubeObject, Workload>;
  #discovery: { state: WatchState; error?: Error } = { state: 'pending' };
  readonly #stopping = new AbortController();

  constructor(binding: ConfigBinding, options: WatchOptions) {
    void this.#discover(binding, options);
  }

  get state(): WatchState {
    return this.informer ? watchStateOf(this.informer) : this.#discovery.state;
  }

  get error(): Error | undefined {
    return (this.informer ?? this.#discovery).error;
  }

  values(): Workload[] {
    return this.state === 'synced' ? [...(this.informer?.values() ?? [])] : [];
  }

  stop(): void {
    this.#stopping.abort();
    this.informer?.stop();
  }

  /** The kind's CRD may be installed after the binding. */
  async #discover(
    { metadata, spec }: ConfigBinding,
    { client, log, onNamespace }: WatchOptions,
  ): Promise<void> {
    const { namespace = '' } = metadata;
    const { signal } = this.#stopping;
    const changed = (): void => onNamespace(namespace);
    for (let tries = 1; !signal.aborted; tries++) {
      try {
        const resource = await findResource(client, spec.application.apiVersion, spec.application.kind);
        if (signal.aborted) return;
        if (resource?.namespaced) {
          this.informer = new Informer<KubeObject, Workload>(client, resource, {
            namespace,
            log,
            transform: workloadOf,
            onChange: (_, previous, next) =>
              jsonEqual(withoutVersion(previous), withoutVersion(next)) || changed(),
            onState: changed,
          }).start();
          return;
        }
        this.#discovery = { state: 'unserved' };
      } catch (error) {
        this.#discovery = { state: 'pending', error: error as Error };
      }
      changed();
      await pause(backoffMs(tries, 500, 10_000), signal);
    }
  }
}

class PodWatch {
  readonly informer: Informer<PodObject, Pod>;
  readonly #byNode = new Map<string, Set<Pod>>();

  constructor(namespace: string, { client, log, onNamespace, onPod }: WatchOptions) {
    this.informer = new Informer<PodObject, Pod>(client, PODS, {
      namespace,
      log,
      transform: podOf,
      onState: () => onNamespace(namespace),
      onChange: (_, previous, next) => {
        if (previous?.node) this.#drop(previous.node, previous);
        if (next?.node)
          this.#byNode.set(next.node, (this.#byNode.get(next.node) ?? new Set<Pod>()).add(next));
        for (const node of new Set([previous?.node, next?.node])) if (node) onPod(node);
      },
    }).start();
  }

  get state(): WatchState {
    return watchStateOf(this.informer);
  }

  on(node: string): Iterable<Pod> {
    return this.#byNode.get(node) ?? [];
  }

  stop(): void {
    this.informer.stop();
  }

  #drop(node: string, pod: Pod): void {
    const pods = this.#byNode.get(node);
    pods?.delete(pod);
    if (pods?.size === 0) this.#byNode.delete(node);
  }
}

const workloadKey = ({ metadata, spec: { application } }: ConfigBinding): string =>
  JSON.stringify([metadata.namespace, application.apiVersion, application.kind]);

export const namespaceOf = ({ metadata }: ConfigBinding): string => metadata.namespace ?? '';

function keepOnly<W extends { stop(): void }>(
  watches: Map<string, W>,
  wanted: ReadonlyMap<string, ConfigBinding>,
  start: (binding: ConfigBinding) => W,
): void {
  for (const [key, watch] of watches) {
    if (wanted.has(key)) continue;
    watch.stop();
    watches.delete(key);
  }
  for (const [key, binding] of wanted) if (!watches.has(key)) watches.set(key, start(binding));
}

export class Watches {
  readonly #options: WatchOptions;
  readonly #workloads = new Map<string, WorkloadWatch>();
  readonly #pods = new Map<string, PodWatch>();

  constructor(options: WatchOptions) {
    this.#options = options;
  }

  /** Watches the workloads of `projecting` and the pods of `restarting`, and no others. */
  follow(projecting: readonly ConfigBinding[], restarting: readonly ConfigBinding[]): void {
    keepOnly(
      this.#workloads,
      new Map(projecting.map((binding) => [workloadKey(binding), binding])),
      (binding) => new WorkloadWatch(binding, this.#options),
    );
    keepOnly(
      this.#pods,
      new Map(restarting.map((binding) => [namespaceOf(binding), binding])),
      (binding) => new PodWatch(namespaceOf(binding), this.#options),
    );
  }

  workloadsOf(binding: ConfigBinding): WorkloadWatch | undefined {
    return this.#workloads.get(workloadKey(binding));
  }

  podsIn(namespace = ''): PodWatch | undefined {
    return this.#pods.get(namespace);
  }
}
