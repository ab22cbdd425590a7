import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatImage, overrideImage, parseImage } from '../../src/render/policies/image.ts';
import { SEED } from './releases.ts';

const [OLD, NEW] = ['a', 'b'].map((digit) => `sha256:${digit.repeat(64)}`);

test.each([
  ['nginx', { repository: 'nginx' }],
  ['library/nginx:1.27', { repository: 'library/nginx', tag: '1.27' }],
  ['localhost/a', { registry: 'localhost', repository: 'a' }],
  ['host:5000/a/b:v1', { registry: 'host:5000', repository: 'a/b', tag: 'v1' }],
  ['localhost:5000', { repository: 'localhost', tag: '5000' }],
  ['[fd00::1]:5000/a', { registry: '[fd00::1]:5000', repository: 'a' }],
  [`r.io/a:v1@${OLD}`, { registry: 'r.io', repository: 'a', tag: 'v1', digest: OLD }],
])('%s has its parts', (text, image) => expect(parseImage(text).value).toEqual(image));

test.each([
  '',
  'Nginx',
  'a:',
  'a@',
  'a@sha256:abc',
  'r.io/',
  '/a',
  'a//b',
  'a b',
  'https://r.io/a',
  'a:b:c',
  'a\n',
])('%j is no image', (text) => expect(parseImage(text).error).toContain('is not an image reference'));

test.each([
  ['nginx:1', 'Registry', 'add', 'r.io', 'r.io/nginx:1'],
  ['r.io/a', 'Registry', 'add', ':5000', 'r.io:5000/a'],
  [`r.io/a:1@${OLD}`, 'Registry', 'replace', 'eu.io', `eu.io/a:1@${OLD}`],
  ['r.io/a', 'Registry', 'replace', 'eu.io/cache', 'eu.io/cache/a'],
  ['library/a', 'Registry', 'replace', 'eu.io', 'eu.io/library/a'],
  ['r.io/a/b:1', 'Registry', 'remove', undefined, 'a/b:1'],
  ['r.io/a:1', 'Repository', 'add', '-fips', 'r.io/a-fips:1'],
  [`r.io/a@${OLD}`, 'Repository', 'replace', 'b/c', `r.io/b/c@${OLD}`],
  ['a:1', 'Tag', 'add', '-arm', 'a:1-arm'],
  ['a', 'Tag', 'add', '1', 'a:1'],
  ['a:1', 'Tag', 'add', `@${NEW}`, `a:1@${NEW}`],
  [`a:1@${OLD}`, 'Tag', 'replace', '2', 'a:2'],
  [`a:1@${OLD}`, 'Tag', 'replace', `@${NEW}`, `a@${NEW}`],
  ['a:1', 'Tag', 'replace', `2@${NEW}`, `a:2@${NEW}`],
  [`a:1@${OLD}`, 'Tag', 'remove', undefined, 'a'],
])('%s with %s %s %s is %s', (image, component, operator, value, result) => {
  expect(overrideImage(image, { component, operator, value })).toEqual({ ok: true, value: result });
});

test.each([
  ['Registry', 'replace', 'mirror', 'is not a registry'],
  ['Registry', 'replace', 'https://r.io', 'is not an image reference'],
  ['Repository', 'remove', undefined, 'it has no repository'],
  ['Repository', 'replace', 'b:2', 'is more than a repository'],
  ['Repository', 'replace', 'b'.repeat(255), 'longer than 255'],
  ['Tag', 'replace', 'a b', 'a tag is'],
  ['Tag', 'replace', '@sha256:abc', 'a digest is'],
])('%s %s %s is refused', (component, operator, value, error) => {
  expect(overrideImage('r.io/a', { component, operator, value }).error).toContain(error);
});

test('any override of any text gives an error, or a reference that is written as it is read', () => {
  const text = fc.string({
    unit: fc.constantFrom('a', 'b1', 'r.io/', ':1', `@${OLD}`, ...'/:@-_.A'),
    maxLength: 4,
  });
  const overrider = fc.record({
    component: fc.constantFrom('Registry', 'Repository', 'Tag'),
    operator: fc.constantFrom('add', 'remove', 'replace'),
    value: text,
  });
  let accepted = 0;
  fc.assert(
    fc.property(text, overrider, (image, change) => {
      const result = overrideImage(image, change);
      if (result.ok) expect(formatImage(parseImage(result.value).value)).toBe(result.value);
      accepted += Number(result.ok);
    }),
    { ...SEED, numRuns: 3000 },
  );
  expect(accepted).toBeGreaterThan(50);
});

test('long, nearly valid references are refused without backtracking', () => {
  for (const text of [
    `${'a'.repeat(250)}!`,
    `${'a-'.repeat(120)}!.io/a`,
    `${'a.'.repeat(120)}!/a`,
    'a'.repeat(1e6),
  ]) {
    expect(parseImage(text).ok).toBe(false);
  }
});
