/** The one place that moves nodes. It schedules the streams that are ready together, and carries their plans out. */
import { setImmediate } from 'node:timers/promises';
import { planAll } from '../../plan/plan.ts';
import type { StreamPlan } from '../../plan/types.ts';
import type { OtherStreams } from '../../rollout/order/dependencies.ts';
import type { Rollout } from '../../rollout/types.ts';
import { deliver, type DeliveryResult, type Writers } from './deliver.ts';
import type { EntriesUnderWay } from './entries-under-way.ts';

/** A long delivery is planned anew this often, which also lets the status show its progress. */
const SLICE_MS = 2000;

interface Batch {
  streams: Rollout[];
  plans: Promise<StreamPlan[]>;
}

/** What a schedule needs to know of the streams that aren't in it. */
export interface Neighbours {
  others: OtherStreams;
  underWay: EntriesUnderWay;
}

export class Scheduler {
  /** The streams whose last plan has nodes that wait for other streams. */
  readonly waiting = new Set<string>();
  readonly #writers: Writers;
  readonly #neighbours: Neighbours;
  #next?: Batch;

  constructor(writers: Omit<Writers, 'onTakenUp'>, neighbours: Neighbours) {
    [this.#writers, this.#neighbours] = [{ ...writers, onTakenUp: new Set() }, neighbours];
  }

  /** The batch is open until the event loop's next turn, by when each stream that one change woke has joined it. */
  #openBatch(): Batch {
    const streams: Rollout[] = [];
    const plans = setImmediate().then(() => {
      this.#next = undefined;
      const planned = planAll(streams, this.#neighbours.others);
      for (const plan of planned) {
        this.#neighbours.underWay.begin(plan);
        if (plan.waitsForOthers) this.waiting.add(plan.name);
        else this.waiting.delete(plan.name);
      }
      return planned;
    });
    return { streams, plans };
  }

  /** The writes of different streams run side by side, so that a write which hangs holds up only its own. */
  async run(stream: Rollout, isOutdated: () => boolean): Promise<DeliveryResult & { plan: StreamPlan }> {
    const { streams, plans } = (this.#next ??= this.#openBatch());
    const place = streams.push(stream) - 1;
    const plan = (await plans)[place] as StreamPlan;
    const delivery = deliver(plan, this.#writers, isOutdated, performance.now() + SLICE_MS);
    return { plan, ...(await delivery.finally(() => this.#neighbours.underWay.end(plan.name))) };
  }
}
