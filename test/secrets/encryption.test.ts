import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { pino } from 'pino';
import { expect, it } from 'vitest';
import { loadNodeKey } from '../../src/agent/disk/node-key.ts';
import { pack, unpack } from '../../src/api/packed.ts';
import { MasterKey } from '../../src/secrets/master-key.ts';
import { decryptVersion, encryptVersion } from '../../src/secrets/stored-version.ts';
import { unwrapKey, wrapKey } from '../../src/secrets/wrapping.ts';
import { tempDir } from '../support/temp-dir.ts';
import { modeAt } from './objects.ts';

const log = pino({ level: 'silent' });
const master = new MasterKey(Buffer.alloc(32, 1));

it('decrypts any value as its own version only, and not once a byte has changed', () => {
  const property = fc.property(fc.uint8Array({ minLength: 1 }), fc.nat(), (bytes, at) => {
    const value = Buffer.from(bytes);
    const id = { stream: 'app', version: master.versionOf('app', 'a/b/c', value) };
    const key = master.keyOf(id.stream, id.version);
    const stored = encryptVersion(id, value, key, 'ns');
    expect(decryptVersion(id, stored, key).value).toEqual(value);
    expect(decryptVersion({ ...id, stream: 'other' }, stored, key).ok).toBe(false);
    expect(decryptVersion({ ...id, version: 'other' }, stored, key).ok).toBe(false);
    expect(decryptVersion(id, stored, master.keyOf(id.stream, 'other')).ok).toBe(false);

    const parts = unpack(stored, 'secret').value;
    const ciphertext = Buffer.from(parts.ciphertext, 'base64');
    ciphertext[at % ciphertext.length] ^= 1;
    const data = pack({ ...parts, ciphertext: ciphertext.toString('base64') }, 1);
    expect(decryptVersion(id, { ...stored, data }, key).ok).toBe(false);
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

it('names a value anew for each key, stream and reference', () => {
  const value = Buffer.from('value');
  const versions = [
    master.versionOf('app', 'a/b/c', value),
    master.versionOf('app', 'a/b/c', Buffer.from('other')),
    master.versionOf('app', 'a/b/d', value),
    master.versionOf('other', 'a/b/c', value),
    new MasterKey(Buffer.alloc(32, 2)).versionOf('app', 'a/b/c', value),
  ];
  expect(new Set(versions).size).toBe(versions.length);
});

it('unwraps a key only with its pair, and for its node, stream and version', async () => {
  const [own, other] = await Promise.all(['a', 'b'].map((node) => loadNodeKey(tempDir(), node, log)));
  const [key, address] = [randomBytes(32), { node: 'a', stream: 'app', version: '1' }];
  const wrapped = await wrapKey(key, address, own.publicKey);
  expect(Buffer.from(await unwrapKey(wrapped, address, own))).toEqual(key);
  expect(await unwrapKey(wrapped, address, other)).toBeUndefined();
  for (const field of Object.keys(address))
    expect(await unwrapKey(wrapped, { ...address, [field]: 'b' }, own), field).toBeUndefined();
  for (const damaged of ['', 'x', wrapped.slice(0, -4)])
    expect(await unwrapKey(damaged, address, own)).toBeUndefined();
});

it.each(['', 'short', 'A'.repeat(43)])('wraps nothing to the public key %j', async (publicKey) => {
  const address = { node: 'a', stream: 'app', version: '1' };
  await expect(wrapKey(randomBytes(32), address, publicKey)).rejects.toThrow();
});

it("keeps a node's key, but replaces one that is damaged or was made for another node", async () => {
  const root = tempDir();
  const publicKeyOf = async (node) => (await loadNodeKey(root, node, log)).publicKey;
  const first = await publicKeyOf('a');
  expect([modeAt(join(root, 'state')), modeAt(join(root, 'state/key'))]).toEqual([0o700, 0o600]);
  expect(await publicKeyOf('a')).toBe(first);
  const second = await publicKeyOf('b');
  writeFileSync(join(root, 'state/key'), '{');
  expect(new Set([first, second, await publicKeyOf('b')]).size).toBe(3);
});
