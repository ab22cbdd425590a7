/** What the stages of a rollout hand on to each other. */
import type { Assignment, StreamEntry } from '../api/kinds/node-config-state.ts';
import type { FleetNode } from '../api/node.ts';
import type {
  DesiredNode,
  DesiredStream,
  ReleasePlan,
  RenderedBundle,
  ServingTarget,
} from '../desired/types.ts';
import type { Fault } from '../render/release.ts';
import type { Budget } from './budget.ts';
import type { Clock } from './clock.ts';
import type { Gate } from './gates.ts';
import type { Query } from './node/queries.ts';
import type { NodeState } from './node/states.ts';
import type { PodTest } from './node/verify.ts';
import type { ReleaseHealth } from './release/health.ts';
import type { RestartRequest } from './restart/request.ts';

export interface ObservedNode extends DesiredNode {
  state: NodeState;
  /** Whether its trouble would be put down to its last change. */
  watched: boolean;
}

/** Where a node is headed, as far as targets, canaries and halts go. The budget decides when. */
export type Goal =
  | {
      kind: 'bundle';
      target: ServingTarget;
      release: ReleasePlan;
      rendered: RenderedBundle;
      assignment: Assignment;
    }
  /** Back to what it had before a halted release. */
  | { kind: 'previous'; assignment: Assignment }
  /** It keeps what it has: it waits at a gate, or its target left its files behind. */
  | { kind: 'keep' }
  | { kind: 'held'; fault: Fault }
  /** It should have no files of this stream. */
  | { kind: 'nothing' };

export interface GoalNode extends ObservedNode {
  goal: Goal;
  /** What keeps it from its winner's current release. */
  gate?: Gate;
  /** Set if the goal takes the node off a release that has halted, or was retracted. */
  undoing?: 'rollback' | 'retraction';
}

/** A stream with all decided but which nodes move now. */
export interface Rollout extends DesiredStream<GoalNode> {
  budget?: Budget;
  /** The restart that is asked for. Only a stream with a budget has anything to restart. */
  restart?: RestartRequest;
  /** By `cohortOf`. */
  health: ReadonlyMap<string, ReleaseHealth>;
  /** The test pods that should exist now. */
  podTests: PodTest[];
  /** The queries that Prometheus should be asked now. */
  queries: Query[];
  clock: Clock;
}

/** The move that takes a node to its goal. The scheduler says when it is made. */
export interface PendingMove {
  to: Assignment | 'nothing';
  /**
   * A joining node needs no slot, and nor does a retraction, which takes back a change that restarted nothing. A
   * rollback needs one, but ignores pauses and slow start. A restart leaves the files as they are.
   */
  cause?: 'join' | 'retraction' | 'rollback' | 'restart';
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

/** A node that is not yet at its goal. */
export interface QueuedNode {
  node: FleetNode;
  state: NodeState;
  pending: PendingMove;
}

/** A write of a node's entry. Without `entry`, the entry is dropped. */
export interface Move {
  entry?: StreamEntry;
  /** Whether only the controller's notes change, so that the agent has nothing new to do. */
  isNote?: boolean;
}

/** What happens to the nodes of one stream now. The maps are by the name of the node. */
export interface StreamSchedule {
  moves: Map<string, Move>;
  /** Why each node that should move doesn't yet. */
  gates: Map<string, Gate>;
  /** The nodes that have held a slot for longer than the progress deadline. */
  overdue: NodeState[];
  /** Whether a node waits for what happens in other streams. */
  waitsForOthers: boolean;
}
