/** Keeps the records, revisions and bundles in the controller's namespace as a plan has them. */
import { setImmediate } from 'node:timers/promises';
import { encodeBundle, type Bundle } from '../../api/bundle.ts';
import { append } from '../../api/maps.ts';
import { keyOf, type KubeObject } from '../../api/object.ts';
import type { RecordWrite } from '../../desired/releases/policy-history.ts';
import {
  decodeRecord,
  encodePolicyRecord,
  encodeRecord,
  ownerOf,
  type PolicyRecord,
  type RecordObject,
} from '../../desired/releases/record.ts';
import { storedStream } from '../../desired/stream-input.ts';
import { encodeRevision, type Revision } from '../../desired/targets/revisions.ts';
import { isAlreadyExists } from '../../kube/errors.ts';
import type { Informer } from '../../kube/informer.ts';
import { Semaphore } from '../../kube/semaphore.ts';
import { recordWritesOf, retentionOf } from '../../plan/retention.ts';
import type { StreamPlan } from '../../plan/types.ts';
import type { Context } from '../context.ts';
import type { SecretStore } from '../secrets/secret-store.ts';
import { allOf, patchCached } from '../status/object-writes.ts';

type Task = () => Promise<unknown>;

/** How many of a stream's records and revisions are written at once, so that other streams' writes find room. */
const WRITES_AT_ONCE = 8;
/** After a policy's record could not be written, those that depend on it wait this long before the next try. */
const RETRY_MS = 2000;

function remove<T extends KubeObject>(cache: Informer<T>, { metadata }: T): Promise<unknown> {
  return cache.delete(metadata, { uid: metadata.uid });
}

export class Store {
  readonly #context: Context;
  readonly #secrets: SecretStore;
  readonly #creating = new Map<string, Promise<unknown>>();
  /** Each stream's failed write of its policies, until it may be tried again. */
  readonly #failed = new Map<string, Promise<unknown>>();
  /** Encoding a large bundle takes a while, so each stream encodes only one in each turn of the event loop. */
  readonly #encoding = new Map<string, Promise<unknown>>();

  constructor(context: Context, secrets: SecretStore) {
    [this.#context, this.#secrets] = [context, secrets];
  }

  readonly hasBundle = (name: string): boolean =>
    this.#context.caches.bundles.get(this.#keyOf(name)) !== undefined;

  /** Writes what differs. A node write that depends on a target waits for the promise under that target's UID. */
  save(plan: StreamPlan): Map<string, Promise<unknown>> {
    const { namespace } = this.#context.options;
    const { targets, policies } = recordWritesOf(plan);
    const slots = new Semaphore(WRITES_AT_ONCE);
    const secrets = this.#secrets.save(plan);
    const withSecrets = new Set(
      plan.targets.filter(({ serving }) => serving?.current.context?.secrets).map(({ uid }) => uid),
    );
    const write = async ({ record, format }: RecordWrite): Promise<unknown> => {
      if (withSecrets.has(record.uid)) await secrets;
      return slots.run(() => this.#saveRecord(encodeRecord(record, namespace, format)));
    };
    const failed = policies.length > 0 ? this.#failed.get(plan.name) : undefined;
    const early = new Map(
      targets.filter(({ followed }) => followed && !failed).map((one) => [one, write(one)]),
    );
    const edition = failed ?? this.#savePolicies(policies, [...early.values()], slots);

    const saving = new Map<string, Promise<unknown>[]>([['policies', [edition]]]);
    for (const one of targets) {
      const written =
        early.get(one) ?? (one.follows || one.followed ? edition.then(() => write(one)) : write(one));
      saving.set(one.record.uid, one.follows ? [written, edition] : [written]);
    }
    for (const uid of ['secrets', ...withSecrets]) append(saving, uid, secrets);
    const stored = new Set(plan.input.revisions);
    for (const revision of plan.targets.flatMap(({ record, revisions }) => (record ? revisions : []))) {
      if (!stored.has(revision))
        append(
          saving,
          revision.uid,
          slots.run(() => this.#saveRevision(revision)),
        );
    }
    return new Map([...saving].map(([uid, writes]) => [uid, allOf(writes)]));
  }

  async #savePolicies(policies: PolicyRecord[], before: Promise<unknown>[], slots: Semaphore): Promise<void> {
    const [first] = policies;
    if (!first) return;
    await allOf(before);
    const write = (record: PolicyRecord): Promise<unknown> => {
      const object = encodePolicyRecord(record, this.#context.options.namespace);
      const { records } = this.#context.caches;
      return record.versions.length > 0 ? this.#saveRecord(object) : remove(records, object);
    };
    const written = allOf(policies.map((record) => slots.run(() => write(record))));
    await written.catch(() => {
      this.#failed.set(first.stream, written);
      setTimeout(() => this.#failed.delete(first.stream), RETRY_MS).unref();
      return written;
    });
  }

  async ensureBundle(bundle: Bundle): Promise<void> {
    if (this.hasBundle(bundle.name)) return;
    const creating =
      this.#creating.get(bundle.name) ??
      this.#create(bundle).finally(() => this.#creating.delete(bundle.name));
    this.#creating.set(bundle.name, creating);
    await creating;
  }

  async #create(bundle: Bundle): Promise<void> {
    const { caches, options } = this.#context;
    const turn = this.#encoding.get(bundle.stream) ?? Promise.resolve();
    this.#encoding.set(
      bundle.stream,
      turn.then(() => setImmediate()),
    );
    await turn;
    const object = encodeBundle(bundle, options.namespace);
    await caches.bundles.create(object, { metadataOnly: true }).catch((error: unknown) => {
      // The name stands for the content, and the agent checks that it does.
      if (!isAlreadyExists(error)) throw error;
    });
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
        .map((object) => () => remove(cache, object));
    return [
      ...deleting(records, (record) => decodeRecord(record).ok && !owners.has(ownerOf(record) ?? '')),
      ...deleting(revisions, ({ metadata }) => pruned.has(metadata.name)),
      ...deleting(revisions, this.#secrets.unused(plan, retention.bundles)),
      ...deleting(bundles, ({ metadata }) => !retention.bundles.has(metadata.name)),
    ];
  }

  #keyOf(name: string): string {
    return keyOf({ name, namespace: this.#context.options.namespace });
  }

  async #saveRecord(object: RecordObject): Promise<void> {
    const { records } = this.#context.caches;
    const stored = records.get(keyOf(object.metadata));
    object.metadata.resourceVersion = stored?.metadata.resourceVersion;
    await (stored ? records.replace(object) : records.create(object));
  }

  async #saveRevision(revision: Revision): Promise<void> {
    const { caches, options } = this.#context;
    const stored = caches.revisions.get(this.#keyOf(revision.name));
    if (stored) await patchCached(caches.revisions, stored.metadata, { revision: revision.number });
    else await caches.revisions.create(encodeRevision(revision, options.namespace));
  }
}
