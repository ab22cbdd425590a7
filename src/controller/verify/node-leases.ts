/** Finds out whether a kubelet holds a node's Lease. Each is renewed every ten seconds, so none is watched. */
import { LEASES } from '../../api/names.ts';
import { messageOf } from '../../api/result.ts';
import type { Lease } from '../../kube/leader-election.ts';
import type { Context } from '../context.ts';

const CACHE_MS = 30_000;
const TIMEOUT_MS = 5000;

interface Lookup {
  held?: boolean;
  /** The streams that wait for the answer. */
  askers: Set<string>;
}

export class NodeLeases {
  readonly #context: Context;
  readonly #poke: (stream: string) => void;
  readonly #lookups = new Map<string, Lookup>();

  constructor(context: Context, poke: (stream: string) => void) {
    this.#context = context;
    this.#poke = poke;
  }

  /** Gives `undefined` while the Lease is read, and then pokes the stream. */
  hasKubelet(node: string, stream: string): boolean | undefined {
    let lookup = this.#lookups.get(node);
    if (!lookup) {
      this.#lookups.set(node, (lookup = { askers: new Set() }));
      void this.#lookUp(node, lookup);
    }
    lookup.askers.add(stream);
    return lookup.held;
  }

  async #lookUp(node: string, lookup: Lookup): Promise<void> {
    const { client, log, signal } = this.#context;
    const id = { name: node, namespace: 'kube-node-lease' };
    try {
      const lease = await client.get<Lease>(LEASES, id, { signal, timeoutMs: TIMEOUT_MS });
      lookup.held = lease?.spec?.holderIdentity === node;
    } catch (error) {
      if (signal.aborted) return;
      log.warn({ node, error: messageOf(error) }, "can't read the node's Lease, and assumes a kubelet");
      lookup.held = true;
    }
    setTimeout(() => this.#lookups.delete(node), CACHE_MS).unref();
    for (const stream of lookup.askers) this.#poke(stream);
  }
}
