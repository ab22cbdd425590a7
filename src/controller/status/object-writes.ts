/** Writes the status and the finalizers of a cached object, and only where they differ. */
import { setImmediate } from 'node:timers/promises';
import { mergeConditions } from '../../api/conditions.ts';
import type { StructuralSchema } from '../../api/crd.ts';
import { getKey, isJsonObject, jsonEqual, type JsonObject } from '../../api/json.ts';
import {
  describeRef,
  keyOf,
  refOf,
  type Condition,
  type KubeObject,
  type ObjectMeta,
} from '../../api/object.ts';
import { hasCode, isNotFound } from '../../kube/errors.ts';
import type { Informer } from '../../kube/informer.ts';
import { Semaphore } from '../../kube/semaphore.ts';
import { prune } from '../../schema/check/stored.ts';
import type { Context } from '../context.ts';
import { announce } from './events.ts';

const OBJECTS_AT_ONCE = 4;

export interface Status {
  observedGeneration?: number;
  conditions?: Condition[];
}

type WithStatus = KubeObject & { status?: Status };

/** What a CRD that isn't ours has room for. */
export interface StatusRoom {
  /** The schema of the whole object. */
  schema?: StructuralSchema;
  subresource: boolean;
}

/** The status that left an object as it is. If the server didn't keep it as sent, sending it again would be a loop. */
const lastSent = new WeakMap<KubeObject, JsonObject>();

/** A merge patch that holds only if the object is as the cache shows it. An object that is gone needs none. */
export async function patchCached<Raw extends KubeObject, T>(
  cache: Informer<Raw, T>,
  { name, namespace, resourceVersion }: ObjectMeta,
  body: { metadata?: object; [field: string]: unknown },
  subresource?: string,
): Promise<Raw | undefined> {
  const guarded = { ...body, metadata: { ...body.metadata, resourceVersion } };
  try {
    return await cache.patch({ name, namespace }, guarded, { subresource });
  } catch (error) {
    if (isNotFound(error)) return undefined;
    throw error;
  }
}

/** The object's finalizers with all of `ours` or with none, or `undefined` when it is so already. */
export function finalizersWith(
  { finalizers = [], deletionTimestamp }: ObjectMeta,
  ours: readonly string[],
  wanted: boolean,
): string[] | undefined {
  const others = finalizers.filter((finalizer) => !ours.includes(finalizer));
  if (!wanted) return others.length < finalizers.length ? others : undefined;
  // The API server takes no new finalizer on an object that is being deleted.
  return deletionTimestamp || ours.every((one) => finalizers.includes(one))
    ? undefined
    : [...others, ...ours];
}

export async function setFinalizers<T extends KubeObject>(
  cache: Informer<T>,
  { metadata }: T,
  ours: readonly string[],
  wanted: boolean,
): Promise<void> {
  const finalizers = finalizersWith(metadata, ours, wanted);
  if (finalizers) await patchCached(cache, metadata, { metadata: { finalizers } });
}

/** The cached object, unless it has been replaced, or its spec edited, since it had this metadata. */
export function unchanged<T extends KubeObject>(cache: Informer<T>, seen: ObjectMeta): T | undefined {
  const object = cache.get(keyOf(seen));
  const { uid, generation } = object?.metadata ?? {};
  return uid === seen.uid && generation === seen.generation ? object : undefined;
}

/** The fields of `status` that the schema keeps, with null for those that are to go. */
function fitted(status: Status, schema: StructuralSchema | undefined): JsonObject {
  const whole = JSON.parse(JSON.stringify({ status })) as JsonObject;
  const pruned = schema ? prune(whole, schema) : whole;
  const kept = isJsonObject(pruned) && isJsonObject(pruned.status) ? pruned.status : {};
  const absent = Object.entries(status).filter(([, value]) => value === undefined);
  return { ...Object.fromEntries(absent.map(([key]) => [key, null])), ...kept };
}

/** Writes the fields of `wanted`, whose conditions come without times, and records an Event for each transition. */
export async function writeStatus<T extends WithStatus>(
  context: Context,
  cache: Informer<T>,
  object: T,
  wanted: Status,
  room: StatusRoom = { subresource: true },
): Promise<void> {
  const before = Array.isArray(object.status?.conditions) ? object.status.conditions : [];
  const status = fitted(
    { ...wanted, conditions: mergeConditions(before, wanted.conditions ?? [], Date.now()) },
    room.schema,
  );
  const has = (key: string): unknown => getKey(object.status as JsonObject | undefined, key) ?? null;
  if (Object.entries(status).every(([key, value]) => jsonEqual(value, has(key)))) return;
  const gist = fitted({ ...wanted, observedGeneration: undefined }, room.schema);
  if (jsonEqual(gist, lastSent.get(object))) return;

  // Without the subresource, this very write raises the generation.
  if (!room.subresource && typeof status.observedGeneration === 'number') status.observedGeneration++;
  try {
    const written = await patchCached(
      cache,
      object.metadata,
      { status },
      room.subresource ? 'status' : undefined,
    );
    const after = cache.get(keyOf(object.metadata));
    if (after && after.metadata.resourceVersion === written?.metadata.resourceVersion)
      lastSent.set(after, gist);
    if ('conditions' in status && written && after !== object)
      announce(context, object, before, wanted.conditions ?? []);
  } catch (error) {
    if (!hasCode(error, 422)) throw error;
    lastSent.set(object, gist);
    context.log.warn(
      { object: describeRef(refOf(object)), error: error.message },
      "its CRD refuses kcc's status",
    );
  }
}

/** Lets every write end, so that one object's fault holds up no other, and then throws the first fault. */
export async function allOf(writes: readonly Promise<unknown>[]): Promise<void> {
  await Promise.allSettled(writes);
  await Promise.all(writes);
}

/** Writes to a few objects at a time. The event loop gets a turn before each, since most need no write and no wait. */
export function writeEach<T>(items: readonly T[], write: (item: T) => Promise<unknown>): Promise<void> {
  const slots = new Semaphore(OBJECTS_AT_ONCE);
  return allOf(items.map((item) => slots.run(() => setImmediate(item).then(write))));
}
