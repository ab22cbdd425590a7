/** Each node's accounts: as its ledger has them, or from memory until they are written there. */
import type { NodeConfigState } from '../../api/kinds/node-config-state.ts';
import { isBehind, openingAccount } from '../../bindings/restart-progress.ts';
import { storedAccount, type Account } from '../../bindings/pending-restarts.ts';

/** No files have this hash, so an account that has it is behind whatever the node has written. */
const MIXED = 'mixed';

export class Accounts {
  /** By node, then by stream. It also restores the ledger of a NodeConfigState that was deleted. */
  readonly #known = new Map<string, Map<string, Account>>();
  /** By node: the streams whose files changed, and changed back, before the ledger was told. */
  readonly #returned = new Map<string, Set<string>>();

  get(state: NodeConfigState, stream: string): Account | undefined {
    const node = state.metadata.name;
    const known = this.#known.get(node) ?? new Map<string, Account>();
    const account = storedAccount(state, stream) ?? known.get(stream) ?? openingAccount(state, stream);
    if (!account) return undefined;
    this.#known.set(node, known.set(stream, account));
    return this.#returned.get(node)?.has(stream) ? { ...account, hash: MIXED } : account;
  }

  /** Call it for every version of a NodeConfigState, since a worker may see only the last. */
  observe(previous: NodeConfigState | undefined, next: NodeConfigState, stream: string): void {
    const account = this.get(next, stream);
    if (!account || !previous || !isBehind(account, previous) || isBehind(account, next)) return;
    const before = storedAccount(previous, stream);
    if (before?.hash !== account.hash) return;
    const node = next.metadata.name;
    this.#returned.set(node, (this.#returned.get(node) ?? new Set<string>()).add(stream));
  }

  /** Says that an account which `get` gave has been brought up to date and stored. */
  settle(node: string, { stream, hash }: Account): void {
    if (hash === MIXED) this.#returned.get(node)?.delete(stream);
  }

  /** What was known of a stream that nothing binds would be out of date by the time that something does. */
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
