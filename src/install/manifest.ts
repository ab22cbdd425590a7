/** The names and labels of the install's objects, and how they are printed. */
import { stringify } from 'yaml';
import { COMPONENT_LABEL } from '../api/names.ts';
import type { KubeObject, ObjectMeta } from '../api/object.ts';

export type Manifest = KubeObject & Record<string, unknown>;

export type Component = 'controller' | 'agent' | 'shared';

export function labelsOf(component: Component): Record<string, string> {
  return { 'app.kubernetes.io/name': 'kcc', [COMPONENT_LABEL]: component };
}

export function metadataOf(component: Component, name: string, namespace?: string): ObjectMeta {
  return { name, ...(namespace === undefined ? {} : { namespace }), labels: labelsOf(component) };
}

/** One YAML document per object. What YAML 1.1, which kubectl reads, would take for another type is quoted. */
export function printManifests(objects: readonly object[]): string {
  const options = { compat: 'yaml-1.1', aliasDuplicateObjects: false, lineWidth: 0 } as const;
  return objects.map((object) => stringify(object, options)).join('---\n');
}
