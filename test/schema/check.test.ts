import { describe, expect, it } from 'vitest';
import { usualPlural } from '../../src/api/crd.ts';
import { finish } from '../../src/api/steps.ts';
import { checkValue } from '../../src/schema/check/check.ts';
import { configSchemaOf, fileSetConfigSchema } from '../../src/schema/config-schema.ts';
import { fitsFormat } from '../../src/api/values/formats.ts';
import { describeProblem } from '../../src/schema/problem.ts';
import { prune } from '../../src/schema/check/stored.ts';
import { FORMAT_CASES } from './cases/formats.ts';
import { Dice, randomSchema, randomValue } from './cases/random.ts';

const text = { type: 'string' };
const object = (properties, more = {}) => ({ type: 'object', properties, ...more });
const messages = (value, schema) => finish(checkValue(value, schema)).problems.map(describeProblem);

describe('checking a value', () => {
  it.each([
    [
      { 'a.b': [null] },
      object({ 'a.b': { type: 'array', items: text } }),
      "['a.b'][0]: must be a string, not null",
    ],
    [1.5, { 'x-kubernetes-int-or-string': true }, 'must be an integer or a string, not the number 1.5'],
    ['c', { ...text, enum: ['a', '<b>'] }, 'must be one of "a", "<b>", not "c"'],
    ['😀😀', { ...text, maxLength: 1 }, 'must be at most 1 characters long, not 2'],
    ['b', { ...text, pattern: '^a' }, '"b" must match ^a'],
    [0, { type: 'integer', minimum: 0, exclusiveMinimum: true }, 'must be more than 0, not 0'],
    [[], { type: 'array', items: text, minItems: 1 }, 'must have at least 1 item, not 0'],
    [['a', 'a'], { type: 'array', items: text, 'x-kubernetes-list-type': 'set' }, '[1]: repeats "a"'],
    ['a'.repeat(1e6), { ...text, pattern: '(a?){1000}b' }, 'costs too much to match with (a?){1000}b'],
  ])('words case %# for a person', (value, schema, message) => {
    expect(messages(value, schema)).toEqual([message]);
  });

  it('matches a pattern that would backtrack for ever', () => {
    expect(messages(`${'a'.repeat(10_000)}!`, { ...text, pattern: '^(a+)+$' })).toHaveLength(1);
  });

  it('takes a megabyte of base64', () => {
    expect(messages({ files: { a: { binary: 'AAAA'.repeat(350_000) } } }, fileSetConfigSchema())).toEqual([]);
  });

  it('changes nothing the second time, and never its input', () => {
    const dice = new Dice();
    for (let i = 0; i < 500; i++) {
      const schema = randomSchema(dice, 3);
      const given = randomValue(dice, schema);
      const before = structuredClone(given);
      const { value } = finish(checkValue(given, schema));
      expect(given).toEqual(before);
      expect(finish(checkValue(value, schema)).value).toEqual(value);
    }
  });

  it.each(Object.entries(FORMAT_CASES))('knows the format %s', (format, [good, bad]) => {
    expect([...good, ...bad].filter((one) => fitsFormat(one, format))).toEqual(good);
  });
});

describe('pruning', () => {
  it('keeps known fields, and unknown ones only where the schema preserves them', () => {
    const open = object({ inner: object({}) }, { 'x-kubernetes-preserve-unknown-fields': true });
    const value = { a: 'x', b: null, extra: 1, open: { extra: null, inner: { extra: 1 } } };
    expect(prune(value, object({ a: text, b: text, open }))).toEqual({
      a: 'x',
      open: { extra: null, inner: {} },
    });
  });

  it('keeps a whole config whose spec preserves unknown fields', () => {
    const openAPIV3Schema = object({
      spec: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
    });
    const crd = {
      spec: { names: {}, versions: [{ name: 'v1', served: true, schema: { openAPIV3Schema } }] },
    };
    expect(prune({ a: { b: null } }, configSchemaOf(crd, 'v1'))).toEqual({ a: { b: null } });
    expect(configSchemaOf(crd, 'v2')).toBeUndefined();
  });
});

it('guesses the usual plural of a kind', () => {
  const kinds = ['AdminQoSConfiguration', 'Policy', 'Gateway', 'Ingress', 'Patch'];
  expect(kinds.map(usualPlural)).toEqual([
    'adminqosconfigurations',
    'policies',
    'gateways',
    'ingresses',
    'patches',
  ]);
});
