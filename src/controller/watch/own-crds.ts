/**
 * Watches kcc's own CRDs. Deleting a CRD deletes all its objects, which is no order to change a node or a workload.
 * The CRD of NodeFileSets is watched with the other types of target, in type-watches.ts.
 */
import * as names from '../../api/names.ts';
import type { KubeObject, Resource } from '../../api/object.ts';
import type { KubeClient } from '../../kube/client.ts';
import type { Informer, InformerOptions } from '../../kube/informer.ts';
import { nameSelector } from '../../kube/paths.ts';

/** No stream can be planned without these. */
const NEEDED = [
  names.CONFIG_STREAMS,
  names.POLICIES,
  names.DISRUPTION_BUDGETS,
  names.CONFIG_BINDINGS,
  names.NODE_CONFIG_STATES,
];

const crdName = ({ plural, group }: Resource): string => `${plural}.${group}`;

export class OwnCrds {
  readonly #client: KubeClient;
  readonly #caches = new Map<Resource, Informer>();
  /** The kinds that have lost an object since their CRD was last read, each with a token for its latest loss. */
  readonly #unconfirmed = new Map<Resource, symbol>();

  constructor(client: KubeClient, watch: (options: InformerOptions<KubeObject, KubeObject>) => Informer) {
    this.#client = client;
    for (const kind of [...NEEDED, names.KCCS]) {
      this.#caches.set(kind, watch({ fieldSelector: nameSelector(crdName(kind)), metadataOnly: true }));
    }
  }

  subscribe(listener: () => void): void {
    for (const cache of this.#caches.values()) cache.subscribe(listener);
  }

  isBeingDeleted(kind: Resource): boolean {
    return this.#caches.get(kind)?.get(crdName(kind))?.metadata.deletionTimestamp !== undefined;
  }

  /** Whether the CRD is being deleted, or is gone. */
  isLost(kind: Resource): boolean {
    const cache = this.#caches.get(kind);
    return this.isBeingDeleted(kind) || (cache?.synced === true && cache.size === 0);
  }

  get problem(): string | undefined {
    const lost = NEEDED.find((kind) => this.isLost(kind));
    return lost && `the CRD ${crdName(lost)} is missing, or is being deleted`;
  }

  /** Has `confirm` look at the kind's CRD after each deletion of an object. */
  guard<T extends KubeObject>(cache: Informer<T>): void {
    cache.subscribe((_, __, next) => {
      if (!next || next.metadata.deletionTimestamp) this.#unconfirmed.set(cache.resource, Symbol());
    });
  }

  /** Each watch lags on its own. So before a deletion is acted on, the API server is asked about the CRD. */
  async confirm(): Promise<void> {
    while (this.#unconfirmed.size > 0) {
      for (const [kind, token] of this.#unconfirmed) {
        const name = crdName(kind);
        await this.#caches
          .get(kind)
          ?.track(name, this.#client.get(names.CRDS, { name }, { metadataOnly: true }));
        if (this.#unconfirmed.get(kind) === token) this.#unconfirmed.delete(kind);
      }
    }
  }
}
