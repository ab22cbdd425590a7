/** Stores what a plan has learnt of Secrets: each new version, encrypted, and then the stream's index. */
import { jsonEqual } from '../../api/json.ts';
import { TYPE_LABEL } from '../../api/names.ts';
import { keyOf, type KubeObject } from '../../api/object.ts';
import { versionsIn } from '../../api/secret.ts';
import { encodeIndex, indexNameOf } from '../../desired/secrets/states.ts';
import { isAlreadyExists } from '../../kube/errors.ts';
import { secretVersionsOf } from '../../plan/retention.ts';
import type { StreamPlan } from '../../plan/types.ts';
import { encryptVersion, storedVersionName } from '../../secrets/stored-version.ts';
import type { Context } from '../context.ts';
import { allOf } from '../status/object-writes.ts';
import type { SecretWatches } from './secret-watches.ts';

export class SecretStore {
  readonly #context: Context;
  readonly #watches: SecretWatches;

  constructor(context: Context, watches: SecretWatches) {
    [this.#context, this.#watches] = [context, watches];
  }

  /** A record that names a version is written after this, so that neither an agent nor a command misses one. */
  async save(plan: StreamPlan): Promise<void> {
    const { name: stream, input, targets } = plan;
    if (input.secrets.asked.size === 0) this.#watches.forget(stream);
    const served = new Set(
      targets
        .flatMap(({ serving }) => Object.values(serving?.current.context?.secrets ?? {}))
        .map(({ version }) => version),
    );
    await allOf(
      [...input.secrets.asked.values()].flatMap((state) => {
        const value = this.#watches.valueOf(state);
        return value && state.ok && served.has(state.value.version)
          ? this.#saveVersion(stream, state.value.version, value)
          : [];
      }),
    );
    await this.#saveIndex(plan);
  }

  /** Picks out the stream's stored versions that neither a release nor one of `bundles` needs. */
  unused(plan: StreamPlan, bundles: ReadonlySet<string>): (object: KubeObject) => boolean {
    let needed: Set<string> | undefined;
    const namesNeeded = (): Set<string> => {
      const inBundles = [...bundles].flatMap((name) =>
        versionsIn(this.#context.caches.bundles.get(this.#keyOf(name))),
      );
      const versions = new Set([...secretVersionsOf(plan), ...inBundles]);
      return new Set([...versions].map((version) => storedVersionName({ stream: plan.name, version })));
    };
    // A record that can't be read may name any.
    const isAllRead = [...plan.input.records.values()].every(({ ok }) => ok);
    return ({ metadata: { name, labels } }) =>
      labels?.[TYPE_LABEL] === 'secret' && isAllRead && !(needed ??= namesNeeded()).has(name);
  }

  #keyOf(name: string): string {
    return keyOf({ name, namespace: this.#context.options.namespace });
  }

  async #saveVersion(stream: string, version: string, value: Buffer): Promise<void> {
    const { caches, options } = this.#context;
    const [id, { key }] = [{ stream, version }, this.#watches];
    if (!key || caches.revisions.get(this.#keyOf(storedVersionName(id)))) return;
    const object = encryptVersion(id, value, key.keyOf(stream, version), options.namespace);
    await caches.revisions.create(object).catch((error: unknown) => {
      if (!isAlreadyExists(error)) throw error;
    });
  }

  async #saveIndex({ name: stream, input: { secrets } }: StreamPlan): Promise<void> {
    const { caches, options } = this.#context;
    const cache = caches.secretIndexes;
    const stored = cache?.get(this.#keyOf(indexNameOf(stream)));
    if (!cache || secrets.asked.size === 0) return void (stored && (await cache?.delete(stored.metadata)));
    const index = encodeIndex(stream, secrets.asked, options.namespace);
    if (jsonEqual(index.data, stored?.data)) return;
    index.metadata.resourceVersion = stored?.metadata.resourceVersion;
    await (stored ? cache.replace(index) : cache.create(index));
  }
}
