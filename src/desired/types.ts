/** What a stream's targets serve, and what each node should therefore have. */
import type { Unsatisfied } from '../api/kinds/config-stream.ts';
import type { Source } from '../api/kinds/node-config-state.ts';
import type { TargetObject, TargetSpec } from '../api/kinds/target.ts';
import type { FleetNode, NodeFacts } from '../api/node.ts';
import type { ObjectRef } from '../api/object.ts';
import type { ReleaseContext, Rendered } from '../render/release.ts';
import type { Invalidity } from '../resolve/target-spec.ts';
import type { Contender } from '../resolve/winner.ts';
import type { RecordedRelease, TargetRecord } from './releases/record.ts';
import type { StreamInput } from './stream-input.ts';
import type { Revision } from './targets/revisions.ts';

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
  /** The number of the release that the pin names, if it names a whole one. */
  pinnedRelease?: number;
  /** What it then serves in place of the stream's policies, input values and settings. */
  pinnedContext?: ReleaseContext;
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
  warnings: string[];
}

export type ServingTarget = TargetPlan & { serving: Serving; record: TargetRecord };
export type RenderedBundle = Extract<Rendered, { ok: true }>;

export interface DesiredNode {
  node: FleetNode;
  /** The serving targets that cover the node, the winner first. */
  candidates: readonly ServingTarget[];
  winner?: ServingTarget;
  /** The winner's current release on this node, whether or not the node may take it yet. */
  rendered?: Rendered;
}

/** Later stages know more of each node, which is what `Node` stands for. */
export interface DesiredStream<Node extends DesiredNode = DesiredNode> {
  name: string;
  input: StreamInput;
  targets: TargetPlan[];
  /** Every node of the fleet. */
  nodes: readonly Node[];
  /** What is wrong with the ConfigStream. It holds the stream's nodes. */
  problems: string[];
  warnings: string[];
  unsatisfied: Unsatisfied[];
}
