import { expect, test } from 'vitest';
import { streamProblems } from '../../src/render/stream-problems.ts';

const from = { apiVersion: 'v1', kind: 'Service', namespace: 'kube-system', name: 'dns' };
const output = { name: 'dns', from, fieldPath: 'spec.clusterIP' };
const input = { valueFrom: { dataOutputName: 'dns' }, toFieldPaths: ["files['a.yaml'].data.dns[0]"] };
const sound = { dataOutputs: [output], dataInputs: [input] };

test('a sound stream has no problem and no warning', () => {
  const validations = [{ rule: "self.files['a.yaml'].data.maxPods <= node.cpu * 30" }];
  expect(streamProblems({ ...sound, validations }, { typed: false })).toEqual({ problems: [], warnings: [] });
});

test.each([
  [{ drain: { when: ['files['] } }, /^drain\.when\[0\]: .* not a field path/],
  [
    { onChange: [{ exec: {}, when: ["files['a']", 'maxPods'] }] },
    /^onChange\[0\]\.when\[1\]: .* neither a file/,
  ],
  [
    { onRemove: [{ exec: {}, when: ['files.a.yaml.data.b'] }] },
    /^onRemove\[0\]\.when\[0\]: .* neither a file/,
  ],
  [{ validations: [{ rule: 'size(self.fils) > 0' }] }, /^validations\[0\]\.rule: .*fils/],
  [{ validations: [{ rule: 'true' }, { rule: 'node.cpu' }] }, /^validations\[1\]\.rule: /],
  [
    { parameters: [{ name: 'a', fieldPaths: ['files['] }] },
    /^parameters\[0\]\.fieldPaths\[0\]: .* not a field path/,
  ],
  [
    { parameters: [{ name: 'a', fieldPaths: ['files.a.yaml.data.b'] }] },
    /spec.config has no field files.a.yaml;/,
  ],
  [{ dataOutputs: [{ ...output, from: { ...from, kind: 'Secret' } }] }, /^dataOutputs\[0\]: a Secret/],
  [{ dataOutputs: [{ ...output, fieldPath: '' }] }, /^dataOutputs\[0\]: .* not a field path/],
  [
    { dataOutputs: [{ ...output, conditions: [{ op: 'eq' }] }] },
    /^dataOutputs\[0\]\.conditions\[0\]: eq needs/,
  ],
  [{ dataOutputs: [] }, /^dataInputs\[0\]: dataOutputs has none named "dns"/],
  [
    { dataInputs: [{ ...input, toFieldPaths: ['spec.config.files'] }] },
    /toFieldPaths\[0\]: spec.config has no field spec;/,
  ],
  [
    { dataInputs: [{ ...input, conditions: [{ op: 'notEmpty', fieldPath: '[' }] }] },
    /^dataInputs\[0\]\.conditions\[0\]/,
  ],
])('%j is a problem', (spec, problem) => {
  expect(streamProblems({ ...sound, ...spec }, { typed: false }).problems).toEqual([
    expect.stringMatching(problem),
  ]);
});

test("a typed stream's file needs a clean path and a format", () => {
  const { problems } = streamProblems({ file: { name: 'app', path: '/a/../b' } }, { typed: true });
  expect(problems.map((problem) => problem.split(':')[0])).toEqual(['file.path', 'file.format']);
});

test('with no CRD, any field may be there', () => {
  const spec = { parameters: [{ name: 'a', fieldPaths: ['a.b'] }], validations: [{ rule: 'self.a.b > 1' }] };
  expect(streamProblems(spec, { typed: true }).problems).toEqual([]);
});

test('what has no effect is a warning', () => {
  expect(streamProblems({ file: {}, dataOutputs: [output] }, { typed: false })).toEqual({
    problems: [],
    warnings: [
      expect.stringContaining('file: it is for typed streams only'),
      'dataOutputs[0]: no input uses "dns"',
    ],
  });
});

test("a CRD's rules that can't be run are warnings, however deep they stand", () => {
  const rules = (...texts) => ({
    type: 'string',
    'x-kubernetes-validations': texts.map((rule) => ({ rule })),
  });
  const schema = {
    type: 'object',
    properties: {
      list: { type: 'array', items: rules("self != ''", 'self.unheardOf()') },
      map: { type: 'object', additionalProperties: rules('self == oldSelf') },
    },
  };
  expect(streamProblems({}, { typed: true, schema }).warnings).toEqual([
    expect.stringMatching(/^spec\.config\.list\[\*\]: .*unheardOf/),
    expect.stringMatching(/^spec\.config\.map\[\*\]: .*oldSelf/),
  ]);
});
