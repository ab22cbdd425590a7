import type { StructuralSchema } from '../../api/crd.ts';
import { isJsonObject, setKey, type Json } from '../../api/json.ts';
import { children } from '../fields.ts';

/** Fills in absent fields, and nulls that aren't nullable. A default gets the defaults beneath it too. */
export function applyDefaults(given: Json, schema: StructuralSchema): Json {
  const value = given === null && !schema.nullable ? structuredClone(schema.default ?? null) : given;
  const { items, properties = {} } = schema;
  if (Array.isArray(value)) return items ? value.map((item) => applyDefaults(item, items)) : value;
  if (!isJsonObject(value) || (!schema.properties && !schema.additionalProperties)) return value;

  const filled = { ...value };
  for (const [key, inner] of Object.entries(properties)) {
    const fallback = inner.default ?? null;
    if (fallback !== null && !Object.hasOwn(filled, key)) setKey(filled, key, structuredClone(fallback));
  }
  for (const [key, child, inner] of children(filled, schema)) {
    setKey(filled, String(key), applyDefaults(child, inner));
  }
  return filled;
}
