/** Ownership of keys, which is the same in every format. */
import { describe, expect, it } from 'vitest';
import type { Fragment } from '../../src/edit/editor.ts';
import { EDITORS } from '../../src/edit/editors.ts';
import { clashOf } from '../../src/edit/value.ts';
import { must } from './outcome.ts';

const { toml, ini, yaml } = EDITORS;

describe('drift', () => {
  const fragment = { text: 'a = 2\nb = 2' };
  const merged = must(toml.merge('a = 1\n', fragment));

  it('is repaired in place, and what the other tool set becomes the value to put back', () => {
    const repaired = must(toml.merge('a = 0x9\nb = 2 # theirs\nc = 3\n', fragment, merged.undo));
    expect(repaired).toMatchObject({ text: 'a = 2\nb = 2 # theirs\nc = 3\n', changed: [['a']] });
    expect(must(toml.undo(repaired.text, repaired.undo)).text).toBe('a = 0x9\nc = 3\n');
  });

  it('is left alone by an undo', () => {
    expect(must(toml.undo('a = 25\nb = 2\n', merged.undo))).toEqual({ text: 'a = 25\n', changed: [['b']] });
  });

  it('in a comment that looks like our line is left alone too', () => {
    expect(must(toml.undo('#a = 2\nb = 2\n\n\n"a"=2\n', merged.undo)).text).toBe('#a = 2\n\n\n"a"=1\n');
  });
});

it('a key that the fragment drops gets back its place and its comment', () => {
  const text = 'a = 1 # why\nb = 1\n';
  const first = must(toml.merge(text, { text: 'c = 1', remove: [['a']] }));
  expect(must(toml.merge(first.text, { text: 'c = 1' }, first.undo))).toMatchObject({
    text: `${text}c = 1\n`,
    changed: [['a']],
  });
});

it("appended items keep their place among others' items, and go without them", () => {
  const fragment = { text: 'l = [1, 2]', append: [['l']] };
  const { undo } = must(toml.merge('l = [1]\n', fragment));
  const again = must(toml.merge('l = [1, 2, 3]\n', fragment, undo));
  expect(again.changed).toEqual([]);
  expect(must(toml.undo(again.text, again.undo)).text).toBe('l = [1, 3]\n');
});

it('an item that an empty assignment has cleared is appended again', () => {
  const text = '[S]\nK=x\nK=\n';
  expect(must(ini.merge(text, { text: '[S]\nK=x', append: [['S', 'K']] })).text).toBe(`${text}K=x\n`);
});

it('a map that we made stays while others have keys in it', () => {
  const { text, undo } = must(yaml.merge('a: 1\n', { text: 'm: {ours: 1}' }));
  expect(must(yaml.undo(`${text}  theirs: 2\n`, undo)).text).toBe('a: 1\nm:\n  theirs: 2\n');
});

it.each(['a = 1\n', 'a = 1\n\n[t]\n'])('two owners leave %j as it was, in either order', (text) => {
  const first = must(toml.merge(text, { text: 't.x = 1' }));
  const second = must(toml.merge(first.text, { text: 't.y = 1' }, undefined, [first.undo]));
  for (const records of [
    [first.undo, second.undo],
    [second.undo, first.undo],
  ])
    expect(records.reduce((it, record) => must(toml.undo(it, record)).text, second.text)).toBe(text);
});

it('a stored record keeps what JSON lacks', () => {
  const text = 'a = 9223372036854775807\nb = -inf\nc = 1979-05-27\nd = [1.0, { e = 0xff }]\n';
  const { undo } = must(toml.merge(text, { text: 'a = 1\nb = 1.5\nc = 1\nd = 1' }));
  const { hunks, ...byKey } = JSON.parse(JSON.stringify(undo));
  expect(must(toml.undo('a = 1\nb = 1.5\nc = 1\nd = 1\n', byKey)).text).toBe(text);
});

it('a record of version 1 still opens', () => {
  const keys = [
    { path: ['a'], before: '["literal","0x1",1,null]', after: '2' },
    { path: ['l'], before: '["list"]', after: '["list",1]', appended: true as const },
  ];
  const hunks = [{ at: 0, was: 'gone = 1 # why\n', now: '', lead: '', tail: 'a = 2\n' }];
  const record = { version: 1 as const, keys: [...keys, { path: ['gone'], before: '1' }], sha256: '', hunks };
  expect(must(toml.undo('a = 2\nl = [1]\n', record)).text).toBe('gone = 1 # why\na = 0x1\nl = []\n');
});

describe('claims', () => {
  const claims = (fragment: Fragment) => must(toml.claims(fragment));

  it('name each key of a fragment', () => {
    expect(claims({ text: 'a.b = 1\nl = []\n[m]', append: [['l']], remove: [['r']] })).toEqual([
      { path: ['a', 'b'], how: 'set' },
      { path: ['l'], how: 'append' },
      { path: ['m'], how: 'map' },
      { path: ['r'], how: 'remove' },
    ]);
  });

  it('clash at a key that both own, or beneath one', () => {
    const ours = claims({ text: 'a.b = 1' });
    expect(clashOf(ours, claims({ text: 'a.c = 1' }))).toBeUndefined();
    expect(clashOf(ours, claims({ text: '[a]' }))).toBeUndefined();
    expect(clashOf(ours, claims({ text: 'a.b = 1' }))).toEqual(['a', 'b']);
    expect(clashOf(ours, claims({ text: '', remove: [['a']] }))).toEqual(['a', 'b']);
  });
});
