/** Counts the slots that a stream's nodes hold, while slots are granted. */
import { isRestart, type StreamEntry } from '../../api/kinds/node-config-state.ts';
import { increment } from '../../api/maps.ts';
import { amountOf, type Budget } from '../budget.ts';
import { isEphemeral } from '../goals/pending.ts';
import { lastWorking } from '../node/states.ts';
import { cohortOfMove } from '../release/health.ts';
import type { GoalNode, QueuedNode } from '../types.ts';

export interface FleetCounts {
  /** The stream's nodes. */
  nodes: number;
  /** Each target's nodes, by UID: those that it wins, and those that still have its files. */
  byTarget: ReadonlyMap<string, number>;
}

export function countFleet(nodes: readonly GoalNode[]): FleetCounts {
  const byTarget = new Map<string, number>();
  for (const { winner, state } of nodes) {
    const source = state.entry?.source?.uid;
    if (winner) increment(byTarget, winner.uid);
    if (source !== undefined && source !== winner?.uid) increment(byTarget, source);
  }
  return { nodes: nodes.length, byTarget };
}

/** A move counts against the target that the node leaves as well, since that one's nodes become unavailable. */
function targetsOf({ source, previous }: Pick<StreamEntry, 'source' | 'previous'>): string[] {
  return [...new Set([source?.uid, previous?.source?.uid])].filter((uid) => uid !== undefined);
}

export class Slots {
  readonly #maxUnavailable: number | string;
  readonly fleet: FleetCounts;
  readonly #byTarget = new Map<string, number>();
  readonly #byCohort = new Map<string, number>();
  readonly #limit: number;
  #all = 0;
  #ephemeral = 0;

  constructor({ maxUnavailable }: Budget, fleet: FleetCounts) {
    this.#maxUnavailable = maxUnavailable;
    this.fleet = fleet;
    this.#limit = amountOf(maxUnavailable, fleet.nodes);
  }

  /** `inFlight` is false for a node that slow start shouldn't wait for. */
  take(entry: StreamEntry, inFlight = true): void {
    this.#all++;
    if (entry.slot?.ephemeral) this.#ephemeral++;
    for (const uid of targetsOf(isRestart(entry) ? { source: entry.source } : entry))
      increment(this.#byTarget, uid);
    if (inFlight) this.countInFlight(entry);
  }

  /** Counts a node for the slow start of its release. */
  countInFlight(entry: StreamEntry): void {
    increment(this.#byCohort, cohortOfMove(entry));
  }

  /** Moves onto and off overrides have a budget of their own, so that a fleet's rollout can't hold up debugging. */
  hasRoomFor(queued: QueuedNode): boolean {
    if (isEphemeral(queued)) return this.#ephemeral < this.#limit;
    if (this.#all >= this.#limit) return false;
    const { state, pending } = queued;
    const source = pending.to === 'nothing' ? undefined : pending.to.source;
    const hasRoom = (uid: string): boolean =>
      (this.#byTarget.get(uid) ?? 0) < amountOf(this.#maxUnavailable, this.fleet.byTarget.get(uid) ?? 0);
    return targetsOf({ source, previous: lastWorking(state) }).every(hasRoom);
  }

  /** How many nodes are trying a release just now. */
  inFlight(cohort: string): number {
    return this.#byCohort.get(cohort) ?? 0;
  }
}
