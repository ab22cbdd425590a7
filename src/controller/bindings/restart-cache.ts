/** Each node's pending restarts: from its NodeConfigState, or from memory until they have been written there. */
import type { NodeConfigState } from '../../api/kinds/node-config-state.ts';
import { storedRestartsOf, type PendingRestarts } from '../../bindings/pending-restarts.ts';
import { isBehind, initialRestarts } from '../../bindings/restart-progress.ts';

/** No files have this hash, so it makes the node's pods stale whatever the node has written. */
const MIXED = 'mixed';

export class RestartCache {
  /** By node, then by stream. It also restores the annotation if the NodeConfigState is deleted. */
  readonly #known = new Map<string, Map<string, PendingRestarts>>();
  /** By node: the streams whose files changed, and changed back, before we stored the first change. */
  readonly #returned = new Map<string, Set<string>>();

  get(state: NodeConfigState, stream: string): PendingRestarts | undefined {
    const node = state.metadata.name;
    const known = this.#known.get(node) ?? new Map<string, PendingRestarts>();
    const pending = storedRestartsOf(state, stream) ?? known.get(stream) ?? initialRestarts(state, stream);
    if (!pending) return undefined;
    this.#known.set(node, known.set(stream, pending));
    return this.#returned.get(node)?.has(stream) ? { ...pending, hash: MIXED } : pending;
  }

  /** Call it for every version of a NodeConfigState, since a worker may see only the last. */
  observe(previous: NodeConfigState | undefined, next: NodeConfigState, stream: string): void {
    const pending = this.get(next, stream);
    if (!pending || !previous || !isBehind(pending, previous) || isBehind(pending, next)) return;
    const before = storedRestartsOf(previous, stream);
    if (before?.hash !== pending.hash) return;
    const node = next.metadata.name;
    this.#returned.set(node, (this.#returned.get(node) ?? new Set<string>()).add(stream));
  }

  /** Call it once what `get` returned has been brought up to date and stored. */
  settle(node: string, { stream, hash }: PendingRestarts): void {
    if (hash === MIXED) this.#returned.get(node)?.delete(stream);
  }

  /** Forgets the streams that have no binding, since this would be out of date when one is added. */
  keepOnly(isBound: (stream: string) => boolean): void {
    for (const streams of [...this.#known.values(), ...this.#returned.values()]) {
      for (const stream of streams.keys()) if (!isBound(stream)) streams.delete(stream);
    }
  }

  forget(node: string): void {
    this.#known.delete(node);
    this.#returned.delete(node);
  }
}
