/**
 * How far a target's rollout is. It comes from a plan of the objects as they are now, so a status that the controller
 * wrote before an edit, a pin or a retry can't pass for the end.
 */
import { jsonEqual } from '../api/json.ts';
import { wonBy } from '../desired/desired.ts';
import type { TargetRecord } from '../desired/releases/record.ts';
import type { TargetPlan } from '../desired/types.ts';
import { snapshotOfFleet, type Fleet, type Found } from '../fleet/model/fleet.ts';
import { planStream } from '../plan/plan.ts';
import { targetReadiness } from '../plan/status/target.ts';
import type { StreamPlan } from '../plan/types.ts';
import { countsOf, type Counts } from './status.ts';

export interface Progress {
  end?: 'done' | 'failed';
  message: string;
  counts: Counts;
}

/** What a new release, a retry or a halt changes in a record. */
const marksOf = (record?: TargetRecord): unknown[] => [
  record?.current?.id,
  record?.retryToken,
  record?.halt !== undefined,
];

/** Whether the controller has seen all that the plan has: the spec, annotations, policies and input values. */
function isObserved({ object, uid, record }: TargetPlan, { input }: StreamPlan): boolean {
  const stored = input.records.get(uid);
  const { generation = 0 } = object.metadata;
  // A typed target's CRD may have no room for a status, or no subresource, so that writing it raises the generation.
  const version = input.snapshot.crds
    .get(input.name)
    ?.spec.versions.find(({ name }) => name === input.type?.version);
  const counts = !version || version.subresources?.status !== undefined;
  if (counts && (object.status?.observedGeneration ?? generation) < generation) return false;
  return stored?.ok === true && jsonEqual(marksOf(stored.value), marksOf(record));
}

/** Only the controller knows of bound pods, so its word counts for the end too, once it has seen the change. */
function controllerWaitsFor(
  { object, uid, record }: TargetPlan,
  { input }: StreamPlan,
  reason: string,
): string | undefined {
  const own = object.status?.conditions?.find(({ type }) => type === 'Ready');
  if (own && own.status !== 'True' && own.reason !== reason) return own.message ?? 'it is not Ready';
  const stored = input.records.get(uid);
  return stored?.ok && stored.value.stable?.id === record?.stable?.id
    ? undefined
    : 'waiting for the release to be stable';
}

function refusalOf({ object: { status, metadata } }: TargetPlan): string | undefined {
  if (status?.observedGeneration !== metadata.generation) return undefined;
  return status?.conditions?.find(({ reason }) => reason === 'WriteRefused')?.message;
}

export function progressOf(target: TargetPlan, stream: StreamPlan): Progress {
  const counts = countsOf(wonBy(stream, target));
  const { state, reason, message } = targetReadiness(target, stream);
  const { ready, nodes, failed, moving } = counts;
  const [observed, refusal] = [isObserved(target, stream), refusalOf(target)];
  if (target.deleted) return { end: 'failed', message: 'it is being deleted', counts };
  if (target.expired) return { end: 'done', message, counts };
  if (refusal) return { end: 'failed', message: refusal, counts };
  // Below the failure threshold, or just after a retry, other nodes go on while some have failed.
  const goesOn = reason === 'NodesFailed' && (moving > 0 || !observed);
  if (state === 'stalled' && !goesOn) return { end: 'failed', message, counts };
  if (!observed) return { message: 'waiting for the controller to see the change', counts };
  if (goesOn)
    return { message: `loaded on ${ready} of ${nodes} nodes; ${moving} moving, ${failed} failed`, counts };

  const atCanary =
    reason === 'Canary' &&
    wonBy(stream, target).every(({ phase, gate }) => phase !== 'waiting' || gate?.reason === 'Canary');
  if (state !== 'ready' && !atCanary) return { message, counts };
  const awaited = controllerWaitsFor(target, stream, reason);
  return awaited ? { message: awaited, counts } : { end: 'done', message, counts };
}

/** The target in a later reading of its fleet. It is absent once it has been deleted. */
export function replanned(found: Found, fleet: Fleet): { stream: StreamPlan; target?: TargetPlan } {
  const stream = planStream(snapshotOfFleet(fleet), found.stream.name, fleet.now);
  return { stream, target: stream.targets.find(({ uid }) => uid === found.target.uid) };
}
