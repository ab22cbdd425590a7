/** Decides when each stream is planned, prepares it from the caches, and hands it to the scheduler. */
import type { FleetNode } from '../../api/node.ts';
import { Memo, type Turn } from '../../desired/memo.ts';
import { dependenciesOf } from '../../desired/order-problems.ts';
import type { WorkQueue } from '../../kube/work-queue.ts';
import { prepare } from '../../plan/plan.ts';
import type { StreamPlan } from '../../plan/types.ts';
import type { OtherStreams } from '../../rollout/order/dependencies.ts';
import { queueOf, type Context } from '../context.ts';
import type { Observer } from '../watch/observer.ts';
import type { NodeStates } from './node-states.ts';
import type { Scheduler } from './scheduler.ts';
import { Settling } from './settling.ts';

/**
 * A plan walks all nodes. News of single nodes waits this long per node since the last plan, so that the share of
 * time spent on planning doesn't grow with the fleet.
 */
const PACE_MS_PER_NODE = 0.1;
/** Planning is put aside after this long, so that the lease and the other streams are served meanwhile. */
const TURN_MS = 50;
/** It then rests for this share of the time that it took, since a delivery needs many turns of the event loop. */
const REST_SHARE = 0.25;
/** How long after a delivery that was cut short the streams that waited for it are planned again. */
const UNWRITTEN_MS = 1000;

/**
 * Each try at a plan first walks over what is already known. That doesn't count, and the new steps get at least as long
 * as it took. So a plan comes to its end however large the stream, and at most half of its time goes on repetition.
 */
function turnFrom(started: number): Turn {
  let [spent, stepFrom] = [0, 0];
  return {
    isOver: () => spent > Math.max(TURN_MS, (stepFrom = performance.now()) - started - spent),
    afterStep: () => void (spent += performance.now() - stepFrom),
  };
}

interface Stream {
  memo: Memo;
  /** Counts the changes that outdate a plan at once. */
  edits: number;
  /** The value of `edits` that `plan` was made from. */
  plannedEdits?: number;
  settling: Settling;
  plannedAt: number;
  /** The nodes that have come since the last plan. */
  newNodes: Set<string>;
  plan?: StreamPlan;
  refusals: ReadonlyMap<string, string>;
}

function isVacant({ input, nodes }: StreamPlan): boolean {
  if (input.targets.length > 0 || input.records.size > 0 || input.configStream || (input.typed && input.type))
    return false;
  return ![...nodes.values()].some(({ state }) => state.entry);
}

export class Streams {
  readonly queue: WorkQueue;
  readonly #context: Context;
  readonly #observer: Observer;
  readonly #states: NodeStates;
  readonly #scheduler: Scheduler;
  readonly #streams = new Map<string, Stream>();
  readonly #listeners: ((plan: StreamPlan) => void)[] = [];

  constructor(context: Context, observer: Observer, states: NodeStates, scheduler: Scheduler) {
    this.#context = context;
    this.#observer = observer;
    this.#states = states;
    this.#scheduler = scheduler;
    this.queue = queueOf(context, 'stream', (name) => this.#reconcile(name), 32);
    states.onFirst = (node) => {
      for (const { newNodes } of this.#streams.values()) newNodes.add(node);
    };
  }

  /** Every stream that anything refers to. */
  get names(): string[] {
    return [...this.#streams.keys()];
  }

  /** The latest plan of each. */
  get plans(): StreamPlan[] {
    return [...this.#streams.values()].flatMap(({ plan }) => plan ?? []);
  }

  /** The latest plan, as it was before its moves were made. */
  planOf(name: string): StreamPlan | undefined {
    return this.#streams.get(name)?.plan;
  }

  refusalsOf(name: string): ReadonlyMap<string, string> | undefined {
    return this.#streams.get(name)?.refusals;
  }

  /** Calls `listener` after each plan has been carried out, as far as it could be. */
  subscribe(listener: (plan: StreamPlan) => void): void {
    this.#listeners.push(listener);
  }

  /**
   * What the stream should deliver has changed. A delivery under way stops, and the stream is planned anew.
   * A new target may be followed by its ConfigStream, so `isNewTarget` settles even a stream that has no budget yet.
   */
  edited(name: string, isNewTarget = false): void {
    const stream = this.#streamOf(name);
    stream.edits++;
    if (stream.plan?.budget || isNewTarget || stream.settling.isWaiting)
      stream.settling.edited(performance.now());
    this.queue.add(name);
  }

  /** Something that the stream depends on has changed, such as a node or its report. */
  poke(name: string): void {
    const wait =
      this.#streamOf(name).plannedAt + this.#context.caches.nodes.size * PACE_MS_PER_NODE - performance.now();
    if (wait > 1) this.queue.addAfter(name, wait);
    else this.queue.add(name);
  }

  /** Something has happened to a node, which may let the streams go on that wait for others. */
  pokeWaiting(): void {
    for (const name of this.#scheduler.waiting) this.poke(name);
  }

  /** What the node should have in a stream, by that stream's last plan, unless there is news that the plan lacks. */
  wantedIn(name: string, node: FleetNode): ReturnType<OtherStreams> {
    if (this.#observer.whyUnknown(name) !== undefined) return undefined;
    const stream = this.#streams.get(name);
    if (!stream) return {};
    const planned =
      stream.plannedEdits === stream.edits ? stream.plan?.nodes.get(node.facts.name) : undefined;
    return planned?.node.facts === node.facts ? planned : undefined;
  }

  #streamOf(name: string): Stream {
    let stream = this.#streams.get(name);
    if (!stream) {
      stream = {
        memo: new Memo(),
        edits: 0,
        settling: new Settling(),
        plannedAt: -Infinity,
        newNodes: new Set(),
        refusals: new Map(),
      };
      this.#streams.set(name, stream);
    }
    return stream;
  }

  async #reconcile(name: string): Promise<void> {
    const stream = this.#streamOf(name);
    const { stateOf } = this.#states;
    await this.#observer.confirmDeletions(name);
    if (this.#observer.whyUnknown(name) !== undefined) return;
    const unsettled = stream.settling.waitMs(performance.now());
    if (unsettled > 0) return this.queue.addAfter(name, unsettled);

    const { edits } = stream;
    const decided = [...stream.newNodes];
    const snapshot = this.#observer.snapshot(name, (node) => stream.newNodes.has(node) || !stateOf(node));
    const started = performance.now();
    const rollout = stream.memo.within(turnFrom(started), () =>
      prepare(snapshot, name, Date.now(), stream.memo),
    );
    if (!rollout) return this.queue.addAfter(name, (performance.now() - started) * REST_SHARE);
    stream.plannedAt = performance.now();
    const isOutdated = (): boolean => stream.edits !== edits || this.#context.signal.aborted;
    const { plan, complete, error, refusals } = await this.#scheduler.run(rollout, isOutdated);

    for (const node of decided) if (complete || !plan.nodes.get(node)?.move) stream.newNodes.delete(node);
    Object.assign(stream, { plan, refusals, plannedEdits: edits });
    if (complete && stream.edits === edits && isVacant(plan)) this.#streams.delete(name);
    for (const listener of this.#listeners) listener(plan);
    for (const other of this.#scheduler.waiting) {
      if (dependenciesOf(snapshot, other).includes(name)) this.poke(other);
      // The slots that weren't written are free again.
      else if (!complete && other !== name) this.queue.addAfter(other, UNWRITTEN_MS);
    }
    if (plan.wakeAt < Infinity) this.queue.addAfter(name, plan.wakeAt - Date.now());
    if (error) throw error;
    if (!complete) this.poke(name);
  }
}
