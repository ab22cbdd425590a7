import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { fleetOf } from '../../src/fleet/read-files.ts';
import { loadManifests } from '../../src/manifests/read.ts';
import { verdictsOn } from '../../src/views/validate.ts';
import { tempDir } from '../support/temp-dir.ts';

const ours = (kind, name, spec) =>
  `apiVersion: nodeconfig.dev/v1alpha1\nkind: ${kind}\nmetadata: {name: ${name}}\nspec: ${spec}\n`;
const stream = (name, files) => [
  ours('ConfigStream', name, '{}'),
  ours('NodeFileSet', name, `{stream: ${name}, config: {files: {${files}}}}`),
];

async function verdicts(...documents) {
  const node = 'apiVersion: v1\nkind: Node\nmetadata: {name: n1}\n';
  const dir = tempDir({ 'a.yaml': [node, ...documents].join('---\n') });
  return verdictsOn(fleetOf(await loadManifests([join(dir, 'a.yaml')])));
}

async function warningsOf(...documents) {
  const { errors, warnings } = await verdicts(...documents);
  expect(errors).toEqual([]);
  return warnings;
}

describe('a valid file', () => {
  it.each([
    ['a.json: {data: {hard: 18446744073709551615}}', /data\.hard: .* as 18446744073709552000.*as content/],
    ['a.toml: {data: {a: [{ratio: 1.0}]}}', /data\.a\[0\]\.ratio: 1\.0 is written as 1,.*parse: true/],
    ['a.json: {data: {mode: 0644}}', /0644 is written as 420.*"0644" in quotes/],
    ['a.ini: {data: {Service: {Restart: no}}}', /no is written as false.*"no" in quotes/],
    ['a.env: {data: {VERSION: 1.10}}', /1\.10 is written as 1\.1: write "1\.10"/],
    [
      'hosts.toml: {data: {host: {"https://b": {}, "https://a": {}}}}',
      /https:\/\/a comes before https:\/\/b/,
    ],
    ['a.conf: {data: {crio: {runtime: {a: 1}}}}', /crio\.KEY=VALUE.*set format/],
    ['a.env: {data: {ARGS: a b}}', /data\.ARGS: .*set format: env/],
    ["a.env: {data: {MATCH: '\\d'}}", /data\.MATCH: .*set format: env/],
    ['a.toml: {content: "[a]\\n[a]"}', /content: it doesn't parse: line 2/],
    ['a: {path: /etc/a.json, template: true, content: "[${{ node.name }}]"}', /doesn't parse/],
    ['a.json: {content: "[1,]"}', /not plain JSON/],
    ['a.yaml: {data: {minVersion: 1.10}}', /1\.10 is written as 1\.1: write "1\.10"/],
    [
      'a.toml: {path: /a, merge: true, data: {io.cri: {a: 1}}, remove: [io.cri.b]}',
      /write it as \['io\.cri'\]/,
    ],
    ['a: {content: "${{ node.name }}"}', /set template: true/],
    ['a.json: {data: {a: ["${{ node.name }}"]}}', /data\.a\[0\]: .*set template: true/],
    ['a: {content: a, template: true, path: "/etc/${{ node.name }}"}', /\.path: a path is no template/],
    ['a: {content: "a = 1", merge: true, path: /etc/a.toml}', /marked block: set format: toml/],
  ])('gets one warning, with its line and the way out, for %s', async (file, message) => {
    const warnings = await warningsOf(...stream('app', file));
    expect(warnings).toEqual([expect.stringMatching(message)]);
    expect(warnings[0]).toContain('a.yaml:13: NodeFileSet/app: files');
  });

  it('gets none if it is ordinary, or if its author has made the choice', async () => {
    const files = [
      'a.conf: {data: {net.ipv4.tcp_rmem: 4096 87380 6291456, vm: {swappiness: 0}, kernel.core_pattern: "|/bin/x %p"}}',
      'kubelet.yaml: {data: {apiVersion: v1, failSwapOn: no, factor: 1.0, mode: 0644, max: 9223372036854775807}}',
      'b.toml: {data: {ratio: 0.50, size: 1_000, host: {"https://a": {}, "https://b": {}}}}',
      `a.env: {template: true, data: {A: '"b c"', B: "http://a:1/b,c", C: "\${{ node.name }}"}}`,
      'b.env: {format: keyvalue, data: {A: b c}}',
      'c.env: {format: env, data: {A: b c}}',
      'c.toml: {template: true, content: "a = ${{ 1 }}"}',
      'd.toml: {parse: false, template: false, content: "${{ a }}"}',
    ];
    expect(await warningsOf(...stream('app', files.join(', ')))).toEqual([]);
  });

  it("passes a warning on to the policy whose value it can't hold", async () => {
    const edit = (name) => `{operator: add, path: /files/${name}/data/a, value: 2.0}`;
    const policy = ours(
      'NodeOverridePolicy',
      'p',
      `{overriders: {plaintext: [${edit('a.json')}, ${edit('a.toml')}]}}`,
    );
    expect(await warningsOf(...stream('app', 'a.toml: {data: {}}, a.json: {data: {}}'), policy)).toEqual([
      expect.stringContaining(
        'NodeOverridePolicy/p: spec.overriders.plaintext[1].value: 2.0 is written as 2',
      ),
    ]);
  });
});

it('a policy may put 2.0 in the place of a float in parsed content, but not in a new key', async () => {
  const edits = ['a', 'b'].map((key) => `{operator: add, path: /files/a.toml/data/${key}, value: 2.0}`);
  const policy = ours('NodeOverridePolicy', 'p', `{overriders: {plaintext: [${edits.join()}]}}`);
  expect(await warningsOf(...stream('app', 'a.toml: {parse: true, content: "a = 0.5"}'), policy)).toEqual([
    expect.stringMatching(/plaintext\[1\].*in the file's content instead/),
  ]);
});

describe('two streams with one path', () => {
  const shared = (a, b) =>
    warningsOf(...[a, b].flatMap((file, i) => stream(`s${i}`, `f: {path: /etc/a, ${file}}`)));
  const merging = (data, more = '') => `merge: true, format: toml, data: ${data}, ${more}`;

  it('may merge different keys, or a block each', async () => {
    expect(await shared(merging('{a: {b: 1}}'), merging('{a: {c: 1}}'))).toEqual([]);
    expect(await shared('merge: true, content: a', 'merge: true, content: b')).toEqual([]);
  });

  it.each([
    [merging('{a: {b: 2}}'), 'both claim the key a.b of /etc/a on 1 node (n1)'],
    [merging('{}', 'remove: [a]'), 'both claim the key a.b of /etc/a'],
    ['merge: true, content: a', 'as toml and as block'],
    [merging('{c: 1}', 'mode: "0600"'), 'both set the mode'],
    ['content: a', 'set merge: true in both'],
    ['merge: true, format: json, data: {c: 1}', 'as toml and as json'],
  ])('clash if the second has %s', async (second, words) => {
    expect(await shared(merging('{a: {b: 1}}', 'mode: "0640"'), second)).toEqual([
      expect.stringContaining(words),
    ]);
  });
});

it('a stream is warned of a probe that outlasts its deadline, and of a schema for no file', async () => {
  const [, target] = stream('app', 'a.json: {data: {}}');
  const spec = '{health: {tcp: {port: 1}, stableFor: 15m}, schemas: {a.jsn: {type: object}}}';
  expect(await warningsOf(ours('ConfigStream', 'app', spec), target)).toEqual([
    expect.stringContaining('no target has such a file: did you mean "a.json"?'),
    expect.stringContaining('health.stableFor: it is no shorter than rollout.progressDeadline, 10m'),
  ]);
});

it("a binding gets the controller's verdict, as far as the files can tell", async () => {
  const binding = (more = '') =>
    ours(
      'ConfigBinding',
      'b',
      `{application: {apiVersion: apps/v1, kind: Deployment, name: d}, binding: {stream: app}, ${more}}`,
    );
  const open = ours('ConfigStream', 'app', '{consumerNamespaces: [default]}');
  expect(await warningsOf(binding(), open)).toEqual([]);
  expect(await warningsOf(binding())).toEqual([expect.stringContaining("ConfigStream/app doesn't exist")]);
  expect((await verdicts(binding('env: [{name: A, key: a}]'), open)).errors).toEqual([
    expect.stringContaining('spec.env takes keys from a Secret'),
  ]);
  expect((await verdicts(binding(), ours('ConfigStream', 'app', '{}'))).errors).toEqual([
    expect.stringContaining('consumerNamespaces'),
  ]);
});

it.each([
  ['policy.karmada.io/v1alpha1', 'ClusterOverridePolicy', 'NodeOverridePolicy'],
  ['servicebinding.io/v1', 'ServiceBinding', 'ConfigBinding'],
])('a %s %s is pointed to a %s', async (apiVersion, kind, counterpart) => {
  expect(await warningsOf(`apiVersion: ${apiVersion}\nkind: ${kind}\nmetadata: {name: a}\n`)).toEqual([
    expect.stringContaining(`write a ${counterpart}`),
  ]);
});

it('warns of a prometheus test with no minReady, and refuses a name outside quotes', async () => {
  const guarded = (query, more = '') =>
    ours('ConfigStream', 'a', `{rollout: {verify: [{prometheus: {query: '${query}'}}], ${more}}}`);
  const [, target] = stream('a', 'a: {content: x}');
  expect((await warningsOf(guarded('up{node="$(KCC_NODE)"}'), target)).join()).toContain(
    'set rollout.minReady',
  );
  expect(await warningsOf(guarded('up', 'minReady: 1m'), target)).toEqual([]);
  expect((await verdicts(guarded('up{node=$(KCC_NODE)}'), target)).errors.join()).toMatch(
    /prometheus\.query.*inside quotes/,
  );
});

describe('a when', () => {
  const files = 'a.yaml: {data: {maxPods: 1}}, b.conf: {content: "x=1"}';
  const warned = (spec) =>
    warningsOf(
      ours('ConfigStream', 'app', spec),
      ours('NodeFileSet', 'app', `{stream: app, config: {files: {${files}}}}`),
    );
  const when = (...paths) => `when: ${JSON.stringify(paths)}`;
  const [FILE, FIELD] = ["files['a.yaml']", "files['a.yaml'].data.maxPods"];

  it.each([
    [
      `{drain: {${when("files['a.yaml'].data.maxPod")}}}`,
      /drain\.when\[0\]: no target sets .*did you mean "maxPods"/,
    ],
    [`{drain: {${when(FIELD, "files['a.yml']")}}}`, /when\[1\]: no target sets .*did you mean "a.yaml"/],
    [`{drain: {${when("files['b.conf'].data.x")}}}`, /has no format, so any change of it counts/],
    ['{onChange: [{reboot: {}}]}', /onChange\[0\]: it reboots with no drain/],
    [
      `{drain: {${when(FIELD)}}, onChange: [{reboot: {}, ${when(FILE)}}]}`,
      /changes that drain\.when leaves out/,
    ],
  ])('%s is warned of', async (spec, warning) => {
    expect(await warned(spec)).toEqual([expect.stringMatching(warning)]);
  });

  it('that is sound is not, and a reboot must come last', async () => {
    expect(await warned(`{drain: {${when(FILE)}}, onChange: [{reboot: {}, ${when(FIELD)}}]}`)).toEqual([]);
    for (const spec of ['{onChange: [{reboot: {}}, {http: {port: 1}}]}', '{onRemove: [{reboot: {}}]}'])
      expect((await verdicts(ours('ConfigStream', 'app', spec))).errors).toEqual([
        expect.stringMatching(/last action/),
      ]);
  });
});
