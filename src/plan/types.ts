/** What a plan says: results with their reasons. The controller acts on it, and the CLI prints it. */
import type { Unsatisfied } from '../api/kinds/config-stream.ts';
import type { Assignment, Source } from '../api/kinds/node-config-state.ts';
import type { TargetObject, TargetSpec } from '../api/kinds/target.ts';
import type { FleetNode, NodeFacts } from '../api/node.ts';
import type { ObjectRef } from '../api/object.ts';
import type { Fault, ReleaseContext, Rendered } from '../render/release.ts';
import type { Invalidity } from '../resolve/target-spec.ts';
import type { Contender } from '../resolve/winner.ts';
import type { Budget } from '../rollout/budget.ts';
import type { Gate } from '../rollout/gate.ts';
import type { NodeState } from '../rollout/node/states.ts';
import type { PodTest } from '../rollout/pod-test.ts';
import type { Move } from '../rollout/types.ts';
import type { RecordedRelease, TargetRecord } from '../desired/releases/record.ts';
import type { Revision } from '../desired/targets/revisions.ts';
import type { StreamInput } from '../desired/stream-input.ts';

export interface ReleasePlan extends RecordedRelease {
  source: Source;
  /** Absent when the release can't be worked out. Then `render` says why. */
  context?: ReleaseContext;
  render: (node: NodeFacts) => Rendered;
}

/** What a target offers to nodes: its spec, or its last valid one. */
export interface Offer extends Contender {
  spec: TargetSpec;
  /** `Infinity` for a lasting target. */
  expiresAt: number;
  /** The config hash that its pin names, while a pin is in force. */
  pinned?: string;
}

export interface Serving extends Offer {
  current: ReleasePlan;
  /** The very same object as `current`, once that is stable. */
  stable?: ReleasePlan;
  /** The stable release before, for as long as `stable` can halt. */
  formerStable?: ReleasePlan;
}

export interface TargetPlan {
  object: TargetObject;
  ref: ObjectRef;
  /** A target from a file may have no UID. Then this is its name. */
  uid: string;
  invalidity?: Invalidity;
  expired: boolean;
  /** When it will expire by its spec as it stands. */
  expiresAt: number;
  deleted: boolean;
  /** Absent when it is expired or deleted, or never was valid. */
  serving?: Serving;
  /** The record as it should be stored. Absent when the target never was valid. */
  record?: TargetRecord;
  /** As they should be stored, before pruning. */
  revisions: Revision[];
  /** The nodes that it wins. */
  won: NodePlan[];
  /** An overridden node will come back to its canary or pause. A stable release would pass those, so none can be. */
  awaitsOverridden?: boolean;
  warnings: string[];
}

export type ServingTarget = TargetPlan & { serving: Serving; record: TargetRecord };
export type RenderedBundle = Extract<Rendered, { ok: true }>;

/** Where a node is headed, as far as targets, canaries and halts go. The budget decides when. */
export type Goal =
  | { kind: 'bundle'; target: ServingTarget; release: ReleasePlan; rendered: RenderedBundle }
  /** Back to what it had before a halted release. */
  | { kind: 'previous'; assignment: Assignment }
  /** It keeps what it has: it waits at a gate, or its target left its files behind. */
  | { kind: 'keep' }
  | { kind: 'held'; fault: Fault }
  /** It should have no files of this stream. */
  | { kind: 'nothing' };

/** `waiting` is at a gate, and `none` has nothing to do with the stream. */
export type Phase = 'ready' | 'moving' | 'waiting' | 'down' | 'held' | 'failed' | 'none';

export interface NodePlan {
  node: FleetNode;
  state: NodeState;
  /** Whether its trouble would be put down to its last change. */
  watched: boolean;
  /** The serving targets that cover the node, the winner first. */
  candidates: readonly ServingTarget[];
  winner?: ServingTarget;
  /** The winner's current release on this node, whether or not the node may take it yet. */
  rendered?: Rendered;
  goal: Goal;
  gate?: Gate;
  /** The write that should be made now. Only a plan with history has moves. */
  move?: Move;
  phase: Phase;
}

export interface StreamPlan {
  name: string;
  input: StreamInput;
  budget?: Budget;
  targets: TargetPlan[];
  /** The records of deleted targets whose files are still on nodes. */
  departed: TargetRecord[];
  /** Every node of the fleet, by name. */
  nodes: Map<string, NodePlan>;
  /** What is wrong with the ConfigStream. It holds the stream's nodes. */
  problems: string[];
  warnings: string[];
  unsatisfied: Unsatisfied[];
  /** The nodes that have held a slot for longer than the progress deadline. */
  overdue: NodeState[];
  /** The test pods that should exist now. */
  podTests: PodTest[];
  /** When the passing of time alone changes the plan, or `Infinity`. */
  wakeAt: number;
}
