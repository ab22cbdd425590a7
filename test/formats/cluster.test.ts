/**
 * cluster-1.jsonl is all that a cluster held in format 1: a settled fleet, a halted release, a canary and an invalid
 * target. Never edit or remake it. A new format gets a new fixture, and this one must still open.
 */
import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { decodeBundle } from '../../src/api/bundle.ts';
import { TYPE_LABEL } from '../../src/api/names.ts';
import { storedRestarts } from '../../src/bindings/pending-restarts.ts';
import { plan } from '../../src/plan/plan.ts';
import { decodeRecord } from '../../src/desired/releases/record.ts';
import { recordWritesOf, retentionOf } from '../../src/plan/retention.ts';
import { decodeRevision } from '../../src/desired/targets/revisions.ts';
import { decodeScope } from '../../src/desired/scope.ts';
import { snapshotOf } from '../../src/desired/snapshot.ts';
import { targetReadiness } from '../../src/plan/status/target.ts';

const lines = readFileSync(new URL('fixtures/cluster-1.jsonl', import.meta.url), 'utf8')
  .trim()
  .split('\n');
const objects = lines.map((line) => JSON.parse(line));
const ofType = (type) => objects.filter(({ metadata }) => metadata.labels?.[TYPE_LABEL] === type);
const planOf = (all) =>
  plan(snapshotOf(all, { historyNamespace: 'kcc-system' }), Date.parse('2030-01-01T00:00:00Z'));

describe('a cluster in format 1', () => {
  it('has bundles that open, with the content hashes that the nodes were given', () => {
    const bundles = new Map(
      ofType('bundle').map((object) => [object.metadata.name, decodeBundle(object).value]),
    );
    const entries = objects
      .filter(({ kind }) => kind === 'NodeConfigState')
      .flatMap(({ spec }) => spec.streams);
    expect(entries).toHaveLength(20);
    expect(entries.map(({ bundle }) => bundles.get(bundle)?.hash)).toEqual(entries.map(({ hash }) => hash));
  });

  it('has revisions and records that open', () => {
    expect(ofType('revision').filter((object) => decodeRevision(object))).toHaveLength(11);
    expect(ofType('record').filter((object) => decodeRecord(object).ok)).toHaveLength(9);
  });

  it('needs no move, no new record and no pruning from this version', () => {
    const streams = planOf(objects);
    expect(streams.flatMap(({ nodes }) => [...nodes.values()].flatMap(({ move }) => move ?? []))).toEqual([]);
    for (const stream of streams) {
      for (const { uid, record } of stream.targets)
        expect(record).toEqual(stream.input.records.get(uid).value);
      expect(retentionOf(stream).pruned).toEqual([]);
      expect(recordWritesOf(stream)).toEqual({ targets: [], policies: [] });
    }
    const readinesses = streams.flatMap((stream) =>
      stream.targets.map((target) => [target.ref.name, targetReadiness(target, stream).reason]),
    );
    expect(Object.fromEntries(readinesses.filter(([, reason]) => reason !== 'Loaded'))).toEqual({
      'containerd-gpu': 'ValidateFailed',
      motd: 'Halted',
      'sysctl-default': 'Canary',
    });
  });

  it('keeps its files and its records when those are in a later format', () => {
    const later = objects.map((object) =>
      ofType('record').includes(object) ? { ...object, data: { format: '3' } } : object,
    );
    for (const stream of planOf(later)) {
      expect(new Set([...stream.nodes.values()].map(({ phase, move }) => move ?? phase))).toEqual(
        new Set(['held']),
      );
      expect([stream.targets.flatMap(({ record }) => record ?? []), retentionOf(stream).pruned]).toEqual([
        [],
        [],
      ]);
    }
  });

  it('has a scope that opens', () => {
    expect(ofType('scope').map(decodeScope)).toEqual([{ targetNamespaces: ['default'] }]);
  });

  it('has owed restarts that open', () => {
    const streams = [
      {
        stream: 'proxy',
        hash: '5d1c0e7a9b3f4c21',
        stale: [{ namespace: 'edge', uid: 'p1' }],
        awaited: [
          {
            namespace: 'edge',
            name: 'proxy',
            uid: 'd1',
            due: true,
            since: '2030-01-01T00:00:00Z',
            failure: 'it crash-loops',
          },
        ],
      },
    ];
    expect(
      storedRestarts({
        metadata: { annotations: { 'nodeconfig.dev/restarts': JSON.stringify({ version: 1, streams }) } },
      }),
    ).toEqual(streams);
  });
});
