/** A schema's checks of one value's type, and of strings and numbers. */
import type { StructuralSchema } from '../../api/crd.ts';
import type { Json } from '../../api/json.ts';
import { quote } from '../../api/json-text.ts';
import { countCharacters, fitsFormat } from '../../api/values/formats.ts';
import { compileRegex, searchCost } from '../../api/values/regex.ts';

const MAX_PATTERN_COST = 5_000_000;
const TYPE_NAMES = {
  null: 'null',
  array: 'a list',
  object: 'a map',
  string: 'a string',
  integer: 'an integer',
  number: 'a number',
  boolean: 'a boolean',
};
type JsonType = keyof typeof TYPE_NAMES;

function typeOf(value: Json): JsonType {
  if (value === null) return 'null';
  if (Array.isArray(value)) return 'array';
  return typeof value === 'bigint' || Number.isSafeInteger(value) ? 'integer' : (typeof value as JsonType);
}

export function typeProblem(value: Json, schema: StructuralSchema): string | undefined {
  const declared = schema.type ? [schema.type] : [];
  const wanted: JsonType[] = schema['x-kubernetes-int-or-string'] ? ['integer', 'string'] : declared;
  const actual = typeOf(value);
  if (wanted.length === 0 || wanted.includes(actual) || (actual === 'null' && schema.nullable)) return;
  if (actual === 'integer' && schema.type === 'number') return;

  const expected = `must be ${wanted.map((type) => TYPE_NAMES[type]).join(' or ')}`;
  if (typeof value === 'object') return `${expected}, not ${TYPE_NAMES[actual]}`;
  const hint = schema.type === 'string' ? ': put it in quotes' : '';
  return `${expected}, not the ${actual} ${quote(value)}${hint}`;
}

export function* stringProblems(text: string, schema: StructuralSchema): Generator<string> {
  const { minLength = 0, maxLength = Infinity, pattern, format } = schema;
  const length = countCharacters(text);
  if (length < minLength) yield `must be at least ${minLength} characters long, not ${length}`;
  else if (length > maxLength) yield `must be at most ${maxLength} characters long, not ${length}`;
  else if (pattern) yield* patternProblems(text, pattern);
  if (format && !fitsFormat(text, format)) {
    yield `${quote(text)} is not ${format === 'byte' ? 'base64 on one line' : `of the format ${format}`}`;
  }
}

function* patternProblems(text: string, pattern: string): Generator<string> {
  const regex = compileRegex(pattern);
  if (!regex.ok) yield regex.error;
  else if (searchCost(regex.value, text) > MAX_PATTERN_COST) yield `costs too much to match with ${pattern}`;
  else if (!regex.value.test(text)) yield `${quote(text)} must match ${pattern}`;
}

export function* numberProblems(value: number | bigint, schema: StructuralSchema): Generator<string> {
  const { exclusiveMinimum, exclusiveMaximum } = schema;
  // The server keeps a bound as a float, and cuts off its fraction before it checks an integer with it.
  const [minimum, maximum, factor] = [schema.minimum, schema.maximum, schema.multipleOf].map((bound) =>
    bound !== undefined && typeOf(value) === 'integer' ? Math.trunc(Number(bound)) : bound,
  );
  if (minimum !== undefined && (exclusiveMinimum ? value <= minimum : value < minimum)) {
    yield `must be ${exclusiveMinimum ? 'more than' : 'at least'} ${minimum}, not ${value}`;
  }
  if (maximum !== undefined && (exclusiveMaximum ? value >= maximum : value > maximum)) {
    yield `must be ${exclusiveMaximum ? 'less than' : 'at most'} ${maximum}, not ${value}`;
  }
  if (factor === undefined) return;
  if (factor <= 0)
    yield `the API server refuses ${value} under multipleOf: ${schema.multipleOf}: change the schema`;
  else if (!isMultiple(value, factor)) yield `must be a multiple of ${factor}, not ${value}`;
}

function isMultiple(value: number | bigint, factor: number | bigint): boolean {
  if (typeOf(value) === 'integer') return BigInt(value) % BigInt(factor) === 0n;
  const ratio = factor < 1 ? (1 / Number(factor)) * Number(value) : Number(value) / Number(factor);
  // The server forgives a rounding error, but only in a positive ratio that lies just above a whole number.
  const whole = Math.trunc(ratio);
  return (
    Number.isSafeInteger(whole) &&
    (ratio === whole || (whole > 0 && (ratio - whole) / (ratio + whole) < 1e-9))
  );
}
