/**
 * Records hold what the controller must remember and a CRD has no room for. Each is a ConfigMap in the controller's
 * namespace. A target has one, and so does each policy of a stream.
 */
import { digest } from '../../api/go-json.ts';
import type { TargetType } from '../../api/kinds/katalyst.ts';
import type { TargetSpec } from '../../api/kinds/target.ts';
import { byIdentity } from '../../api/maps.ts';
import { STREAM_ANNOTATION, TARGET_UID_LABEL, TYPE_LABEL } from '../../api/names.ts';
import type { KubeObject, ObjectMeta, ObjectRef } from '../../api/object.ts';
import { hashedName, pack, unpack } from '../../api/packed.ts';
import { fail, type Result } from '../../api/result.ts';
import type { AppliedPolicy, ReleaseContext } from '../../render/release.ts';
import type { Halt, ReleaseIdentity } from './halt.ts';
import type { ReleaseLog } from './log.ts';

export interface RecordedRelease extends ReleaseIdentity {
  configHash: string;
  /** An edit that changes no node keeps the release and its `id`. This is the id that it would have got otherwise. */
  partsId?: string;
}

export interface CurrentRelease extends RecordedRelease {
  since: string;
  /** Kept until it is stable, to tell whether an edit changes any node. */
  context?: ReleaseContext;
  /** Whether it returns to a revision that the target had before. */
  restores?: boolean;
  /** The id of the release before, if that is taken back because it came just before the stream's first action. */
  retracts?: string;
  /** The nodes that went down on it, and in `lost` those that were then deleted. Both go once a node has passed `watchFor`. */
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
  /** Absent until the target gets a release from a version that keeps one. */
  log?: ReleaseLog;
  attempt: number;
  /** The retry annotation's value when it was last heeded. */
  retryToken?: string;
  collisionCount: number;
  /** When the controller found the target deleted. The record stays while a node has the target's files. */
  deletedAt?: string;
}

/** Once the current release is stable, the two share one context. */
export function currentContext({ current, stable }: TargetRecord): ReleaseContext | undefined {
  return current?.context ?? (current?.id === stable?.id ? stable?.context : undefined);
}

export interface RecordObject extends KubeObject {
  data?: { format?: string };
  binaryData?: { gzip?: string };
}

/** A version of a policy, which is in the editions from `since` up to but not including `until`. */
export interface PolicyVersion {
  policy: AppliedPolicy;
  since: number;
  until?: number;
}

export interface PolicyRecord {
  stream: string;
  name: string;
  versions: PolicyVersion[];
}

function encode(metadata: ObjectMeta, record: { stream: string }, format: number): RecordObject {
  const labels = { [TYPE_LABEL]: 'record', ...metadata.labels };
  return {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { ...metadata, labels, annotations: { [STREAM_ANNOTATION]: record.stream } },
    data: { format: String(format) },
    binaryData: { gzip: pack(record, format).gzip },
  };
}

/** Version 0.1.0 reads only format 1. It leaves a record in format 2 alone, and holds the target's nodes. */
export function encodeRecord(record: TargetRecord, namespace: string, format: number): RecordObject {
  const name = hashedName(`record-${record.target.name}`, record.uid);
  return encode({ name, namespace, labels: { [TARGET_UID_LABEL]: record.uid } }, record, format);
}

export function encodePolicyRecord(record: PolicyRecord, namespace: string): RecordObject {
  const name = hashedName(`policy-${record.name}`, digest([record.stream, record.name], 16));
  return encode({ name, namespace }, record, 2);
}

/** The UID of the target whose record this is. A policy's record has none. */
export function ownerOf({ metadata }: RecordObject): string | undefined {
  return metadata.labels?.[TARGET_UID_LABEL];
}

const decode = byIdentity(({ metadata, data, binaryData }: RecordObject): Result<unknown> => {
  const unpacked = unpack({ data: { format: Number(data?.format), gzip: binaryData?.gzip } }, 'record');
  const what = `the record ConfigMap/${metadata.namespace}/${metadata.name}`;
  return unpacked.ok ? unpacked : fail(`${what} can't be read: ${unpacked.error}`);
});

/** A target's record as it is stored, without the policies of its releases. */
export function decodeRecord(object: RecordObject): Result<TargetRecord> {
  return ownerOf(object) ? (decode(object) as Result<TargetRecord>) : fail("it is a policy's record");
}

export const decodePolicyRecord = decode as (object: RecordObject) => Result<PolicyRecord>;
