import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { MAX_EXPRESSION_LENGTH } from '../../src/cel/program.ts';
import { compileExpression, nodeKey } from '../../src/schema/rules/expression.ts';
import { Dice } from './cases/random.ts';
import { NEWER_RULES, TRUE_RULES } from './cases/rules.ts';

const NODE = {
  name: 'gpu-1',
  labels: { zone: 'a', 'example.com/pool': 'gpu' },
  annotations: { long: 'a'.repeat(5000) },
  internalIP: '10.0.0.7',
  nodeInfo: { kubeletVersion: 'v1.34.3' },
  capacity: { cpu: '7500m', memory: '16Gi', pods: '110' },
};

function evaluate(text, node = NODE) {
  const expression = compileExpression(text);
  return expression.ok ? expression.value.evaluate(node) : expression;
}

describe("a template's expression", () => {
  it.each([
    ['node.name', 'gpu-1'],
    [" node.labels['example.com/pool'] + '-' + node.labels.zone ", 'gpu-a'],
    ['node.cpu', 7],
    ["string(node.memory / 10 / 1048576) + 'Mi'", '1638Mi'],
    ['node.memory * 1048577', 18014415689351168n],
    ['double(node.cpu) / 2.0', 3.5],
    ['int(node.capacity.pods) > 100', true],
    ["node.labels[?'rack'].orValue('none')", 'none'],
    ['has(node.providerID) ? node.providerID : null', null],
    [
      "{'ips': [ip(node.internalIP)], 'wait': duration('90s'), 'raw': b'hi'}",
      { ips: ['10.0.0.7'], wait: '90s', raw: 'aGk=' },
    ],
    ['node.labels.map(key, key)', ['example.com/pool', 'zone']],
    ['semver(node.nodeInfo.kubeletVersion, true).minor()', 34],
    ["'${{'", '${{'],
    ["{?'zone': node.labels.?zone, ?'rack': node.labels.?rack}", { zone: 'a' }],
    ['[?node.?providerID, .5]', [0.5]],
    ["node.annotations.long.matches('^(a+)+b$')", false],
  ])('%s gives its value', (text, value) => {
    expect(evaluate(text)).toEqual({ ok: true, value });
  });

  it.each([
    ['node.lables.zone', 'undefined field "lables" in node: did you mean "labels"?'],
    ['node.allocatable', 'undefined field "allocatable" in node'],
    ['name', 'unknown name "name": start from node'],
    ["node.name.startWith('a')", 'unknown function "startWith": did you mean "startsWith"?'],
    ['node.cpu * 0.5', '"*" does not take (int, double), in node.cpu * 0.5'],
    ['node.name +', 'syntax error at character 12'],
    ["node.name.matches('\\d')", '\\d is not an escape: double the backslash'],
    ["node.name == 'a", 'syntax error at character 14: the quote is not closed'],
    [' ', 'the expression is empty'],
  ])('%s is refused before any node is involved', (text, error) => {
    expect(compileExpression(text)).toEqual({ ok: false, error: expect.stringContaining(error) });
  });

  it.each([
    ['node.labels.rack', 'no such key: "rack" in node.labels'],
    ["node.labels['constructor']", 'no such key: "constructor" in node.labels'],
    ['node.providerID', 'no such key: "providerID" in node'],
    ['node.labels.?rack', 'the result is optional: end it with .orValue(…)'],
    ['1.0 / 0.0', 'the result is Infinity'],
  ])('%s fails for a node, and never gives an empty value', (text, error) => {
    expect(evaluate(text)).toEqual({ ok: false, error });
  });

  it.each([
    ['node.labels.zone', true],
    ["has(node.labels.zone) && node.labels[?'zone'].hasValue() && node.cpu > 1", true],
    ['[1].map(node, node)', true],
    ['size(node.labels)', false],
    ["node.labels['ra' + 'ck']", false],
    ['[node][0].labels.zone', false],
    ['has(node.labels.rack)', false],
  ])('%s has one key for nodes that differ in another label: %s', (text, same) => {
    const { reads } = compileExpression(text).value;
    const other = { ...NODE, labels: { ...NODE.labels, rack: '' } };
    expect(nodeKey(reads, NODE) === nodeKey(reads, other)).toBe(same);
  });
});

describe('the limits of an expression', () => {
  const doubled = (seed, double, end = 'x') =>
    `cel.bind(x, ${seed}, ${`cel.bind(x, ${double}, `.repeat(50)}${end}${')'.repeat(51)}`;

  it.each([
    ['loops', 'lists.range(1000).all(a, lists.range(1000).all(b, lists.range(1000).all(c, true)))'],
    [
      'a loop whose errors are forgiven',
      'lists.range(1000).exists(a, lists.range(1000).exists(b, 1 / 0 > 0)) || true',
    ],
    ['a huge range', 'lists.range(9223372036854775807)'],
    ['doubling text', doubled("'ab'", 'x + x')],
    ['doubling a list', doubled('[1]', 'x + x')],
    ['writing a shared tree', doubled('dyn(1)', 'dyn([x, x])')],
    ['comparing a shared tree', doubled('dyn(1)', 'dyn([x, x])', 'x == x')],
    ['formatting a shared tree', doubled('dyn(1)', 'dyn([x, x])', "'%s'.format([x])")],
    ['checking the type of a shared tree', doubled('1', '{x: x}', 'x == x')],
    ['replacing', "node.annotations.long.replace('', node.annotations.long)"],
    ['a large regular expression', "node.annotations.long.matches('(a?){1000}b')"],
    ['compiling many regular expressions', "lists.range(1000).all(i, !'a'.matches('b' + string(i)))"],
    ['searching again and again', "node.annotations.long.findAll('a*b|a')"],
  ])('cuts off %s', (_, text) => {
    expect(evaluate(text)).toEqual({
      ok: false,
      error: expect.stringMatching(/cost limit of 100000|too deeply/),
    });
  });

  it('runs what stays below the cost limit', () => {
    expect(evaluate('lists.range(20000).filter(i, i < 3)')).toEqual({ ok: true, value: [0, 1, 2] });
  });

  it('takes the longest expression, and refuses a longer one', () => {
    const text = (length) => `'${'a'.repeat(length - 2)}'`;
    expect(evaluate(text(MAX_EXPRESSION_LENGTH)).ok).toBe(true);
    expect(evaluate(text(MAX_EXPRESSION_LENGTH + 1)).error).toBe('it is longer than 16384 characters');
  });

  it.each([
    ['signs', `${'!'.repeat(16_000)}true`],
    ['alternatives', `${'false || '.repeat(1800)}true`],
  ])('takes thousands of %s in a row', (_, text) => {
    expect(evaluate(text)).toEqual({ ok: true, value: true });
  });

  it.each(['(', '!(', '-(', '1+', '[', 'node.', 'true?1:'])(
    'refuses thousands of %j without overflowing the stack',
    (part) => {
      expect(evaluate(`${part.repeat(16_000 / part.length)}1`).ok).toBe(false);
    },
  );

  it('gives a value or a message for any mutation of valid text', () => {
    const dice = new Dice();
    const terms = [...TRUE_RULES, ...NEWER_RULES].flatMap((rule) => rule.split(' && '));
    const results = dice.times(5000, () => {
      const term = dice
        .pick(terms)
        .replace(/self\.\w+/g, () =>
          dice.pick(['dyn(node.name)', 'dyn(node.cpu)', 'dyn(node.labels)', "dyn([1, 'a', null])"]),
        );
      return evaluate(dice.chance(50) ? term : dice.mutate(term, "()[]{}.,?:'-+!u09 "));
    });
    expect(new Set(results.map((result) => (result.ok ? 'value' : typeof result.error)))).toEqual(
      new Set(['value', 'string']),
    );
  });
});

it('gives any run of tokens a result or a message of its own', () => {
  const words = [
    'node',
    'labels',
    'has',
    'size',
    'all',
    'in',
    'true',
    'null',
    '1',
    '0x',
    '.5',
    '1e',
    '9u',
    'b',
    'r',
    '.?',
  ];
  const token = fc.constantFrom(
    ...words,
    ...'()[]{}?:.,+-*/%!<=&| \'"\\\né',
    "'''",
    '//',
    '\\u',
    '9'.repeat(20),
  );
  fc.assert(
    fc.property(fc.string({ unit: token, maxLength: 12 }), (text) => {
      const result = evaluate(text);
      if (!result.ok) expect(result.error).not.toMatch(/^$|undefined \(reading|is not a function|Cannot /);
    }),
    { seed: 1, numRuns: 5000 },
  );
});
