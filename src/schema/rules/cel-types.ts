/** How a structural schema, and a value of it, look from CEL. */
import type { StructuralSchema } from '../../api/crd.ts';
import { compareUtf8 } from '../../api/go-json.ts';
import { getKey, type Json, type JsonObject } from '../../api/json.ts';
import { byIdentity } from '../../api/maps.ts';
import { parseDate, parseSchemaDuration, parseTime, zoneOf } from '../../api/values/time.ts';
import { escapeName } from '../../cel/access.ts';
import { DYN, listOf, mapOf, named, STRING, type Type } from '../../cel/types.ts';
import { Boxed, listKeys, Struct, unconvertible, Untyped, type Key, type Value } from '../../cel/values.ts';
import { dynamicFields } from '../config-schema.ts';
import { valuesSchema } from '../fields.ts';
import { each, object, TEXT } from '../shapes.ts';

const RESOURCE = { ...each('apiVersion kind', TEXT), metadata: object(each('name generateName', TEXT)) };

interface Field {
  key: string;
  name: string;
  schema: StructuralSchema;
  type: Type;
}

const visibleFields = byIdentity((parent: StructuralSchema): Field[] => {
  const properties = { ...parent.properties, ...(parent['x-kubernetes-embedded-resource'] && RESOURCE) };
  return Object.entries(properties).flatMap(([key, schema]) => {
    const [name, type] = [escapeName(key), celTypeOf(schema)];
    return name && type ? [{ key, name, schema, type }] : [];
  });
});

const SCALARS = { string: 'string', boolean: 'bool', number: 'double', integer: 'int' };
const FORMATS = { byte: 'bytes', duration: 'duration', date: 'timestamp', 'date-time': 'timestamp' };

/** Nothing, for a schema that is hidden from CEL. */
export const celTypeOf: (schema: StructuralSchema) => Type | undefined = byIdentity((schema) => {
  if (schema['x-kubernetes-int-or-string'] || dynamicFields.has(schema)) return DYN;
  if (schema.type === undefined) return undefined;
  if (schema.type === 'array') {
    const item = schema.items && celTypeOf(schema.items);
    return item && listOf(item);
  }
  if (schema.type !== 'object') {
    return named((schema.type === 'string' && getKey(FORMATS, schema.format ?? '')) || SCALARS[schema.type]);
  }
  const values = valuesSchema(schema);
  if (values) {
    const value = celTypeOf(values);
    return value && mapOf(STRING, value);
  }
  return { ...named('object'), fields: new Map(visibleFields(schema).map(({ name, type }) => [name, type])) };
});

function formattedValue(text: string, format: string | undefined): Uint8Array | Boxed | undefined {
  const boxed = (type: string, nanos: bigint | undefined): Boxed | undefined =>
    nanos === undefined ? undefined : new Boxed(type, nanos, zoneOf(text));
  if (format === 'byte') return Buffer.from(text, 'base64');
  if (format === 'duration') return boxed('duration', parseSchemaDuration(text));
  if (format === 'date') return boxed('timestamp', parseDate(text));
  return format === 'date-time' ? boxed('timestamp', parseTime(text.toUpperCase())) : undefined;
}

function stringValue(text: string, format: string | undefined): Value {
  const value = formattedValue(text, format);
  if (!value) return text;
  if (format === 'byte' && /[+/]/.test(text)) unconvertible.set(value, 'base64 that has "+" or "/"');
  if (format === 'date-time' && /[tz]/.test(text))
    unconvertible.set(value, 'a time with a lower-case "t" or "z"');
  return value;
}

function listValue(items: Json[], schema: StructuralSchema): Value {
  const list = items.map((item) => celValueOf(item, schema.items));
  const keys = (schema['x-kubernetes-list-map-keys'] ?? []).map((key) => escapeName(key) ?? key);
  if ((schema['x-kubernetes-list-type'] ?? 'atomic') !== 'atomic') listKeys.set(list, keys);
  return list;
}

function objectValue(given: JsonObject, schema: StructuralSchema): Value {
  const values = valuesSchema(schema);
  if (values || schema.type !== 'object') {
    // Sorted, so that a loop over a map gives the same result from a file as from a cluster.
    const entries = Object.entries(given).sort(([a], [b]) => compareUtf8(a, b));
    return new (values ? Map<Key, Value> : Untyped)(
      entries.map(([key, value]) => [key, celValueOf(value, values)]),
    );
  }
  const struct = new Struct(() => {
    const visible = new Set(visibleFields(schema).map(({ key }) => key));
    return Object.fromEntries(
      Object.entries(given).filter(([key, value]) => value === null || !visible.has(key)),
    );
  });
  for (const field of visibleFields(schema)) {
    const value = getKey(given, field.key) ?? null;
    if (value !== null) struct.set(field.name, celValueOf(value, field.schema));
  }
  return struct;
}

const UNTYPED: StructuralSchema = {};
const converterFor = byIdentity((schema: StructuralSchema) =>
  byIdentity((value: Json[] | JsonObject) =>
    Array.isArray(value) ? listValue(value, schema) : objectValue(value, schema),
  ),
);

/** With no schema, a value is taken as JSON has it. */
export function celValueOf(value: Json, schema: StructuralSchema = UNTYPED): Value {
  if (typeof value === 'string') return schema.type === 'string' ? stringValue(value, schema.format) : value;
  if (typeof value === 'number' || typeof value === 'bigint') {
    if (schema.type === 'number') return Number(value);
    return Number.isSafeInteger(value) ? BigInt(value) : value;
  }
  return typeof value === 'object' && value !== null ? converterFor(schema)(value) : value;
}
