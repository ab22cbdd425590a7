import { describe, expect, test } from 'vitest';
import { fail, ok } from '../../src/api/result.ts';
import { isSecret, resolveOutputs } from '../../src/render/inputs/outputs.ts';
import { dataOf, faultOf, plaintext, render, typed } from './releases.ts';

describe('outputs', () => {
  const from = { apiVersion: 'v1', kind: 'Service', namespace: 'kube-system', name: 'dns' };
  const spec = {
    ip: '10.0.0.10',
    same: '10.0.0.10',
    none: 'None',
    port: 53,
    zero: 0,
    off: false,
    blank: '',
    list: [],
  };
  const resolve = (output, lookup = () => ok({ spec })) =>
    resolveOutputs(
      {
        dataOutputs: [{ name: 'dns', from, ...output }],
        dataInputs: [{ valueFrom: { dataOutputName: 'dns' }, toFieldPaths: ['a', 'b'] }],
      },
      lookup,
    );

  test.each([
    ['ip', []],
    ['zero', []],
    ['off', []],
    ['ip', [{ op: 'notEq', value: 'None' }, { op: 'notEmpty' }]],
    ['ip', [{ op: 'eq', valueFrom: { fieldPath: 'spec.same' } }]],
    ['blank', [{ op: 'eq', fieldPath: 'spec.port', value: '53' }]],
  ])('%s with %j is satisfied', (field, conditions) => {
    expect(resolve({ fieldPath: `spec.${field}`, conditions })).toEqual({
      values: { dns: spec[field] },
      unsatisfied: [],
    });
  });

  test.each([
    ['blank', [], 'spec.blank of Service/kube-system/dns is empty'],
    ['list', [], 'is empty'],
    ['absent', [{ op: 'notEq', value: 'None' }], 'is not set'],
    [
      'none',
      [{ op: 'notEmpty' }, { op: 'notEq', value: 'None' }],
      'fails conditions[1]: the value must not equal "None"',
    ],
    ['ip', [{ op: 'notEmpty', fieldPath: 'status.ready' }], 'status.ready is empty'],
    ['ip', [{ op: 'eq' }], 'eq needs exactly one of value and valueFrom'],
    ['[', [], 'is not a field path'],
  ])('%s with %j is not', (field, conditions, reason) => {
    const fieldPath = `spec.${field}`;
    expect(resolve({ fieldPath, conditions })).toEqual({
      values: {},
      unsatisfied: [
        {
          reason: expect.stringContaining(reason),
          from: { ...from, fieldPath },
          to: { fieldPaths: ['a', 'b'] },
        },
      ],
    });
  });

  test("the lookup's reason is passed on", () => {
    expect(resolve({ fieldPath: 'a' }, () => fail('not found')).unsatisfied[0].reason).toBe(
      'output dns: not found',
    );
  });

  test.each(['Secret', 'secret', 'secrets'])('a %s is refused without being read', (kind) => {
    const { unsatisfied } = resolve({ from: { ...from, kind }, fieldPath: 'data.key' }, () =>
      expect.unreachable(),
    );
    expect(unsatisfied[0].reason).toContain("a Secret can't be a source");
    expect(isSecret({ apiVersion: 'example.com/v1', kind })).toBe(false);
  });
});

describe('inputs', () => {
  const withInput = (config, value, input = {}, fields = {}) =>
    render(
      typed(config, {
        settings: { dataInputs: [{ valueFrom: { dataOutputName: 'out' }, toFieldPaths: ['a'], ...input }] },
        inputs: { out: value },
        ...fields,
      }),
    );

  test('a value goes to each field, before any policy, and the ConfigStream is its author', () => {
    const policies = [plaintext('p', { operator: 'replace', path: '/a', value: 3 })];
    const rendered = withInput({ a: 1 }, 2, { toFieldPaths: ['a', 'b.c[0]'] }, { policies });
    expect(dataOf(rendered)).toEqual({ a: 3, b: { c: [2] } });
    expect(rendered.changes[0]).toEqual({
      path: '/a',
      by: 'ConfigStream/app',
      via: 'input out',
      from: 1,
      to: 2,
    });
  });

  test.each([
    [[], [{ k: 1, old: 1 }], [{ k: 1 }], [{ k: 1, old: 1 }, { k: 1 }]],
    [['k'], [{ k: 1, old: 1 }, { k: 2 }], [{ k: 3 }, { k: 1 }], [{ k: 1 }, { k: 2 }, { k: 3 }]],
    [
      ['k', 'j'],
      [
        { k: 1, j: 1 },
        { k: 1, j: 2 },
      ],
      [{ k: 1, j: 2, v: 0 }],
      [
        { k: 1, j: 1 },
        { k: 1, j: 2, v: 0 },
      ],
    ],
    [['k'], ['x', {}], ['x', {}], ['x', {}, 'x', {}]],
  ])('with the merge keys %j, %j and %j meet', (strategyMergeKeys, a, value, result) => {
    expect(dataOf(withInput({ a }, value, { strategyMergeKeys }))).toEqual({ a: result });
  });

  test('a recorded value stays as it was, whatever is edited later', () => {
    const input = (dataOutputName, path) => ({ valueFrom: { dataOutputName }, toFieldPaths: [path] });
    const settings = { dataInputs: [input('one', 'a[0].k'), input('list', 'a'), input('two', 'a[0].k')] };
    const { changes } = render(typed({}, { settings, inputs: { one: 1, list: ['x'], two: 2 } }));
    expect(changes.map(({ from, to }) => [from, to])).toEqual([
      [null, 1],
      [[{ k: 1 }], [{ k: 1 }, 'x']],
      [1, 2],
    ]);
  });

  test("an input's conditions look at the config, and skip it when false", () => {
    const conditions = [{ op: 'eq', fieldPath: 'mode', value: 'auto' }];
    expect(dataOf(withInput({ mode: 'auto' }, 2, { conditions })).a).toBe(2);
    expect(dataOf(withInput({ mode: 'manual' }, 2, { conditions })).a).toBeUndefined();
  });

  test('an output with no value, or a field that is in the way, holds the node', () => {
    expect(faultOf(withInput({}, 1, {}, { inputs: {} }))).toContain(
      'ConfigStream/app DependencyUnsatisfied: dataInputs[0]',
    );
    expect(faultOf(withInput({ a: 1 }, 1, { toFieldPaths: ['a.b'] }))).toBe(
      "ConfigStream/app InputFailed: dataInputs[0].toFieldPaths[0]: can't set a.b: a is a number, not a map",
    );
  });
});
