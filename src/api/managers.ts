/** Who last wrote a part of an object, as far as its `managedFields` tell. */
import { getKey, isJsonObject, type Json, type JsonObject } from './json.ts';
import { CHANGE_CAUSE_ANNOTATION, CONTROLLER, PIN_ANNOTATION } from './names.ts';
import type { ManagedFields, ObjectMeta } from './object.ts';

export const annotationPath = (key: string): string[] => ['metadata', 'annotations', key];

function owns({ fieldsV1 }: ManagedFields, path: readonly string[]): boolean {
  const step = (fields: Json | undefined, key: string): Json | undefined =>
    isJsonObject(fields) ? getKey(fields, `f:${key}`) : undefined;
  return path.reduce(step, fieldsV1) !== undefined;
}

/**
 * The field manager that last wrote something at `path`, unless that was before `since`. An edit that only removes
 * fields leaves no trace, and must not be put down to an earlier writer. Writers within one second can't be told apart.
 */
export function managerOf(metadata: ObjectMeta, path: readonly string[], since: number): string | undefined {
  const owners = (metadata.managedFields ?? []).filter((entry) => owns(entry, path));
  const timeOf = ({ time = '' }: ManagedFields): number => Date.parse(time) || 0;
  const latest = Math.max(since - (since % 1000), ...owners.map(timeOf));
  const names = owners.filter((entry) => timeOf(entry) === latest).map(({ manager }) => manager);
  return [...new Set(names)].join(' or ') || undefined;
}

const OWNED: JsonObject = {};

/** For a cache: keeps who owns each top-level field, the pin and the change cause, and drops the trees beneath. */
export function slimManagers(entries: readonly ManagedFields[]): ManagedFields[] {
  const outline = (keys: string[]): JsonObject => Object.fromEntries(keys.map((key) => [key, OWNED]));
  return entries
    .filter(({ manager }) => manager !== CONTROLLER)
    .map((entry) => {
      const fieldsV1 = outline(Object.keys(entry.fieldsV1 ?? OWNED));
      const notes = [PIN_ANNOTATION, CHANGE_CAUSE_ANNOTATION].filter((key) =>
        owns(entry, annotationPath(key)),
      );
      if (notes.length > 0)
        fieldsV1['f:metadata'] = { 'f:annotations': outline(notes.map((key) => `f:${key}`)) };
      return { manager: entry.manager, time: entry.time, fieldsV1 };
    });
}
