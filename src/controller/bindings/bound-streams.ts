/** Tells each node's agent which streams are mounted beneath SERVICE_BINDING_ROOT. */
import { posix } from 'node:path';
import { BOUND_STREAMS_ANNOTATION, boundStreamsOf } from '../../api/bound-streams.ts';
import { jsonEqual } from '../../api/json.ts';
import type { ConfigBinding } from '../../api/kinds/config-binding.ts';
import { BINDING_ROOT } from '../../bindings/template-edit.ts';
import type { WorkQueue } from '../../kube/work-queue.ts';
import { queueOf, type Context } from '../context.ts';
import { patchCached } from '../status/object-writes.ts';

function isBeneathRoot({ spec: { mountPath } }: ConfigBinding): boolean {
  return mountPath === undefined || posix.dirname(posix.resolve(mountPath)) === BINDING_ROOT;
}

export class BoundStreams {
  readonly queue: WorkQueue;
  readonly #context: Context;
  #streams?: string[];

  constructor(context: Context) {
    this.#context = context;
    this.queue = queueOf(context, 'bound-streams', (node) => this.#reconcile(node), 4);
  }

  /** Takes all the bindings that are in force. */
  follow(bindings: readonly ConfigBinding[]): void {
    const named = bindings.filter(isBeneathRoot).flatMap(({ spec }) => spec.binding.stream ?? []);
    const streams = [...new Set(named)].sort();
    if (jsonEqual(streams, this.#streams)) return;
    this.#streams = streams;
    for (const node of this.#context.caches.states.keys()) this.onState(node);
  }

  onState(node: string): void {
    if (this.#lags(node)) this.queue.add(node);
  }

  #lags(node: string): boolean {
    const state = this.#context.caches.states.get(node);
    return state !== undefined && !jsonEqual(boundStreamsOf(state), this.#streams);
  }

  async #reconcile(name: string): Promise<void> {
    if (!this.#lags(name)) return;
    const annotations = { [BOUND_STREAMS_ANNOTATION]: this.#streams?.join() || null };
    await patchCached(this.#context.caches.states, { name }, { metadata: { annotations } });
  }
}
