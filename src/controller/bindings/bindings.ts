/** Puts the work on ConfigBindings together, and tells the planner about bound pods. */
import { jsonEqual } from '../../api/json.ts';
import { groupBy } from '../../api/maps.ts';
import { keyOf } from '../../api/object.ts';
import type { PodVerdict } from '../../desired/snapshot.ts';
import { restartsOn } from '../../resolve/consumers.ts';
import { budgetFrom } from '../../rollout/budget.ts';
import type { Context } from '../context.ts';
import type { Consumers } from '../watch/observer.ts';
import { Binder } from './binder.ts';
import { BoundStreams } from './bound-streams.ts';
import { Restarter } from './restarter.ts';
import { Watches } from './watches.ts';

export class Bindings implements Consumers {
  readonly #context: Context;
  readonly #watches: Watches;
  readonly #restarter: Restarter;
  readonly #binder: Binder;
  readonly #bound: BoundStreams;
  /** What the restarter was last told, since telling it wakes every node. */
  #told?: unknown;

  constructor(context: Context, poke: (stream: string) => void, hasSecret: (stream: string) => boolean) {
    const { client, log } = context;
    this.#context = context;
    this.#watches = new Watches({
      client,
      log,
      onPod: (node) => this.#restarter.onPod(node),
      onNamespace: (namespace) => {
        this.#requeue(namespace);
        this.#restarter.onWorkloads();
      },
    });
    this.#restarter = new Restarter(context, this.#watches, {
      poke,
      onBlocked: (namespace) => this.#requeue(namespace),
    });
    this.#binder = new Binder(context, this.#watches, this.#restarter.evictor, hasSecret);
    this.#bound = new BoundStreams(context);
    void this.#start();
  }

  /**
   * A verdict is read from the NodeConfigState alone, and is `waiting` until the stale pods are known. So no
   * stream waits for a list of pods or workloads.
   */
  readonly isPending = (): boolean => this.#told === undefined;

  readonly restartsPods = (stream: string): boolean => this.#restarter.serves(stream);

  readonly podsOn = (stream: string, node: string): PodVerdict | undefined =>
    this.#restarter.podsOn(stream, node);

  async stop(): Promise<void> {
    await Promise.all([this.#binder, this.#restarter, this.#bound].map(({ queue }) => queue.stop()));
    this.#watches.follow([], []);
  }

  /** Half a list would look like deleted bindings, and their pending restarts would be dropped. */
  async #start(): Promise<void> {
    const { caches, signal } = this.#context;
    const { bindings, configStreams, states, nodes, bundles } = caches;
    await Promise.all(
      [bindings, configStreams, states, nodes, bundles].map((cache) => cache.whenSynced(signal)),
    );
    if (signal.aborted) return;
    bindings.subscribe((key, previous, next) => {
      const [was, is] = [previous?.metadata, next?.metadata];
      // The start of a deletion raises the generation too.
      if (was?.uid !== is?.uid || was?.generation !== is?.generation) this.#refresh();
      this.#binder.queue.add(key);
    });
    configStreams.subscribe((_, previous, next) => {
      if (previous && next && previous.spec === next.spec) return;
      this.#refresh();
      this.#requeue();
    });
    states.subscribe((_, previous, next) => next && this.#restarter.onState(previous, next));
    states.subscribe((node) => this.#bound.onState(node));
    nodes.subscribe((name, previous, next) => this.#restarter.onNode(name, previous?.uid !== next?.uid));
    this.#refresh();
    this.#requeue();
    this.#binder.queue.start();
    this.#restarter.queue.start();
    this.#bound.queue.start();
  }

  #requeue(namespace?: string): void {
    for (const { metadata } of this.#context.caches.bindings.values()) {
      if (namespace === undefined || metadata.namespace === namespace)
        this.#binder.queue.add(keyOf(metadata));
    }
  }

  #refresh(): void {
    const { caches, signal } = this.#context;
    if (signal.aborted) return;
    const live = [...caches.bindings.values()].filter(
      (binding) => !binding.metadata.deletionTimestamp && !this.#binder.problemOf(binding),
    );
    const restarting = live.filter((binding) => {
      const { stream = '' } = binding.spec.binding;
      return restartsOn(binding, stream, caches.configStreams.get(stream));
    });
    this.#watches.follow(live, restarting);
    this.#bound.follow(live);

    const byStream = groupBy(restarting, ({ spec }) => spec.binding.stream ?? '');
    const streams = [...byStream].map(([stream, bindings]) => {
      const { progressDeadlineMs } = budgetFrom(caches.configStreams.get(stream)?.spec);
      return { stream, bindings, deadlineMs: progressDeadlineMs };
    });
    const gist = streams.map(({ bindings, deadlineMs }) => [
      deadlineMs,
      bindings.map(({ metadata: { uid, generation } }) => [uid, generation]),
    ]);
    if (jsonEqual(gist, this.#told)) return;
    this.#told = gist;
    this.#restarter.setStreams(streams);
  }
}
