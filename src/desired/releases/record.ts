/** What a target's own CRD can't hold. There is one record per target: a ConfigMap in the controller's namespace. */
import type { TargetType } from '../../api/kinds/katalyst.ts';
import type { TargetSpec } from '../../api/kinds/target.ts';
import { byIdentity } from '../../api/maps.ts';
import { STREAM_ANNOTATION, TARGET_UID_LABEL, TYPE_LABEL } from '../../api/names.ts';
import type { KubeObject, ObjectRef } from '../../api/object.ts';
import { hashedName, NEWEST_FORMAT, pack, unpack } from '../../api/packed.ts';
import { fail, ok, type Result } from '../../api/result.ts';
import type { ReleaseContext } from '../../render/release.ts';
import type { Halt, ReleaseIdentity } from './halt.ts';

export interface RecordedRelease extends ReleaseIdentity {
  configHash: string;
  /** The id that its parts now have, where that isn't `id`: an edit that changes no node keeps the release. */
  partsId?: string;
}

export interface CurrentRelease extends RecordedRelease {
  since: string;
  /** Kept until it is stable, to tell whether an edit changes any node. */
  context?: ReleaseContext;
  /** Whether it returns to a revision that the target had before. */
  restores?: boolean;
  /** The release before it, if that restarted nothing only because it came just ahead of the stream's first action. */
  retracts?: string;
  /** Its suspects, and those that were then deleted. Both are kept only until a node has passed `watchFor`. */
  suspects?: { name: string; uid?: string }[];
  lost?: string[];
}

/** Kept whole, so that a node that joins later can be rendered from it. */
export interface StableRelease extends RecordedRelease {
  context: ReleaseContext;
  /** When it became current. */
  since?: string;
  /** Set while a node that it changed is still being watched. Until then it can halt. */
  watched?: boolean;
}

export interface TargetRecord {
  uid: string;
  stream: string;
  target: ObjectRef;
  type: TargetType;
  /** What the target serves while it is invalid. The config itself is in the revision of this hash. */
  lastValid: { spec: TargetSpec; configHash: string };
  /** Absent until a release could be worked out. It stays as it is during a halt. */
  current?: CurrentRelease;
  stable?: StableRelease;
  /** What is stable again if `stable` halts, or is retracted. */
  formerStable?: StableRelease;
  halt?: Halt;
  attempt: number;
  /** The retry annotation's value when it was last heeded. */
  retryToken?: string;
  collisionCount: number;
  /** When the controller found the target deleted. The record stays while a node has the target's files. */
  deletedAt?: string;
}

export interface RecordObject extends KubeObject {
  data?: { format?: string };
  binaryData?: { gzip?: string };
}

export function recordName({ target, uid }: Pick<TargetRecord, 'target' | 'uid'>): string {
  return hashedName(`record-${target.name}`, uid);
}

/** Packed as a revision is, since a stable release holds its policies and input values. */
export function encodeRecord(record: TargetRecord, namespace: string): RecordObject {
  const { format, gzip } = pack(record, NEWEST_FORMAT.record);
  return {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: {
      name: recordName(record),
      namespace,
      labels: { [TYPE_LABEL]: 'record', [TARGET_UID_LABEL]: record.uid },
      annotations: { [STREAM_ANNOTATION]: record.stream },
    },
    data: { format: String(format) },
    binaryData: { gzip },
  };
}

export const decodeRecord = byIdentity(
  ({ metadata, data, binaryData }: RecordObject): Result<TargetRecord> => {
    const unpacked = unpack({ data: { format: Number(data?.format), gzip: binaryData?.gzip } }, 'record');
    if (unpacked.ok) return ok(unpacked.value as TargetRecord);
    return fail(
      `the record ConfigMap/${metadata.namespace}/${metadata.name} can't be read: ${unpacked.error}`,
    );
  },
);
