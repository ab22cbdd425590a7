import { describe, expect, test } from 'vitest';
import { resolveOutputs } from '../../src/render/inputs/outputs.ts';
import { fetchSchemas } from '../../src/render/inputs/schemas.ts';
import { streamProblems } from '../../src/render/stream-problems.ts';
import { faultOf, fileSet, plaintext, render, textOf, typed } from './releases.ts';

const SCHEMA = {
  type: 'object',
  required: ['workers'],
  additionalProperties: false,
  properties: {
    workers: { type: 'integer', maximum: 8 },
    ratio: { type: 'number', default: 0.5 },
    'io.cri': { type: 'object', properties: { root: { type: 'string' } } },
    extra: { type: 'object' },
  },
};
const settings = { schemas: { 'a.toml': SCHEMA } };
const checked = (file, fields = {}, facts = {}) =>
  render(fileSet({ 'a.toml': file }, { settings, ...fields }), facts);

describe("a file's schema", () => {
  test('lets a file that fits through unchanged', () => {
    expect(textOf(checked({ data: { workers: 1 } }))).toBe('workers = 1\n');
    expect(checked({ data: { workers: 1, extra: { any: { thing: 1 } } } }).ok).toBe(true);
    expect(render(fileSet({ 'b.toml': { data: { other: 1 } } }, { settings })).ok).toBe(true);
  });

  test('holds a node for a misspelt key, and blames who wrote it', () => {
    const policies = [plaintext('p', { operator: 'add', path: '/files/a.toml/data/wokers', value: 2 })];
    expect(faultOf(checked({ parse: true, content: 'workers = 1' }, { policies }))).toBe(
      `NodeOverridePolicy/p ConfigInvalid: files['a.toml'].data.wokers: unknown field: did you mean "workers"?`,
    );
  });

  test("is checked on each node's own values", () => {
    const file = { template: true, parse: true, content: 'workers = ${{ node.cpu }}' };
    expect(checked(file).ok).toBe(true);
    expect(faultOf(checked(file, {}, { capacity: { cpu: '9' } }))).toContain('data.workers: must be');
  });

  test('requires no field of a fragment, and passes no content unread', () => {
    expect(faultOf(checked({ data: {} }))).toContain('workers: is required');
    expect(checked({ data: {}, merge: true, path: '/etc/a' }).ok).toBe(true);
    expect(faultOf(checked({ content: 'workers = 1' }))).toContain('set parse: true');
  });

  test("checks a typed stream's one file", () => {
    const rendered = render(typed({ workers: 9 }, { settings: { schemas: { 'config.json': SCHEMA } } }));
    expect(faultOf(rendered)).toContain('ConfigInvalid: workers: must be');
  });

  const problemsOf = (spec) => streamProblems({ ...settings, ...spec }, { typed: false }).problems.join();

  test.each([
    ['data.wokers > 1', 'undefined field "wokers"'],
    ["data['io.cri'].rot == ''", 'did you mean "root"?'],
    ["data.workers.startsWith('a')", 'startsWith'],
  ])('refuses the rule %s before any node is involved', (rule, words) => {
    expect(problemsOf({ validations: [{ rule: `self.files['a.toml'].${rule}` }] })).toContain(words);
  });

  test('leaves rules their usual way of naming keys', () => {
    const rule =
      "cel.bind(d, self.files['a.toml'].data, d['io.cri'].root == '/' && d.ratio > 0.5 && 'workers' in d" +
      ' && !has(d.extra.?x.orValue({}).y)) && self.files.all(name, has(self.files[name].data))';
    const data = { workers: 1, ratio: 1, 'io.cri': { root: '/' }, extra: {} };
    expect(checked({ data }, { settings: { ...settings, validations: [{ rule }] } }).fault).toBeUndefined();
  });

  test('is itself checked', () => {
    expect(problemsOf({ schemas: { a: { type: 'object', propertys: {} } } })).toBe(
      'schemas.a.propertys: unknown field: did you mean "properties"?',
    );
  });
});

describe("a ConfigMap's text", () => {
  const data = {
    'net.toml': '[pod]\ncidr = "10.0.0.0/8"',
    kubelet: 'dns: [10.0.0.10]',
    json: '{"a": 5}',
    bad: '{"a": [',
  };
  const lookup = () => ({ ok: true, value: { data } });
  const from = { apiVersion: 'v1', kind: 'ConfigMap', namespace: 'ns', name: 'c' };

  test.each([
    ["data['net.toml']", 'pod.cidr', '10.0.0.0/8'],
    ['data.kubelet', 'dns', ['10.0.0.10']],
    ['data.json', 'a', 5],
    ['data.json', 'b', /b in data.json of ConfigMap.* is not set/],
    ['data.bad', 'a', /data.bad of ConfigMap.* can't be read, .*line 1/],
    ['data', 'a', /is a map, not text/],
  ])('at %s has at the dataPath %s: %s', (fieldPath, dataPath, expected) => {
    const { values, unsatisfied } = resolveOutputs(
      { dataOutputs: [{ name: 'o', from, fieldPath, dataPath }] },
      lookup,
    );
    if (expected instanceof RegExp) expect(unsatisfied[0].reason).toMatch(expected);
    else expect(values).toEqual({ o: expected });
  });

  test('may be a schema', () => {
    const ref = (key) => ({ configMapRef: { namespace: 'ns', name: 'c', key } });
    const schemas = { a: ref('json'), b: ref('gone'), c: { ...ref('json'), type: 'object' }, d: SCHEMA };
    const { fetched, unsatisfied } = fetchSchemas({ schemas }, lookup);
    expect([...fetched]).toEqual([['a', { a: 5 }]]);
    expect(unsatisfied.map(({ reason }) => reason)).toEqual([
      expect.stringMatching(/^schemas\.b: the key gone of .* is not set/),
      'schemas.c: give a schema or a configMapRef, not both',
    ]);
  });
});
