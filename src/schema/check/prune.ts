import type { StructuralSchema } from '../../api/crd.ts';
import { isJsonObject, setKey, type Json, type JsonObject } from '../../api/json.ts';
import { fieldSchema, RESOURCE_FIELDS } from '../fields.ts';
import { METADATA, storedMetadata } from './metadata-schema.ts';
import type { Path } from '../problem.ts';
import { TEXT } from '../shapes.ts';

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
