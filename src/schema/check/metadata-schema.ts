import type { StructuralSchema } from '../../api/crd.ts';
import { getKey, isJsonObject, jsonEqual, type Json } from '../../api/json.ts';
import { timestamp } from '../../api/object.ts';
import { applyDefaults } from './defaults.ts';
import { ANYTHING, each, FLAG, INTEGER, listOf, mapOf, object, TEXT } from '../shapes.ts';
import { NANOS_PER_MS, parseTime } from '../../api/values/time.ts';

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
