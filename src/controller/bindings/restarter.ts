/** Restarts a node's bound pods when it has written new files. It stores which pods are stale before it evicts any. */
import { jsonEqual } from '../../api/json.ts';
import type { ConfigBinding } from '../../api/kinds/config-binding.ts';
import type { NodeConfigState } from '../../api/kinds/node-config-state.ts';
import type { FleetNode } from '../../api/node.ts';
import { keyOf } from '../../api/object.ts';
import { grantAdvice } from '../../bindings/check.ts';
import {
  restartsPatch,
  storedRestarts,
  type AwaitedDaemon,
  type PendingRestarts,
} from '../../bindings/pending-restarts.ts';
import type { Pod } from '../../bindings/pod.ts';
import { advance, isBehind, verdictOf, type Step } from '../../bindings/restart-progress.ts';
import { streamFolder } from '../../bindings/workload.ts';
import type { PodVerdict } from '../../desired/snapshot.ts';
import type { WorkQueue } from '../../kube/work-queue.ts';
import { queueOf, type Context } from '../context.ts';
import { isLeftOver } from '../deliver/node-states.ts';
import { Evictor } from './evictor.ts';
import { findPods, hasSynced, isHidden, listPods } from './node-pods.ts';
import { RestartCache } from './restart-cache.ts';
import type { Watches } from './watches.ts';

/** A stream's restarting bindings. */
export interface RestartingStream {
  stream: string;
  bindings: ConfigBinding[];
  deadlineMs: number;
}

export interface RestartListener {
  /** A verdict of the stream may have changed. */
  poke: (stream: string) => void;
  onBlocked: (namespace: string) => void;
}

/** One pass over a node. A pod that it doesn't find Ready drops out of `readySince`, and starts anew. */
interface Pass {
  state: NodeConfigState;
  node: FleetNode;
  before?: ReadonlyMap<string, number>;
  readySince: Map<string, number>;
}

export class Restarter {
  readonly queue: WorkQueue;
  readonly evictor: Evictor;
  readonly #context: Context;
  readonly #poke: (stream: string) => void;
  readonly #watches: Watches;
  readonly #cache = new RestartCache();
  #streams: ReadonlyMap<string, RestartingStream> = new Map();
  /** The nodes with pending restarts, each with the times at which its pods were first seen Ready. */
  readonly #open = new Map<string, ReadonlyMap<string, number>>();

  constructor(context: Context, watches: Watches, { poke, onBlocked }: RestartListener) {
    this.#context = context;
    this.#poke = poke;
    this.#watches = watches;
    this.evictor = new Evictor({
      client: context.client,
      onRestart: (pod) => this.#announce(pod),
      onBlocked: ({ metadata: { namespace = '' } }) => {
        onBlocked(namespace);
        this.#pokeAll();
      },
    });
    this.queue = queueOf(context, 'restart', (node) => this.#reconcile(node), 8);
  }

  serves(stream: string): boolean {
    return this.#streams.has(stream);
  }

  podsOn(stream: string, node: string): PodVerdict | undefined {
    const bindings = this.#streams.get(stream)?.bindings;
    const state = bindings && this.#stateOf(node);
    const pending = state && this.#cache.get(state, stream);
    return (
      pending && bindings && verdictOf(pending, state, (daemon) => this.#obstacle(node, daemon, bindings))
    );
  }

  setStreams(streams: readonly RestartingStream[]): void {
    this.#pokeAll();
    this.#streams = new Map(streams.map((bound) => [bound.stream, bound]));
    this.#cache.keepOnly((stream) => this.serves(stream));
    for (const state of this.#context.caches.states.values()) this.onState(undefined, state);
    this.#pokeAll();
  }

  onState(previous: NodeConfigState | undefined, next: NodeConfigState): void {
    if (!this.#stateOf(next.metadata.name)) return;
    for (const stream of this.#streams.keys()) this.#cache.observe(previous, next, stream);
    // Writing 5,000 annotations for a new binding must not delay a node that is moving.
    if (this.#streams.size > 0 || storedRestarts(next).length > 0)
      this.queue.add(next.metadata.name, { urgent: !!previous });
  }

  /** `replaced` is true when the Node has come or gone. */
  onNode(name: string, replaced: boolean): void {
    if (replaced) this.#cache.forget(name);
    if (this.#streams.size > 0 || this.#open.has(name)) this.queue.add(name);
  }

  onPod(node: string): void {
    this.queue.add(node, { urgent: this.#open.has(node) });
  }

  onWorkloads(): void {
    for (const node of this.#open.keys()) this.queue.add(node);
  }

  #stateOf(name: string): NodeConfigState | undefined {
    const { states, nodes } = this.#context.caches;
    const [state, node] = [states.get(name), nodes.get(name)];
    return state && node && !isLeftOver(state, node) ? state : undefined;
  }

  #pokeAll(): void {
    for (const stream of this.#streams.keys()) this.#poke(stream);
  }

  #obstacle(
    node: string,
    { namespace, uid }: AwaitedDaemon,
    bindings: readonly ConfigBinding[],
  ): string | undefined {
    if (
      bindings.some((binding) => binding.metadata.namespace === namespace && isHidden(this.#watches, binding))
    ) {
      return `the controller may not read the pods of namespace ${namespace}: ${grantAdvice(namespace)}`;
    }
    return this.evictor.blocked(node).find(({ pod }) => pod.controller?.uid === uid)?.message;
  }

  #announce(pod: Pod): void {
    const { log, events } = this.#context;
    log.info({ pod: keyOf(pod.metadata), node: pod.node }, pod.ready ? 'evicted' : 'deleted');
    events.record(pod, 'Normal', 'ConfigChanged', `restarting, since node ${pod.node} has new files for it`);
  }

  async #reconcile(name: string): Promise<void> {
    const [state, node] = [this.#stateOf(name), this.#context.caches.nodes.get(name)];
    if (!state || !node) {
      this.#open.delete(name);
      return void (await this.evictor.restart(name, []));
    }
    // It counts as open during the awaits, so that news of a workload brings it back.
    const pass: Pass = { state, node, before: this.#open.get(name), readySince: new Map() };
    this.#open.set(name, pass.before ?? pass.readySince);
    const turns = [...this.#streams.values()].flatMap((bound) => {
      const pending = this.#cache.get(state, bound.stream);
      return pending ? { pending, step: this.#step(pending, bound, pass) } : [];
    });
    // An error in one stream holds up no other. That stream's entry stays as it is, and the error is thrown last.
    const steps = await Promise.all(turns.map(({ step }) => step.catch(() => undefined)));
    await this.#store(
      state,
      turns.map(({ pending }, i) => steps[i]?.pending ?? pending),
    );
    for (const [i, { pending }] of turns.entries()) {
      if (!steps[i] || jsonEqual(pending, steps[i].pending)) continue;
      this.#cache.settle(name, pending);
      this.#poke(pending.stream);
    }
    const isOpen = steps.some((step) => !step || step.pending.stale || step.pending.awaited);
    if (isOpen) this.#open.set(name, pass.readySince);
    else this.#open.delete(name);

    const retryAt = await this.evictor.restart(
      name,
      steps.flatMap((step) => step?.restart ?? []),
    );
    const wakeAt = Math.min(retryAt, ...steps.map((step) => step?.wakeAt ?? Infinity));
    if (wakeAt < Infinity) this.queue.addAfter(name, wakeAt - Date.now());
    await Promise.all(turns.map(({ step }) => step));
  }

  async #store(state: NodeConfigState, entries: readonly PendingRestarts[]): Promise<void> {
    if (jsonEqual(entries, storedRestarts(state))) return;
    await this.#context.caches.states.patch(state.metadata, restartsPatch(state, entries));
  }

  /** Undefined while the stream's pods or workloads have yet to be listed. */
  async #step(
    pending: PendingRestarts,
    { bindings, deadlineMs }: RestartingStream,
    pass: Pass,
  ): Promise<Step | undefined> {
    const { client, options } = this.#context;
    const { state, node } = pass;
    if (!hasSynced(this.#watches, bindings)) return undefined;
    const subject = { node, bindings, folder: streamFolder(options.agentRoot, pending.stream) };
    let found = findPods(this.#watches, subject);
    const isUnseen = ({ uid }: { uid: string }): boolean => !found.pods.some(({ pod }) => pod.uid === uid);
    if (isBehind(pending, state) || pending.stale?.some(isUnseen)) {
      const listed = await listPods(client, this.#watches, subject);
      if (!hasSynced(this.#watches, bindings)) return undefined;
      found = findPods(this.#watches, subject, listed);
    }
    const now = Date.now();
    const readySince = ({ uid, restarts }: Pod): number => {
      const key = `${uid} ${restarts}`;
      const time = pass.before?.get(key) ?? now;
      pass.readySince.set(key, time);
      return time;
    };
    return advance(pending, { ...found, state, nodeReady: node.ready, readySince, deadlineMs, now });
  }
}
