/** Counts the slots that a stream's nodes hold, during one round of grants. */
import type { StreamEntry } from '../../api/kinds/node-config-state.ts';
import { increment } from '../../api/maps.ts';
import { amountOf, type Budget } from '../budget.ts';
import { trialId } from '../release/health.ts';

export interface FleetCounts {
  /** The stream's nodes. */
  nodes: number;
  /** Each target's nodes, by UID. */
  byTarget: ReadonlyMap<string, number>;
}

/** A move counts against the target that the node leaves as well, since that one's nodes become unavailable. */
function targetsOf({ source, previous }: StreamEntry): string[] {
  return [...new Set([source?.uid, previous?.source?.uid])].filter((uid) => uid !== undefined);
}

export class Slots {
  readonly #maxUnavailable: number | string;
  readonly #fleet: FleetCounts;
  readonly #byTarget = new Map<string, number>();
  readonly #byTrial = new Map<string, number>();
  #all = 0;
  #ephemeral = 0;

  constructor({ maxUnavailable }: Budget, fleet: FleetCounts) {
    this.#maxUnavailable = maxUnavailable;
    this.#fleet = fleet;
  }

  /** `trying` is false for a node that isn't going to try its release, and so doesn't count for slow start. */
  take(entry: StreamEntry, trying = true): void {
    this.#all++;
    if (entry.slot?.ephemeral) this.#ephemeral++;
    for (const uid of targetsOf(entry)) increment(this.#byTarget, uid);
    if (trying) this.try(entry);
  }

  /** Counts a node for the slow start of its release. */
  try({ release, slot }: StreamEntry): void {
    increment(this.#byTrial, trialId(release, slot?.late));
  }

  get limit(): number {
    return amountOf(this.#maxUnavailable, this.#fleet.nodes);
  }

  /** Whether no move that isn't ephemeral can be granted. */
  get full(): boolean {
    return this.#all >= this.limit;
  }

  hasRoomFor(entry: StreamEntry): boolean {
    if (entry.slot?.ephemeral) return this.#ephemeral < this.limit;
    const hasRoom = (uid: string): boolean =>
      (this.#byTarget.get(uid) ?? 0) < amountOf(this.#maxUnavailable, this.#fleet.byTarget.get(uid) ?? 0);
    return !this.full && targetsOf(entry).every(hasRoom);
  }

  /** How many nodes are trying a release just now. */
  inFlight(trial: string): number {
    return this.#byTrial.get(trial) ?? 0;
  }
}
