/** What the API server asks of one level of a CRD's schema, for it to be structural. */
import type { StructuralSchema } from '../../api/crd.ts';
import { getKey, jsonEqual } from '../../api/json.ts';
import { quote } from '../../api/json-text.ts';
import type { Objections } from '../problem.ts';

const OPEN = 'x-kubernetes-preserve-unknown-fields';
const LIST_TYPE = 'x-kubernetes-list-type';
const LIST_KEYS = 'x-kubernetes-list-map-keys';
const MAP_TYPE = 'x-kubernetes-map-type';
const OUTSIDE = 'must stand outside of allOf, anyOf, oneOf and not';
const NEEDED_TYPES = {
  [LIST_TYPE]: 'array',
  [MAP_TYPE]: 'object',
  'x-kubernetes-embedded-resource': 'object',
};

/** Whether a keyword says anything. Go can't tell an empty one from one that is absent. */
const isSet = (value: unknown): boolean => (Array.isArray(value) ? value.length > 0 : Boolean(value));

/** The one place where a branch may have a type. */
export function spellsIntOrString(anyOf: StructuralSchema[]): boolean {
  return jsonEqual(anyOf, [{ type: 'integer' }, { type: 'string' }]);
}

/** A branch of `allOf`, `anyOf`, `oneOf` or `not` only adds checks. */
export function* branchObjections(branch: StructuralSchema): Objections {
  if (branch.properties?.metadata) yield [['properties', 'metadata'], OUTSIDE];
  for (const [key, value] of Object.entries(branch)) {
    const describes =
      /^(type|title|description|nullable|additionalProperties|x-.*)$/.test(key) && isSet(value);
    if (describes || key === 'default') yield [[key], OUTSIDE];
  }
}

export function* structureObjections(schema: StructuralSchema): Objections {
  const { type, items, properties = {}, additionalProperties: values } = schema;
  if (!type && !schema['x-kubernetes-int-or-string'] && !schema[OPEN]) {
    yield [['type'], `is required, unless ${OPEN} is true`];
  }
  for (const [key, needed] of Object.entries(NEEDED_TYPES)) {
    if (schema[key as keyof StructuralSchema] && type !== needed)
      yield [['type'], `must be ${needed}, for ${key}`];
  }
  if (type === 'array' && !items) yield [['items'], 'is required for an array'];
  if (values !== undefined && values !== true && isSet(Object.keys(properties))) {
    yield [['additionalProperties'], "can't be used together with properties"];
  }
  if (schema['x-kubernetes-int-or-string'] && schema[OPEN]) {
    yield [[OPEN], "can't be used together with x-kubernetes-int-or-string"];
  }
  if (items) yield* listObjections(schema, items);
  if (schema['x-kubernetes-embedded-resource'] && !schema[OPEN] && !isSet(Object.keys(properties))) {
    yield [['properties'], `is required for an embedded resource, unless ${OPEN} is true`];
  }
}

function* listObjections(list: StructuralSchema, items: StructuralSchema): Objections {
  const { [LIST_TYPE]: listType = 'atomic', [LIST_KEYS]: keys = [] } = list;
  if ((listType === 'map') !== keys.length > 0) yield [[LIST_KEYS], `goes together with ${LIST_TYPE}: map`];
  if (listType !== 'atomic' && items.nullable)
    yield [['items', 'nullable'], `must be false in a ${listType}`];
  const isAtomic =
    items.type === 'object' ? items[MAP_TYPE] === 'atomic' : (items[LIST_TYPE] ?? 'atomic') === 'atomic';
  if (listType === 'set' && !isAtomic) yield [['items'], `must be scalars in a set, or be marked atomic`];
  for (const [index, key] of keys.entries()) {
    const fault = keys.indexOf(key) < index ? 'is repeated' : keyFault(items, key);
    if (fault) yield [[LIST_KEYS, index], `${quote(key)} ${fault}`];
  }
}

function keyFault({ properties, required }: StructuralSchema, key: string): string | undefined {
  const field = getKey(properties, key);
  if (!field) return 'is not a field of the items';
  if (field.type === 'object' || field.type === 'array' || field.nullable)
    return 'must be a scalar, and not nullable';
  return required?.includes(key) || field.default !== undefined
    ? undefined
    : 'must be required, or have a default';
}

/** For the root, and for an embedded resource. */
export function* resourceObjections({ properties = {}, additionalProperties }: StructuralSchema): Objections {
  if (additionalProperties !== undefined) yield [['additionalProperties'], "can't be used in a resource"];
  for (const [key, type] of Object.entries({ apiVersion: 'string', kind: 'string', metadata: 'object' })) {
    if (properties[key] && properties[key].type !== type)
      yield [['properties', key, 'type'], `must be ${type}`];
  }
}

export function* rootObjections(root: StructuralSchema): Objections {
  const { type, nullable, properties = {}, allOf = [], anyOf = [], oneOf = [], not = {} } = root;
  if (type && type !== 'object') yield [['type'], 'must be object at the root'];
  if (nullable) yield [['nullable'], 'must be false at the root'];
  for (const key of [...allOf, ...anyOf, ...oneOf, not].flatMap((branch) =>
    Object.keys(branch.properties ?? {}),
  )) {
    if (!getKey(properties, key)) yield [['properties', key], 'is required, since a branch names it'];
  }
  const { properties: { name, generateName, ...fields } = {}, ...keywords } = properties.metadata ?? {};
  if (
    isSet(Object.keys(fields)) ||
    Object.entries(keywords).some(([key, value]) => key !== 'type' && isSet(value))
  ) {
    yield [['properties', 'metadata'], 'may describe only its properties name and generateName'];
  }
  if (
    [properties.apiVersion, properties.kind, name, generateName].some((field) => field?.default !== undefined)
  ) {
    yield [['properties'], 'may have no default for apiVersion, kind or metadata'];
  }
}
