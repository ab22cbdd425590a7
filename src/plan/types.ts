/** What a plan says: results with their reasons. The controller acts on it, and the CLI prints it. */
import type { TargetRecord } from '../desired/releases/record.ts';
import type { NodeState } from '../rollout/node/states.ts';
import type { GoalNode, Move, Rollout } from '../rollout/types.ts';

/** `waiting` is at a gate, and `none` has nothing to do with the stream. */
export type Phase = 'ready' | 'moving' | 'waiting' | 'down' | 'held' | 'failed' | 'none';

export interface NodePlan extends GoalNode {
  /** The write that should be made now. Only a plan with history has moves. */
  move?: Move;
  phase: Phase;
}

export interface StreamPlan extends Omit<Rollout, 'nodes'> {
  /** Every node of the fleet, by name. */
  nodes: Map<string, NodePlan>;
  /** The records of deleted targets whose files are still on nodes. */
  departed: TargetRecord[];
  /** The nodes that have held a slot for longer than the progress deadline. */
  overdue: NodeState[];
  /** Whether a node waits for what happens in other streams, so that their news may change the plan. */
  waitsForOthers: boolean;
  /** When the passing of time alone changes the plan, or `Infinity`. */
  wakeAt: number;
}
