/** The fleet at a glance. This is the shape of `kcc status -o json`. */
import type { Standing } from '../api/conditions.ts';
import { compareUtf8 } from '../api/go-json.ts';
import { describeRef, timestamp, type ObjectRef } from '../api/object.ts';
import { streamStanding } from '../plan/stream-status.ts';
import { targetStanding } from '../plan/target-status.ts';
import type { StreamPlan, TargetPlan } from '../plan/types.ts';
import { countsOf, type Counts } from './counts.ts';

export interface TargetRow extends ObjectRef, Counts, Standing {
  revision?: number;
  configHash?: string;
}

export interface StreamRow extends Counts, Standing {
  name: string;
  targets: TargetRow[];
}

export interface OverrideRow extends ObjectRef {
  stream: string;
  nodes: string[];
  expiresAt: string;
  secondsLeft: number;
}

export interface Overview {
  streams: StreamRow[];
  overrides: OverrideRow[];
}

/** With no history, nothing has been loaded, and all that can be said is whether it could be. */
function inEndState(standing: Standing, { input }: StreamPlan): Standing {
  if (input.snapshot.history || standing.reason !== 'Loaded') return standing;
  return { ...standing, reason: 'Rendered', message: 'each of its nodes has a bundle' };
}

function targetRow(target: TargetPlan, stream: StreamPlan): TargetRow {
  const source = target.serving?.current.source;
  return {
    ...target.ref,
    revision: stream.input.snapshot.history && source?.revision,
    configHash: source?.configHash,
    ...countsOf(target.won),
    ...inEndState(targetStanding(target, stream), stream),
  };
}

function streamRow(stream: StreamPlan): StreamRow {
  const targets = stream.targets.map((target) => targetRow(target, stream));
  return {
    name: stream.name,
    ...countsOf(stream.nodes.values()),
    ...inEndState(streamStanding(stream), stream),
    targets: targets.sort((a, b) => compareUtf8(describeRef(a), describeRef(b))),
  };
}

function overridesIn({ name: stream, targets }: StreamPlan, now: number): OverrideRow[] {
  return targets.flatMap(({ ref, serving }) => {
    if (serving?.placement.kind !== 'named') return [];
    const { placement, expiresAt } = serving;
    const secondsLeft = Math.ceil((expiresAt - now) / 1000);
    return { ...ref, stream, nodes: [...placement.nodeNames], expiresAt: timestamp(expiresAt), secondsLeft };
  });
}

export function overviewOf(streams: readonly StreamPlan[], now: number): Overview {
  const overrides = streams.flatMap((stream) => overridesIn(stream, now));
  return {
    streams: streams.map(streamRow),
    overrides: overrides.sort((a, b) => a.secondsLeft - b.secondsLeft),
  };
}
