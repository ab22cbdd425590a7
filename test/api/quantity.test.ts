import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { compareQuantities, parseQuantity } from '../../src/api/values/quantity.ts';

describe('a quantity', () => {
  it.each([
    ['1Gi', '1024Mi', 0],
    ['1G', '1Gi', -1],
    ['0.1', '100m', 0],
    ['1e3', '1k', 0],
    ['1E', '1E18', 0],
    ['9007199254740993', '9007199254740992', 1],
    ['-1.5Ki', '-1536', 0],
    ['0.0000000001', '1n', 0],
    ['9Ei', '9223372036854775807', 0],
  ])('%s against %s gives %d', (a, b, order) => {
    expect(compareQuantities(parseQuantity(a).value, parseQuantity(b).value)).toBe(order);
  });

  it.each(['', 'Gi', '1K', '1GB', '1 Gi', '1.2.3', '1e', '1e999999999', '9'.repeat(2000)])(
    'refuses case %#',
    (text) => {
      expect(parseQuantity(text)).toEqual({ ok: false, error: expect.stringContaining('is not a quantity') });
    },
  );

  it('is exact for any count of any binary unit that fits in int64', () => {
    const exact = (count, power) =>
      parseQuantity(`${count}${'KMGT'[power - 1]}i`).value.nanos ===
      count * 1024n ** BigInt(power) * 10n ** 9n;
    fc.assert(fc.property(fc.bigInt(-(2n ** 22n), 2n ** 22n), fc.integer({ min: 1, max: 4 }), exact), {
      seed: 1,
    });
  });
});
