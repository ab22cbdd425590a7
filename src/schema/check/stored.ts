/** What the API server stores of a value: it prunes unknown fields, fills in defaults and rewrites `metadata`. */
import type { StructuralSchema } from '../../api/crd.ts';
import { getKey, isJsonObject, jsonEqual, setKey, type Json, type JsonObject } from '../../api/json.ts';
import { timestamp } from '../../api/object.ts';
import { NANOS_PER_MS, parseTime } from '../../api/values/time.ts';
import { children, fieldSchema, RESOURCE_FIELDS } from '../fields.ts';
import type { Path } from '../problem.ts';
import { ANYTHING, each, FLAG, INTEGER, listOf, mapOf, object, TEXT } from '../shapes.ts';

/** Is told of each unknown field, and of the schema that lacks it. */
export type OnUnknown = (path: Path, parent: StructuralSchema) => void;

/** What the API server keeps of a value: no unknown field, and no null that is neither nullable nor defaulted. */
export function prune(value: Json, schema: StructuralSchema, onUnknown?: OnUnknown): Json {
  function visit(value: Json, schema: StructuralSchema, path: Path, inOpenList = false): Json {
    const open = inOpenList || schema['x-kubernetes-preserve-unknown-fields'] === true;
    if (Array.isArray(value)) {
      if (open && !schema.items) return value;
      return value.map((item, index) => visit(item, schema.items ?? {}, [...path, index], open));
    }
    if (!isJsonObject(value)) return value;
    if (open && !schema.properties && !schema.additionalProperties && !isResource(schema)) return value;

    const kept: JsonObject = {};
    for (const [key, child] of Object.entries(value)) {
      if (child === undefined) continue;
      const declared = fieldSchema(schema, key);
      if (child === null && declared && !declared.nullable && declared.default === undefined) continue;
      const inner = resourceField(schema, key) ?? declared;
      if (inner || schema.additionalProperties !== undefined) {
        const pruned = visit(child, inner ?? {}, [...path, key]);
        setKey(kept, key, inner === METADATA ? storedMetadata(pruned) : pruned);
      } else if (open) setKey(kept, key, child);
      else onUnknown?.([...path, key], schema);
    }
    return kept;
  }
  return visit(value, schema, []);
}

function isResource(schema: StructuralSchema): boolean {
  return schema['x-kubernetes-embedded-resource'] === true;
}

function resourceField(schema: StructuralSchema, key: string): StructuralSchema | undefined {
  if (!isResource(schema) || !RESOURCE_FIELDS.includes(key)) return undefined;
  return key === 'metadata' ? METADATA : TEXT;
}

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

const OWNER = object(
  {
    ...each('apiVersion kind name uid', { ...TEXT, minLength: 1 }),
    ...each('controller blockOwnerDeletion', FLAG),
  },
  ...['apiVersion', 'kind', 'name', 'uid'],
);

/** The shape of any object's `metadata`. */
export const METADATA: StructuralSchema = object({
  ...each('name generateName namespace selfLink uid resourceVersion', TEXT),
  generation: { ...INTEGER, minimum: 0 },
  deletionGracePeriodSeconds: INTEGER,
  ...each('creationTimestamp deletionTimestamp', { ...TEXT, format: 'date-time' }),
  // Go reads a null in a map of strings as the empty string.
  ...each('labels annotations', mapOf({ ...TEXT, default: '' })),
  finalizers: listOf(TEXT),
  managedFields: { ...ANYTHING, type: 'array' },
  ownerReferences: listOf(OWNER),
});

const EMPTY: Record<string, Json> = { string: '', integer: 0, array: [], object: {} };

/** The server reads `metadata` into a Go struct and writes it again: empty fields go, and times are UTC seconds. */
export function storedMetadata(given: Json): Json {
  const metadata = applyDefaults(given ?? {}, METADATA);
  if (!isJsonObject(metadata)) return metadata;
  const fields = Object.entries(metadata).flatMap(([key, value]): [string, Json][] => {
    const { type = '', format } = getKey(METADATA.properties, key) ?? {};
    if (value === null || (jsonEqual(value, EMPTY[type] ?? null) && key !== 'deletionGracePeriodSeconds'))
      return [];
    const nanos = format && typeof value === 'string' ? parseTime(value) : undefined;
    return [[key, nanos === undefined ? value : timestamp(Number(nanos / NANOS_PER_MS))]];
  });
  return Object.fromEntries(fields);
}
