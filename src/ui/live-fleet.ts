/** The latest plan of the fleet, which all open pages share. */
import { EventEmitter } from 'node:events';
import { jsonEqual } from '../api/json.ts';
import { messageOf } from '../api/result.ts';
import type { News } from '../fleet/follow.ts';
import type { Fleet, FleetPlan } from '../fleet/model/fleet.ts';
import { Replanner } from '../fleet/model/replanner.ts';
import { rowOf } from '../views/screens/rows.ts';
import { withSample, type Sample } from './timeline.ts';

export interface Planned {
  fleet: Fleet;
  plan: FleetPlan;
  /** By stream. */
  timelines: ReadonlyMap<string, readonly Sample[]>;
}

const MAX_FAULTS = 20;
const MAX_COMPLETIONS = 20;

/** It emits `change` when `planned` or `faults` has become another object. */
export class LiveFleet extends EventEmitter<{ change: [] }> {
  readonly #replanner = new Replanner();
  planned?: Planned;
  /** Why the plan is out of date, or missing. */
  faults: string[] = [];
  /** When the fleet was last read with no fault. */
  readAt?: number;
  server?: string;

  take(news: News): void {
    try {
      if ('faults' in news) return this.#fail(news.faults);
      const plan = this.#replanner.plan(news.fleet);
      [this.readAt, this.server] = [Date.now(), news.server];
      if (plan === this.planned?.plan && this.faults.length === 0) return;
      this.faults = [];
      this.#publish(news.fleet, plan);
    } catch (error) {
      this.#fail([messageOf(error)]);
    }
  }

  /** To complete a name that is being typed. */
  nodesLike(text: string): string[] {
    const names = [...(this.planned?.plan.snapshot.nodes.keys() ?? [])];
    return names
      .filter((name) => name.includes(text))
      .sort()
      .slice(0, MAX_COMPLETIONS);
  }

  #fail(all: string[]): void {
    const more = all.length - MAX_FAULTS;
    const faults =
      more > 0 ? [...all.slice(0, MAX_FAULTS), `and ${more} more: kcc validate lists them all`] : all;
    if (jsonEqual(faults, this.faults)) return;
    this.faults = faults;
    if (this.planned) this.#publish(this.planned.fleet, this.planned.plan);
    else this.emit('change');
  }

  #publish(fleet: Fleet, plan: FleetPlan): void {
    const timelines = plan.streams.map((stream) => {
      const { name, nodes, ready, moving, waiting, down, held, failed } = rowOf(stream);
      const counts =
        this.faults.length > 0 ? undefined : { nodes, ready, moving, waiting, down, held, failed };
      return [name, withSample(this.planned?.timelines.get(name) ?? [], { at: Date.now(), counts })] as const;
    });
    this.planned = { fleet, plan, timelines: new Map(timelines) };
    this.emit('change');
  }
}
