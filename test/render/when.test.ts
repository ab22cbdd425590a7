import fc from 'fast-check';
import { expect, test } from 'vitest';
import { untouchedBetween } from '../../src/render/bundle/when.ts';
import { fileSet, passed, render, SEED, typed } from './releases.ts';

const settingsFor = (...when) => ({ drain: { when } });
const rendered = (files, settings) => passed(render(fileSet(files, { settings })));

/** The earlier bundle has no `when`, as if that came with the change. */
function differs(path, name, from, to) {
  const before = from && rendered({ [name]: from }, {}).bundle;
  const after = rendered(to ? { [name]: to } : {}, settingsFor(`files['${name}']${path}`)).bundle;
  return untouchedBetween(before, after).length === 0;
}

const merged = (more) => ({ path: '/etc/a', merge: true, ...more });

test.each([
  ['another field', '.data.a', 'f.yaml', { data: { a: 1, b: 1 } }, { data: { a: 1, b: 2 } }, false],
  ['the field', '.data.a', 'f.yaml', { data: { a: 1 } }, { data: { a: 2 } }, true],
  ['something beneath it', '.data.a', 'f.toml', { data: { a: { b: 1 } } }, { data: { a: { b: 2 } } }, true],
  ['another item of a list', '.data.a[0]', 'f.json', { data: { a: [1, 2] } }, { data: { a: [1, 3] } }, false],
  ['a comment', '.data', 'f.toml', { content: 'a = 1' }, { content: '# why\na=1' }, false],
  ['a comment, for the file', '', 'f.toml', { content: 'a = 1' }, { content: '# why\na=1' }, true],
  ['the mode, for the file', '', 'f', { content: '' }, { content: '', mode: '0600' }, true],
  ['content into data', '.data.a', 'f.yaml', { content: 'a:  1', parse: true }, { data: { a: 1 } }, false],
  ['a first delivery without it', '.data.a', 'f.yaml', undefined, { data: { b: 1 } }, false],
  ['a first delivery with it', '.data.a', 'f.yaml', undefined, { data: { a: false } }, true],
  ['a dropped file without it', '.data.a', 'f.yaml', { data: { b: 1 } }, undefined, false],
  ['a dropped file with it', '.data.a', 'f.yaml', { data: { a: 1 } }, undefined, true],
  [
    'a move of its file',
    '.data.a',
    'f.yaml',
    { data: { a: 1 }, path: '/a' },
    { data: { a: 1 }, path: '/b' },
    true,
  ],
  [
    'a named format',
    '.data.S.a',
    'f.conf',
    { content: '[S]\na=1\nb=1' },
    { content: '[S]\na=1', format: 'ini' },
    false,
  ],
  ['text in no format', '.data.a', 'f', { content: 'a: 1\nb: 1' }, { content: 'a: 1' }, true],
  ['text that does not parse', '.data.a', 'f.json', { content: '{' }, { content: '{{' }, true],
  ['a nested sysctl', '.data.vm', 'f.conf', { data: { 'vm.a': 1 } }, { data: { vm: { a: 2 } } }, true],
  [
    'another sysctl',
    ".data['vm.a']",
    'f.conf',
    { data: { 'vm.a': 1 } },
    { data: { vm: { a: 1, ab: 2 } } },
    false,
  ],
  [
    'another merged key',
    '.data.a',
    'f.yaml',
    merged({ data: { a: 1 } }),
    merged({ data: { a: 1, b: 1 } }),
    false,
  ],
  [
    'its removal by a merge',
    '.data.a.b',
    'f.yaml',
    merged({ data: {} }),
    merged({ data: {}, remove: ['a'] }),
    true,
  ],
  [
    'a merge into a whole file',
    '.data.a',
    'f.yaml',
    merged({ data: {} }),
    { data: {}, path: '/etc/a' },
    true,
  ],
])('a change of %s', (_, path, name, from, to, expected) => {
  expect(differs(path, name, from, to)).toBe(expected);
});

test('a field differs exactly when its value does, in every format', () => {
  const map = fc.dictionary(fc.constantFrom('a', 'b', 'c'), fc.constantFrom('x', 'y', 'no', '1.0'));
  const format = fc.constantFrom('json', 'yaml', 'toml', 'keyvalue', 'env');
  fc.assert(
    fc.property(map, map, format, (from, to, format) => {
      expect(differs('.data.a', 'f', { data: { ...from }, format }, { data: { ...to }, format })).toBe(
        from.a !== to.a,
      );
    }),
    SEED,
  );
});

test("a typed stream's paths start at its config", () => {
  const settings = { file: { name: 'app.toml' }, ...settingsFor('a.b', 'c') };
  const [from, to] = [1, 2].map((c) => passed(render(typed({ a: { b: 1 }, c }, { settings }))).bundle);
  expect(new Set(untouchedBetween(from, to))).toEqual(new Set(["files['app.toml'].data.a.b"]));
});

test("a bundle's name covers the paths, but not their spelling, nor a drain's other settings", () => {
  const of = (settings) => rendered({ f: { data: { a: 1 }, format: 'json' } }, settings);
  const [plain, first, respelt] = [
    of({}),
    of(settingsFor('files.f.data.a', 'files.f')),
    of({ drain: { when: ["files['f']", 'files["f"].data[a]'], timeout: '1h', force: true } }),
  ];
  expect([plain.bundle.handling, plain.needs, first.needs]).toEqual([{}, [], ['drain']]);
  expect([respelt.bundle.name, first.bundle.hash]).toEqual([first.bundle.name, plain.bundle.hash]);
  expect(first.bundle.name).not.toBe(plain.bundle.name);
  expect(of({ onChange: [{ reboot: { timeout: '300s' }, when: ['files.f'] }] })).toMatchObject({
    needs: ['when', 'reboot'],
    bundle: { name: of({ onChange: [{ reboot: {}, when: ['files.f'] }] }).bundle.name },
  });
});
