/** A target's revisions: how they are stored, numbered and pruned. */
import { configHash, digest } from '../../api/go-json.ts';
import { isJsonObject, type JsonObject } from '../../api/json.ts';
import { byIdentity } from '../../api/maps.ts';
import { CONFIG_HASH_ANNOTATION, STREAM_ANNOTATION, TARGET_UID_LABEL, TYPE_LABEL } from '../../api/names.ts';
import { hashedName, NEWEST_FORMAT, pack, unpack, type ControllerRevision } from '../../api/packed.ts';

export interface Revision {
  name: string;
  stream: string;
  /** The target's UID. */
  uid: string;
  number: number;
  configHash: string;
  createdAt?: string;
  /** Unpacked on demand, since most revisions are history that nothing reads. */
  config: () => JsonObject;
}

export function encodeRevision(revision: Revision, namespace: string): ControllerRevision {
  return {
    apiVersion: 'apps/v1',
    kind: 'ControllerRevision',
    metadata: {
      name: revision.name,
      namespace,
      labels: { [TYPE_LABEL]: 'revision', [TARGET_UID_LABEL]: revision.uid },
      annotations: { [STREAM_ANNOTATION]: revision.stream, [CONFIG_HASH_ANNOTATION]: revision.configHash },
    },
    revision: revision.number,
    data: pack({ config: revision.config() }, NEWEST_FORMAT.revision),
  };
}

function configOf(object: ControllerRevision): JsonObject | undefined {
  const unpacked = unpack(object, 'revision');
  const config = unpacked.ok && isJsonObject(unpacked.value) ? unpacked.value.config : undefined;
  return isJsonObject(config) ? config : undefined;
}

/** `undefined` for an object that isn't a revision of ours, or doesn't hold the config that it claims to. */
export const decodeRevision = byIdentity((object: ControllerRevision): Revision | undefined => {
  const { name, labels = {}, annotations = {}, creationTimestamp } = object.metadata;
  const [uid, stream, hash] = [
    labels[TARGET_UID_LABEL],
    annotations[STREAM_ANNOTATION],
    annotations[CONFIG_HASH_ANNOTATION],
  ];
  if (labels[TYPE_LABEL] !== 'revision' || !uid || !stream || !hash) return undefined;
  if (configHash(configOf(object) ?? []) !== hash) return undefined;
  const config = (): JsonObject => configOf(object) ?? {};
  return {
    name,
    stream,
    uid,
    number: object.revision,
    configHash: hash,
    createdAt: creationTimestamp,
    config,
  };
});

export interface RevisionRequest {
  target: { name: string; uid: string; stream: string };
  config: JsonObject;
  configHash: string;
  collisionCount: number;
  isNameTaken: (name: string) => boolean;
}

/** The revision of a config, under the newest number. An old config gets its old revision, renumbered. */
export function latestRevision(
  existing: readonly Revision[],
  { target, config, configHash, collisionCount, isNameTaken }: RevisionRequest,
): { revision: Revision; collisionCount: number } {
  const reused = existing.find((revision) => revision.configHash === configHash);
  const next = 1 + existing.reduce((max, other) => (other === reused ? max : Math.max(max, other.number)), 0);
  if (reused)
    return { revision: reused.number >= next ? reused : { ...reused, number: next }, collisionCount };
  for (; ; collisionCount++) {
    const name = hashedName(target.name, digest([target.uid, configHash, collisionCount], 12));
    if (isNameTaken(name)) continue;
    const { uid, stream } = target;
    return {
      revision: { name, stream, uid, number: next, configHash, config: () => config },
      collisionCount,
    };
  }
}

/** The oldest revisions that aren't in use, beyond the newest `limit` of those. */
export function prunable(
  revisions: readonly Revision[],
  inUse: ReadonlySet<string>,
  limit: number,
): Revision[] {
  const old = revisions.filter((revision) => !inUse.has(revision.configHash));
  return old.sort((a, b) => b.number - a.number).slice(Math.max(0, limit));
}
