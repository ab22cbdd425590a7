/** What every Kubernetes object shares. */
import type * as z from 'zod';
import type { JsonObject } from './json.ts';

export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
}

export interface ManagedFields {
  manager?: string;
  operation?: string;
  time?: string;
  fieldsV1?: JsonObject;
}

export interface ObjectMeta {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: OwnerReference[];
  managedFields?: ManagedFields[];
}

export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta;
}

export interface Condition {
  type: string;
  status: 'True' | 'False' | 'Unknown';
  reason?: string;
  message?: string;
  lastTransitionTime?: string;
  observedGeneration?: number;
}

/** A type of object, as the API server addresses it. The core group is `''`. */
export interface Resource {
  group: string;
  version: string;
  plural: string;
  kind: string;
  namespaced: boolean;
}

/** Names an object to a person. */
export interface ObjectRef {
  kind: string;
  name: string;
  namespace?: string;
}

export function apiVersionOf(resource: Pick<Resource, 'group' | 'version'>): string {
  return resource.group === '' ? resource.version : `${resource.group}/${resource.version}`;
}

export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
}

/** Whether an object is of this resource, in any version. */
export function isKind(object: KubeObject, resource: Resource): boolean {
  return object.kind === resource.kind && groupOf(object.apiVersion) === resource.group;
}

/** `namespace/name`, or `name` alone for a cluster-scoped object. */
export function keyOf(id: { name: string; namespace?: string }): string {
  return id.namespace ? `${id.namespace}/${id.name}` : id.name;
}

/** Tells objects apart across kinds. Two versions of one object have the same identity. */
export function identityOf({ apiVersion, kind, metadata }: KubeObject): string {
  return `${groupOf(apiVersion)}/${kind}/${keyOf(metadata)}`;
}

export function refOf({ kind, metadata: { name, namespace } }: KubeObject): ObjectRef {
  return namespace ? { kind, name, namespace } : { kind, name };
}

/** `Kind/name`, or `Kind/namespace/name`. */
export function describeRef(ref: ObjectRef): string {
  return `${ref.kind}/${keyOf(ref)}`;
}

/** A time as the API server writes it, in whole seconds. */
export function timestamp(ms: number): string {
  return new Date(ms).toISOString().replace(/\.\d+Z$/, 'Z');
}

/** A time to the millisecond, for what kcc alone reads. */
export function exactTime(ms: number): string {
  return new Date(ms).toISOString();
}

/** When an object was created, in milliseconds. One that comes from a file may not say. */
export function createdAt({ metadata }: KubeObject): number | undefined {
  return metadata.creationTimestamp ? Date.parse(metadata.creationTimestamp) : undefined;
}

/** An annotation that holds JSON. Anyone who edits the object can spoil it, and then it counts as absent. */
export function readAnnotation<T>(object: KubeObject, key: string, schema: z.ZodType<T>): T | undefined {
  const text = object.metadata.annotations?.[key];
  if (text === undefined) return undefined;
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}
