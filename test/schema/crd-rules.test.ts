import { describe, expect, it } from 'vitest';
import { finish } from '../../src/api/steps.ts';
import { checkValue } from '../../src/schema/check/check.ts';
import { FAILING_RULES, NEWER_RULES, REFUSED_RULES, SELF, SELF_SCHEMA, TRUE_RULES } from './cases/rules.ts';

const check = (rule) => finish(checkValue(SELF, { ...SELF_SCHEMA, 'x-kubernetes-validations': [{ rule }] }));

describe("a CRD's rules", () => {
  it.each([...TRUE_RULES, ...NEWER_RULES])('finds %s true', (rule) => {
    expect(check(rule)).toMatchObject({ problems: [], warnings: [] });
  });

  it.each(FAILING_RULES)('reports the error in %s', (rule) => {
    expect(check(rule).problems).toEqual([
      { path: [], message: expect.stringMatching(/^the rule .* failed: /) },
    ]);
  });

  it.each([...REFUSED_RULES, 'self.int == oldSelf.int'])('skips %s with a warning', (rule) => {
    const warning = { path: [], message: expect.stringContaining(`skipped the rule ${rule}: `) };
    expect(check(rule)).toMatchObject({ problems: [], warnings: [warning] });
  });

  it('warns of a skipped rule once, however many items it is for', () => {
    const items = { type: 'string', 'x-kubernetes-validations': [{ rule: 'self.isPolite()' }] };
    expect(finish(checkValue(['a', 'b'], { type: 'array', items })).warnings).toEqual([
      { path: [0], message: 'skipped the rule self.isPolite(): unknown function "isPolite"' },
    ]);
  });

  it('stops once the rules of one value have cost too much together', () => {
    const items = { type: 'string', 'x-kubernetes-validations': [{ rule: "!self.contains('b')" }] };
    const texts = (count) => Array(count).fill('a'.repeat(10_000_000));
    expect(finish(checkValue(texts(19), { type: 'array', items })).problems).toEqual([]);
    expect(finish(checkValue(texts(25), { type: 'array', items })).problems).toEqual([
      { path: [19], message: expect.stringContaining('cost limit') },
    ]);
  });
});
