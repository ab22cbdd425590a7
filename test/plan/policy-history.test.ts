/** Policies are stored apart from the targets' records. That saves writes and room, and must change no decision. */
import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { digest, digestOf } from '../../src/api/go-json.ts';
import { Memo } from '../../src/desired/memo.ts';
import { decodePolicyRecord, encodeRecord } from '../../src/desired/releases/record.ts';
import { identify } from '../../src/desired/releases/releases.ts';
import { recordWritesOf } from '../../src/plan/retention.ts';
import { fleet, readiness } from './scenes.ts';
import { files, World } from './world.ts';

const range = (count) => Array.from({ length: count }, (_, i) => i);
const sets = (value, nodeNames, more = {}) => ({
  targetNodes: { nodeNames },
  overriders: { plaintext: [{ path: '/files/app.conf/content', operator: 'add', value }] },
  ...more,
});

/** The names of the records that `change` causes to be written. */
function recordsWritten(world, change) {
  const all = () => [...world.records.values(), ...world.policyRecords.values()];
  const before = new Set(all());
  change();
  world.pass(5000);
  return all()
    .filter((object) => !before.has(object))
    .map(({ metadata }) => metadata.name.replace(/-[^-]*$/, ''));
}

describe('among 200 targets, half of which win no node', () => {
  function pools() {
    const world = new World(0, {});
    for (const i of range(100)) world.addNode(`n${i}`, { pool: `p${i}` });
    for (const i of range(200)) world.edit(`t${i}`, { nodeLabelSelector: `pool=p${i}`, config: files('v1') });
    world.settle();
    return world;
  }

  it('a policy that meets one node writes two records when it comes, changes or goes', () => {
    const world = pools();
    const changes = [
      () => world.setPolicy('p', sets('a', ['n7'])),
      () => world.setPolicy('p', sets('b', ['n7'])),
      () => world.policies.delete('p'),
    ];
    for (const change of changes) expect(recordsWritten(world, change)).toEqual(['record-t7', 'policy-p']);
  });

  it('its edit renders no other node again, and a new controller writes nothing', () => {
    const world = pools();
    for (const i of range(50)) world.setPolicy(`p${i}`, sets('a', [`n${i}`]));
    const before = world.settle().nodes;
    world.setPolicy('p7', sets('b', ['n7']));
    const fresh = [...world.settle().nodes].filter(
      ([name, { rendered }]) => rendered !== before.get(name).rendered,
    );
    expect(fresh.map(([name]) => name)).toEqual(['n7']);
    expect(recordsWritten(world, () => (world.memo = new Memo()))).toEqual([]);
  });

  it('a stream that is invalid for a while writes none', () => {
    const world = pools();
    world.setPolicy('p', sets('a', ['n7']));
    world.settle();
    for (const spec of [{ validations: [{ rule: '(' }] }, {}])
      expect(recordsWritten(world, () => world.setStream(spec))).toEqual([]);
  });
});

it('keeps a record small under 400 policies of 3.6 KB, and renders the stable release for a node that joins', () => {
  const noise = (seed) => createHash('shake256', { outputLength: 2700 }).update(seed).digest('base64');
  const world = fleet(3);
  for (const i of range(400)) world.setPolicy(`p${i}`, sets(noise(`${i}`), [`n0${i}`]));
  world.pass(700_000);
  world.pass(700_000);
  world.setPolicy('p1', sets('bad', ['n01']));
  world.setPolicy('p9', sets('untried', ['n09']));
  expect(readiness(world.settle()).reason).toBe('Halted');
  world.memo = new Memo();
  world.addNode('n09');
  world.settle();
  expect(world.contents()).toEqual(['1', '2', '3', '9'].map(noise));
  expect(JSON.stringify([...world.records.values()]).length).toBeLessThan(2000);
});

it('keeps only the versions that the current release and the three in the log need, and no record once the targets are gone', () => {
  const world = new World(1);
  world.edit('main', { config: files('v1') });
  for (const i of range(20)) {
    world.setPolicy('p', sets(`a${i}`, ['n01']));
    world.pass(5000);
  }
  expect(decodePolicyRecord(world.policyRecords.get('p')).value.versions).toHaveLength(4);
  world.targets.clear();
  world.settle();
  expect([world.records.size, world.policyRecords.size]).toEqual([0, 0]);
});

it('stores a record in the format of version 0.1.0 unless it leaves policies out', () => {
  const world = fleet(1);
  const format = () => [...world.records.values()][0].data.format;
  expect(format()).toBe('1');
  world.setPolicy('p', sets('a', ['n01']));
  world.settle();
  expect(format()).toBe('2');
});

it('holds the nodes when a version that a release needs has been deleted', () => {
  const world = fleet(3);
  world.setPolicy('p', sets('a', ['n01']));
  world.pass(700_000);
  world.setPolicy('p', sets('bad', ['n01']));
  world.settle();
  world.policyRecords.clear();
  expect(readiness(world.settle()).message).toContain('refers to a policy whose own record is gone');
  expect(world.contents()).toEqual(['a', 'v1', 'v1']);
});

it("still rolls back if the controller stops between a target's record and the policy's", () => {
  const world = fleet(3);
  world.setPolicy('p', sets('a', ['n01']));
  world.pass(700_000);
  world.setPolicy('p', sets('bad', ['n01']));
  const [{ record, format, followed }] = recordWritesOf(world.plan()).targets;
  world.records.set(record.uid, encodeRecord(record, 'ns', format));
  world.memo = new Memo();
  expect([followed, readiness(world.settle()).reason]).toEqual([true, 'Halted']);
  expect(world.contents()).toEqual(['a', 'v1', 'v1']);
});

it('gives a release the id that version 0.1.0 gave it', () => {
  const policy = fc.record(
    {
      name: fc.string(),
      labels: fc.dictionary(fc.string(), fc.string()),
      spec: fc.record({ conflictsWith: fc.array(fc.string()) }),
    },
    { requiredKeys: ['name', 'spec'] },
  );
  fc.assert(
    fc.property(
      fc.array(policy),
      fc.constantFrom(undefined, {}),
      fc.boolean(),
      (policies, settings, ephemeral) => {
        const labelled = policies.some(({ spec }) => spec.conflictsWith.length);
        const applied = policies.map(({ name, labels, spec }) => [name, digestOf(spec), labelled && labels]);
        expect(identify('uid', 'hash', { settings, policies, inputs: {}, ephemeral }).base).toBe(
          digest(['uid', 'hash', settings && digestOf(settings), applied, ephemeral], 16),
        );
      },
    ),
    { seed: 5, numRuns: 100 },
  );
});

it('decides as it would if each record held its policies, whatever happens', () => {
  /** Stores each record whole. */
  class Plain extends World {
    saveRecords({ targets, departed }) {
      const whole = (record) =>
        JSON.stringify(record, (key, value) => (key === 'selection' ? undefined : value));
      for (const record of [...targets.flatMap((target) => target.record ?? []), ...departed])
        this.records.set(record.uid, encodeRecord(JSON.parse(whole(record)), 'ns', 1));
    }
  }
  const node = fc.constantFrom('n1', 'n2', 'n3', 'n4', 'n5');
  const [pool, text, policy] = [
    ['a', 'b'],
    ['x', 'y', 'z', 'bad'],
    ['p', 'q', 'r'],
  ].map((all) => fc.constantFrom(...all));
  const selectors = fc.constantFrom(
    [],
    [],
    [{ name: 'a' }],
    [{ labelSelector: { matchLabels: { tier: 'x' } } }],
  );
  const event = (...parts) =>
    fc.tuple(...parts.slice(0, -1)).map((args) => (world) => parts.at(-1)(world, ...args));
  const edit = (world, name, content) =>
    world.edit(name, { nodeLabelSelector: `pool=${name}`, config: files(content) });
  const setPolicy = event(policy, text, node, selectors, (world, name, content, on, resourceSelectors) =>
    world.setPolicy(name, sets(`${name} ${content}`, [on], { resourceSelectors })),
  );
  const events = fc.oneof(
    { arbitrary: setPolicy, weight: 4 },
    event(policy, (world, name) => world.policies.delete(name)),
    event(pool, text, edit),
    event(pool, text, (world, name, tier) => {
      const target = world.targets.get(name);
      if (target) world.targets.set(name, { ...target, metadata: { ...target.metadata, labels: { tier } } });
    }),
    event(pool, (world, name) => world.targets.delete(name)),
    event(node, pool, (world, name, pool) =>
      world.nodes.has(name) ? world.label(name, { pool }) : world.addNode(name, { pool }),
    ),
    event(node, (world, name) => world.deleteNode(name)),
    event(fc.constantFrom({}, {}, { paused: true }, { nodeLabelSelector: '(' }), (world, rollout) =>
      world.setStream({ rollout }),
    ),
    event(fc.constantFrom(1000, 700_000), (world, ms) => (world.now += ms)),
    event((world) => (world.memo = new Memo())),
  );
  fc.assert(
    fc.property(fc.array(fc.tuple(events, fc.nat(4)), { minLength: 25, maxLength: 25 }), (history) => {
      const [apart, whole] = [World, Plain].map((Kind) => {
        const world = new Kind(0, { rollout: {} });
        for (const [i, pool] of [...'aab'].entries()) world.addNode(`n${i + 1}`, { pool });
        for (const name of 'ab') edit(world, name, 'v1');
        return history.map(([happen, rounds]) => {
          happen(world);
          for (let i = 0; i < rounds; i++) {
            world.reconcile();
            world.stepAll();
          }
          const releases = [...world.targets.keys()].map((name) => {
            const { current, stable, halt } = world.record(name) ?? {};
            return [current?.id, stable?.id, halt];
          });
          return [releases, [...world.nodes.keys()].map((name) => world.entry(name))];
        });
      });
      expect(apart).toEqual(whole);
    }),
    { seed: 6, numRuns: 12 },
  );
});
