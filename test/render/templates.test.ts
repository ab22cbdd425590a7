import fc from 'fast-check';
import { parse as parseToml } from 'smol-toml';
import { describe, expect, test } from 'vitest';
import { parse as parseYaml } from 'yaml';
import { dataOf, faultOf, fileSet, passed, plaintext, render, SEED, textOf } from './releases.ts';

const facts = {
  labels: { pool: 'gpu', zone: 'a' },
  annotations: { json: '{"a": "b;"}\n' },
  internalIP: '10.0.0.1',
  addresses: [
    { type: 'InternalIP', address: '10.0.0.1' },
    { type: 'Hostname', address: 'a\nb' },
    { type: 'InternalIP', address: 'fd00::1' },
  ],
};
const inData = (a, given = facts) => render(fileSet({ 'f.json': { template: true, data: { a } } }), given);
const inContent = (content, given = facts) => render(fileSet({ f: { template: true, content } }), given);

test.each([
  ['${{ node.cpu * 2 }}', 8],
  ['${{node.memory}}', 16 * 2 ** 30],
  ["${{ node.labels.pool == 'gpu' }}", true],
  ['${{ node.labels }}', facts.labels],
  ["${{ {'a': {'b': node.name}} }}", { a: { b: 'n1' } }],
  ['${{ node.cpu }}${{ node.cpu }}', '44'],
  [' ${{ node.cpu }}', ' 4'],
  ['${{ node.internalIP }}:${{ 8000 + node.cpu }}', '10.0.0.1:8004'],
  ["${{ node.addresses.filter(a, a.type == 'InternalIP').map(a, a.address) }}", ['10.0.0.1', 'fd00::1']],
  ["${{ '${{' }} a }}", '${{ a }}'],
  [`\${{ '}}' + "\\"}}" + '\\\\' + '''a'}}''' }}`, `}}"}}\\a'}}`],
  ['${HOME} {{ a }} $$', '${HOME} {{ a }} $$'],
  [
    ['x', ['${{ node.name }}', '${{ node.cpu }}']],
    ['x', ['n1', 4]],
  ],
])('in data, %j is %j', (text, value) => expect(dataOf(inData(text))).toEqual({ a: value }));

test.each([
  ['${{ node.labels.region }}', 'region'],
  ['${{ node.lables.pool }}', 'lables'],
  ['${{ node.allocatable }}', 'allocatable'],
  ['${{ node.providerID }}', 'providerID'],
  ['${{ 1 / (node.cpu - 4) }}', 'zero'],
  ['${{ }}', 'the expression is empty'],
  ['${{ node.name', 'has no closing }}'],
  ['x${{ node.labels }}', "a map can't stand in text"],
  ['x${{ null }}', "null can't stand in text"],
])('%s holds the node, and names the field', (text, cause) => {
  const fault = faultOf(inData(text));
  expect(fault).toContain("NodeFileSet/base TemplateFailed: files['f.json'].data.a: ");
  expect(fault).toContain(cause);
});

test("a key and a binary file can't be templates", () => {
  expect(faultOf(inData({ '${{ node.name }}': 1 }))).toContain("a key can't be a template");
  expect(faultOf(render(fileSet({ f: { template: true, binary: 'AA==' } })))).toContain(
    "binary can't be a template",
  );
});

test('a file that is no template keeps its markers', () => {
  expect(textOf(render(fileSet({ f: { content: '${{ node.name' } })))).toBe('${{ node.name');
});

test('a value is not scanned again', () => {
  expect(dataOf(inData('${{ node.annotations.a }}', { annotations: { a: '${{ node.name }}' } }))).toEqual({
    a: '${{ node.name }}',
  });
});

test('a template that a policy wrote is evaluated, recorded, and blamed on that policy', () => {
  const policies = [
    plaintext('p', { operator: 'add', path: '/files/f.json/data/a', value: '${{ node.labels.pool }}' }),
  ];
  const given = fileSet({ 'f.json': { template: true, data: {} } }, { policies });
  const rendered = passed(render(given, facts));
  expect(rendered.overridden.files['f.json'].data).toEqual({ a: '${{ node.labels.pool }}' });
  expect(rendered.changes[1]).toEqual({
    path: '/files/f.json/data/a',
    by: 'NodeOverridePolicy/p',
    via: 'template',
    from: '${{ node.labels.pool }}',
    to: 'gpu',
  });
  expect(faultOf(render(given))).toContain('NodeOverridePolicy/p TemplateFailed');
});

test("the order of a node's labels never shows", () => {
  const text = '${{ node.labels.map(key, key) }}';
  expect(textOf(inData(text, { labels: { b: '', a: '' } }))).toBe(
    textOf(inData(text, { labels: { a: '', b: '' } })),
  );
});

describe("a node's text can't alter a file's structure", () => {
  const hostile = fc.string({ unit: fc.constantFrom(...'ab =:,-"\'\\\n\r#[]{};$\u2028\x85'), maxLength: 6 });
  const a = '${{ node.annotations.a }}';

  test.each([
    ['json', JSON.parse],
    ['yaml', parseYaml],
    ['toml', parseToml],
  ])('in %s data, any text arrives as one string', (format, parse) => {
    fc.assert(
      fc.property(hostile, (text) => {
        const rendered = render(fileSet({ f: { template: true, format, data: { a, b: `<${a}>` } } }), {
          annotations: { a: text },
        });
        expect(parse(textOf(rendered))).toEqual({ a: text, b: `<${text}>` });
      }),
      { ...SEED, numRuns: 100 },
    );
  });

  test('in content, any text stays within its quotes, or the node is held', () => {
    fc.assert(
      fc.property(hostile, (text) => {
        const rendered = inContent(`a = "${a}"\nb = '${a}'\n`, { annotations: { a: text } });
        if (rendered.ok) expect(parseToml(textOf(rendered))).toEqual({ a: text, b: text });
        else expect(faultOf(rendered)).toContain("could change the file's structure");
      }),
      SEED,
    );
  });

  test.each(['a\nb', 'a"', "a'", 'a\\', 'a; b', 'a #', '}', '$(id)', '`id`', '<a>', 'a: b', '\x1b[0m'])(
    '%j is refused where nothing quotes it',
    (text) => {
      for (const file of [
        { content: a },
        { content: '${{ node.annotations["a"].lowerAscii() + "x" }}' },
        { format: 'keyvalue', data: { k: a } },
        { format: 'keyvalue', data: '${{ node.annotations }}' },
      ]) {
        const fault = faultOf(
          render(fileSet({ f: { template: true, ...file } }), { annotations: { a: text } }),
        );
        expect(fault).toContain("could change the file's structure");
        expect(fault).not.toMatch(/\p{Cc}/u);
      }
    },
  );

  test.each(['rack 12, row B', 'https://mirror.example.com:5000/v2', 'fd00::1', '0-3,8', 'Zürich (west)'])(
    '%j passes',
    (text) => {
      expect(textOf(inContent(a, { annotations: { a: text } }))).toBe(text);
    },
  );

  test("the author's own syntax passes, whatever else the node holds", () => {
    const content = `\${{ 'json' in node.annotations && node.labels['pool'] == 'gpu' ? 'gpu "on";\\n' : '' }}\${{ '\${{' }}`;
    expect(textOf(inContent(content))).toBe('gpu "on";\n${{');
  });
});

test('any text renders or holds the node, and text with no marker is kept', () => {
  const piece = fc.constantFrom('${{', '${{ 1 }}', '}}', 'node.name', "'''", ...'$ {}\'"\\r1+([\n');
  fc.assert(
    fc.property(fc.string({ unit: piece }), (text) => {
      const rendered = inContent(text);
      if (!text.includes('${{')) expect(textOf(rendered)).toBe(text);
      else if (!rendered.ok) expect(faultOf(rendered)).toContain('TemplateFailed: files.f.content: ');
    }),
    { ...SEED, numRuns: 1000 },
  );
});

test("a node's addresses can't add a line to content", () => {
  expect(faultOf(inContent('${{ node.addresses[1].address }}'))).toContain("the node's text holds");
});
