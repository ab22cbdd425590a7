import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { candidatesOf } from '../../src/desired/targets/candidates.ts';
import { plan } from '../../src/plan/plan.ts';
import { snapshotOf } from '../../src/desired/snapshot.ts';
import { canaryCutoff } from '../../src/resolve/count.ts';
import { SHARED } from '../support/environment.ts';
import { describeShared } from '../support/suites.ts';
import { files, World } from './world.ts';

const NOW = Date.parse('2030-01-01T00:00:00Z');
const KEYS = [0, 1].map((priority) => ({ priority, keyList: ['a', 'b', 'n'] }));

const node = (name, labels = {}) => ({ apiVersion: 'v1', kind: 'Node', metadata: { name, labels } });
const widget = (name, spec, metadata = {}) => ({
  apiVersion: 'example.com/v1',
  kind: 'Widget',
  metadata: { name, namespace: 'default', ...metadata },
  spec,
});
const kcc = (spec = {}, name = 'widgets') => ({
  apiVersion: 'config.katalyst.kubewharf.io/v1alpha1',
  kind: 'KatalystCustomConfig',
  metadata: { name, namespace: 'default' },
  spec: {
    targetType: { group: 'example.com', version: 'v1', resource: 'widgets' },
    nodeLabelSelectorAllowedKeyList: KEYS,
    ...spec,
  },
});
const named = (nodeNames, lastDuration = '1h') => ({ ephemeralSelector: { nodeNames, lastDuration } });
const planOf = (...objects) => plan(snapshotOf(objects), NOW)[0];

describe('validity', () => {
  const messages = (...specs) =>
    planOf(kcc(), ...specs.map((spec, i) => widget(`w${i}`, spec))).targets.map(
      ({ invalidity }) => invalidity?.message,
    );

  it.each([
    [{ nodeLabelSelector: 'a=x', ...named(['n1']) }, 'both nodeLabelSelector and'],
    [{ nodeLabelSelector: 'a in (x' }, `doesn't parse: expected "," or ")", but found the end`],
    [{ ephemeralSelector: { nodeNames: ['n1'] } }, 'no lastDuration'],
    [{ ephemeralSelector: { lastDuration: '1h' } }, 'no nodeNames'],
    [named(['n1'], '1d'), '"1d" is not a duration'],
    [named(['n1'], '-1h'), 'is negative'],
    [
      { nodeLabelSelector: 'a=x', priority: 7 },
      'priority 7 is not in nodeLabelSelectorAllowedKeyList of KatalystCustomConfig/default/widgets',
    ],
    [{ nodeLabelSelector: 'a=x,zone' }, 'label key "zone" is not allowed at priority 0'],
    [{ priority: 'high' }, 'spec.priority'],
    [{ updateStrategy: { rollingUpdate: { canary: 'some' } } }, 'use a count or a percentage'],
    [{ config: [] }, 'must be an object'],
  ])('refuses %j', (spec, message) => {
    expect(messages(spec)[0]).toContain(message);
  });

  it('takes a config of 100 levels, and not one of 101', () => {
    const nested = (depth) => (depth === 0 ? 1 : { a: nested(depth - 1) });
    expect(messages({ config: nested(100) })).toEqual([undefined]);
    expect(messages({ config: nested(101) })[0]).toContain('limit of 100 levels');
  });

  it('reads null as absent, as Go does', () => {
    expect(
      messages({ nodeLabelSelector: null, ephemeralSelector: { nodeNames: null }, config: null }),
    ).toEqual([undefined]);
  });

  it('marks both sides of an overlap, with a node that would match both', () => {
    const [first, second, apart] = messages(
      { nodeLabelSelector: 'a=x' },
      { nodeLabelSelector: 'b=y' },
      { nodeLabelSelector: 'b=y', priority: 1 },
    );
    expect(first).toContain('Widget/default/w1 at priority 0, since a node labelled a=x,b=y');
    expect(second).toContain('Widget/default/w0');
    expect(apart).toBeUndefined();
  });

  it('marks both targets that name one node, and every global target', () => {
    expect(messages(named(['n1', 'n2']), named(['n2']), named(['n3', 'n3']), {}, { priority: 1 })).toEqual([
      expect.stringContaining('node n2 is also named by Widget/default/w1'),
      expect.stringContaining('node n2 is also named by Widget/default/w0'),
      undefined,
      expect.stringContaining('at most one global target'),
      expect.stringContaining('at most one global target'),
    ]);
  });

  it('finds no conflict with a target that is expired or deleted', () => {
    const old = widget('old', named(['n1']), { creationTimestamp: '2029-12-31T23:00:00Z' });
    const leaving = widget('leaving', named(['n1']), { deletionTimestamp: '2030-01-01T00:00:00Z' });
    const stream = planOf(kcc(), node('n1'), old, leaving, widget('new', named(['n1'])));
    expect(candidatesOf(stream, stream.nodes.get('n1')).map(({ name, outcome }) => [name, outcome])).toEqual([
      ['new', 'won'],
      ['old', 'expired'],
      ['leaving', 'unmatched'],
    ]);
    expect(stream.wakeAt).toBe(NOW + 3_600_000);
  });

  it.each([
    ['lists a priority twice', [kcc({ nodeLabelSelectorAllowedKeyList: [...KEYS, ...KEYS] })]],
    ['has a rival', [kcc(), kcc({}, 'widgets-too')]],
  ])('holds every node when the KCC %s', (_, kccs) => {
    const stream = planOf(...kccs, node('n1'), widget('w', {}));
    expect([stream.nodes.get('n1').phase, stream.targets[0].invalidity.reason]).toEqual([
      'held',
      'MatchMoreOrLessThanOneKCC',
    ]);
  });
});

describe('the winner', () => {
  it('comes with a reason for every candidate', () => {
    const stream = planOf(
      kcc(),
      node('n1', { a: 'x', b: 'y' }),
      widget('global', {}),
      widget('low', { nodeLabelSelector: 'a=x' }),
      widget('high', { nodeLabelSelector: 'b', priority: 1 }),
      widget('other', { nodeLabelSelector: 'a=z' }),
      widget('debug', named(['n2'])),
      widget('broken', { nodeLabelSelector: '=' }),
    );
    expect(
      candidatesOf(stream, stream.nodes.get('n1')).map(
        ({ name, outcome, reason }) => `${name} ${outcome}: ${reason}`,
      ),
    ).toEqual([
      'high won: matches b at priority 1',
      'low lost: matches, but its priority 0 is below the 1 of high',
      'global lost: is the global target, and the selector of high comes first',
      `broken invalid: spec.nodeLabelSelector "=" doesn't parse: expected a label key, but found "="`,
      'other unmatched: needs a=z, and the node has a=x',
      'debug unmatched: names only n2',
    ]);
  });

  it('stays an invalid target, as it last was when valid, and never one that was not', () => {
    const world = new World(2);
    world.label('n01', { a: 'x' });
    world.edit('first', { nodeLabelSelector: 'a=x', config: files('v1') });
    world.settle();
    world.edit('first', { nodeLabelSelector: '!b', config: files('v2') });
    world.edit('second', { nodeLabelSelector: '!c', config: files('s1') });
    world.settle();
    expect(world.contents()).toEqual(['v1', undefined]);
    world.targets.delete('second');
    world.settle();
    expect(world.contents()).toEqual(['v2', 'v2']);
  });

  it('is the valid target when that ties with the last valid spec of another', () => {
    const world = new World(1);
    world.edit('a-old', { config: files('old') });
    world.pass(5000);
    world.edit('a-old', { nodeLabelSelector: '=' });
    world.edit('z-new', { config: files('new') });
    world.settle();
    expect(world.contents()).toEqual(['new']);
  });

  it('changes with no restart when the new one has the same bytes', () => {
    const world = new World(1, { rollout: {} });
    world.edit('global', { config: files('same') });
    world.edit('pool', { nodeLabelSelector: 'pool', config: files('same') });
    world.settle();
    world.label('n01', { pool: 'a' });
    world.settle();
    expect([world.entry('n01').source.name, world.agents.get('n01').restarts]).toEqual(['pool', ['same']]);
  });
});

describeShared("Katalyst's own results", () => {
  const cases = () => JSON.parse(readFileSync(join(SHARED, 'katalyst', 'cases.json'), 'utf8'));

  it('agree on every winner', () => {
    const { fleets } = cases();
    expect(fleets.length).toBeGreaterThan(0);
    for (const fleet of fleets) {
      const nodes = fleet.nodes.map(({ name, labels }) => node(name, labels));
      const stream = planOf(
        kcc(fleet.kcc),
        ...nodes,
        ...fleet.targets.map(({ name, spec }) => widget(name, spec)),
      );
      expect(stream.targets.flatMap(({ invalidity }) => invalidity ?? [])).toEqual([]);
      for (const [name, { winner }] of stream.nodes)
        expect(winner?.ref.name ?? null, name).toBe(fleet.winner[name] || null);
    }
  });

  it('agree on every canary', () => {
    const { canary } = cases();
    expect(canary.length).toBeGreaterThan(0);
    expect(canary.map((one) => ({ ...one, cutoff: canaryCutoff(one.canary, one.nodes) }))).toEqual(canary);
  });
});
