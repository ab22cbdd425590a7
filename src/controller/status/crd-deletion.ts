/**
 * Lets the deletion of a CRD end, by releasing our finalizers on its objects. The usual reconcilers can't, since they
 * stand still once one of kcc's CRDs is going. Nodes keep their files, and workloads their mounts.
 */
import * as names from '../../api/names.ts';
import type { KubeObject } from '../../api/object.ts';
import { decodeRecord } from '../../desired/releases/record.ts';
import type { Informer } from '../../kube/informer.ts';
import type { WorkQueue } from '../../kube/work-queue.ts';
import { typeName } from '../../resolve/kccs.ts';
import { queueOf, type Context } from '../context.ts';
import type { TypeWatches } from '../watch/target-types.ts';
import { allOf, setFinalizers } from './object-writes.ts';

const RECHECK_MS = 500;
const ALL = 'all';

async function releaseAll<T extends KubeObject>(cache: Informer<T>, ours: readonly string[]): Promise<void> {
  const going = [...cache.values()].filter(({ metadata }) => metadata.deletionTimestamp);
  await allOf(going.map((object) => setFinalizers(cache, object, ours, false)));
}

/** A record that outlived its type would, once the CRD is back, say that its target was deleted and its files must go. */
async function releaseTargets(context: Context, types: TypeWatches, type: string): Promise<void> {
  const { records } = context.caches;
  for (const object of [...records.values()]) {
    const record = decodeRecord(object);
    if (record.ok && typeName(record.value.type) === type) await records.delete(object.metadata);
  }
  const targets = types.targetCache(type);
  if (targets) await releaseAll(targets, names.TARGET_FINALIZERS);
}

/** Returns its queue, which the caller starts and stops. */
export function crdDeletionQueue(context: Context, types: TypeWatches): WorkQueue {
  const { crds, configStreams, bindings, kccs } = context.caches;
  const release = async <T extends KubeObject>(cache: Informer<T>, finalizer: string): Promise<void> => {
    if (crds.isBeingDeleted(cache.resource)) await releaseAll(cache, [finalizer]);
  };

  async function reconcile(): Promise<void> {
    const isHalted = crds.problem !== undefined;
    if (!isHalted && !crds.isBeingDeleted(names.KCCS)) return;
    // As long as streams are planned, they let go of their targets themselves.
    const going = [...types.crds].filter(([, { metadata }]) => isHalted && metadata.deletionTimestamp);
    await allOf([
      release(configStreams, names.STREAM_FINALIZER),
      release(bindings, names.BINDING_FINALIZER),
      release(kccs, names.KCC_FINALIZER),
      ...going.map(([type]) => releaseTargets(context, types, type)),
    ]);
    queue.addAfter(ALL, RECHECK_MS);
  }

  const queue = queueOf(context, 'crd-deletion', reconcile);
  crds.subscribe(() => queue.add(ALL));
  return queue;
}
