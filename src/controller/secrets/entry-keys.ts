/**
 * Gives each entry the keys to its bundle's secrets, just before the entry is written. The planner knows nothing of
 * keys, so they follow a node through every kind of move.
 */
import type { StreamEntry, WrappedKey } from '../../api/kinds/node-config-state.ts';
import { keyOf } from '../../api/object.ts';
import { messageOf } from '../../api/result.ts';
import { keyIdOf, versionsIn } from '../../api/secret.ts';
import { wrapKey } from '../../secrets/wrapping.ts';
import type { Context } from '../context.ts';
import type { NodeStates } from '../deliver/node-states.ts';
import type { SecretWatches } from './secret-watches.ts';

/** The entry that a node is to have, and the one that it has. */
export interface Keyed {
  node: string;
  entry: StreamEntry;
  stored?: StreamEntry;
  /** Whether the node's own target renders the entry's bundle. */
  isRendered: () => boolean;
}

export class EntryKeys {
  readonly #context: Context;
  readonly #watches: SecretWatches;
  readonly #states: NodeStates;

  constructor(context: Context, watches: SecretWatches, states: NodeStates) {
    [this.#context, this.#watches, this.#states] = [context, watches, states];
  }

  get canWrap(): boolean {
    return this.#watches.key !== undefined;
  }

  /** Whether `withKeys` could change the entry. */
  concerns({ entry, stored }: Keyed): boolean {
    return stored?.keys !== undefined || this.#versionsOf(entry.bundle).length > 0;
  }

  /** The versions whose keys the node should be given and lacks, as after it has made itself a new key. */
  missing(keyed: Keyed): string[] {
    const { key } = this.#watches;
    const versions = key ? this.#versionsOf(keyed.entry.bundle) : [];
    if (versions.length === 0 || this.#publicKeyOf(keyed) === undefined) return [];
    // A way back that has no source is known only from the agent's report, and an agent can name any bundle there.
    if (!keyed.entry.source && !keyed.isRendered()) return [];
    const had = this.#usable(keyed);
    return versions.filter(
      (version) => keyIdOf(version) === key?.id && !had.some((one) => one.version === version),
    );
  }

  /** The entry keeps the keys of its way back too, so a rollback needs nothing of the controller's key. */
  async withKeys(keyed: Keyed): Promise<StreamEntry> {
    const { entry } = keyed;
    const needed = [...this.#versionsOf(entry.bundle), ...this.#versionsOf(entry.previous?.bundle)];
    const kept = this.#usable(keyed).filter(({ version }) => needed.includes(version));
    const added = await Promise.all(this.missing(keyed).map((version) => this.#wrap(keyed, version)));
    const keys = [...kept, ...added.flat()];
    return { ...entry, keys: keys.length > 0 ? keys : undefined };
  }

  #versionsOf(name: string | undefined): string[] {
    const { caches, options } = this.#context;
    return name ? versionsIn(caches.bundles.get(keyOf({ name, namespace: options.namespace }))) : [];
  }

  #publicKeyOf({ node }: Keyed): string | undefined {
    return this.#states.stateOf(node)?.status?.publicKey;
  }

  /** A NodeConfigState that was made anew shows no public key until its agent reports. */
  #usable(keyed: Keyed): WrappedKey[] {
    const publicKey = this.#publicKeyOf(keyed);
    return keyed.stored?.keys?.filter((one) => one.publicKey === (publicKey ?? one.publicKey)) ?? [];
  }

  /** A node whose public key is none gets no key, and its agent reports that. */
  async #wrap(keyed: Keyed, version: string): Promise<WrappedKey[]> {
    const [{ node, entry }, { key }, publicKey] = [keyed, this.#watches, this.#publicKeyOf(keyed)];
    if (!key || publicKey === undefined) return [];
    try {
      const address = { node, stream: entry.name, version };
      return [
        { version, publicKey, wrapped: await wrapKey(key.keyOf(entry.name, version), address, publicKey) },
      ];
    } catch (error) {
      this.#context.log.debug({ node, error: messageOf(error) }, "can't use a node's public key");
      return [];
    }
  }
}
