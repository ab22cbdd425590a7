/** YAML as people type it, with what kubectl and the API server make of it. */

/** An unquoted scalar, and its JSON. */
export const SCALARS: [string, string][] = [
  ...'y Y yes Yes YES on On ON true True TRUE'.split(' ').map((word) => [word, 'true']),
  ...'n N no No NO off Off OFF false False FALSE'.split(' ').map((word) => [word, 'false']),
  ...['', '~', 'null', 'Null', 'NULL', '!!null ""'].map((word) => [word, 'null']),
  ...'yEs tRUE nULL 12:30 1:2:3 2024-01-01 2024-01-01T00:00:00Z 1.2.3 1e 0x 0o8 0b2 1,000 +.nan 1e999 _1 . = 10% 0x1p4 -_ 0x10000000000000000'
    .split(' ')
    .map((word) => [word, JSON.stringify(word)]),
  ...Object.entries({
    '0644': '420',
    '0o644': '420',
    '0O17': '15',
    '089': '89',
    '-0x1F': '-31',
    '0b101': '5',
    '-0b11': '-3',
    '+12': '12',
    '1_000': '1000',
    '1__0_': '10',
    '-0': '0',
    '-0.0': '0',
    '1.0': '1',
    '1.': '1',
    '.5': '0.5',
    '-.5e1': '-5',
    '1.10': '1.1',
    '1e3': '1000',
    '1E-7': '1e-7',
    '1e21': '1e+21',
    '1e18': '1000000000000000000',
    '12345678e10': '123456780000000000',
    '9007199254740993': '9007199254740993',
    '9007199254740993.0': '9007199254740992',
    '9223372036854775807': '9223372036854775807',
    '-9223372036854775808': '-9223372036854775808',
    '9223372036854775808': '9223372036854776000',
    '18446744073709551616': '18446744073709552000',
    '!!str 12': '"12"',
    '!!int "12"': '12',
    '!!float 3': '3',
    '!!bool "yes"': 'true',
    '!!binary aGk=': '"hi"',
    '!custom 12': '"12"',
    '!!set {a}': '{"a":null}',
  }),
];

/** A map, and its JSON. */
export const MAPS: [string, string][] = [
  [
    'n: 1\non: 2\n0644: 3\n1.0: 4\n1.10: 5\n1e7: 6\n"y": 7',
    '{"1":4,"1.1":5,"1e+07":6,"420":3,"false":1,"true":2,"y":7}',
  ],
  ['3.14159265358979: a\n.inf: b', '{".inf":"b","3.1415927":"a"}'],
  ['a: 1\nb: 2\na: 3', '{"a":3,"b":2}'],
  ['a: {x: 1}\na: {z: 2}', '{"a":{"z":2}}'],
  ['__proto__: {a: 1}\nconstructor: 2', '{"__proto__":{"a":1},"constructor":2}'],
  ['a: &a {x: 1}\nb: *a\nc: &s text\n*s : 1', '{"a":{"x":1},"b":{"x":1},"c":"text","text":1}'],
  ['a: &a 1\nb: &a 2\nc: *a', '{"a":1,"b":2,"c":2}'],
  ['a: &a {x: 1, z: 1}\nb:\n  <<: *a\n  x: 2', '{"a":{"x":1,"z":1},"b":{"x":2,"z":1}}'],
  ['a: &a {x: 1}\nb:\n  x: 2\n  <<: *a', '{"a":{"x":1},"b":{"x":1}}'],
  ['<<: [{x: 1}, {x: 2, z: 2}]\n"<<": 3', '{"\\u003c\\u003c":3,"x":1,"z":2}'],
  [
    'a: |\n  x\n   y\n\nb: |-\n  x\nc: |+\n  x\n\nd: >\n  x\n  y\n\n  z\ne: |2\n    x',
    '{"a":"x\\n y\\n","b":"x","c":"x\\n\\n","d":"x y\\nz\\n","e":"  x\\n"}',
  ],
  ['a: |\n  ---\n  # kept\n  \tx', '{"a":"---\\n# kept\\n\\tx\\n"}'],
  [
    "a: one\n  two\nb: \"one\\\n  two \\x41\\u00e9\\U0001F600\\e\"\nc: 'it''s'",
    '{"a":"one two","b":"onetwo Aé😀\\u001b","c":"it\'s"}',
  ],
  ['a: [\n  1,\n  2,\n]\nb: {\nx: 1\n}', '{"a":[1,2],"b":{"x":1}}'],
  ['a: {\n\t"x": [1,\n\t\t2]\n}', '{"a":{"x":[1,2]}}'],
  ['a: "one\ntwo"\nb: \'one\n\ntwo\'', '{"a":"one two","b":"one\\ntwo"}'],
  ['a:\n- 1\n-   x: 1\n    z: 2\n- - 3\n-\nb:\tc  # note', '{"a":[1,{"x":1,"z":2},[3],null],"b":"c"}'],
  ['? a\n: 1\n? b', '{"a":1,"b":null}'],
  [
    'a: x#y\nb: http://h:1/p\nc: [h:1, k: v, "q":1]\nd: -x\ne: ${{ node.name }}',
    '{"a":"x#y","b":"http://h:1/p","c":["h:1",{"k":"v"},{"q":1}],"d":"-x","e":"${{ node.name }}"}',
  ],
  ['a: "x"# note\nb: [1]# note', '{"a":"x","b":[1]}'],
  ['a:\nb:\t[1,\t"x\ty"]\nc: |# note\n  x', '{"a":null,"b":[1,"x\\ty"],"c":"x\\n"}'],
  ['a: [fe80::, C:]\nb: {dns: fe80::, x:}', '{"a":["fe80::","C:"],"b":{"dns":"fe80::","x:":null}}'],
  ['a: |2\n  \tx', '{"a":"\\tx\\n"}'],
  ['a: “x”\nb: x\u00a0y', '{"a":"“x”","b":"x\u00a0y"}'],
];

/** Maps that kubectl refuses, and a part of our message. */
export const BROKEN_MAPS: [string, string][] = [
  ['a: .inf', 'infinity'],
  ['a: .nan', 'NaN'],
  ['~: 1', 'null'],
  ['[a]: 1', 'a key must be text'],
  ['a: {{ b }}', 'quote a value'],
  ['a: *missing', 'no anchor'],
  ['a: &a [*a]', 'no anchor'],
  ['<<: 1', 'takes a map'],
  ['a: !!int x', 'is not a !!int'],
  ['a: b: c', 'not valid YAML'],
  ['a: "open', 'not closed'],
  ['a: [1, 2\nb: 3', 'not closed'],
  ['a: 1\n b: 2', 'not valid YAML'],
  ['a:\n\tb: 2', 'tabs'],
  ['a: |\n  \tx', 'starts with a tab'],
  ['a: @x', 'not valid YAML'],
  ['a: "\\q"', 'escape'],
  ['a: \u0001', 'non-printable'],
];

/** A NodeFileSet whose one file has this map as its data. */
export function fileSetWith(name: string, map: string): string {
  const head = `apiVersion: nodeconfig.dev/v1alpha1\nkind: NodeFileSet\nmetadata:\n  name: ${name}\n`;
  const data = map.replace(/^/gm, ' '.repeat(10));
  return `${head}spec:\n  stream: a\n  config:\n    files:\n      a.json:\n        data:\n${data}\n`;
}

const yaml = (name: string): string => fileSetWith(name, 'text: |\n  é\n  two');
const object = (name: string) => ({
  apiVersion: 'nodeconfig.dev/v1alpha1',
  kind: 'NodeFileSet',
  metadata: { name },
  spec: { stream: 'a', config: { files: { 'a.json': { data: { text: 'é\ntwo\n' } } } } },
});
const json = (name: string, indent?: string): string => JSON.stringify(object(name), null, indent);
const list = (...items: object[]) => ({ apiVersion: 'v1', kind: 'List', items });
const utf16 = (text: string): Buffer => Buffer.from(`\ufeff${text}`, 'utf16le');

export const SAVED_CONFIG = object('').spec.config;

/** Ways to save the same two objects, given their names. */
export const SAVED_FORMS: Record<string, (a: string, b: string) => string | Buffer> = {
  plain: (a, b) => `${yaml(a)}---\n${yaml(b)}`,
  'empty-documents': (a, b) =>
    `---\n# none\n---\n---\n${yaml(a)}--- # next\n\nnull\n---  \n${yaml(b)}...\n---`,
  crlf: (a, b) => `${yaml(a)}---\n${yaml(b)}`.replaceAll('\n', '\r\n'),
  'no-last-newline': (a, b) => `${yaml(a)}---\n${yaml(b).trimEnd()}`,
  bom: (a, b) => `\ufeff${yaml(a)}---\n\ufeff${yaml(b)}`,
  'utf-16le': (a, b) => utf16(`${yaml(a)}---\n${yaml(b)}`.replaceAll('\n', '\r\n')),
  'utf-16be': (a, b) => utf16(`${yaml(a)}---\n${yaml(b)}`).swap16(),
  indented: (a, b) => `${yaml(a).replace(/^(?=.)/gm, '  ')}---\n${yaml(b)}`,
  'json-stream': (a, b) => `${json(a)}${json(b, '\t')}\n`,
  'json-lines': (a, b) => `\ufeff${json(a)}\r\n${json(b)}\r\n`,
  'json-escapes': (a, b) => `${json(a)} ${json(b)}`.replaceAll('é', '\\u00e9').replaceAll('/', '\\/'),
  'json-then-yaml': (a, b) => `${json(a)}\n---\n${yaml(b)}`,
  'yaml-then-json': (a, b) => `${yaml(a)}---\n${json(b, '\t')}`,
  flow: (a, b) => `${json(a).replace(/"(\w+)":/g, '$1: ')} # it's YAML\n---\n${yaml(b)}`,
  'json-list': (a, b) => JSON.stringify(list(object(a), object(b)), null, 4),
  'yaml-list': (a, b) =>
    `apiVersion: v1\nitems:\n- ${json(a)}\n- ${json(b)}\nkind: List\n---\n${JSON.stringify(list())}`,
  'typed-list': (a, b) => {
    const items = [a, b].map(object).map(({ metadata, spec }) => ({ metadata, spec }));
    return JSON.stringify({ apiVersion: 'nodeconfig.dev/v1alpha1', kind: 'NodeFileSetList', items });
  },
};
