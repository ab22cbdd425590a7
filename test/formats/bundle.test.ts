/**
 * bundle-2.jsonl is a bundle in format 2, as a controller stored it. bundle-2-merged.jsonl ends in one that merges and
 * removes files, drains and reboots, after the objects that it was rendered from. Never edit or remake them.
 */
import { expect, it } from 'vitest';
import { decodeBundle, encodeBundle, makeBundle } from '../../src/api/bundle.ts';
import { unpack } from '../../src/api/packed.ts';
import { planFleet } from '../../src/fleet/model/fleet.ts';
import { objectsIn } from './fixture.ts';

const [stored] = objectsIn('bundle-2.jsonl');

it('opens a bundle in format 2, and stores it again with the same needs', () => {
  const bundle = decodeBundle(stored).value;
  expect(bundle).toMatchObject({
    hash: '3a8c7f4f2a3866ce',
    files: [{ content: Buffer.from('workers 4\n') }],
  });
  for (const object of [stored, encodeBundle(bundle, 'kcc-system')]) {
    expect([object.metadata.name, object.data.format]).toEqual([bundle.name, 2]);
    expect(unpack(object, 'bundle').value.needs).toEqual(['onRemove', 'signal.hostOnly', 'systemd.enable']);
  }
  expect(makeBundle('proxy', bundle.files, {}).hash).toBe(bundle.hash);
});

it('opens a bundle that merges files, and renders the same one from its objects', () => {
  const objects = objectsIn('bundle-2-merged.jsonl');
  const bundle = decodeBundle(objects.pop()).value;
  expect(bundle.hash).toBe('fd235a98793e2d23');
  const { rendered } = planFleet({ objects, now: 0 }).streams[0].nodes.get('plain');
  expect(rendered.bundle).toEqual(bundle);
  expect(rendered.needs).toEqual(['merge', 'absent', 'when', 'drain', 'reboot']);
});

it('keeps a bundle that needs nothing in format 1, under its name', () => {
  const bundles = objectsIn('cluster-1.jsonl').filter(
    ({ metadata }) => metadata.labels?.['nodeconfig.dev/type'] === 'bundle',
  );
  expect(bundles).not.toEqual([]);
  for (const object of bundles) {
    const { metadata, data } = encodeBundle(decodeBundle(object).value, 'kcc-system');
    expect([metadata.name, data.format]).toEqual([object.metadata.name, 1]);
  }
});

it('counts the formats of each stored kind apart', () => {
  const opened = (format) =>
    ['bundle', 'revision', 'record'].filter((kind) => unpack({ data: { ...stored.data, format } }, kind).ok);
  expect([1, 2, 3].map(opened)).toEqual([['bundle', 'revision', 'record'], ['bundle', 'record'], []]);
});

it('hashes the way in which a file is placed, and needs the feature for it', () => {
  const plain = { name: 'a', path: '/etc/a', mode: 0o644, inPlace: false, content: Buffer.alloc(0) };
  const ways = [
    {},
    { absent: true },
    { merge: { format: 'toml' } },
    { merge: { format: 'toml' }, defaultMode: true },
    { merge: { format: 'yaml' } },
    { merge: { format: 'toml', append: [['a']] } },
    { merge: { format: 'toml', remove: [['a']] } },
  ];
  const bundles = ways.map((way) => makeBundle('app', [{ ...plain, ...way }], {}));
  expect(new Set(bundles.map(({ hash }) => hash)).size).toBe(ways.length);
  const objects = bundles.map((bundle) => encodeBundle(bundle, 'kcc-system'));
  expect(objects.map((object) => decodeBundle(object).value)).toEqual(bundles);
  expect(objects.slice(0, 3).map((object) => unpack(object, 'bundle').value.needs)).toEqual([
    undefined,
    ['absent'],
    ['merge'],
  ]);
});
