/** What goes into one round of moves, and what comes out. */
import type { Assignment, StreamEntry } from '../api/kinds/node-config-state.ts';
import type { FleetNode } from '../api/node.ts';
import type { Budget } from './budget.ts';
import type { Destination, Origin } from './schedule/entries.ts';
import type { Gate } from './gate.ts';
import type { NodeState } from './node/states.ts';
import type { ReleaseHealth } from './release/health.ts';
import type { FleetCounts } from './schedule/slots.ts';

/** Where a node should go. */
export interface Want {
  to: Destination;
  /**
   * A joining node needs no slot, and nor does one that takes back a change which restarted nothing. A rollback needs
   * one, but ignores pauses and slow start.
   */
  cause?: 'join' | 'retraction' | 'rollback';
  /** Whether `to` is a way back: a rollback, an undo, a pin, or a spec put back as it was. */
  goesBack?: boolean;
  /** Whether the release of `to` is stable already. */
  late?: boolean;
  /** The features that `to` needs and the node's agent lacks. */
  lacks?: readonly string[];
  notBefore?: number;
  /** Where a node that leaves an ephemeral target goes when `to` may not spread just now. */
  stable?: Assignment;
}

export interface Mover {
  node: FleetNode;
  state: NodeState;
  /** A hash of the node's name. Waves follow it, which spreads them over zones. */
  order: number;
  want?: Want;
}

/** A write of a node's entry. Without `entry`, the entry is dropped. */
export interface Move {
  entry?: StreamEntry;
  /** Whether only the controller's notes change, so that the agent has nothing new to do. */
  isNote?: boolean;
}

export interface Round {
  moves: Map<string, Move>;
  /** Why each node that should move doesn't yet. */
  gates: Map<string, Gate>;
  /** The nodes that have held a slot for longer than the progress deadline. */
  overdue: NodeState[];
}

export interface Rollout extends Origin {
  budget?: Budget;
  fleet: FleetCounts;
  /** By `trialId`. */
  health: ReadonlyMap<string, ReleaseHealth>;
  /** Whether the install lets the controller start test pods. */
  verifyPods: boolean;
  clock: Clock;
}

export type Queued = Mover & { want: Want };

export const isEphemeral = ({ state, want }: Queued): boolean =>
  Boolean(state.entry?.source?.ephemeral || (want.to !== 'nothing' && want.to.source?.ephemeral));

/** A plan's view of the time. Each time that has yet to come brings another plan then. */
export class Clock {
  wakeAt = Infinity;

  constructor(readonly now: number) {}

  hasCome(time: number): boolean {
    if (time > this.now) this.wakeAt = Math.min(this.wakeAt, time);
    return time <= this.now;
  }

  /** No time at all has always passed, even by a command's clock, which may lag the controller's. */
  hasLasted(since: string, ms: number): boolean {
    return ms === 0 || this.hasCome(Date.parse(since) + ms);
  }

  /** For a time that is cut to whole seconds, so that the true one may be up to a second later. */
  hasPassed(since: string, ms: number): boolean {
    return this.hasCome(Date.parse(since) + 1000 + ms);
  }
}
