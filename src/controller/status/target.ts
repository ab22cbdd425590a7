/** Writes back to a stream's targets: finalizers, the hash annotation and the status. It deletes those that expire. */
import { readinessConditions } from '../../api/conditions.ts';
import { servedVersion, type Crd } from '../../api/crd.ts';
import type { NodeFileSetStatus } from '../../api/kinds/node-file-set.ts';
import type { TargetObject } from '../../api/kinds/target.ts';
import { CONFIG_HASH_ANNOTATION, TARGET_FINALIZERS } from '../../api/names.ts';
import { keyOf } from '../../api/object.ts';
import { inScope } from '../../desired/scope.ts';
import { streamOfTarget, typeNameOf } from '../../desired/stream-input.ts';
import type { TargetPlan } from '../../desired/types.ts';
import type { Informer } from '../../kube/informer.ts';
import { targetStatuses } from '../../plan/status/target.ts';
import type { StreamPlan } from '../../plan/types.ts';
import { trackedBy } from '../../resolve/gitops.ts';
import type { Context } from '../context.ts';
import type { TypeWatches } from '../watch/target-types.ts';
import {
  allOf,
  finalizersWith,
  patchCached,
  setFinalizers,
  writeEach,
  writeStatus,
  type StatusRoom,
} from './object-writes.ts';

export interface TargetWork {
  context: Context;
  types: TypeWatches;
  plan: StreamPlan;
  /** Why writes for a target were refused, by its UID. */
  refusals?: ReadonlyMap<string, string>;
  /** Whether a CustomNodeConfig has yet to follow this plan. */
  cncsLag: () => boolean;
}

function statusRoomOf(crd: Crd | undefined, version: string): StatusRoom {
  const served = crd && servedVersion(crd, version);
  return {
    schema: served?.schema?.openAPIV3Schema,
    subresource: !served || served.subresources?.status !== undefined,
  };
}

/** A node that is held, or that awaits its turn in a rollout, keeps no finalizer in place. Nor does any agent. */
function isLetGo({ uid }: TargetPlan, { plan, cncsLag }: TargetWork): boolean {
  for (const { state, move, gate } of plan.nodes.values()) {
    if (state.entry?.source?.uid === uid && (move || (gate?.reason === 'Delayed' && !plan.budget)))
      return false;
  }
  return !cncsLag();
}

function withRefusal(status: NodeFileSetStatus, refusal: string | undefined): NodeFileSetStatus {
  if (refusal === undefined) return status;
  const stalled = readinessConditions({
    state: 'stalled',
    reason: 'WriteRefused',
    message: `the API server refuses to store it: ${refusal}`,
  });
  return {
    ...status,
    conditions: [...(status.conditions ?? []).filter(({ type }) => type === 'Valid'), ...stalled],
  };
}

async function mark(cache: Informer<TargetObject>, { metadata }: TargetObject, hash?: string): Promise<void> {
  const finalizers = finalizersWith(metadata, TARGET_FINALIZERS, true);
  const stale = hash !== undefined && metadata.annotations?.[CONFIG_HASH_ANNOTATION] !== hash;
  const annotations = stale ? { [CONFIG_HASH_ANNOTATION]: hash } : undefined;
  if (finalizers || annotations)
    await patchCached(cache, metadata, { metadata: { finalizers, annotations } });
}

async function reconcileTarget(
  target: TargetPlan,
  status: NodeFileSetStatus,
  cache: Informer<TargetObject>,
  work: TargetWork,
): Promise<void> {
  const { context, plan, types } = work;
  const key = keyOf(target.ref);
  /** The cached object, for as long as the plan speaks of it. Otherwise another plan is on its way. */
  const current = (): TargetObject | undefined => {
    const object = cache.get(key);
    return object?.metadata.uid === target.uid && object.spec === target.object.spec ? object : undefined;
  };
  let object = current();
  if (!object) return;
  if (target.deleted)
    return isLetGo(target, work) ? setFinalizers(cache, object, TARGET_FINALIZERS, false) : undefined;
  if (target.expired && !trackedBy(object.metadata)) {
    // The resource version keeps a target that was extended a moment ago.
    const { uid, resourceVersion } = object.metadata;
    await cache.delete(object.metadata, { uid, resourceVersion });
    return context.events.record(object, 'Normal', 'Expired', 'its lastDuration is over, so it is deleted');
  }

  await mark(cache, object, target.record?.lastValid.configHash);
  if (!(object = current())) return;
  const { readyNodes, latestRevision, revisions, ...generic } = withRefusal(
    status,
    work.refusals?.get(target.uid),
  );
  const fields = plan.input.typed ? generic : { ...generic, readyNodes, latestRevision, revisions };
  const room = statusRoomOf(types.crds.get(typeNameOf(plan.name)), cache.resource.version);
  const observedGeneration = object.metadata.generation;
  await writeStatus(context, cache, object, { ...fields, observedGeneration }, room);
}

export async function reconcileTargets(work: TargetWork): Promise<void> {
  const { context, types, plan } = work;
  const type = typeNameOf(plan.name);
  const cache = types.targetCache(type);
  if (!cache) return;
  const outside = [...cache.values()].filter(
    (object) => !inScope(context.options, object.metadata) && streamOfTarget(type, object) === plan.name,
  );
  await allOf([
    writeEach([...targetStatuses(plan)], ([target, status]) => reconcileTarget(target, status, cache, work)),
    writeEach(outside, (object) => setFinalizers(cache, object, TARGET_FINALIZERS, false)),
  ]);
}
