/**
 * secret-1.jsonl is what a controller and an agent stored in a cluster with one secret, and secret-1-root has that
 * agent's key and state. The keys guard nothing else. Never edit or remake them.
 */
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { pino } from 'pino';
import { expect, it } from 'vitest';
import { loadNodeKey } from '../../src/agent/disk/node-key.ts';
import { readState } from '../../src/agent/disk/state-file.ts';
import { openSecrets } from '../../src/agent/source/open-secrets.ts';
import { decodeBundle } from '../../src/api/bundle.ts';
import { versionsIn } from '../../src/api/secret.ts';
import { decodeOwnKey } from '../../src/controller/secrets/own-key.ts';
import { planFleet } from '../../src/fleet/model/fleet.ts';
import { recordWritesOf } from '../../src/plan/retention.ts';
import { decryptVersion } from '../../src/secrets/stored-version.ts';
import { tempDir } from '../support/temp-dir.ts';
import { objectsIn } from './fixture.ts';

const FIXTURES = join(import.meta.dirname, 'fixtures');
const VALUE = Buffer.from('only for this fixture');
const objects = objectsIn('secret-1.jsonl');
const ofType = (type) => objects.find(({ metadata }) => metadata.labels?.['nodeconfig.dev/type'] === type);
const [entry] = objects.find(({ kind }) => kind === 'NodeConfigState').spec.streams;
const [{ version }] = entry.keys;

it("derives the same version, and the same key for it, from the controller's key", () => {
  const key = decodeOwnKey(ofType('key')).value;
  expect(key.versionOf('shipper', 'node-secrets/shipper/token', VALUE)).toBe(version);
  const stored = decryptVersion(
    { stream: 'shipper', version },
    ofType('secret'),
    key.keyOf('shipper', version),
  );
  expect(stored.value).toEqual(VALUE);
});

it("finds that version in the bundle's annotation", () => {
  expect(versionsIn(ofType('bundle'))).toEqual([version]);
});

it("opens the bundle with the node's key, to what the agent's state has", async () => {
  const root = tempDir();
  cpSync(join(FIXTURES, 'secret-1-root'), root, { recursive: true });
  const opened = await openSecrets(decodeBundle(ofType('bundle')).value, {
    node: 'edge-1',
    pair: await loadNodeKey(root, 'edge-1', pino({ level: 'silent' })),
    keys: entry.keys,
    get: async (name) => objects.find(({ metadata }) => metadata.name === name),
  });
  expect(opened).toMatchObject({ hash: 'd40d8771b4cbf9cf', files: [{ content: VALUE, mode: 0o600 }] });
  expect(readState(join(root, 'state/streams/shipper')).value.loaded.bundle).toEqual(opened);
});

it('plans the same bundle from the index and the record, and has nothing to write', () => {
  const fleet = { objects: objects.filter(({ kind }) => kind !== 'Secret'), historyNamespace: 'kcc-system' };
  const [stream] = planFleet({ ...fleet, now: Date.parse('2030-01-01') }).streams;
  expect(stream.nodes.get('edge-1')).toMatchObject({
    phase: 'ready',
    move: undefined,
    rendered: { bundle: { name: entry.bundle } },
  });
  expect(recordWritesOf(stream)).toEqual({ targets: [], policies: [] });
});
