/** Turns a CRD's schema into a JSON Schema, for editors and linters. CEL rules have no counterpart there. */
import type { Crd, StructuralSchema } from '../api/crd.ts';

export type JsonSchema = Record<string, unknown>;

export const DRAFT = 'http://json-schema.org/draft-07/schema#';

const TEXT = { type: 'string' };
const TEXT_MAP = { type: 'object', additionalProperties: TEXT };
const METADATA = {
  type: 'object',
  properties: { name: TEXT, namespace: TEXT, labels: TEXT_MAP, annotations: TEXT_MAP },
};

/** The keywords that mean the same in both. */
const SHARED = new Set([
  ...['description', 'default', 'pattern', 'multipleOf', 'minLength', 'maxLength'],
  ...['minItems', 'maxItems', 'minProperties', 'maxProperties'],
]);

/**
 * The API server drops an unknown field, and kubectl refuses it, so objects are closed. Those under `anyOf` and its
 * like only add conditions to some fields, and stay open.
 */
function converted(schema: StructuralSchema, closed: boolean): JsonSchema {
  const { properties, additionalProperties: others, items, nullable } = schema;
  const convert = (child: StructuralSchema): JsonSchema => converted(child, closed);
  const condition = (child: StructuralSchema): JsonSchema => converted(child, false);
  const types = schema['x-kubernetes-int-or-string'] ? ['integer', 'string'] : schema.type && [schema.type];
  const allowed = types && [...types, ...(nullable ? ['null'] : [])];
  const keepsUnknown =
    schema['x-kubernetes-preserve-unknown-fields'] || schema['x-kubernetes-embedded-resource'];
  const refusesUnknown = closed && schema.type === 'object' && !keepsUnknown;
  return {
    ...Object.fromEntries(Object.entries(schema).filter(([keyword]) => SHARED.has(keyword))),
    type: allowed?.length === 1 ? allowed[0] : allowed,
    enum: schema.enum && [...schema.enum, ...(nullable ? [null] : [])],
    [schema.exclusiveMinimum ? 'exclusiveMinimum' : 'minimum']: schema.minimum,
    [schema.exclusiveMaximum ? 'exclusiveMaximum' : 'maximum']: schema.maximum,
    properties:
      properties &&
      Object.fromEntries(Object.entries(properties).map(([key, child]) => [key, convert(child)])),
    additionalProperties:
      typeof others === 'object' ? convert(others) : (others ?? (refusesUnknown ? false : undefined)),
    // The API server fills defaults in before it checks.
    required: schema.required?.filter((key) => properties?.[key]?.default === undefined),
    items: items && convert(items),
    allOf: schema.allOf?.map(condition),
    anyOf: schema['x-kubernetes-int-or-string'] ? undefined : schema.anyOf?.map(condition),
    oneOf: schema.oneOf?.map(condition),
    not: schema.not && condition(schema.not),
  };
}

export interface KindSchema {
  group: string;
  version: string;
  kind: string;
  schema: JsonSchema;
}

/** One for each served version. */
export function jsonSchemasOf({ spec: { group, names, versions } }: Crd): KindSchema[] {
  return versions.flatMap(({ name: version, served, schema }) => {
    if (!served || !schema?.openAPIV3Schema) return [];
    const root = converted(schema.openAPIV3Schema, true);
    const properties = {
      ...(root.properties as JsonSchema | undefined),
      apiVersion: { ...TEXT, enum: [`${group}/${version}`] },
      kind: { ...TEXT, enum: [names.kind] },
      metadata: METADATA,
    };
    const required = [...new Set(['apiVersion', 'kind', 'metadata', ...((root.required as string[]) ?? [])])];
    return { group, version, kind: names.kind, schema: { $schema: DRAFT, ...root, properties, required } };
  });
}
