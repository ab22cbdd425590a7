/** Makes stale pods go, and remembers which wouldn't. A new controller learns that again by trying. */
import { PODS } from '../../api/names.ts';
import { keyOf } from '../../api/object.ts';
import type { Pod } from '../../bindings/pod.ts';
import { backoffMs } from '../../kube/backoff.ts';
import type { KubeClient } from '../../kube/client.ts';
import { ApiError, isConflict, isNotFound } from '../../kube/errors.ts';
import { evict, refusalOf } from '../../kube/eviction.ts';

export interface Blocked {
  pod: Pod;
  message: string;
  tries: number;
  retryAt: number;
}

export interface EvictorOptions {
  client: KubeClient;
  onRestart: (pod: Pod) => void;
  /** A pod has become blocked, or is so no more. */
  onBlocked: (pod: Pod) => void;
}

const FIRST_RETRY_MS = 500;
const MAX_RETRY_MS = 10_000;

function describeRefusal({ metadata }: Pod, error: ApiError): string {
  return `the eviction of pod ${keyOf(metadata)} is refused, and will be tried again: ${refusalOf(error)}`;
}

export class Evictor {
  readonly #options: EvictorOptions;
  /** By node, then by the pod's UID. `gone` covers the time until the watch shows that. */
  readonly #outcomes = new Map<string, Map<string, Blocked | 'gone'>>();

  constructor(options: EvictorOptions) {
    this.#options = options;
  }

  /** On one node, or on all. */
  blocked(node?: string): Blocked[] {
    const groups = node === undefined ? [...this.#outcomes.values()] : [this.#outcomes.get(node)];
    return groups.flatMap((group) => [...(group?.values() ?? [])]).filter((outcome) => outcome !== 'gone');
  }

  /** `pods` are all of the node's that should go. Returns when to call again, or `Infinity`. */
  async restart(node: string, pods: readonly Pod[]): Promise<number> {
    const before = this.#outcomes.get(node);
    const after = new Map<string, Blocked | 'gone'>();
    for (const pod of pods) {
      const last = before?.get(pod.uid);
      const waits = last === 'gone' || (last && pod.ready && last.retryAt > Date.now());
      if (!after.has(pod.uid)) after.set(pod.uid, waits ? last : await this.#remove(pod, last?.tries ?? 0));
    }
    const was = this.blocked(node);
    if (after.size > 0) this.#outcomes.set(node, after);
    else this.#outcomes.delete(node);
    const now = this.blocked(node);
    const messages = (list: Blocked[]): string => list.map(({ message }) => message).join('\n');
    if (messages(was) !== messages(now)) for (const { pod } of [...was, ...now]) this.#options.onBlocked(pod);
    return Math.min(...now.map(({ retryAt }) => retryAt));
  }

  async #remove(pod: Pod, tries: number): Promise<Blocked | 'gone'> {
    const { client, onRestart } = this.#options;
    const { uid, resourceVersion } = pod.metadata;
    try {
      // A disruption budget would protect a broken pod for ever. The version makes sure that it still is one.
      if (pod.ready) await evict(client, pod.metadata);
      else await client.delete(PODS, pod.metadata, { uid, resourceVersion });
      onRestart(pod);
      return 'gone';
    } catch (error) {
      if (isNotFound(error)) return 'gone';
      if (!(error instanceof ApiError) || isConflict(error)) throw error;
      const retryAt = Date.now() + backoffMs(tries + 1, FIRST_RETRY_MS, MAX_RETRY_MS);
      return { pod, message: describeRefusal(pod, error), tries: tries + 1, retryAt };
    }
  }
}
