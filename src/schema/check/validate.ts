/** The checks of an OpenAPI schema, with the API server's verdicts. The value is pruned and defaulted already. */
import type { StructuralSchema } from '../../api/crd.ts';
import { goJson } from '../../api/go-json.ts';
import { getKey, isJsonObject, jsonEqual, type Json, type JsonObject } from '../../api/json.ts';
import { quote } from '../../api/json-text.ts';
import { clip, listExamples } from '../../api/limits.ts';
import { countOf } from '../../api/wording.ts';
import { children } from '../fields.ts';
import { describeProblem, type FieldProblem, type Path } from '../problem.ts';
import { numberProblems, stringProblems, typeProblem } from './scalars.ts';

type Problems = Generator<FieldProblem, void, void>;

export function* validate(value: Json, schema: StructuralSchema, path: Path = []): Problems {
  const wrongType = typeProblem(value, schema);
  if (wrongType) return yield { path, message: wrongType };
  if (schema.enum?.length && !schema.enum.some((option) => isOption(value, option))) {
    yield { path, message: `must be one of ${listExamples(schema.enum.map(quote))}, not ${quote(value)}` };
  }
  if (value === null) return;

  for (const message of ownProblems(value, schema)) yield { path, message };
  if (Array.isArray(value)) yield* repeatedItems(value, schema, path);
  else if (isJsonObject(value)) yield* missingFields(value, schema, path);
  for (const branch of schema.allOf ?? []) yield* validate(value, branch, path);
  for (const message of choiceProblems(value, schema)) yield { path, message };
  for (const [step, child, inner] of children(value, schema)) yield* validate(child, inner, [...path, step]);
}

/** The server converts a value to the option's type first, so 2.5 passes for 2. */
function isOption(value: Json, option: Json): boolean {
  if (typeof value === 'number' && Number.isInteger(option)) return Math.trunc(value) === option;
  return value !== null && jsonEqual(option, value);
}

function ownProblems(value: Json, schema: StructuralSchema): Iterable<string> {
  if (typeof value === 'string') return stringProblems(value, schema);
  if (typeof value === 'number' || typeof value === 'bigint') return numberProblems(value, schema);
  if (Array.isArray(value)) return countProblems(value.length, 'item', schema.minItems, schema.maxItems);
  if (!isJsonObject(value)) return [];
  return countProblems(Object.keys(value).length, 'key', schema.minProperties, schema.maxProperties);
}

function countProblems(count: number, noun: string, min = 0, max = Infinity): string[] {
  const [side, limit] = count < min ? ['least', min] : ['most', max];
  if (count >= min && count <= max) return [];
  return [`must have at ${side} ${countOf(limit, noun)}, not ${count}`];
}

function* missingFields(value: JsonObject, schema: StructuralSchema, path: Path): Problems {
  for (const key of schema.required ?? []) {
    if (!Object.hasOwn(value, key)) yield { path: [...path, key], message: 'is required' };
  }
  if (schema.additionalProperties !== false) return;
  for (const key of Object.keys(value)) {
    if (!getKey(schema.properties, key)) yield { path: [...path, key], message: 'is not allowed' };
  }
}

/** What tells the items of a `set` or `map` list apart. */
function identityOf(item: Json, keys: string[] | undefined): Json {
  if (!keys) return item;
  return Object.fromEntries(Object.entries(item ?? {}).filter(([key]) => keys.includes(key)));
}

function* repeatedItems(items: Json[], schema: StructuralSchema, path: Path): Problems {
  const type = schema['x-kubernetes-list-type'];
  if (type !== 'set' && type !== 'map') return;
  const seen = new Set<string>();
  for (const [index, item] of items.entries()) {
    const identity = identityOf(item, type === 'map' ? schema['x-kubernetes-list-map-keys'] : undefined);
    const text = goJson(identity);
    if (seen.has(text)) yield { path: [...path, index], message: `repeats ${quote(identity)}` };
    seen.add(text);
  }
}

function* choiceProblems(value: Json, { anyOf, oneOf, not }: StructuralSchema): Generator<string> {
  const passes = (branch: StructuralSchema): boolean => validate(value, branch).next().done === true;
  if (anyOf?.length && !anyOf.some(passes)) yield describeChoice('at least one', anyOf, value);
  if (oneOf?.length && oneOf.filter(passes).length !== 1) yield describeChoice('exactly one', oneOf, value);
  if (not && passes(not)) yield `must not match ${quote(not as Json)}`;
}

function describeChoice(amount: string, branches: StructuralSchema[], value: Json): string {
  // A branch may also ask that its flag is true.
  const asksForFields = ({ required, properties = {}, ...rest }: StructuralSchema): boolean =>
    required !== undefined &&
    Object.keys(rest).length === 0 &&
    Object.values(properties).every((field) => jsonEqual(field, { enum: [true] }));
  if (branches.every(asksForFields)) {
    return `set ${amount} of ${branches.map(({ required }) => required?.join(' with ')).join(', ')}`;
  }
  const outcomes = branches.map((branch, index) => {
    const [first] = validate(value, branch);
    return `${index + 1}: ${first ? describeProblem(first) : 'matches'}`;
  });
  return clip(`must match ${amount} of its schema's alternatives (${outcomes.join('; ')})`, 500);
}
