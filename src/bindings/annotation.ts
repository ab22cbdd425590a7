import type * as z from 'zod';
import type { KubeObject } from '../api/object.ts';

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
