import type { Resource } from '../api/object.ts';

export interface ObjectId {
  name: string;
  namespace?: string;
}

export type Query = Record<string, string | number | boolean | undefined>;

/** An empty name would address the whole collection, and dots or a slash some other path. */
function segment(text: string): string {
  if (/^\.{0,2}$|\//.test(text)) throw new Error(`${JSON.stringify(text)} is not a valid Kubernetes name`);
  return encodeURIComponent(text);
}

export function groupVersionPath(group: string, version: string): string {
  return group === '' ? `/api/${segment(version)}` : `/apis/${segment(group)}/${segment(version)}`;
}

/** Without a namespace, the collection spans all of them. */
export function collectionPath(resource: Resource, namespace?: string): string {
  const scope = resource.namespaced && namespace ? `/namespaces/${segment(namespace)}` : '';
  return `${groupVersionPath(resource.group, resource.version)}${scope}/${segment(resource.plural)}`;
}

export function objectPath(resource: Resource, { name, namespace }: ObjectId, subresource?: string): string {
  if (resource.namespaced && !namespace) throw new Error(`${resource.kind}/${name} needs a namespace`);
  const path = `${collectionPath(resource, namespace)}/${segment(name)}`;
  return subresource ? `${path}/${segment(subresource)}` : path;
}

export function withQuery(path: string, query: Query = {}): string {
  let url = path;
  for (const [key, value] of Object.entries(query))
    if (value !== undefined) url += `${url === path ? '?' : '&'}${key}=${encodeURIComponent(value)}`;
  return url;
}

/** A field selector for one name. */
export function nameSelector(name: string): string {
  return `metadata.name=${name.replace(/[\\,=]/g, '\\$&')}`;
}
