/**
 * Keeps a node whose NodeConfigState can't be written from holding up the others. After a failed write:
 *
 * 1. If the write may yet be made, and grants a slot, the stream is planned as if it had been made. That ends when
 *    the object changes, since the write names the old version, or when it is still unchanged after a wait.
 * 2. The stream passes the node over, as one that is down, so its slot goes to another.
 * 3. Once a dry run succeeds, the node is tried again. Each further failure doubles the wait before that.
 */
import type { NodeConfigState, StreamEntry } from '../../api/kinds/node-config-state.ts';
import { append } from '../../api/maps.ts';
import { NODE_CONFIG_STATES } from '../../api/names.ts';
import { backoffMs } from '../../kube/backoff.ts';
import { ApiError, ConnectionError, hasCode, isNotFound } from '../../kube/errors.ts';
import { nameSelector } from '../../kube/paths.ts';
import type { WorkQueue } from '../../kube/work-queue.ts';
import { queueOf, type Context } from '../context.ts';

/** After a plain 500 the server has given the write up. */
const BRIEF_DOUBT_MS = 3000;
/** After a timeout or no answer, it may go on with the write until its own limit for a request, a minute. */
const LONG_DOUBT_MS = 65_000;
const FIRST_PAUSE_MS = 1000;
const MAX_PAUSE_MS = 120_000;

/** A write that grants a slot, and the version of the object that it was meant for. */
export interface Grant {
  entry: StreamEntry;
  version?: string;
}

interface Failure {
  error: Error;
  doubt?: Grant & { until: number };
  retryAt: number;
}

/** Such a write may have been made all the same. */
export function isInDoubt(error: unknown): boolean {
  return error instanceof ConnectionError || (error instanceof ApiError && error.code >= 500);
}

function doubtMs(error: Error): number {
  if (!isInDoubt(error)) return 0;
  const isFinal =
    hasCode(error, 500) && (/webhook/.test(error.message) || !/time|deadline|etcd|rpc/i.test(error.message));
  return isFinal ? BRIEF_DOUBT_MS : LONG_DOUBT_MS;
}

/** Brings the cache up to date on one node. A list works even where requests for the object itself fail. */
export async function rereadState({ caches, client }: Context, name: string): Promise<void> {
  const found = client.list<NodeConfigState>(NODE_CONFIG_STATES, { fieldSelector: nameSelector(name) });
  await caches.states.track(
    name,
    found.then(([state]) => state),
  );
}

/** A node's name holds no slash. */
const keyFor = (node: string, stream: string): string => `${node}/${stream}`;

export class UnwritableNodes {
  readonly queue: WorkQueue;
  readonly #context: Context;
  readonly #poke: (stream: string) => void;
  readonly #failures = new Map<string, Failure>();
  /** By node, those of the failures that are still in doubt. */
  readonly #doubts = new Map<string, Failure[]>();
  /** How many tries have failed since the last that worked. */
  readonly #counts = new Map<string, number>();

  constructor(context: Context, poke: (stream: string) => void) {
    this.#context = context;
    this.#poke = poke;
    this.queue = queueOf(context, 'unwritable-node', (key) => this.#recheck(key), 4);
  }

  /** Why the stream passes the node over just now, if it does. */
  errorOf(node: string, stream: string): Error | undefined {
    return this.#failureOf(node, stream)?.error;
  }

  /** The node's state, with the write that is in doubt taken as made. */
  forPlanning(node: string, stream: string, state: NodeConfigState | undefined): NodeConfigState | undefined {
    const doubt = this.#failureOf(node, stream)?.doubt;
    if (!state || !doubt || doubt.version !== this.#versionOf(node)) return state;
    const others = (state.spec?.streams ?? []).filter(({ name }) => name !== stream);
    return { ...state, spec: { streams: [...others, doubt.entry] } };
  }

  /** The entries, of any stream, whose write may have been made. */
  doubtsOn(node: string): StreamEntry[] {
    return [...(this.#doubts.get(node) ?? [])].flatMap(({ doubt }) =>
      doubt && doubt.version === this.#versionOf(node) ? doubt.entry : [],
    );
  }

  succeeded(node: string, stream: string): void {
    this.#counts.delete(keyFor(node, stream));
  }

  /** `errors` are those of all tries of one write, the latest last. */
  failed(node: string, stream: string, errors: readonly Error[], grant?: Grant): void {
    const { caches, events, log, signal } = this.#context;
    const [key, error] = [keyFor(node, stream), errors.at(-1)];
    if (!error || signal.aborted || this.#failures.has(key)) return;
    const count = (this.#counts.get(key) ?? 0) + 1;
    const waitMs = grant ? errors.reduce((longest, one) => Math.max(longest, doubtMs(one)), 0) : 0;
    const until = performance.now() + waitMs;
    const doubt = grant && waitMs > 0 ? { ...grant, until } : undefined;
    this.#counts.set(key, count);
    const failure = { error, doubt, retryAt: until + backoffMs(count, FIRST_PAUSE_MS, MAX_PAUSE_MS) };
    this.#failures.set(key, failure);
    if (doubt) append(this.#doubts, node, failure);
    this.queue.add(key);
    this.#poke(stream);

    log.warn({ node, stream, error: error.message }, "can't move a node, and passes it over");
    const state = caches.states.get(node);
    if (state) events.record(state, 'Warning', 'Unwritable', `${stream} passes it over: ${error.message}`);
  }

  #failureOf(node: string, stream: string): Failure | undefined {
    return this.#failures.size === 0 ? undefined : this.#failures.get(keyFor(node, stream));
  }

  #versionOf(node: string): string | undefined {
    return this.#context.caches.states.get(node)?.metadata.resourceVersion;
  }

  async #recheck(key: string): Promise<void> {
    const [node = '', stream = ''] = key.split('/');
    const failure = this.#failures.get(key);
    if (!failure) return;
    const waitMs = (failure.doubt?.until ?? failure.retryAt) - performance.now();
    if (waitMs > 0) return this.queue.addAfter(key, waitMs);

    if (failure.doubt) {
      await rereadState(this.#context, node);
      failure.doubt = undefined;
      if (!this.#doubts.get(node)?.some(({ doubt }) => doubt)) this.#doubts.delete(node);
      this.queue.add(key);
    } else {
      if (this.#context.caches.nodes.get(node)) await this.#dryRun(node);
      else this.#counts.delete(key);
      this.#failures.delete(key);
    }
    this.#poke(stream);
  }

  async #dryRun(name: string): Promise<void> {
    await this.#context.client
      .patch(NODE_CONFIG_STATES, { name }, {}, { dryRun: true })
      .catch((error: unknown) => {
        if (!isNotFound(error)) throw error;
      });
  }
}
