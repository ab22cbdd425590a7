/** Watches the objects that data outputs take their values from, each by its name. */
import type { DataOutput } from '../../api/kinds/config-stream.ts';
import { slimManagers } from '../../api/managers.ts';
import { AGGREGATE_LABEL } from '../../api/names.ts';
import { describeRef, type KubeObject } from '../../api/object.ts';
import { fail, messageOf, ok, type Result } from '../../api/result.ts';
import { pause } from '../../kube/backoff.ts';
import { findResource } from '../../kube/discovery.ts';
import { isForbidden } from '../../kube/errors.ts';
import { Informer } from '../../kube/informer.ts';
import { nameSelector } from '../../kube/paths.ts';
import { isSecret } from '../../render/inputs/outputs.ts';
import { sourcesOf } from '../../render/inputs/schemas.ts';
import type { Context } from '../context.ts';

type From = DataOutput['from'];

const REDISCOVER_MS = 5000;

const idOf = ({ apiVersion, kind, namespace, name }: From): string =>
  JSON.stringify([apiVersion, kind, namespace, name]);

interface Source {
  stopping: AbortController;
  cache?: Informer;
  /** Why there is no cache. */
  problem?: string;
}

export class SourceWatches {
  readonly #context: Context;
  readonly #onChange: (stream: string) => void;
  readonly #sources = new Map<string, Source>();

  constructor(context: Context, onChange: (stream: string) => void) {
    this.#context = context;
    this.#onChange = onChange;
  }

  /** Brings the watches in line with the ConfigStreams. */
  sync(): void {
    const streams = [...this.#context.caches.configStreams.keys()];
    const wanted = new Map(
      streams.flatMap((stream) => this.#sourcesOf(stream)).map((from) => [idOf(from), from]),
    );
    for (const id of this.#sources.keys()) if (!wanted.has(id)) this.#drop(id);
    for (const [id, from] of wanted) {
      if (this.#sources.has(id)) continue;
      const source = { stopping: new AbortController() };
      this.#sources.set(id, source);
      void this.#open(from, source);
    }
  }

  stop(): void {
    for (const id of this.#sources.keys()) this.#drop(id);
  }

  /** Whether a source of the stream has yet to give its first answer, good or bad. */
  isPending(stream: string): boolean {
    return this.#sourcesOf(stream).some((from) => {
      const { cache, problem } = this.#sources.get(idOf(from)) ?? {};
      return cache ? !cache.synced && !cache.error : problem === undefined;
    });
  }

  readonly lookup = (from: From): Result<KubeObject> => {
    const { cache, problem } = this.#sources.get(idOf(from)) ?? {};
    if (!cache) return fail(problem ?? `${describeRef(from)} isn't watched`);
    if (isForbidden(cache.error)) {
      const { plural, group } = cache.resource;
      return fail(
        `the controller may not list and watch ${group ? `${plural}.${group}` : plural}: ` +
          `grant that in a ClusterRole labelled ${AGGREGATE_LABEL}=true`,
      );
    }
    if (!cache.synced) return fail(`${describeRef(from)} can't be read: ${cache.error?.message}`);
    const [object] = cache.values();
    return object ? ok(object) : fail(`${describeRef(from)} doesn't exist`);
  };

  #sourcesOf(stream: string): From[] {
    return sourcesOf(this.#context.caches.configStreams.get(stream)?.spec).filter((from) => !isSecret(from));
  }

  #drop(id: string): void {
    const source = this.#sources.get(id);
    source?.stopping.abort();
    source?.cache?.stop();
    this.#sources.delete(id);
  }

  #notify(from: From): void {
    for (const stream of this.#context.caches.configStreams.keys()) {
      if (this.#sourcesOf(stream).some((other) => idOf(other) === idOf(from))) this.#onChange(stream);
    }
  }

  /** The kind may be served only later, as when its CRD comes after the ConfigStream. */
  async #open(from: From, source: Source): Promise<void> {
    const { client, log } = this.#context;
    const { signal } = source.stopping;
    const notify = (): void => this.#notify(from);
    while (!signal.aborted) {
      const resource = await findResource(client, from.apiVersion, from.kind).catch(messageOf);
      if (signal.aborted) return;
      if (typeof resource !== 'object') {
        source.problem = resource ?? `the cluster serves no kind ${from.kind} in ${from.apiVersion}`;
      } else if (resource.namespaced !== Boolean(from.namespace)) {
        source.problem = `${from.kind} ${resource.namespaced ? 'has a namespace: set' : 'has no namespace: remove'} from.namespace`;
      } else {
        const selection = { namespace: from.namespace || undefined, fieldSelector: nameSelector(from.name) };
        source.cache = new Informer(client, resource, {
          ...selection,
          managers: slimManagers,
          onChange: notify,
          onState: notify,
          log,
        }).start();
        return;
      }
      notify();
      await pause(REDISCOVER_MS, signal);
    }
  }
}
