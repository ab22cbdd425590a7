import { describe, expect, test } from 'vitest';
import { decodeBundle, encodeBundle } from '../../src/api/bundle.ts';
import { runProgram } from '../support/cli.ts';
import { faultOf, fileSet, passed, render, textOf, typed } from './releases.ts';

const path = '/etc/app';
const rendered = (name, file) =>
  render(fileSet({ [name]: { path, merge: true, ...file } }, { settings: {} }));
const bundleOf = (name, file) => passed(rendered(name, file)).bundle;

describe('a merged file', () => {
  test('reaches the node as a fragment, with its lists as paths of keys', () => {
    const bundle = bundleOf('a.toml', { data: { a: [1] }, append: ['a'], remove: ["b['c.d'].e"] });
    expect(bundle.files).toMatchObject([
      {
        content: Buffer.from('a = [ 1 ]\n'),
        merge: { format: 'toml', append: [['a']], remove: [['b', 'c.d', 'e']] },
      },
    ]);
    expect(decodeBundle(encodeBundle(bundle, 'ns'))).toEqual({ ok: true, value: bundle });
  });

  test.each([
    ['a.yml', { content: 'a: 1.0 # so\n' }, 'yaml'],
    ['a.ini', { content: '[A]\nb=1\n' }, 'ini'],
    ['a.conf', { data: { a: 1 } }, 'keyvalue'],
    ['a.conf', { content: 'a=1\n', format: 'keyvalue' }, 'keyvalue'],
    ['resolv.conf', { content: 'nameserver 10.0.0.1\n' }, 'block'],
    ['hosts', { content: '10.0.0.1 a\n' }, 'block'],
  ])('named %s with %j is merged as %s', (name, file, format) => {
    expect(bundleOf(name, file).files[0].merge).toEqual({ format });
  });

  test('changes its hash with the fragment, append and remove, but not with how those are spelt', () => {
    const hashOf = (file) => bundleOf('a.json', { data: { a: [1] }, ...file }).hash;
    const variants = [{}, { merge: false }, { data: { a: [2] } }, { append: ['a'] }, { remove: ['b', 'c'] }];
    expect(new Set(variants.map(hashOf)).size).toBe(variants.length);
    expect(hashOf({ remove: ['c', "['b']", 'c'] })).toBe(hashOf({ remove: ['b', 'c'] }));
    expect(hashOf({ append: [] })).toBe(hashOf({}));
  });

  test.each([
    ['a.toml', { content: 'a = 1\nb =\n' }, /\.content: .*line 2/],
    ['a.json', { data: [1] }, /must be a map/],
    ['a.json', { data: { a: 1 }, append: ['a'] }, /a: append names it/],
    ['a.json', { data: { a: 1 }, remove: ['a'] }, /a: remove names it/],
    ['a.json', { data: {}, remove: ['a[0]'] }, /\.remove\[0\]: .* leads into a list/],
    ['a.json', { data: {}, append: ['a['] }, /\.append\[0\]: .* is not a field path/],
    ['hosts', { content: 'a\n# END kcc app\n' }, /\.content: .*line 2: .*marker/],
    ['hosts', { content: 'a', remove: ['a'] }, /\.remove: .*set format/],
  ])('named %s with %j is refused before any node sees it', (name, file, message) => {
    expect(faultOf(rendered(name, file))).toMatch(message);
  });

  test("may be a typed stream's", () => {
    const settings = { file: { name: 'a.toml', path, merge: true, remove: ['b'] } };
    const [file] = passed(render(typed({ a: 1 }, { settings }))).bundle.files;
    expect(file.merge).toEqual({ format: 'toml', remove: [['b']] });
  });
});

test('an absent file differs from an empty one, and takes its path like any other', () => {
  const of = (files) => render(fileSet(files, { settings: {} }));
  const { bundle } = passed(of({ a: { path, absent: true } }));
  expect(bundle.files).toMatchObject([{ path, absent: true, content: Buffer.alloc(0) }]);
  expect(bundle.hash).not.toBe(passed(of({ a: { path, content: '' } })).bundle.hash);
  expect(faultOf(of({ a: { path, absent: true }, b: { path, content: '' } }))).toContain('collides');
});

// These bytes are in content hashes, so they must never change.
describe('data', () => {
  const written = (format, data) => render(fileSet({ a: { format, data } }));

  test('as ini has sorted sections, and repeats the key of a list', () => {
    const data = {
      Unit: { After: 'a b' },
      Service: { Nice: -5, ExecStart: ['', '/bin/x -y'], Delegate: true },
    };
    expect(textOf(written('ini', data))).toMatchInlineSnapshot(`
      "[Service]
      Delegate=true
      ExecStart=
      ExecStart=/bin/x -y
      Nice=-5

      [Unit]
      After=a b
      "
    `);
  });

  test('as env is read by sh as it was typed', async () => {
    const data = {
      PLAIN: 'a/b',
      ARGS: '--one=1 --two=2',
      MATCH: '^\\d+$',
      QUOTES: `'"\`x\`"'`,
      N: 5,
      NONE: '',
    };
    const text = textOf(written('env', data));
    expect(text).toMatchInlineSnapshot(`
      "ARGS="--one=1 --two=2"
      MATCH="^\\\\d+\\$"
      N=5
      NONE=
      PLAIN=a/b
      QUOTES="'\\"\\\`x\\\`\\"'"
      "
    `);
    const input = `${text}printf '%s\\n' ${Object.keys(data)
      .map((name) => `"$${name}"`)
      .join(' ')}`;
    expect((await runProgram('sh', [], { input })).stdout).toBe(`${Object.values(data).join('\n')}\n`);
  });

  test.each([
    ['ini', [1], /files\.a\.data: ini needs a map/],
    ['ini', { A: { b: { c: 1 } } }, /files\.a\.data\.A\.b: /],
    ['ini', { A: { b: 'x\n[B]' } }, /files\.a\.data\.A\.b: /],
    ['env', { 'a b': 1 }, /files\.a\.data\['a b'\]: /],
    ['env', { A: [1] }, /files\.a\.data\.A: /],
  ])('as %s refuses %j', (format, data, message) => {
    expect(faultOf(written(format, data))).toMatch(message);
  });
});
