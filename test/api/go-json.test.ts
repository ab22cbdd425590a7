import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { compareUtf8, configHash, goJson } from '../../src/api/go-json.ts';
import { parseJson } from '../../src/api/json-text.ts';
import { parseYamlValue } from '../../src/manifests/yaml/document.ts';
import { SHARED } from '../support/environment.ts';
import { describeShared } from '../support/suites.ts';

describe("Go's JSON", () => {
  it.each([
    [{ '9': 1, '10': 2, '😀': 3, '\uff5e': 4 }, '{"10":2,"9":1,"\uff5e":4,"😀":3}'],
    ['<>&\u2028\b\f\u0001', '"\\u003c\\u003e\\u0026\\u2028\\b\\f\\u0001"'],
    [[1.0, 1e21, 1e-7, 2n ** 63n - 1n], '[1,1e+21,1e-7,9223372036854775807]'],
    [{ a: undefined, b: null }, '{"b":null}'],
  ])('writes case %# as Go does', (value, text) => {
    expect(goJson(value)).toBe(text);
  });

  it('hashes an absent config as an empty one', () => {
    expect(configHash(undefined)).toBe('44136fa355b3');
  });

  it('orders any two strings by their UTF-8 bytes', () => {
    const text = fc.string({ unit: fc.constantFrom(...'aé\uff5e😀😁'), maxLength: 3 });
    const agrees = (a, b) => Math.sign(compareUtf8(a, b)) === Buffer.compare(Buffer.from(a), Buffer.from(b));
    fc.assert(fc.property(text, text, agrees), { seed: 1, numRuns: 500 });
  });
});

describeShared("Katalyst's own hashes", () => {
  it('agree, whether a config comes from the API server or from a file', () => {
    const { hashes } = JSON.parse(readFileSync(join(SHARED, 'katalyst', 'cases.json'), 'utf8'));
    expect(hashes.length).toBeGreaterThan(10);
    for (const { configText, hash } of hashes) {
      expect(configHash(parseJson(configText)), configText).toBe(hash);
      expect(configHash(parseYamlValue(configText).value), configText).toBe(hash);
    }
  });
});
