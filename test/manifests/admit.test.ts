import { describe, expect, it } from 'vitest';
import { builtInCrds } from '../../src/api/crds.ts';
import { admit } from '../../src/manifests/admit/admit.ts';
import { describeFileProblem } from '../../src/manifests/manifest.ts';
import { parseManifests } from '../../src/manifests/parse.ts';
import { fileSetWith } from './cases/yaml.ts';

function load(documents, options) {
  const { manifests, problems } = parseManifests([documents].flat().join('\n---\n'), 'a.yaml', 86_400_000);
  expect(problems).toEqual([]);
  const admission = admit(manifests, options);
  const [refusals, warnings] = [admission.problems, admission.warnings].map((list) =>
    list.map(describeFileProblem),
  );
  return { ...admission, refusals, warnings };
}

const manifest = (apiVersion, kind, rest = '', metadata = 'name: a') =>
  `apiVersion: ${apiVersion}\nkind: ${kind}\nmetadata: {${metadata}}\n${rest}`;
const fileSet = (spec, metadata) =>
  manifest('nodeconfig.dev/v1alpha1', 'NodeFileSet', `spec:\n  stream: s\n  ${spec}`, metadata);
const policy = (spec = '{}') => manifest('example.com/v1', 'CachePolicy', `spec: ${spec}`);
const KCC = manifest(
  'config.katalyst.kubewharf.io/v1alpha1',
  'KatalystCustomConfig',
  'spec: {targetType: {group: example.com, version: v1, resource: cachepolicies}}',
);
const crd = (size = '{type: integer, default: 5}') =>
  manifest(
    'apiextensions.k8s.io/v1',
    'CustomResourceDefinition',
    `spec:
  group: example.com
  scope: Cluster
  names: {kind: CachePolicy, plural: cachepolicies}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              size: ${size}`,
    'name: cachepolicies.example.com',
  );

describe('admission', () => {
  it.each([
    [fileSet('priorty: 1'), '6: NodeFileSet/a: spec.priorty: unknown field: did you mean "priority"?'],
    [fileSet('priority: high'), '6: NodeFileSet/a: spec.priority: must be an integer, not the string "high"'],
    [
      fileSet('config:\n    files:\n      a.conf:\n        content: x\n        mode: 0644'),
      "10: NodeFileSet/a: spec.config.files['a.conf'].mode: must be a string, not the integer 420: put it in quotes",
    ],
    [
      fileSet('config: {files: {a: {}}}'),
      '6: NodeFileSet/a: spec.config.files.a: set exactly one of data, content, binary, secret, absent',
    ],
    [
      fileSet('config: {files: {.a: {content: x}}}'),
      '6: NodeFileSet/a: spec.config.files: a file name holds',
    ],
    [
      manifest('nodeconfig.dev/v1alpha1', 'NodeFileSet', 'spec: {}'),
      '4: NodeFileSet/a: spec.stream: is required',
    ],
    [fileSet('', 'name: A'), '3: NodeFileSet/A: metadata.name: "A" is not a valid name'],
    [
      manifest('nodeconfig.dev/v1', 'NodeFileSet'),
      '1: NodeFileSet/a: apiVersion: nodeconfig.dev/v1 is not served: use nodeconfig.dev/v1alpha1',
    ],
    [
      manifest('nodeconfig.io/v1alpha1', 'NodeFileSet'),
      '1: NodeFileSet/a: apiVersion: a NodeFileSet has the apiVersion nodeconfig.dev/v1alpha1',
    ],
    [
      manifest('nodeconfig.dev/v1alpha1', 'NodeFileset'),
      '2: NodeFileset/a: kind: nodeconfig.dev/v1alpha1 has no kind NodeFileset: did you mean "NodeFileSet"?',
    ],
    [
      manifest('v1', 'Node', '', 'name: a, labels: {gpu: true}'),
      '3: Node/a: metadata.labels.gpu: must be a string, not the boolean true: put it in quotes',
    ],
    [manifest('v1', 'Node.'), '2: Node./default/a: kind: v1 has no kind Node.: did you mean "Node"?'],
    [manifest('v1', 'Node', 'labels: {a: b}'), '4: Node/a: labels: unknown field'],
    [manifest('v1', 'Node', 'status: {addresses: 10.0.0.1}'), '4: Node/a: status.addresses: must be a list'],
    [
      manifest('v1', 'Node', 'status: {capacity: {cpu: 4, memory: 8GB}}'),
      '4: Node/a: status.capacity.memory: "8GB" is not a quantity',
    ],
    [
      crd('{type: int}'),
      '19: CustomResourceDefinition/cachepolicies.example.com: spec.versions[0].schema.openAPIV3Schema.properties.spec.properties.size.type: must be one of',
    ],
  ])('refuses case %# with its line and cause', (text, message) => {
    expect(load(text)).toMatchObject({
      objects: [],
      refusals: [expect.stringContaining(`a.yaml:${message}`)],
    });
  });

  it('applies defaults, says nothing of rules on updates, and leaves its input alone', () => {
    const { manifests } = parseManifests(fileSet('paused: null'), 'a.yaml', 0);
    const before = structuredClone(manifests[0].object);
    const { objects, warnings } = admit(manifests);
    expect(objects[0].spec).toEqual({ stream: 's', revisionHistoryLimit: 10 });
    expect(warnings).toEqual([]);
    expect(manifests[0].object).toEqual(before);
  });

  it('keeps a null key in a config, and warns that not every tool does', () => {
    const { objects, warnings } = load(fileSetWith('a', 'list: [null]\nunset:'));
    expect(objects[0].spec.config.files['a.json'].data).toEqual({ list: [null], unset: null });
    expect(warnings).toEqual([expect.stringMatching(/^a.yaml:12: .*data.unset: this null is kept/)]);
  });

  it('accepts our own CRDs among the files', () => {
    expect(load(builtInCrds().map((one) => JSON.stringify(one))).refusals).toEqual([]);
  });

  it("checks a typed target with a CRD from later in the files, or else with the cluster's", () => {
    const fromFiles = load([policy(), KCC, crd()]);
    expect(fromFiles).toMatchObject({
      warnings: [],
      manifests: [{ checked: true, object: { spec: { size: 5 } } }, {}, {}],
    });
    const crds = [fromFiles.objects[2]];
    expect(load(policy('{size: big}'), { crds }).refusals).toHaveLength(1);
    expect(load([policy('{size: big}'), crd('{type: string}')], { crds }).refusals).toEqual([]);
  });

  it('warns once of typed targets whose CRD is missing, and keeps them whole', () => {
    const { warnings, objects } = load([policy('{any: 1}'), policy().replace('name: a', 'name: b'), KCC]);
    expect(warnings).toEqual([
      expect.stringContaining('a.yaml:1: CachePolicy/default/a: the schema of CachePolicy went unchecked'),
    ]);
    expect(objects[0].spec).toEqual({ any: 1 });
  });

  it("warns of a CRD's rule that it can't run", () => {
    const { warnings, refusals } = load([
      policy('{size: 1}'),
      crd('{type: integer, x-kubernetes-validations: [{rule: self >= oldSelf}]}'),
    ]);
    expect(refusals).toEqual([]);
    expect(warnings).toEqual([expect.stringContaining('spec.size: skipped the rule self >= oldSelf')]);
  });

  it('gives a namespace to the kinds that have one, and takes it from the others', () => {
    const documents = [
      KCC,
      manifest('v1', 'ConfigMap', 'anything: goes'),
      manifest('v1', 'Service', '', 'name: a, namespace: own'),
      fileSet('', 'name: a, namespace: ignored'),
      manifest('storage.k8s.io/v1', 'StorageClass'),
      manifest('other.example/v1', 'Unknown'),
    ];
    const { objects } = load(documents, { namespace: 'team' });
    expect(objects.map(({ metadata }) => metadata.namespace)).toEqual(['team', 'team', 'own', ...Array(3)]);
  });

  it('keeps the last of two manifests for one object, and warns if they differ', () => {
    const { objects, warnings } = load([
      fileSet('priority: 1'),
      fileSet('priority: 1'),
      fileSet('priority: 2'),
    ]);
    expect(objects).toMatchObject([{ spec: { priority: 2 } }]);
    expect(warnings).toEqual([
      expect.stringContaining('a.yaml:15: NodeFileSet/a: it replaces the one of the same name at a.yaml:8'),
    ]);
  });

  it("dates an ephemeral target from its file's last change, unless it has a time", () => {
    const ephemeral = 'ephemeralSelector: {nodeNames: [n1], lastDuration: 1h}';
    const dated = 'name: b, creationTimestamp: "2020-01-01T00:00:00Z"';
    const { objects } = load([
      fileSet(ephemeral, 'name: a, creationTimestamp: null'),
      fileSet(ephemeral, dated),
      fileSet('', 'name: c'),
    ]);
    expect(objects.map(({ metadata }) => metadata.creationTimestamp)).toEqual([
      '1970-01-02T00:00:00Z',
      '2020-01-01T00:00:00Z',
      undefined,
    ]);
  });

  it('keeps a status only on an object that was dumped from a cluster', () => {
    const status = '\nstatus: {currentHash: abc}';
    const { objects } = load([fileSet(status), fileSet(status, 'name: b, uid: u')]);
    expect(objects.map((object) => object.status)).toEqual([undefined, { currentHash: 'abc' }]);
  });

  it('takes a config nested 100 levels, and refuses 101', () => {
    const nested = (levels) => fileSetWith('a', '['.repeat(levels - 3) + ']'.repeat(levels - 3));
    expect(load(nested(100)).refusals).toEqual([]);
    expect(load(nested(101)).refusals).toEqual([
      'a.yaml:7: NodeFileSet/a: spec.config: is nested more than 100 levels deep',
    ]);
  });
});
