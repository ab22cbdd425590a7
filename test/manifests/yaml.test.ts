import { describe, expect, it } from 'vitest';
import { goJson } from '../../src/api/go-json.ts';
import { parseYamlValue } from '../../src/manifests/yaml/document.ts';
import { Dice } from '../schema/cases/random.ts';
import { BROKEN_MAPS, MAPS, SCALARS } from './cases/yaml.ts';

function read(text) {
  const result = parseYamlValue(text);
  return result.ok ? goJson(result.value) : result.error;
}

describe('a YAML value', () => {
  it.each([...SCALARS, ...MAPS])('%j is %s', (text, json) => {
    expect(read(`${text}\n`)).toBe(json);
  });

  it.each(BROKEN_MAPS)('%j is refused with its cause', (text, cause) => {
    expect(parseYamlValue(`${text}\n`)).toEqual({ ok: false, error: expect.stringContaining(cause) });
  });

  it('names no line when it has only one', () => {
    expect(read('*a')).toMatch(/^this alias names no anchor/);
    expect(read('a: 1\nb: *a')).toMatch(/^line 2: /);
  });

  it('gives each alias a copy of its own', () => {
    const { a, b } = parseYamlValue('a: &a {x: [1]}\nb: *a').value;
    expect(b).toEqual(a);
    expect(b.x).not.toBe(a.x);
  });

  it('lets aliases stand for a million values, and no more', () => {
    const uses = (count) => `a: &a [${Array(999).fill(1)}]\nb: [${Array(count).fill('*a')}]`;
    expect(parseYamlValue(uses(1000)).value.b).toHaveLength(1000);
    expect(read(uses(1001))).toContain('more than 1000000 values');
  });

  it('refuses aliases that multiply, whether values, text or depth', () => {
    const chain = (first, next, length) =>
      [
        `a0: &a0 ${first}`,
        ...Array.from({ length }, (_, i) => `a${i + 1}: &a${i + 1} ${next(`*a${i}`)}`),
      ].join('\n');
    expect(read(chain('x', (alias) => `[${Array(9).fill(alias)}]`, 30))).toContain(
      'more than 1000000 values',
    );
    expect(read(chain('x'.repeat(1e6), (alias) => `[${alias}, ${alias}]`, 8))).toContain(
      'more than 1000000 values',
    );
    expect(read(chain('x', (alias) => `[${alias}]`, 200))).toContain('nested more than 100 levels');
  });

  it.each(['[', '{"a":', '- ', '? '])('refuses 100,000 levels of %j', (opener) => {
    expect(read(opener.repeat(100_000))).toContain('nested more than 100 levels');
  });

  it('refuses more entries than memory could hold, before parsing them', () => {
    expect(read(`[${'1,'.repeat(6_000_000)}1]`)).toContain('more than 6000000 entries');
  });

  it('gives a value or a message for any mutation of valid text', () => {
    const dice = new Dice();
    const alphabet = ' \n\t:-?[]{},"\'|>&*!#%<\\';
    const results = dice.times(3000, () =>
      parseYamlValue(dice.mutate(dice.mutate(dice.pick(MAPS)[0], alphabet), alphabet)),
    );
    expect(new Set(results.map((result) => (result.ok ? 'value' : typeof result.error)))).toEqual(
      new Set(['value', 'string']),
    );
  });
});
