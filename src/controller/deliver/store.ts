/** Keeps the records, revisions and bundles in the controller's namespace as a plan has them. */
import { encodeBundle, type Bundle } from '../../api/bundle.ts';
import { jsonEqual } from '../../api/json.ts';
import { TARGET_UID_LABEL } from '../../api/names.ts';
import { keyOf, type KubeObject } from '../../api/object.ts';
import { isAlreadyExists } from '../../kube/errors.ts';
import type { Informer } from '../../kube/informer.ts';
import { decodeRecord, encodeRecord, recordName, type TargetRecord } from '../../desired/releases/record.ts';
import { retentionOf } from '../../plan/retention.ts';
import { encodeRevision, type Revision } from '../../desired/targets/revisions.ts';
import { storedStream } from '../../desired/stream-input.ts';
import type { StreamPlan } from '../../plan/types.ts';
import type { Context } from '../context.ts';
import { patchCached } from '../status/object-writes.ts';

type Task = () => Promise<unknown>;

export class Store {
  readonly #context: Context;
  readonly #creating = new Map<string, Promise<unknown>>();

  constructor(context: Context) {
    this.#context = context;
  }

  readonly hasBundle = (name: string): boolean =>
    this.#context.caches.bundles.get(this.#keyOf(name)) !== undefined;

  /** Writes what differs. A node write that depends on a target waits for that target's promise. */
  save({ targets, departed, input }: StreamPlan): Map<string, Promise<unknown>> {
    const stored = new Set(input.revisions);
    const saving = new Map<string, Promise<unknown>>();
    for (const { uid, record, revisions } of [
      ...targets,
      ...departed.map((record) => ({ ...record, record, revisions: [] })),
    ]) {
      if (!record) continue;
      const changed = revisions.filter((revision) => !stored.has(revision));
      saving.set(
        uid,
        Promise.all([this.#saveRecord(record), ...changed.map((revision) => this.#saveRevision(revision))]),
      );
    }
    return saving;
  }

  async ensureBundle(bundle: Bundle): Promise<void> {
    if (this.hasBundle(bundle.name)) return;
    const { caches, client, options } = this.#context;
    let creating = this.#creating.get(bundle.name);
    if (!creating) {
      const object = encodeBundle(bundle, options.namespace);
      creating = caches.bundles
        .track(
          keyOf(object.metadata),
          client.create<KubeObject>(caches.bundles.resource, object, { metadataOnly: true }),
        )
        .catch((error: unknown) => {
          // The name stands for the content, and the agent checks that it does.
          if (!isAlreadyExists(error)) throw error;
        })
        .finally(() => this.#creating.delete(bundle.name));
      this.#creating.set(bundle.name, creating);
    }
    await creating;
  }

  /** The deletion of each object that the stream has no more use for. */
  pruning(plan: StreamPlan): Task[] {
    const { records, revisions, bundles } = this.#context.caches;
    const retention = retentionOf(plan);
    const pruned = new Set(retention.pruned.map(({ name }) => name));
    const owners = new Set(
      [...plan.targets.filter(({ deleted }) => !deleted), ...plan.departed].map(({ uid }) => uid),
    );
    const deleting = <T extends KubeObject>(cache: Informer<T>, isUnused: (object: T) => boolean): Task[] =>
      [...cache.values()]
        .filter((object) => storedStream(object) === plan.name && isUnused(object))
        .map(
          ({ metadata }) =>
            () =>
              cache.track(
                keyOf(metadata),
                this.#context.client.delete<T>(cache.resource, metadata, { uid: metadata.uid }),
              ),
        );
    return [
      ...deleting(
        records,
        (record) => decodeRecord(record).ok && !owners.has(record.metadata.labels?.[TARGET_UID_LABEL] ?? ''),
      ),
      ...deleting(revisions, ({ metadata }) => pruned.has(metadata.name)),
      ...deleting(bundles, ({ metadata }) => !retention.bundles.has(metadata.name)),
    ];
  }

  #keyOf(name: string): string {
    return keyOf({ name, namespace: this.#context.options.namespace });
  }

  async #saveRecord(record: TargetRecord): Promise<void> {
    const { caches, client, options } = this.#context;
    const key = this.#keyOf(recordName(record));
    const stored = caches.records.get(key);
    const before = stored && decodeRecord(stored);
    if (before?.ok && jsonEqual(before.value, record)) return;
    const object = encodeRecord(record, options.namespace);
    object.metadata.resourceVersion = stored?.metadata.resourceVersion;
    const { resource } = caches.records;
    await caches.records.track(
      key,
      stored ? client.replace(resource, object) : client.create(resource, object),
    );
  }

  async #saveRevision(revision: Revision): Promise<void> {
    const { caches, client, options } = this.#context;
    const key = this.#keyOf(revision.name);
    const stored = caches.revisions.get(key);
    if (stored)
      await patchCached(this.#context, caches.revisions, stored.metadata, { revision: revision.number });
    else
      await caches.revisions.track(
        key,
        client.create(caches.revisions.resource, encodeRevision(revision, options.namespace)),
      );
  }
}
