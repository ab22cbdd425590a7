/** The schema that a ConfigStream gives to a file. It is written like a CRD's, with a few more freedoms. */
import type { StructuralSchema } from '../api/crd.ts';
import { isJsonObject, nestsDeeperThan, type Json, type JsonObject } from '../api/json.ts';
import { MAX_NESTING, TOO_DEEP } from '../api/limits.ts';
import { byIdentity } from '../api/maps.ts';
import { DYN, listOf, mapOf, named, STRING, type Type } from '../cel/types.ts';
import { checkSchema } from './crd/check.ts';
import { valuesSchema } from './fields.ts';
import type { FieldProblem } from './problem.ts';

const OPEN = 'x-kubernetes-preserve-unknown-fields';

/** Says in a CRD's words what plain OpenAPI means by `additionalProperties`, and by an object with no properties. */
function structural(given: Json): Json {
  if (!isJsonObject(given)) return given;
  const { $schema, properties, items, additionalProperties: values, ...schema } = given;
  if (properties !== undefined) {
    schema.properties = isJsonObject(properties)
      ? Object.fromEntries(Object.entries(properties).map(([key, inner]) => [key, structural(inner)]))
      : properties;
  }
  if (items !== undefined) schema.items = structural(items);
  if (values !== undefined && typeof values !== 'boolean') schema.additionalProperties = structural(values);
  const isBare = properties === undefined && values === undefined && (schema.type ?? 'object') === 'object';
  return values === true || (isBare && !schema['x-kubernetes-int-or-string'])
    ? { ...schema, [OPEN]: true }
    : schema;
}

/** The schema is safe to use only if it has no problems. */
export const fileSchemaOf = byIdentity(
  (given: object): { schema: StructuralSchema; problems: FieldProblem[] } =>
    nestsDeeperThan(given, MAX_NESTING)
      ? { schema: {}, problems: [{ path: [], message: `it ${TOO_DEEP}` }] }
      : checkSchema(structural(given as JsonObject) as StructuralSchema),
);

/** A `number` has no one type, since a file may write it as 1 or as 1.5. */
const SCALARS = new Map([
  ['string', STRING],
  ['boolean', named('bool')],
  ['integer', named('int')],
]);

/** Objects stay maps, as `data` is with no schema, so that a rule names a key such as `['io.containerd']` as before. */
function dataTypeOf(schema: StructuralSchema): Type {
  const { type = '', nullable, items, properties = {} } = schema;
  if (nullable) return DYN;
  if (type === 'array') return listOf(items ? dataTypeOf(items) : DYN);
  if (type !== 'object') return SCALARS.get(type) ?? DYN;
  const values = valuesSchema(schema);
  if (values) return mapOf(STRING, dataTypeOf(values));
  const types = new Map(Object.entries(properties).map(([key, inner]) => [key, dataTypeOf(inner)]));
  return { ...mapOf(STRING, DYN), keys: { types, areAll: !schema[OPEN] } };
}

function withField(type: Type, name: string, field: Type): Type {
  return { ...type, fields: new Map([...(type.fields ?? []), [name, field]]) };
}

/** The type of a NodeFileSet's config, in which the `data` of these files follows their schemas. */
export function withFileTypes(config: Type, schemas: Readonly<Record<string, object>>): Type {
  const files = config.fields?.get('files');
  const file = files?.of[1];
  if (!files || !file) return config;
  const types = new Map<string, Type>();
  for (const [name, given] of Object.entries(schemas)) {
    const { schema, problems } = fileSchemaOf(given);
    if (problems.length === 0) types.set(name, withField(file, 'data', dataTypeOf(schema)));
  }
  return types.size > 0 ? withField(config, 'files', { ...files, keys: { types, areAll: false } }) : config;
}
