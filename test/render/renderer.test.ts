import { setImmediate } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { WeakMemo } from '../../src/api/maps.ts';
import {
  dataOf,
  deepFreeze,
  faultOf,
  fileSet,
  node,
  plaintext,
  render,
  rendererOf,
  SEED,
  typed,
} from './releases.ts';

describe('schemas and rules', () => {
  const schema = {
    type: 'object',
    properties: {
      low: { type: 'integer', default: 1 },
      high: { type: 'integer', maximum: 100 },
    },
    'x-kubernetes-validations': [{ rule: 'self.low <= self.high', message: 'low is above high' }],
  };
  const setting = (path, value) =>
    typed({ high: 10 }, { schema, policies: [plaintext('p', { operator: 'add', path, value })] });

  test('defaults apply before rules, and are recorded', () => {
    const rendered = render(setting('/high', 20));
    expect(dataOf(rendered)).toEqual({ high: 20, low: 1 });
    expect(rendered.changes[1]).toEqual({
      path: '/low',
      by: 'App/ns/base',
      via: 'default',
      from: null,
      to: 1,
    });
  });

  test.each([
    ['/high', 101, 'high: '],
    ['/high', 'x', 'high: '],
    ['/hihg', 1, 'hihg: unknown field'],
    ['/low', 11, 'spec.config: low is above high'],
  ])("a policy that sets %s to %j fails the target's CRD", (path, value, message) => {
    expect(faultOf(render(setting(path, value)))).toContain(`NodeOverridePolicy/p ConfigInvalid: ${message}`);
  });

  test('an untouched config is delivered whole, even if its CRD has grown stricter', () => {
    expect(dataOf(render(typed({ high: 200, gone: 1 }, { schema })))).toEqual({ high: 200, gone: 1, low: 1 });
  });

  test("a stream's rule holds only the nodes that fail it, and the others still share one result", () => {
    const validations = [
      { rule: "self.files['k.yaml'].data.maxPods <= node.cpu * 30", message: 'too many pods' },
    ];
    const renderer = rendererOf(
      fileSet({ 'k.yaml': { data: { maxPods: 110 } } }, { settings: { validations } }),
    );
    const [one, two, four, eight] = ['1', '2', '4', '8'].map((cpu) => renderer(node({ capacity: { cpu } })));
    expect(faultOf(one)).toBe(
      'ConfigStream/app RuleFailed: NodeFileSet/base fails validations: too many pods',
    );
    expect(two).toBe(one);
    expect(four.ok).toBe(true);
    expect(eight).toBe(four);
  });

  test("a rule sees the templates' values", () => {
    const settings = { file: { template: true }, validations: [{ rule: 'self.a == 4' }] };
    const given = typed({ a: '${{ node.cpu }}' }, { settings });
    expect([render(given).ok, render(given, { capacity: { cpu: '2' } }).ok]).toEqual([true, false]);
  });

  test("a rule that doesn't type-check holds the nodes", () => {
    const given = fileSet({}, { settings: { validations: [{ rule: 'size(self.fils) > 0' }] } });
    expect(faultOf(render(given))).toMatch(/^ConfigStream\/app RuleInvalid: validations\[0\].*fils/);
  });
});

test('an ephemeral target skips inputs, policies and required parameters, but not templates or rules', () => {
  const settings = {
    file: { template: true },
    parameters: [{ name: 'a', fieldPaths: ['a'], required: true }],
    dataInputs: [{ valueFrom: { dataOutputName: 'absent' }, toFieldPaths: ['a'] }],
    validations: [{ rule: "self.a != 'n2'" }],
  };
  const policies = [plaintext('p', { operator: 'remove', path: '/a' })];
  const given = typed({ a: '${{ node.name }}' }, { ephemeral: true, settings, policies });
  expect(dataOf(render(given))).toEqual({ a: 'n1' });
  expect(faultOf(render(given, { name: 'n2' }))).toContain('RuleFailed');
});

describe('sharing work', () => {
  const forZone = (zone) => ({
    name: `zone-${zone}`,
    spec: {
      ...plaintext('', { operator: 'add', path: '/zone', value: zone }).spec,
      targetNodes: { labelSelector: { matchLabels: { zone: String(zone) } } },
    },
  });
  const given = deepFreeze(
    typed(
      { big: '${{ node.cpu > 8 }}' },
      {
        settings: { file: { template: true }, validations: [{ rule: "node.name != 'n3' || self.big" }] },
        policies: Array.from({ length: 50 }, (_, zone) => forZone(zone)),
      },
    ),
  );
  const nodeOf = (name, zone, cpu) =>
    node({ name: `n${name}`, labels: { zone: String(zone) }, capacity: { cpu: String(cpu) } });

  test('5,000 nodes render once per set of policies and of values, whatever else differs', () => {
    const renderer = rendererOf(given);
    const results = Array.from({ length: 5000 }, (_, i) => renderer(nodeOf(i + 10, i % 50, 1 + (i % 17))));
    expect(results.every(({ ok }) => ok)).toBe(true);
    expect(new Set(results).size).toBe(50 * 2);
  });

  test('a node gets the same from a renderer that has seen other nodes as from a new one', () => {
    const renderer = rendererOf(given);
    fc.assert(
      fc.property(fc.nat(4), fc.nat(3), fc.nat(16), (...facts) => {
        expect(renderer(nodeOf(...facts))).toEqual(rendererOf(given)(nodeOf(...facts)));
      }),
      { ...SEED, numRuns: 100 },
    );
  });

  async function collectGarbage() {
    setFlagsFromString('--expose-gc');
    // A WeakRef keeps its target until the current job ends.
    await setImmediate();
    runInNewContext('gc')();
  }

  test('what was rendered stays while its node does, and goes when the node has changed', async () => {
    const renderer = rendererOf(typed({ a: '${{ node.name }}' }, { settings: { file: { template: true } } }));
    const stays = node({ name: 'stays' });
    const kept = new WeakRef(renderer(stays));
    const gone = Array.from({ length: 200 }, (_, i) => new WeakRef(renderer(node({ name: `n${i}` }))));
    await collectGarbage();
    expect(gone.filter((ref) => ref.deref()).length).toBeLessThan(5);
    expect(kept.deref()).toBe(renderer(stays));
  });

  test('the keys of what has gone are dropped too', async () => {
    const memo = new WeakMemo();
    for (let round = 0; round < 8; round++) {
      for (let i = 0; i < 100; i++) memo.set(`${round} ${i}`, {});
      await collectGarbage();
    }
    expect(memo.size).toBeLessThan(300);
  });
});

test('whatever a policy makes of a NodeFileSet, the node gets a bundle or a reason', () => {
  const fields = [
    'data',
    'data/a',
    'data/a/0',
    'content',
    'binary',
    'path',
    'mode',
    'owner',
    'format',
    'template',
    'inPlace',
  ];
  const path = fc.constantFrom(
    '',
    '/files',
    '/files/f.toml',
    '/files/g',
    ...fields.map((field) => `/files/f.toml/${field}`),
  );
  const value = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.constantFrom(
      null,
      true,
      'keyvalue',
      '/etc/a',
      '0600',
      '${{ node.labels }}',
      '${{ null }}',
      { content: null },
      { data: null },
    ),
  );
  const overrider = fc.record({ operator: fc.constantFrom('add', 'remove', 'replace'), path, value });
  fc.assert(
    fc.property(fc.array(overrider, { maxLength: 3 }), (overriders) => {
      const files = { 'f.toml': { template: true, data: { a: ['${{ node.name }}'] } } };
      const rendered = render(fileSet(files, { settings: {}, policies: [plaintext('p', ...overriders)] }));
      if (rendered.ok) for (const { mode } of rendered.bundle.files) expect(mode).toBeLessThanOrEqual(0o777);
      else expect(rendered.fault.message).not.toMatch(/undefined|\[object/);
    }),
    { ...SEED, numRuns: 1500 },
  );
});
