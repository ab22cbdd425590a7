/** Watches the Secrets of the namespaces that the install names, and tells the planner their versions. */
import { jsonEqual } from '../../api/json.ts';
import { byIdentity } from '../../api/maps.ts';
import { LAST_APPLIED_ANNOTATION, SECRETS } from '../../api/names.ts';
import { keyOf } from '../../api/object.ts';
import { fail, type Result } from '../../api/result.ts';
import { describeSecret, secretRefOf } from '../../api/secret.ts';
import { readSecret, streamsOfSecret, whyOutOfScope, type SecretObject } from '../../desired/secrets/read.ts';
import { stateOf, type SecretLookup, type SecretState } from '../../desired/secrets/states.ts';
import { pause } from '../../kube/backoff.ts';
import { isForbidden } from '../../kube/errors.ts';
import { Informer } from '../../kube/informer.ts';
import type { MasterKey } from '../../secrets/master-key.ts';
import type { Context } from '../context.ts';
import { loadOwnKey } from './own-key.ts';

const RETRY_MS = 5000;

export interface SecretListener {
  /** A Secret that the stream has asked for has changed. */
  edited: (stream: string) => void;
  /** The key or a watch has come or gone. */
  onState: () => void;
}

/** The values of a Secret that names no stream are dropped at once. */
function slimSecret(raw: SecretObject, previous: SecretObject | undefined): SecretObject {
  const { name, namespace, annotations: all } = raw.metadata;
  const { [LAST_APPLIED_ANNOTATION]: copy, ...annotations } = all ?? {};
  const data = streamsOfSecret(raw).length > 0 ? raw.data : undefined;
  const slim = {
    apiVersion: raw.apiVersion,
    kind: raw.kind,
    metadata: { name, namespace, annotations },
    data,
  };
  return previous && jsonEqual(slim, previous) ? previous : slim;
}

export class SecretWatches {
  readonly #context: Context;
  readonly #listener: SecretListener;
  /** By namespace. */
  readonly #caches = new Map<string, Informer<SecretObject>>();
  /** By stream, the Secrets that its plans have asked for. */
  readonly #asked = new Map<string, Set<string>>();
  readonly #statesOf = byIdentity<SecretObject, Map<string, SecretState>>(() => new Map());
  readonly #values = new WeakMap<SecretState, Buffer>();
  #key?: Result<MasterKey>;

  constructor(context: Context, listener: SecretListener) {
    [this.#context, this.#listener] = [context, listener];
    const { client, log, options } = context;
    const { edited, onState } = listener;
    const onChange = (secret: string): void => {
      for (const [stream, secrets] of this.#asked) if (secrets.has(secret)) edited(stream);
    };
    for (const namespace of options.secretNamespaces ?? []) {
      const watched = { namespace, transform: slimSecret, onChange, onState, log };
      this.#caches.set(namespace, new Informer(client, SECRETS, watched));
    }
  }

  /** An install that names no namespace touches no Secret, not even one of its own. */
  start(): void {
    for (const cache of this.#caches.values()) cache.start();
    if (this.#caches.size > 0) void this.#loadKey();
  }

  stop(): void {
    for (const cache of this.#caches.values()) cache.stop();
  }

  get key(): MasterKey | undefined {
    return this.#key?.ok ? this.#key.value : undefined;
  }

  /** Whether the key or a namespace has yet to give its first answer, good or bad. */
  get isPending(): boolean {
    return [...this.#caches.values()].some(({ synced, error }) => !this.#key || (!synced && !error));
  }

  readonly lookup: SecretLookup = (stream, path) => {
    const ref = secretRefOf(path);
    const cache = this.#caches.get(ref.namespace);
    if (!cache) return fail(whyOutOfScope(path) ?? '');
    if (isForbidden(cache.error)) {
      return fail(
        `the controller may not list and watch the Secrets of the namespace ${ref.namespace}: ` +
          `apply the install from \`kcc manifests --secret-namespace ${ref.namespace}\``,
      );
    }
    if (!cache.synced) return fail(`${describeSecret(path)} can't be read: ${cache.error?.message}`);
    if (!this.#key?.ok) return this.#key ?? fail("the controller's key has yet to be read");
    this.#asked.set(stream, (this.#asked.get(stream) ?? new Set<string>()).add(keyOf(ref)));

    const secret = cache.get(keyOf(ref));
    const known = secret && this.#statesOf(secret).get(`${stream} ${path}`);
    if (known) return known;
    const read = readSecret(secret, path, stream);
    if (!secret || !read.ok) return read as SecretState;
    const state = stateOf(read.value, this.#key.value.versionOf(stream, path, read.value.value));
    this.#statesOf(secret).set(`${stream} ${path}`, state);
    this.#values.set(state, read.value.value);
    return state;
  };

  /** The value behind an answer of `lookup`, even if the Secret has changed since. */
  valueOf(state: SecretState): Buffer | undefined {
    return this.#values.get(state);
  }

  /** For a stream whose plan asks for no Secret. */
  forget(stream: string): void {
    this.#asked.delete(stream);
  }

  async #loadKey(): Promise<void> {
    const { signal, log } = this.#context;
    while (!signal.aborted) {
      const [before, key] = [this.#key, await loadOwnKey(this.#context)];
      if (signal.aborted) return;
      this.#key = key;
      if (key.ok) return this.#listener.onState();
      if (!jsonEqual(key, before)) {
        log.warn({}, key.error);
        this.#listener.onState();
      }
      await pause(RETRY_MS, signal);
    }
  }
}
