import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { parseSetting, withSettings } from '../../src/operations/override/settings.ts';
import { faultOf, fileSet, passed, plaintext, release, render, SEED, textOf } from './releases.ts';

const TOML = `# top
version = 2
ratio   = 1.0 # a float
list = [1.0, "b"]

[z.y]
name = 'old'   # why

[a]
on = true
`;
const DATA = '/files/a.toml/data';
const op = (operator, path, value?) => ({ operator, path, value });
const replace = (path, value) => op('replace', DATA + path, value);
const parsed = (fields = {}, file = {}) =>
  fileSet({ 'a.toml': { parse: true, content: TOML, ...file } }, fields);
const edited = (edits, file = {}, facts = {}) =>
  render(parsed({ policies: [plaintext('p', ...edits)] }, file), facts);

describe('parsed content', () => {
  test('that nothing changes keeps its bytes and hash', () => {
    const { hash } = passed(render(parsed({}, { parse: false }))).bundle;
    const undone = [replace('/version', 3), replace('/version', 2), replace('/ratio', 1)];
    expect([render(parsed()), edited(undone)].map((one) => passed(one).bundle.hash)).toEqual([hash, hash]);
  });

  test.each([
    [replace('/version', 3), 'version = 2', 'version = 3'],
    [replace('/ratio', 2), '= 1.0 #', '= 2.0 #'],
    [op('remove', `${DATA}/a/on`), 'on = true\n', ''],
    [op('add', `${DATA}/a/n`, 1), 'on = true\n', 'on = true\nn = 1\n'],
    [op('add', `${DATA}/list/0`, 'a'), '[1.0', '["a", 1.0'],
  ])('changes only the bytes of %j', (edit, from, to) => {
    expect(textOf(edited([edit]))).toBe(TOML.replace(from, to));
  });

  test.each([
    ['a.json', {}, '{ // c\n  "s": {"k": 1, "z": 1.0}}'],
    ['a.yaml', {}, 's:\n    k: 1  # c\n    z: 0644\n'],
    ['unit', { format: 'ini' }, '[s]\r\nk = 1\r\n; c\r\n'],
  ])('is edited in the format of %s', (name, file, content) => {
    const policies = [plaintext('p', op('replace', `/files/${name}/data/s/k`, 7))];
    const rendered = render(fileSet({ [name]: { ...file, parse: true, content } }, { policies }));
    expect(textOf(rendered)).toBe(content.replace('1', '7'));
  });

  test('takes inputs and parameters, names the author of each field, and shows rules the result', () => {
    const settings = {
      parameters: [{ name: 'v', fieldPaths: ["files['a.toml'].data.version"] }],
      dataInputs: [{ valueFrom: { dataOutputName: 'on' }, toFieldPaths: ["files['a.toml'].data.a.on"] }],
      validations: [{ rule: "self.files['a.toml'].data.version < 4", message: 'too new' }],
    };
    const withVersion = (value) =>
      render(
        parsed({
          settings,
          inputs: { on: false },
          policies: [{ name: 'p', spec: { parameterValues: [{ name: 'v', value }] } }],
        }),
      );
    expect(textOf(withVersion('3'))).toBe(TOML.replace('= 2', '= 3').replace('true', 'false'));
    expect(withVersion('3').changes).toEqual([
      { path: `${DATA}/a/on`, by: 'ConfigStream/app', via: 'input on', from: true, to: false },
      { path: `${DATA}/version`, by: 'NodeOverridePolicy/p', via: 'parameter v', from: 2, to: 3 },
    ]);
    expect(faultOf(withVersion(4))).toContain('too new');
  });

  test('gives the same bytes whatever order the keys of a new value have', () => {
    const [one, other] = [
      { b: 1, c: 2 },
      { c: 2, b: 1 },
    ].map((value) => textOf(edited([op('add', `${DATA}/n`, value)])));
    expect(one).toBe(other);
  });

  test('has new fields once a policy replaces it, and keeps its edits when another setting changes', () => {
    const content = op('replace', '/files/a.toml/content', 'x = 1 # new\n');
    const mode = op('add', '/files/a.toml/mode', '0600');
    expect(textOf(edited([replace('/version', 3), content, replace('/x', 2), mode]))).toBe('x = 2 # new\n');
    const parse = op('replace', '/files/a.toml/parse', true);
    expect(textOf(edited([parse, replace('/version', 3)], { parse: false }))).toContain('version = 3');
  });

  test('ends up with the fields that the same edits give to data', () => {
    const value = fc.oneof(fc.nat(3), fc.constantFrom('a', 'no', [1, 2], { k: 1 }));
    const pointer = fc.constantFrom('/l/0', '/l/1', '/l/-', '/m', '/m/k', '/m/n', '/l/2/k', '/n');
    const edit = fc.tuple(fc.constantFrom('add', 'add', 'replace', 'remove'), pointer, value);
    const content = '# c\nl:\n  - 1 # one\n  - a\n  - {k: 2}\nm:\n  k: 1\n';
    const property = fc.property(fc.array(edit, { maxLength: 4 }), (edits) => {
      const policies = [
        plaintext('p', ...edits.map(([o, path, v]) => op(o, `/files/a.yaml/data${path}`, v))),
      ];
      const [ofText, ofData] = [{ parse: true, content }, { data: parse(content) }].map((file) => {
        const rendered = render(fileSet({ 'a.yaml': file }, { policies }));
        return rendered.ok ? parse(textOf(rendered), { version: '1.1' }) : rendered.fault;
      });
      expect(ofText).toEqual(ofData);
    });
    fc.assert(property, SEED);
  });
});

describe('a parsed template', () => {
  const content = 'n = ${{ node.cpu }} # cores\ns = "${{ node.cpu }}"\nk = 1\n\n[host."${{ node.name }}"]\n';
  const filled = 'n = 4 # cores\ns = "4"\nk = 1\n\n[host."n1"]\n';
  const file = { template: true, content };

  test('is filled as text, and has its fields edited around its expressions', () => {
    expect(textOf(edited([], file))).toBe(filled);
    expect(textOf(edited([replace('/k', 2)], file))).toBe(filled.replace('k = 1', 'k = 2'));
    expect(edited([replace('/n', 1)], file).changes[0]).toMatchObject({ from: '${{ node.cpu }}', to: 1 });
  });

  test("gives a policy's expression its type and its quotes", () => {
    expect(textOf(edited([replace('/k', '${{ node.cpu * 2 }}')], file))).toContain('k = 8\n');
    const annotated = edited([replace('/k', '${{ node.annotations.a }}')], file, {
      annotations: { a: '"\nx = 1' },
    });
    expect(textOf(annotated)).toBe(filled.replace('k = 1', 'k = "\\"\\nx = 1"'));
  });

  test('may make whole lines, which rules see and policies do not', () => {
    const lines = { template: true, content: "${{ node.cpu > 2 ? 'k = 1' : '' }}\n" };
    const settings = { validations: [{ rule: "self.files['a.toml'].data.k == 1" }] };
    expect(textOf(render(parsed({ settings }, lines)))).toBe('k = 1\n');
    expect(faultOf(edited([replace('/k', 2)], lines))).toContain('before its templates are filled: line 1');
  });

  test('is not edited in a list whose length an expression decides', () => {
    const list = { template: true, content: "l = [${{ '1, 2' }}]\n" };
    expect(faultOf(edited([op('add', `${DATA}/l/-`, 3)], list))).toContain("the edit can't be placed");
  });
});

describe('a node is held', () => {
  test('by a policy or a parameter that aims into content without parse', () => {
    const way = "files['a.toml'] has content, not data: to reach its fields, set parse: true on that file";
    expect(faultOf(edited([replace('/version', 3)], { parse: false }))).toBe(
      `NodeOverridePolicy/p PolicyFailed: overriders.plaintext[0]: can't replace ${DATA}/version: ${way}`,
    );
    const settings = { parameters: [{ name: 'v', fieldPaths: ["files['a.toml'].data.version"] }] };
    const policies = [{ name: 'p', spec: { parameterValues: [{ name: 'v', value: 3 }] } }];
    expect(faultOf(render(parsed({ settings, policies }, { parse: false })))).toBe(
      `NodeOverridePolicy/p ConfigInvalid: can't set ${DATA}/version: ${way}`,
    );
  });

  test("by content that doesn't parse or has no format, and by a value that the format can't hold", () => {
    expect(faultOf(edited([], { content: 'a = 1\na = 2\n' }))).toMatch(/^NodeFileSet.*content: .*line 2/);
    expect(faultOf(render(fileSet({ 'a.conf': { parse: true, content: '' } })))).toContain('set format');
    expect(faultOf(edited([replace('/version', null)]))).toMatch(/^NodeOverridePolicy\/p .*version/);
  });
});

describe('an override', () => {
  const set = (config, ...texts) => withSettings(config, texts.map(parseSetting));

  test('starts from a config that gives the same bytes, and sets a field inside it', () => {
    const content = 'a = 1 # ${{ node.name }}\nb = "${{ \'${{\' }}"\nc = 1\n';
    const { overridden, bundle } = passed(
      edited([replace('/a', '${{ node.cpu }}')], { template: true, content }),
    );
    expect(passed(render(release({ config: overridden }))).bundle.hash).toBe(bundle.hash);
    const config = set(overridden, "files['a.toml'].data.c=2");
    expect(textOf(render(release({ config })))).toBe('a = 4 # n1\nb = "${{"\nc = 2\n');
  });

  test('says what keeps it from a field', () => {
    const { config } = parsed({}, { parse: false });
    expect(() => set(config, "files['a.toml'].data.c=2")).toThrow('set parse: true');
  });
});
