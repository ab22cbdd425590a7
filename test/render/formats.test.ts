import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { parse as parseLossless } from 'lossless-json';
import { parse as parseToml } from 'smol-toml';
import { describe, expect, test } from 'vitest';
import { parse as parseYaml } from 'yaml';
import { goJson } from '../../src/api/go-json.ts';
import { fromInteger } from '../../src/api/json.ts';
import { serialise } from '../../src/render/formats/formats.ts';
import { runProgram } from '../support/cli.ts';
import { controlPlaneBinaries } from '../support/environment.ts';
import { CONTROL_PLANE, describeIf } from '../support/suites.ts';
import { faultOf, fileSet, passed, render, SEED, textOf } from './releases.ts';

const LOOKALIKES = [
  ...'y N yes No ON off true False null Null ~ = << - ? : # 0644 0o644 0x1F 0b11 1_000 1e3 e3 1. .5 +1 -1'.split(
    ' ',
  ),
  ...'.inf -.inf .NaN 12:30 2024-06-07 --- ... --v=4 -rf *a &a !a %a @a `a | > [a] {a} a: a,b 9 10'.split(
    ' ',
  ),
  ...[
    '',
    ' ',
    ' a',
    'a ',
    'a: b',
    'a #b',
    'a\tb',
    'a\nb',
    'a\nb\n',
    'a\n\n',
    '\n',
    ' a\nb',
    'a \n b\n',
    'a\r\nb',
  ],
  ...[
    'a\n---\nb',
    'a\n  \nb',
    '#a\n#b',
    '"',
    "'",
    '\\',
    '\0',
    '\x7f',
    '\x85',
    '\xa0',
    '\u2028',
    '\ufeff',
    'é',
    '😀',
  ],
  ...['__proto__', 'constructor', 'toJSON', 'until', 'k'.repeat(1100)],
];

const text = fc.oneof(
  fc.constantFrom(...LOOKALIKES),
  fc.string({ unit: 'binary' }),
  fc.string({ unit: fc.constantFrom(...'ab-: #\n\n"\'\\0.e') }),
);
const number = fc.oneof(
  fc.integer(),
  fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n).map(fromInteger),
  // Whole floats of that size come from the API server as integers.
  fc
    .double({ noNaN: true, noDefaultInfinity: true })
    .filter((n) => !Number.isInteger(n) || Math.abs(n) >= 1e21),
);
function maps(...extra) {
  return fc.letrec((tie) => ({
    map: fc.array(fc.tuple(text, tie('value')), { maxLength: 5 }).map(Object.fromEntries),
    value: fc.oneof(
      { maxDepth: 3 },
      text,
      number,
      fc.boolean(),
      ...extra,
      fc.array(tie('value'), { maxLength: 3 }),
      tie('map'),
    ),
  })).map;
}

function written(data, format) {
  const result = serialise(data, format);
  expect(result.message).toBeUndefined();
  return result.value;
}

function reversed(value) {
  if (Array.isArray(value)) return value.map(reversed);
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(
    Object.entries(value)
      .reverse()
      .map(([key, member]) => [key, reversed(member)]),
  );
}

describe('what is written reads back as the data', () => {
  test.each(['1.1', '1.2'])('under YAML %s', (version) => {
    const readsBack = (data) =>
      expect(goJson(parseYaml(written(data, 'yaml'), { version, intAsBigInt: true }))).toBe(goJson(data));
    for (const word of LOOKALIKES) [word, { [word]: [word] }].forEach(readsBack);
    fc.assert(
      fc.property(maps(fc.constant(null)), (data) => void readsBack(data)),
      SEED,
    );
  });

  test('as TOML', () => {
    fc.assert(
      fc.property(maps(), (data) => {
        expect(goJson(parseToml(written(data, 'toml'), { integersAsBigInt: true }))).toBe(goJson(data));
      }),
      SEED,
    );
  });

  test('as JSON', () => {
    fc.assert(
      fc.property(maps(fc.constant(null)), (data) => {
        expect(JSON.parse(written(data, 'json'))).toEqual(JSON.parse(goJson(data)));
      }),
      SEED,
    );
    expect(parseLossless(written([2n ** 63n - 1n], 'json'), null, BigInt)).toEqual([2n ** 63n - 1n]);
  });
});

describeIf(CONTROL_PLANE, "Go's YAML reader, which the kubelet uses", () => {
  test('reads back what is written', async () => {
    const data = [
      ...LOOKALIKES.map((word) => ({ [word]: [word] })),
      ...fc.sample(maps(fc.constant(null)), SEED),
    ];
    const input = written(
      { apiVersion: 'example.com/v1', kind: 'Data', metadata: { name: 'a' }, data },
      'yaml',
    );
    const args = ['label', '--local', '-f', '-', '-o', 'json', 'a=b'];
    const { stdout, stderr } = await runProgram(controlPlaneBinaries().kubectl, args, { input });
    expect(stderr).toBe('');
    expect(goJson(JSON.parse(stdout).data)).toBe(goJson(JSON.parse(goJson(data))));
  });
});

test.each(['json', 'yaml', 'toml', 'keyvalue'])(
  'the order of keys never shows in %s, nor in its errors',
  (format) => {
    fc.assert(
      fc.property(
        maps(),
        (data) => void expect(serialise(reversed(data), format)).toEqual(serialise(data, format)),
      ),
      { ...SEED, numRuns: 100 },
    );
  },
);

test('a value that stands in two places is written twice, with no YAML alias', () => {
  const shared = { a: 1 };
  expect(written({ x: shared, y: shared }, 'yaml')).toBe('x:\n  a: 1\n"y":\n  a: 1\n');
});

// If one of these fails after an upgrade, don't update it: releasing new bytes restarts every node of every fleet.
describe('the bytes and hashes are pinned', () => {
  const flat = {
    'vm.swappiness': 10,
    net: { ipv4: { ip_forward: true, ip_local_port_range: '1024 65535' } },
    9: 'nine',
    10: 'ten',
    Z: '',
    int64: 9223372036854775807n,
    floats: { half: 0.5, huge: 1e21, tiny: -1.5e-7 },
  };
  const rich = {
    ...flat,
    words: ['plain text', 'yes', '0644', '0o644', '12:30', 'a: b', '--v=4', '/etc/a', 'é😀', '"\\\t\x7f\x85'],
    long: 'word '.repeat(30).trim(),
    pem: '-----BEGIN-----\nAAAA\n-----END-----\n',
    empty: { list: [], map: {} },
    tables: [{ name: 'a', sub: { x: 1 } }, { name: 'b' }],
    mixed: [1, 'a', [2], { b: 1, a: 2 }],
  };

  test.each([
    ['data.json', { ...rich, nothing: null }, 'a186ef8f9ff34f85'],
    ['data.yaml', { ...rich, nothing: null }, '10304b4a2e943b36'],
    ['data.toml', rich, 'bffcbbee4a40094e'],
    ['data.conf', flat, '49e13f857b3c77a5'],
  ])('for %s', (name, data, hash) => {
    const rendered = render(fileSet({ [name]: { data } }));
    expect(textOf(rendered)).toBe(readFileSync(new URL(`golden/${name}`, import.meta.url), 'utf8'));
    expect(passed(rendered).bundle.hash).toBe(hash);
  });

  test('and so are the versions of the libraries that make them', () => {
    const { devDependencies } = JSON.parse(
      readFileSync(new URL('../../package.json', import.meta.url), 'utf8'),
    );
    for (const name of ['smol-toml', 'object-hash']) expect(devDependencies[name]).toMatch(/^\d+\.\d+\.\d+$/);
  });
});

test.each([
  ['toml', { a: { b: null } }, '.a.b: TOML has no null'],
  ['toml', { a: [1, null] }, '.a[1]: TOML has no null'],
  ['toml', [1], ': TOML needs a map at the top, not a list'],
  ['keyvalue', 'a=b', ': keyvalue needs a map at the top, not a string'],
  ['keyvalue', { a: 'x\ny=1' }, ".a: a keyvalue value can't hold a newline"],
  ['keyvalue', { a: 'x\ry=1' }, ".a: a keyvalue value can't hold a newline"],
  ['keyvalue', { a: 'x\\' }, ".a: a keyvalue value can't end in a backslash"],
  ['keyvalue', { a: [1] }, ".a: keyvalue can't hold a list"],
  ['keyvalue', { a: null }, ".a: keyvalue can't hold null"],
  ['keyvalue', { 'a=b': 1 }, "['a=b']: a keyvalue key can't"],
  ['keyvalue', { '#a': 1 }, "['#a']: a keyvalue key can't"],
  ['keyvalue', { '': 1 }, "['']: a keyvalue key can't"],
  ['keyvalue', { a: { b: 1 }, 'a.b': 2 }, `['a.b']: the key "a.b" is set twice`],
  ['json', { a: Infinity }, '.a: Infinity is not a finite number'],
  ['yaml', { a: '\ud800' }, '.a: half of a surrogate pair'],
])('%s refuses %j, and names the field', (format, data, message) => {
  expect(faultOf(render(fileSet({ f: { format, data } })))).toContain(
    `NodeFileSet/base FileInvalid: files.f.data${message}`,
  );
});

test.each(['toml', 'keyvalue'])(
  '%s refuses small data whose repeated keys would fill the memory',
  (format) => {
    const tables = Object.fromEntries(Array.from({ length: 5000 }, (_, i) => [`t${i}`, { a: 1 }]));
    expect(serialise({ ['k'.repeat(400_000)]: tables }, format).message).toContain('limit of 1 MiB');
  },
);
