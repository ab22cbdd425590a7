/** Why one node has what it has in one stream. This is the shape of `kcc explain -o json`. */
import type { BundleFile } from '../api/bundle.ts';
import type { StreamReport } from '../api/kinds/node-config-state.ts';
import { timestamp, type ObjectRef } from '../api/object.ts';
import type { PodVerdict } from '../desired/snapshot.ts';
import { candidatesOf, type Candidate } from '../desired/targets/candidates.ts';
import { planFleet, type Fleet } from '../fleet/model/fleet.ts';
import { fleetFor, type LabelEdits } from '../fleet/model/what-if.ts';
import { atRest, deliveryOf, due, type Delivery } from '../plan/delivery.ts';
import { faultOf, haltReadiness } from '../plan/status/readiness.ts';
import type { NodePlan, Phase, StreamPlan } from '../plan/types.ts';
import { mergedKeys, type MergedKey } from '../render/bundle/fragment.ts';
import type { Change, Fault } from '../render/release.ts';
import type { Labels } from '../resolve/selector.ts';
import type { Gate } from '../rollout/gates.ts';
import { failureOf, whyDown } from '../rollout/node/states.ts';

export interface Version {
  /** The target that the files come from, which at a gate may not be the winner. */
  source: ObjectRef | null;
  revision: number | null;
  configHash: string | null;
  hash: string | null;
  files: (Pick<BundleFile, 'name' | 'path' | 'merge' | 'absent' | 'secret'> & { keys?: MergedKey[] })[];
  changes: readonly Change[];
}

/** Its own `Version` is what the node should have on disk now. */
export interface Explanation extends Version {
  name: string;
  winner: ObjectRef | null;
  candidates: Candidate[];
  /** What the node is headed for, if that is something else. */
  next: Version | null;
  phase: Phase;
  pinned: string | null;
  /** The number of the release, if the pin is to a whole one. */
  pinnedRelease: number | null;
  expiresAt: string | null;
  gate: Gate | null;
  halt: string | null;
  held: Fault | null;
  /** Why the node can't be moved. */
  down: string | null;
  /** What keeps its bound pods from running on the files that it has loaded. */
  pods: PodVerdict | null;
  /** The cluster's view of its last change: what that waits for, or why the node was sent back. */
  watch: string | null;
  /** `current` is false while the agent has yet to answer the node's entry. */
  report: (StreamReport & { current: boolean }) | null;
}

/** The gates that last until a person acts. The others say nothing of a node that is only imagined. */
const LASTING_GATES = new Set<Gate['reason']>(['Canary', 'Paused', 'Halted', 'NotSelected']);

function versionOf({ source, hash, rendered }: Delivery, { input }: StreamPlan): Version {
  return {
    source: source ? { kind: source.kind, name: source.name, namespace: source.namespace } : null,
    revision: (input.snapshot.history && source?.revision) ?? null,
    configHash: source?.configHash ?? null,
    hash: hash ?? null,
    files: (rendered?.bundle.files ?? []).map((file) => {
      const { name, path, merge, absent, secret } = file;
      return { name, path, merge, absent, secret, keys: mergedKeys(file) };
    }),
    changes: rendered?.changes ?? [],
  };
}

function headedFor(plan: NodePlan, stream: StreamPlan, now: Delivery): Delivery | undefined {
  const { winner, rendered, goal } = plan;
  const rest = atRest(plan, stream);
  if (rest.bundle !== now.bundle) return rest;
  if (goal.kind === 'nothing') return now.bundle && plan.state.progress !== 'unasked' ? {} : undefined;
  if (goal.kind === 'held' || !winner || winner.record.halt || !rendered?.ok) return undefined;
  return rendered.bundle.name === now.bundle ? undefined : deliveryOf(winner.serving.current, rendered);
}

export function explanationOf(stream: StreamPlan, plan: NodePlan, whatIf: boolean): Explanation {
  const { winner, state, gate } = plan;
  const now = whatIf ? atRest(plan, stream) : due(plan, stream);
  const next = headedFor(plan, stream, now);
  const real = stream.input.snapshot.history !== undefined && !whatIf;
  const expiresAt = winner?.serving.expiresAt ?? Infinity;
  return {
    name: stream.name,
    winner: winner?.ref ?? null,
    ...versionOf(now, stream),
    candidates: candidatesOf(stream, plan),
    next: next ? versionOf(next, stream) : null,
    phase: plan.phase,
    pinned: winner?.serving.pinned ?? null,
    pinnedRelease: winner?.serving.pinnedRelease ?? null,
    expiresAt: expiresAt < Infinity ? timestamp(expiresAt) : null,
    gate: gate && (real || LASTING_GATES.has(gate.reason)) ? gate : null,
    halt: (winner && haltReadiness(winner, stream)?.message) ?? null,
    held: faultOf(plan) ?? null,
    down: (real && plan.phase !== 'none' ? whyDown(state) : undefined) ?? null,
    pods: (real ? state.pods : undefined) ?? null,
    watch: (real ? (state.entry?.sentBack?.failed ? failureOf(state) : state.awaits) : undefined) ?? null,
    report: real && state.report ? { ...state.report, current: state.files !== 'given' } : null,
  };
}

export interface NodeExplanation {
  node: string;
  labels?: Labels;
  /** False for files, where the answer is the end state of any rollout. */
  history: boolean;
  streams: Explanation[];
}

/** With `edits`, it explains the node as it would be with those labels. */
export function explainNode(fleet: Fleet, node: string, edits: LabelEdits, only?: string): NodeExplanation {
  const { snapshot, streams: plans } = planFleet(fleetFor(fleet, node, edits), only);
  const streams = plans.flatMap((stream) => {
    const plan = stream.nodes.get(node);
    return plan ? explanationOf(stream, plan, edits.size > 0) : [];
  });
  return { node, labels: snapshot.nodes.get(node)?.facts.labels, history: !fleet.files, streams };
}
