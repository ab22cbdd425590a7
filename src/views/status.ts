/** The fleet at a glance. This is the shape of `kcc status -o json`. */
import type { Readiness } from '../api/conditions.ts';
import { compareUtf8 } from '../api/go-json.ts';
import { listExamples } from '../api/limits.ts';
import { FREEZE } from '../api/names.ts';
import { describeRef, timestamp, type ObjectRef } from '../api/object.ts';
import { wonBy } from '../desired/desired.ts';
import type { Snapshot } from '../desired/snapshot.ts';
import type { TargetPlan } from '../desired/types.ts';
import { planFleet, type Fleet } from '../fleet/model/fleet.ts';
import { byPhase } from '../plan/status/readiness.ts';
import { streamReadiness } from '../plan/status/stream.ts';
import { targetReadiness } from '../plan/status/target.ts';
import type { NodePlan, StreamPlan } from '../plan/types.ts';
import { covers, disruptionBudgetsIn, type DisruptionBudget } from '../rollout/disruption/budgets.ts';
import { noticesOf, type Noticed } from './notices.ts';

export interface Counts {
  nodes: number;
  ready: number;
  moving: number;
  /** At a gate. */
  waiting: number;
  down: number;
  held: number;
  failed: number;
}

export function countsOf(plans: Iterable<NodePlan>): Counts {
  const nodesIn = byPhase(plans);
  const counts = {
    ready: nodesIn('ready').length,
    moving: nodesIn('moving').length,
    waiting: nodesIn('waiting').length,
    down: nodesIn('down').length,
    held: nodesIn('held').length,
    failed: nodesIn('failed').length,
  };
  return { nodes: Object.values(counts).reduce((sum, count) => sum + count), ...counts };
}

export interface TargetRow extends ObjectRef, Counts, Readiness, Noticed {
  revision?: number;
  configHash?: string;
}

export interface StreamRow extends Counts, Readiness, Noticed {
  name: string;
  targets: TargetRow[];
}

export interface OverrideRow extends ObjectRef {
  stream: string;
  nodes: string[];
  expiresAt: string;
  secondsLeft: number;
}

/** A paused NodeDisruptionBudget. */
export type FreezeRow = Pick<DisruptionBudget, 'name' | 'reason' | 'nodeLabelSelector' | 'streams'>;

export interface Overview {
  freezes: FreezeRow[];
  streams: StreamRow[];
  overrides: OverrideRow[];
}

/** With no history, nothing has been loaded, and all that can be said is whether it could be. */
function inEndState(readiness: Readiness, { input }: StreamPlan): Readiness {
  if (input.snapshot.history || readiness.reason !== 'Loaded') return readiness;
  return { ...readiness, reason: 'Rendered', message: 'each of its nodes has a bundle' };
}

function targetRow(target: TargetPlan, stream: StreamPlan): TargetRow {
  const source = target.serving?.current.source;
  return {
    ...target.ref,
    revision: stream.input.snapshot.history && source?.revision,
    configHash: source?.configHash,
    ...countsOf(wonBy(stream, target)),
    ...inEndState(targetReadiness(target, stream), stream),
    ...noticesOf(stream, target),
  };
}

export function streamRow(stream: StreamPlan): StreamRow {
  const targets = stream.targets.map((target) => targetRow(target, stream));
  return {
    name: stream.name,
    ...countsOf(stream.nodes.values()),
    ...inEndState(streamReadiness(stream), stream),
    ...noticesOf(stream),
    targets: targets.sort((a, b) => compareUtf8(describeRef(a), describeRef(b))),
  };
}

export function overridesIn({ name: stream, targets }: StreamPlan, now: number): OverrideRow[] {
  return targets.flatMap(({ ref, serving }) => {
    if (serving?.placement.kind !== 'named') return [];
    const { placement, expiresAt } = serving;
    const secondsLeft = Math.ceil((expiresAt - now) / 1000);
    return { ...ref, stream, nodes: [...placement.nodeNames], expiresAt: timestamp(expiresAt), secondsLeft };
  });
}

export function freezesIn(snapshot: Snapshot, only?: string): FreezeRow[] {
  return disruptionBudgetsIn(snapshot)
    .filter((budget) => budget.paused && (only === undefined || covers(budget, only, snapshot)))
    .map(({ name, reason, nodeLabelSelector, streams }) => ({ name, reason, nodeLabelSelector, streams }));
}

export function describeFreeze({ name, nodeLabelSelector, streams }: FreezeRow): string {
  const nodes = nodeLabelSelector ? ` on the nodes with ${nodeLabelSelector}` : '';
  const which = !streams
    ? ' in the streams with a budget'
    : streams.includes('*')
      ? ''
      : ` in ${listExamples(streams)}`;
  const wayOut = name === FREEZE ? 'until kcc unfreeze' : `while NodeDisruptionBudget/${name} is paused`;
  return `No change begins${which}${nodes} ${wayOut}.`;
}

export function overviewOf(fleet: Fleet, only?: string): Overview {
  const { snapshot, streams } = planFleet(fleet, only);
  const overrides = streams.flatMap((stream) => overridesIn(stream, fleet.now));
  return {
    freezes: freezesIn(snapshot, only),
    streams: streams.map(streamRow),
    overrides: overrides.sort((a, b) => a.secondsLeft - b.secondsLeft),
  };
}
