import { mkdirSync, symlinkSync, truncateSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { MAX_MANIFEST_BYTES } from '../../src/api/limits.ts';
import { LARGE_DOCUMENT_LENGTH } from '../../src/manifests/yaml/large-list.ts';
import { describeFileProblem } from '../../src/manifests/manifest.ts';
import { parseManifests } from '../../src/manifests/parse.ts';
import { readManifests } from '../../src/manifests/read.ts';
import { tempDir } from '../support/temp-dir.ts';
import { fileSetWith, SAVED_CONFIG, SAVED_FORMS } from './cases/yaml.ts';

const node = (name) => `apiVersion: v1\nkind: Node\nmetadata:\n  name: ${name}\n`;
const names = ({ manifests }) => manifests.map(({ object }) => object.metadata.name);
const parse = (text) => parseManifests(text, 'a.yaml', 0);

describe('reading paths', () => {
  it('takes the manifests of a folder and its subfolders in order, and any file that is named', async () => {
    const dir = tempDir({
      'b.yml': node('b'),
      'a/z.yaml': node('a'),
      'c.json': '{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "c"}}',
      'notes.txt': node('named'),
      'b.yml~': node('backup'),
      '.git/x.yaml': node('hidden'),
      'kustomization.yaml': 'resources: [b.yml]',
    });
    symlinkSync('user@host.1234', join(dir, '.#b.yml'));
    const reading = await readManifests([dir, join(dir, 'notes.txt'), join(dir, 'b.yml')]);
    expect(reading.problems).toEqual([]);
    expect(names(reading)).toEqual(['a', 'b', 'c', 'named']);
  });

  it('reads a mounted ConfigMap once, under the names of its keys, and survives a loop of links', async () => {
    const dir = tempDir({ '..2026_01_01/a.yaml': node('a'), '..2026_01_01/sub/b.yaml': node('b') });
    symlinkSync('..2026_01_01', join(dir, '..data'));
    for (const name of ['a.yaml', 'sub']) symlinkSync(`..data/${name}`, join(dir, name));
    symlinkSync('.', join(dir, 'loop'));
    utimesSync(join(dir, 'a.yaml'), 1000, 1000);
    const { manifests, problems } = await readManifests([dir]);
    expect(problems).toEqual([]);
    expect(manifests).toMatchObject([
      { file: join(dir, 'a.yaml'), modifiedAt: 1e6 },
      { file: join(dir, 'sub/b.yaml') },
    ]);
  });

  it('reads standard input for "-", even when a character is split between chunks', async () => {
    const bytes = Buffer.from(SAVED_FORMS.plain('a', 'b'));
    const stdin = Readable.from([...bytes].map((byte) => Buffer.of(byte)));
    const { manifests } = await readManifests(['-'], { stdin });
    expect(manifests[1]).toMatchObject({ file: 'stdin', object: { spec: { config: SAVED_CONFIG } } });
  });

  it('reports a missing path and a broken link, and reads the rest', async () => {
    const dir = tempDir({ 'b.yaml': node('b') });
    symlinkSync('gone', join(dir, 'a.yaml'));
    const reading = await readManifests([join(dir, 'missing'), dir]);
    expect(reading.problems.map(describeFileProblem)).toEqual(
      ['missing', 'a.yaml'].map((name) => `${join(dir, name)}: can't be read: no such file or directory`),
    );
    expect(names(reading)).toEqual(['b']);
  });

  it('tells which files are empty', async () => {
    const dir = tempDir({ 'a.yaml': '', 'b.yaml': '# soon\n---\n', 'c.yaml': node('c') });
    mkdirSync(join(dir, 'd.yaml'));
    const { files, problems } = await readManifests([dir]);
    expect(problems).toEqual([]);
    expect(files.map(({ objects }) => objects)).toEqual([0, 0, 1]);
  });

  it.each(Object.entries(SAVED_FORMS))('gets the same objects from a file saved as %s', async (_, save) => {
    const { manifests, problems, warnings } = await readManifests([tempDir({ 'a.yaml': save('a', 'b') })]);
    expect([...problems, ...warnings]).toEqual([]);
    expect(manifests.map(({ object }) => object)).toMatchObject(
      ['a', 'b'].map((name) => ({ kind: 'NodeFileSet', metadata: { name }, spec: { config: SAVED_CONFIG } })),
    );
  });

  it('warns of bytes that are not UTF-8', async () => {
    const dir = tempDir({ 'a.yaml': Buffer.from(`${node('a')}# café\n`, 'latin1') });
    expect((await readManifests([dir])).warnings).toMatchObject([
      { line: 5, message: expect.stringContaining('not UTF-8') },
    ]);
  });

  it('reads 128 MiB, and refuses one byte more from a file or a pipe', async () => {
    const full = Buffer.alloc(MAX_MANIFEST_BYTES, ' ');
    full.write(`${node('a')}---\n`);
    expect(names(await readManifests(['-'], { stdin: Readable.from([full]) }))).toEqual(['a']);

    const file = join(tempDir({ 'a.yaml': '' }), 'a.yaml');
    truncateSync(file, MAX_MANIFEST_BYTES + 1);
    const { problems } = await readManifests([file, '-'], { stdin: Readable.from([full, ' ']) });
    expect(problems.map(({ message }) => message)).toEqual(Array(2).fill(expect.stringContaining('128 MiB')));
  });
});

describe("a file's text", () => {
  it('gives each object its line, and each field too', () => {
    const { manifests } = parse(
      `# one\n${node('a')}---\n\n${fileSetWith('b', 'list: [\n1,\n]\nmap:\n- x: 1\n  z: 2')}`,
    );
    expect(manifests.map(({ line }) => line)).toEqual([2, 8]);
    const data = ['spec', 'config', 'files', 'a.json', 'data'];
    const paths = [['kind'], [...data, 'list', 0], [...data, 'map', 0, 'z'], [...data, 'absent', 'deeper']];
    expect(paths.map((path) => manifests[1].lineOf(path))).toEqual([9, 19, 23, 17]);
  });

  it.each([
    ['kind: Node', 'a.yaml:6: this is not a Kubernetes object: it has no apiVersion'],
    ['apiVersion: v1\nkind: Node\nmetadata:', 'a.yaml:6: this Node has no metadata.name'],
    [node('12'), 'a.yaml:9: metadata.name must be a string, not 12: put it in quotes'],
    ['apiVer', 'a.yaml:6: this is not a Kubernetes object, but a string'],
    [
      '- a',
      'a.yaml:6: this is not a Kubernetes object, but a list: separate objects with "---", or put them in a List',
    ],
    [
      'a:\n  b: "open\n  c: 1\nd: 2',
      'a.yaml:7: not valid YAML: a quote or bracket is not closed, or a comma is missing',
    ],
    ['a:\n\tb: 1', 'a.yaml:7: not valid YAML: indent with spaces, not tabs'],
    ['```yaml\na: 1\n```', 'a.yaml:6: not valid YAML: remove the Markdown fence'],
    ['a:\u00a01\nb: 2', 'a.yaml:6: not valid YAML: replace the no-break space (U+00A0) with a space'],
    ['// note\n{\n"a": 1}', 'a.yaml:6: not valid YAML: a comment starts with "#", not "//"'],
    ['--- a: 1', 'a.yaml:6: only a comment may follow "---" on its line'],
    [
      'a: 1\n<<<<<<< HEAD\nb: 2\n=======\nb: 3\n>>>>>>> main',
      'a.yaml:7: not valid YAML: it has an unresolved merge conflict',
    ],
  ])('reports %j, and keeps the documents around it', (text, message) => {
    const parsed = parse(`${node('a')}---\n${text}\n---\n${node('b')}`);
    expect(parsed.problems.map(describeFileProblem)).toEqual([message]);
    expect(names(parsed)).toEqual(['a', 'b']);
  });

  it("quotes no Secret's value, whatever YAML takes it for", () => {
    const marks = ['', ...'!*&%@`|>\'"{}[],:#?-\\', '!!int ', '!!binary ', '!a!', '!<', '\n', '\n---\n'];
    const values = [
      ...marks.flatMap((before) => marks.map((after) => `${before}hunter2${after}x`)),
      ...['{hunter2, hunter2}', '{hunter2: 1, <<: {hunter2: 2}}', '[{0x7357}]'],
    ];
    const remarks = ['data', 'stringData'].flatMap((field) =>
      values.flatMap((value) => {
        const secret = `${field}:\n  password: ${value}\napiVersion: v1\nkind: Secret\nmetadata: {name: a}`;
        const item = `- ${secret.replaceAll('\n', '\n  ')}`;
        return [secret, item, `kind: List\nitems:\n${item}`]
          .map(parse)
          .flatMap(({ problems, warnings }) => [...problems, ...warnings].map(({ message }) => message));
      }),
    );
    expect(remarks).toContain('this value is not a !!int');
    expect(remarks).toContain('not valid YAML: quote a value that starts with "!"');
    expect(remarks.filter((message) => /hunter2|7357/.test(message))).toEqual([]);
  });

  it('refuses JSON that is cut off anywhere', () => {
    const text = SAVED_FORMS['json-list']('a', 'b');
    const accepted = [...text].map((_, end) => text.slice(0, end)).filter((part) => !parse(part).problems[0]);
    expect(accepted).toEqual(['']);
  });

  it.each([
    ['n: 1', 'a.yaml:11: kubectl reads the key n as "false": write "n" to keep it'],
    ['a: 1\na: 2', 'a.yaml:12: the key "a" is repeated, and its last value counts'],
    [
      'a: 1\n<<: {a: 2}',
      'a.yaml:12: kubectl lets "<<" overwrite the key "a" above it: put "<<" first to keep the key',
    ],
    ['a: "x\u2028y"', expect.stringMatching(/^a.yaml:11: kubectl takes .* for line breaks/)],
  ])('warns of %j', (map, message) => {
    expect(parse(fileSetWith('a', map)).warnings.map(describeFileProblem)).toEqual([message]);
  });

  it('warns that kubectl reads one document of a file whose lines end in a bare CR', () => {
    const parsed = parse(
      `${fileSetWith('a', 'a: 1')}\n---\n${fileSetWith('b', 'a: 1')}`.replaceAll('\n', '\r'),
    );
    expect(names(parsed)).toEqual(['a']);
    expect(parsed.warnings[0].message).toContain('its lines end in a bare CR');
  });

  it('warns of a JSON file that is only valid as YAML', () => {
    const text = '{"apiVersion": "v1", "kind": "Node", "metadata": {"name": NaN},}';
    const parsed = parseManifests(text, 'a.json', 0);
    expect(names(parsed)).toEqual(['NaN']);
    expect(parsed.warnings).toMatchObject([{ message: expect.stringContaining('not valid JSON') }]);
  });

  it('warns of a document that kubectl would pass over', () => {
    const parsed = parse(`${node('a')}...\n${node('b')}`);
    expect(names(parsed)).toEqual(['a']);
    expect(parsed.warnings).toMatchObject([{ line: 6 }]);
  });

  it('makes the same name from generateName on every reading', () => {
    const text = 'apiVersion: v1\nkind: Node\nmetadata: {generateName: a-}';
    expect(names(parse(text))[0]).toMatch(/^a-\w{5}$/);
    expect(names(parse(text))).toEqual(names(parse(text)));
  });
});

describe('a large List', () => {
  const note = 'x "}" \n- y\n'.repeat(100);
  const items = Array.from({ length: LARGE_DOCUMENT_LENGTH / 1000 }, (_, i) => ({
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { annotations: { note }, name: `n${i}` },
  }));
  const list = { apiVersion: 'v1', items, kind: 'List' };
  const lineWith = (text, part) => text.slice(0, text.indexOf(part)).split('\n').length;

  it.each([
    ['YAML as kubectl writes it', stringify(list, { indentSeq: false })],
    ['indented YAML with comments', stringify(list).replaceAll('\n  - api', '\n# next\n  - api')],
    [
      'YAML whose items share an anchor',
      stringify(list).replace('kind: Node', 'kind: &k Node').replaceAll('kind: Node', 'kind: *k'),
    ],
    ['JSON', JSON.stringify(list, null, 4)],
    ['JSON on one line', JSON.stringify(list)],
  ])('gives every item and its lines, from %s', (_, text) => {
    const { manifests, problems } = parse(text);
    expect(problems).toEqual([]);
    expect(manifests.map(({ object }) => object)).toEqual(items);
    expect(manifests[200].lineOf(['metadata', 'name'])).toBe(lineWith(text, 'n200'));
  });

  it('names the line of a fault in one item, and gives no item', () => {
    const text = stringify(list).replace('name: n200', 'name: n200: x');
    expect(parse(text)).toMatchObject({ manifests: [], problems: [{ line: lineWith(text, 'n200') }] });
  });
});
