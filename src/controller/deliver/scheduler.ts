/** The one place that moves nodes. It schedules the streams that are ready together, and carries their plans out. */
import { setImmediate } from 'node:timers/promises';
import { planAll } from '../../plan/plan.ts';
import type { StreamPlan } from '../../plan/types.ts';
import type { Rollout } from '../../rollout/types.ts';
import { deliver, type DeliveryResult, type Writers } from './deliver.ts';

/** A long delivery is planned anew this often, which also lets the status show its progress. */
const SLICE_MS = 2000;

interface Batch {
  streams: Rollout[];
  plans: Promise<StreamPlan[]>;
}

export class Scheduler {
  readonly #writers: Writers;
  #next?: Batch;

  constructor(writers: Omit<Writers, 'underWay'>) {
    this.#writers = { ...writers, underWay: new Set() };
  }

  /** The batch is open until the event loop's next turn, by when each stream that one change woke has joined it. */
  #openBatch(): Batch {
    const streams: Rollout[] = [];
    const plans = setImmediate().then(() => {
      this.#next = undefined;
      return planAll(streams);
    });
    return { streams, plans };
  }

  /** The writes of different streams run side by side, so that a write which hangs holds up only its own. */
  async run(stream: Rollout, isOutdated: () => boolean): Promise<DeliveryResult & { plan: StreamPlan }> {
    const { streams, plans } = (this.#next ??= this.#openBatch());
    const place = streams.push(stream) - 1;
    const plan = (await plans)[place] as StreamPlan;
    return { plan, ...(await deliver(plan, this.#writers, isOutdated, performance.now() + SLICE_MS)) };
  }
}
