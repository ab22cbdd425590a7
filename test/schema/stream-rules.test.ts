import { describe, expect, it } from 'vitest';
import { builtInCrds } from '../../src/api/crds.ts';
import { finish } from '../../src/api/steps.ts';
import { checkValue } from '../../src/schema/check/check.ts';
import { configSchemaOf, fileSetConfigSchema } from '../../src/schema/config-schema.ts';
import { compileStreamRules } from '../../src/schema/rules/stream-rules.ts';
import { SELF, SELF_SCHEMA } from './cases/rules.ts';

const nodeWith = (cpu) => ({ name: 'a', labels: {}, annotations: {}, nodeInfo: {}, capacity: { cpu } });
const config = (data) => ({ files: { 'kubelet.yaml': { data } } });
const compile = (...rules) =>
  compileStreamRules(
    rules.map((rule) => ({ rule })),
    fileSetConfigSchema(),
  );
const DATA = "self.files['kubelet.yaml'].data";

describe("a stream's rules", () => {
  it('judge one config by each node', () => {
    const validations = [
      { rule: `${DATA}.maxPods <= node.cpu * 30`, message: 'too many pods for this node' },
    ];
    const rules = compileStreamRules(validations, fileSetConfigSchema()).value;
    const shared = config({ maxPods: 110 });
    expect(rules.reads).toEqual([['cpu']]);
    expect(finish(rules.check(shared, nodeWith('4')))).toEqual([]);
    expect(finish(rules.check(shared, nodeWith('2')))).toEqual(['too many pods for this node']);
  });

  it('give one message for each rule that is false or fails', () => {
    const rules = compile(`${DATA}.ratio < 1`, `has(${DATA}.ratio)`, `${DATA}.absent`, `${DATA}.ratio`).value;
    expect(rules.reads).toEqual([]);
    expect(finish(rules.check(config({ ratio: 1.5 }), nodeWith('1')))).toEqual([
      `failed rule: ${DATA}.ratio < 1`,
      `the rule ${DATA}.absent failed: no such key: "absent" in ${DATA}`,
      `the rule ${DATA}.ratio failed: it must give a bool, not double`,
    ]);
  });

  it("see data even after the CRD's own rules have run", () => {
    const crd = builtInCrds().find(({ spec }) => spec.names.kind === 'NodeFileSet');
    const { spec } = crd.spec.versions[0].schema.openAPIV3Schema.properties;
    expect(finish(checkValue({ stream: 'a', config: config(1) }, spec)).problems).toEqual([]);
    expect(compileStreamRules([{ rule: `${DATA} == 1` }], configSchemaOf(crd, 'v1alpha1')).ok).toBe(true);
  });

  it('find a null in data absent', () => {
    expect(
      finish(compile(`!has(${DATA}.unset)`).value.check(config({ unset: null }), nodeWith('1'))),
    ).toEqual([]);
  });

  it.each([
    ["self.fils['a'].data.x == 1", 'undefined field "fils" in self: did you mean "files"?'],
    [
      "has(self.files['a'].contnet)",
      'undefined field "contnet" in self.files[\'a\']: did you mean "content"?',
    ],
    ['self.files.all(f, self.files[f].mode == 420)', '"==" does not take (string, int)'],
    ['node.cpus > 1', 'undefined field "cpus" in node: did you mean "cpu"?'],
    ['size(self.files)', 'it must give a bool, not int'],
    ['self == oldSelf', 'unknown name "oldSelf"'],
  ])('are refused when written: %s', (rule, error) => {
    expect(compile('true', rule)).toEqual({
      ok: false,
      error: expect.stringContaining(`validations[1].rule: ${error}`),
    });
  });

  it.each([undefined, { type: 'object', 'x-kubernetes-preserve-unknown-fields': true }])(
    'see every field when the schema names none',
    (schema) => {
      const rules = compileStreamRules([{ rule: 'self.a.b == 1' }], schema).value;
      expect([1, 2].map((b) => finish(rules.check({ a: { b } }, nodeWith('1'))).length)).toEqual([0, 1]);
    },
  );

  it('may cost ten times as much when they do not read the node', () => {
    const loop = 'lists.range(100000).all(i, i >= 0)';
    expect(finish(compile(loop, `node.cpu > 0 && ${loop}`).value.check(config(1), nodeWith('1')))).toEqual([
      expect.stringMatching(/^the rule node.cpu .* cost limit of 100000/),
    ]);
  });
});

it("reads the bytes and times that the API server can't give to a CRD's rule", () => {
  const rule = "size(self.plus) == 2 && self.lower == timestamp('2024-03-10T01:02:03Z')";
  expect(finish(compileStreamRules([{ rule }], SELF_SCHEMA).value.check(SELF, undefined))).toEqual([]);
});
