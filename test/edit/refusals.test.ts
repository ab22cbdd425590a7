import { parse as parseToml } from 'smol-toml';
import { describe, expect, it } from 'vitest';
import { MAX_EDITED_BYTES } from '../../src/api/limits.ts';
import { EDITORS } from '../../src/edit/editors.ts';
import { valueAt } from '../../src/edit/value.ts';
import { seededRandom } from '../support/random.ts';
import { errorOf, must } from './outcome.ts';
import { FORMATS, randomKey, RUNS, sample } from './samples.ts';

const FRAGMENTS = {
  toml: 'k = 1',
  yaml: 'k: 1',
  json: '{"k": 1}',
  ini: '[S]\nk=1',
  keyvalue: 'k=1',
  env: 'k=1',
};
const aliases = Array.from({ length: 30 }, (_, i) => `a${i + 1}: &a${i + 1} [*a${i}, *a${i}]\n`).join('');

it.each([
  ['toml', 'a = 1\nb = "x\n', 'line 2: not valid TOML: a string is not closed'],
  ['toml', '[a]\n[a]\n', 'line 2: not valid TOML: a table is defined twice'],
  ['toml', '\n\na = 01\n', 'line 3: not valid TOML: illegal leading zero'],
  ['toml', '[k]\n', 'k: the file has a map here, but the fragment has a single value'],
  ['toml', `a = ${'['.repeat(1e5)}`, 'line 1: it is nested more than 100 levels deep'],
  ['toml', `[${'a.'.repeat(1e5)}a]`, 'line 1: it is nested more than 100 levels deep'],
  ['json', '{\n"a": 1\n"b": 2}', 'line 3: not valid JSON: expected "," or "}"'],
  ['json', '[1]', 'the top of the file: the file has a list here, but the fragment has a map'],
  ['json', '['.repeat(1e5), 'line 1: it is nested more than 100 levels deep'],
  ['yaml', `a: ${'['.repeat(1e6)}`, 'line 1: it is nested more than 100 levels deep'],
  ['yaml', 'a: 1\nb: 2\rc: 3\n', 'line 2: it has a stray carriage return'],
  ['yaml', 'a: 1\n b: 2\n', 'line 2: not valid YAML'],
  ['yaml', 'a: [1\nb: 2\n', 'line 1: not valid YAML: a bracket is not closed'],
  ['yaml', 'a:\n\tb: 2\n', 'line 2: not valid YAML'],
  ['yaml', 'k: &x 2\nb: *x\n', 'k: an alias repeats its anchor &x'],
  ['yaml', 'a: &x [*x]\n', 'line 1: not valid YAML: an alias has no complete anchor'],
  ['yaml', `a0: &a0 x\n${aliases}`, 'its aliases repeat more than 2 MiB'],
  ['yaml', `${'- '.repeat(1e4)}x\ny`, 'line 1: it is nested more than 100 levels deep'],
  [
    'yaml',
    'kind: A\n---\nkind: B\n',
    'kind: the file has 2 documents, and the fragment needs a kind to pick one',
  ],
  ['ini', '[S]\nword\n', 'line 2: expected [SECTION], KEY=VALUE or a comment'],
  ['ini', '[S]\na=b \\\n', 'line 2: a backslash continues it past the end of the file'],
  ['keyvalue', 'a=1\nword\n', 'line 2: expected KEY=VALUE or a comment'],
  ['env', 'A=1\nif [ -f x ]; then\n', 'line 2: expected NAME=VALUE or a comment'],
  ['env', 'A="x\n', 'line 1: a quote is not closed'],
  ['env', 'export A=1 B=2\n', 'line 1: it may set two names'],
] as const)('%s file %# is refused with its line or key', (format, text, message) => {
  expect(errorOf(EDITORS[format].merge(text, { text: FRAGMENTS[format] }))).toContain(message);
});

it.each([
  [{ text: 'a = ' }, 'line 1: not valid TOML: expected a value'],
  [{ text: 'a = 1', append: [['a']] }, 'a: append names it, but it is not a list of the fragment'],
  [{ text: 'a.b = 1', remove: [['a']] }, 'a: remove names it, but the fragment sets it'],
  [{ text: '', remove: [['a', 0]] }, 'a[0]: append and remove take a key of a map, and no item of a list'],
])('the fragment %j is refused', (fragment, message) => {
  expect(errorOf(EDITORS.toml.claims(fragment))).toBe(`in the fragment, ${message}`);
});

it.each([
  ['toml', ['a'], null, 'a: TOML has no null'],
  ['toml', Array(101).fill('a'), 1, 'nested more than 100 levels deep'],
  ['ini', ['S', 'k'], 'a\nB=c', "S.k: a value can't hold a newline"],
  ['ini', ['S', 'k'], 'a\\', "S.k: a value can't end in a backslash"],
  ['ini', ['S', 'k'], { a: 1 }, "S.k: INI can't hold a map here"],
  ['ini', ['S]\n[T', 'k'], 'a', "a section's name can't"],
  ['keyvalue', ['a=b'], 'c', "a key can't"],
  ['keyvalue', ['a'], ' c', "a: a value can't start or end with a space"],
  ['env', ['a;b'], 'c', "a variable's name has only"],
  ['env', ['A'], ['c'], "A: env can't hold a list here"],
] as const)('%s refuses to set %j to %j', (format, path, value, message) => {
  expect(errorOf(EDITORS[format].edit('', [{ op: 'set', path, value }]))).toContain(message);
});

it('a key that a merge key brings in is not removed', () => {
  const result = EDITORS.yaml.edit('a: &a {k: 1}\nb: {<<: *a}\n', [{ op: 'delete', path: ['b', 'k'] }]);
  expect(result).toMatchObject({ ok: false, path: ['b', 'k'] });
});

it('neither a file nor a result may pass the size limit', () => {
  const full = `#${'x'.repeat(MAX_EDITED_BYTES - 2)}\n`;
  expect(must(EDITORS.toml.read(full))).toEqual({});
  expect(errorOf(EDITORS.toml.read(`${full}\n`))).toBe('it is larger than 2 MiB, the limit for editing keys');
  expect(errorOf(EDITORS.toml.merge(full, { text: 'a = 1' }))).toMatch(/^the result would be larger/);
});

describe.each(FORMATS)('damaged %s', (format) => {
  const PIECES = [
    ...'"\'[]{},:=#\\\n\n\r\t -.&*|>!?$`;/0e_\0\ufeff',
    '"""',
    '---\n',
    '<<',
    '\\u',
    '[[',
    '/*',
  ];
  const editor = EDITORS[format];

  /** Whether a library takes the text. The parser written here must then take it too. */
  function isValid(text: string): boolean {
    try {
      return (format === 'toml' && !!parseToml(text)) || (format === 'json' && !!JSON.parse(text));
    } catch {
      return false;
    }
  }

  it('is either refused with its place, or merges and comes back', { timeout: RUNS * 400 }, () => {
    const counts = { read: 0, refused: 0 };
    for (let seed = 1; seed <= RUNS * 2; seed++) {
      const r = seededRandom(seed);
      let { text } = sample(r, format);
      for (let i = r.int(1, 3); i > 0; i--) {
        const at = r.int(0, text.length);
        text =
          text.slice(0, at) + r.pick(['', r.pick(PIECES), r.pick(PIECES)]) + text.slice(at + r.int(0, 2));
      }
      const merged = editor.merge(text, { text: FRAGMENTS[format] });
      if (isValid(text)) must(editor.read(text));
      const path = [randomKey(r, format), randomKey(r, format)];
      for (const edit of [
        { op: 'delete', path: path.slice(1) },
        { op: 'set', path, value: 'x' },
      ] as const) {
        const edited = editor.edit(text, [edit]);
        if (edited.ok)
          expect(
            valueAt(
              must(editor.read(edited.value)),
              edit.op === 'set' && /env|keyvalue/.test(format) ? [path.join('.')] : edit.path,
            ) !== undefined,
          ).toBe(edit.op === 'set');
      }
      counts[merged.ok ? 'read' : 'refused']++;
      if (merged.ok) expect(must(editor.undo(merged.value.text, merged.value.undo)).text).toBe(text);
      else expect(merged.line ?? merged.path, JSON.stringify([text, merged.error])).toBeDefined();
    }
    expect(Math.min(counts.read, counts.refused)).toBeGreaterThan(0);
  });
});
