import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseFieldPath } from '../../src/api/field-path.ts';
import { getField, setField } from '../../src/render/config/field-path.ts';
import { parsePointer, toPointer } from '../../src/render/config/pointer.ts';
import { describePath } from '../../src/schema/problem.ts';
import { deepFreeze, SEED } from './releases.ts';

test.each([
  ['a', ['a']],
  ['.spec.clusterIP', ['spec', 'clusterIP']],
  ["files['config.toml'].data.mirrors[0].host", ['files', 'config.toml', 'data', 'mirrors', 0, 'host']],
  ['["a.b"]["c]"]', ['a.b', 'c]']],
  ['metadata.labels[example.com/pool]', ['metadata', 'labels', 'example.com/pool']],
  ["a['0'].0[0]", ['a', '0', '0', 0]],
  ["['it\\'s']['']", ["it's", '']],
])('%s is a field path', (text, path) => {
  expect(parseFieldPath(text)).toEqual({ ok: true, value: path });
});

test.each(['', '.', 'a.', 'a..b', 'a[', 'a[]', "a['b]", 'a[0]b', 'a b', 'a[-1]', 'a[-]', 'a[*]', "a.'b'"])(
  '%j is no field path',
  (text) => expect(parseFieldPath(text).error).toContain('is not a field path'),
);

test('a field path may have 100 steps and 4096 characters, and no more', () => {
  expect(parseFieldPath('.a'.repeat(100)).ok).toBe(true);
  expect(parseFieldPath('.a'.repeat(101)).error).toContain('100 levels');
  expect(parseFieldPath('a'.repeat(4096)).ok).toBe(true);
  expect(parseFieldPath('a'.repeat(4097)).error).toContain('4096 characters');
});

test('setting a field creates missing and null parents, and leaves the original alone', () => {
  const root = deepFreeze({ list: ['a'], none: null, other: {} });
  expect(setField(root, ['x', 0, 'y'], 1).value).toEqual({ ...root, x: [{ y: 1 }] });
  expect(setField(root, ['none', 'y'], 1).value.none).toEqual({ y: 1 });
  expect(setField(root, ['list', 0], 'b').value.list).toEqual(['b']);
  expect(setField(root, ['list', 1], 'b').value.list).toEqual(['a', 'b']);
});

test.each([
  [['list', 2], 'list ends before index 2: the next free index is 1'],
  [['new', 1e12], 'new ends before index 1000000000000: the next free index is 0'],
  [['list', 'a'], 'list is a list, not a map'],
  [['list', 0, 0], 'list[0] is a string, not a list'],
  [[0], 'the config is a map, not a list'],
  [[], 'the config must be a map, not a number'],
])('setting %j is refused', (path, error) => {
  expect(setField({ list: ['a'] }, path, 1)).toEqual({ ok: false, error });
});

test("JavaScript's own properties are keys like any other", () => {
  for (const path of [['constructor'], ['__proto__'], ['list', 'length']])
    expect(getField({ list: [] }, path)).toBeUndefined();
  expect(JSON.stringify(setField({}, ['__proto__', 'x'], 1).value)).toBe('{"__proto__":{"x":1}}');
  expect({}.x).toBeUndefined();
});

test('any path reads back from the way that messages and changes write it', () => {
  const step = fc.oneof(fc.nat(), fc.string({ unit: fc.constantFrom(...'a0.[]\'"\\/~ \n-*') }));
  fc.assert(
    fc.property(fc.array(step, { minLength: 1 }), (path) => {
      expect(parseFieldPath(describePath(path)).value).toEqual(path);
      expect(parsePointer(toPointer(path)).value).toEqual(path.map(String));
    }),
    SEED,
  );
});

test('any text gives a short error, or a path at which a value that was set is found', () => {
  const piece = fc.constantFrom('a', '.b', '[0]', '[1]', "['c']", ...'.[]\'"\\ ');
  fc.assert(
    fc.property(fc.string({ unit: piece, maxLength: 5 }), (text) => {
      const path = parseFieldPath(text);
      const root = path.ok ? setField({ a: [{}] }, path.value, 7) : path;
      if (root.ok) expect(getField(root.value, path.value)).toBe(7);
      else expect(root.error).toMatch(/^.{10,200}$/);
    }),
    { ...SEED, numRuns: 2000 },
  );
});
