/** What a cluster would hold after `kubectl apply` of some manifests. */
import type { Crd } from '../../api/crd.ts';
import { getKey, isJsonObject, setKey, type Json, type JsonObject } from '../../api/json.ts';
import { parseJson } from '../../api/json-text.ts';
import type { TargetObject } from '../../api/kinds/target.ts';
import {
  CONFIG_BINDINGS,
  CRDS,
  KCCS,
  LAST_APPLIED_ANNOTATION,
  NODE_FILE_SETS,
  POLICIES,
} from '../../api/names.ts';
import { identityOf, isKind, refOf, timestamp, type KubeObject } from '../../api/object.ts';
import { snapshotOf } from '../../desired/snapshot.ts';
import { admit, type Loaded } from '../../manifests/admit/admit.ts';
import type { Manifest, Problem, Reading } from '../../manifests/manifest.ts';
import { ofKind, overlaid, type Fleet } from './fleet.ts';

type Value = Json | undefined;

/** Turns a `fieldsV1` tree into the outline of what was applied. A field with no children was applied whole. */
function outlineOf(fields: Value): Json {
  if (!isJsonObject(fields) || Object.keys(fields).length === 0) return true;
  const children = Object.entries(fields).filter(([key]) => key.startsWith('f:'));
  return Object.fromEntries(children.map(([key, child]) => [key.slice(2), outlineOf(child)]));
}

/** What earlier applies set, on the client or on the server. Those are the fields that an apply can remove. */
function appliedBefore({ metadata }: KubeObject): Json[] {
  const applies = (metadata.managedFields ?? []).filter(({ operation }) => operation === 'Apply');
  const outlines = applies.map(({ fieldsV1 }) => outlineOf(fieldsV1));
  try {
    return [...outlines, parseJson(metadata.annotations?.[LAST_APPLIED_ANNOTATION] ?? '') as Json];
  } catch {
    return outlines;
  }
}

/** kubectl's three-way merge for custom resources: maps merge, lists are replaced, and null removes. */
export function merged(live: Value, before: readonly Json[], next: Json): Json {
  if (!isJsonObject(live) || !isJsonObject(next)) return next;
  const result: JsonObject = {};
  for (const key of new Set([...Object.keys(live), ...Object.keys(next)])) {
    const [had, wants] = [getKey(live, key), getKey(next, key)];
    const owned = before
      .map((one) => (isJsonObject(one) ? getKey(one, key) : undefined))
      .filter((one) => one !== undefined);
    if (wants !== undefined && wants !== null) setKey(result, key, merged(had, owned, wants));
    else if (wants === undefined && had !== undefined && owned.length === 0) setKey(result, key, had);
  }
  return result;
}

/** The server keeps an object's identity and status, whatever a manifest says of them. */
function appliedTo(live: KubeObject | undefined, { object }: Manifest, now: number): KubeObject {
  const { uid, creationTimestamp, resourceVersion, deletionTimestamp, ...metadata } = object.metadata;
  if (!live) return { ...object, metadata: { ...metadata, creationTimestamp: timestamp(now) } };
  const { status, ...next } = { ...object, metadata } as unknown as JsonObject;
  const result = merged(live as unknown as JsonObject, appliedBefore(live), next) as unknown as KubeObject;
  const { managedFields, ...kept } = result.metadata;
  const identity = { uid: live.metadata.uid, creationTimestamp: live.metadata.creationTimestamp };
  const state = (live as TargetObject).status;
  return {
    ...result,
    metadata: { ...kept, ...identity },
    ...(state && { status: state }),
  };
}

function movedStream(live: TargetObject | undefined, { object, file, lineOf }: Manifest): Problem[] {
  const stream = (object as TargetObject).spec?.stream;
  if (!live || !isKind(live, NODE_FILE_SETS) || live.spec?.stream === stream) return [];
  const message = 'spec.stream: it is immutable: create another NodeFileSet instead';
  return [{ file, line: lineOf(['spec', 'stream']), message, object: refOf(object) }];
}

/** A ConfigStream stays, as its finalizer keeps it in force while it matters. */
function pruned({ objects, now }: Fleet, files: Loaded): KubeObject[] {
  const present = new Set(files.objects.map(identityOf));
  const targets = new Set<KubeObject>([...snapshotOf(objects).targets.values()].flat());
  return objects.flatMap((object) => {
    if (present.has(identityOf(object))) return object;
    if (isKind(object, POLICIES) || isKind(object, CONFIG_BINDINGS)) return [];
    if (!targets.has(object) && !isKind(object, KCCS)) return object;
    return { ...object, metadata: { deletionTimestamp: timestamp(now), ...object.metadata } };
  });
}

/** `namespace` is for manifests that name none. Problems are in the result's `files`. */
export function afterApply(
  cluster: Fleet,
  reading: Reading,
  options: { namespace: string; prune?: boolean },
): Fleet {
  const { namespace, prune } = options;
  const existing = new Map(cluster.objects.map((object) => [identityOf(object), object]));
  const liveOf = ({ object }: Manifest): KubeObject | undefined =>
    [object.metadata.namespace || namespace, undefined]
      .map((namespace) =>
        existing.get(identityOf({ ...object, metadata: { ...object.metadata, namespace } })),
      )
      .find(Boolean);
  const manifests = reading.manifests.map((one) => ({
    ...one,
    object: appliedTo(liveOf(one), one, cluster.now),
  }));
  const crds = ofKind<Crd>(cluster.objects, CRDS);
  const admission = admit(manifests, { crds, namespace });
  const problems = [...admission.problems, ...manifests.flatMap((one) => movedStream(liveOf(one), one))];
  const files = { ...admission, problems, files: reading.files, unreadable: [] };
  return {
    ...cluster,
    objects: overlaid(prune ? pruned(cluster, files) : cluster.objects, files.objects),
    files,
  };
}
