import { randomBytes } from 'node:crypto';
import { expect, it } from 'vitest';
import { SECRET_VERSIONS_ANNOTATION } from '../../src/api/names.ts';
import { loadNodeKey } from '../../src/agent/disk/node-key.ts';
import { EntryKeys } from '../../src/controller/secrets/entry-keys.ts';
import { KEY_BYTES, MasterKey } from '../../src/secrets/master-key.ts';
import { tempDir } from '../support/temp-dir.ts';

const key = new MasterKey(randomBytes(KEY_BYTES));
const version = key.versionOf('app', 'node-secrets/login/password', Buffer.from('hunter2'));
const source = { kind: 'NodeFileSet', name: 'app' };
const bundle = 'with-secret';

async function versionsGiven(entry, isRendered) {
  const { publicKey } = await loadNodeKey(tempDir(), 'a', console);
  const stored = { metadata: { annotations: { [SECRET_VERSIONS_ANNOTATION]: version } } };
  const context = {
    options: { namespace: 'kcc-system' },
    caches: { bundles: new Map([[`kcc-system/${bundle}`, stored]]) },
  };
  const keys = new EntryKeys(context, { key }, { stateOf: () => ({ status: { publicKey } }) });
  const keyed = { node: 'a', entry: { name: 'app', ...entry }, isRendered: () => isRendered };
  return (await keys.withKeys(keyed)).keys?.map((one) => one.version);
}

it.each([
  ['a key for a bundle that a target gave it', { bundle, source }, false, [version]],
  ['a key for a bundle that its agent reported, if its own target renders that', { bundle }, true, [version]],
  ["no key for another node's bundle that its agent reported", { bundle }, false, undefined],
  ['no new key for its way back', { bundle: 'plain', source, previous: { bundle } }, true, undefined],
])('a node gets %s', async (_, entry, isRendered, versions) => {
  expect(await versionsGiven(entry, isRendered)).toEqual(versions);
});
