/** The log of a target's releases, the views of it, and pins to a whole release. */
import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { managerOf, slimManagers } from '../../src/api/managers.ts';
import { CHANGE_CAUSE_ANNOTATION, PIN_ANNOTATION } from '../../src/api/names.ts';
import { describeRef, timestamp } from '../../src/api/object.ts';
import { Memo } from '../../src/desired/memo.ts';
import { encodeRecord } from '../../src/desired/releases/record.ts';
import { nodeHistory } from '../../src/views/node-history.ts';
import { releaseAt, releaseDetail, releasesOf, wholeRelease } from '../../src/views/releases.ts';
import { fleet, readiness } from './scenes.ts';
import { files } from './world.ts';

const LATER = 700_000;
const path = '/files/app.conf/content';
const sets = (value, ...nodeNames) => ({
  targetNodes: { nodeNames },
  overriders: { plaintext: [{ path, operator: 'add', value }] },
});
const INPUT = {
  dataOutputs: [
    { name: 'dns', from: { apiVersion: 'v1', kind: 'ConfigMap', name: 'c' }, fieldPath: 'data.ip' },
  ],
  dataInputs: [{ valueFrom: { dataOutputName: 'dns' }, toFieldPaths: ['files["app.conf"].content'] }],
};
const source = (ip) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'c' }, data: { ip } });
const noise = (seed, bytes) => createHash('shake256', { outputLength: bytes }).update(seed).digest('base64');

function subjectIn(world) {
  const stream = world.plan();
  return { stream, target: stream.targets[0] };
}
const rows = (world) => releasesOf(subjectIn(world));
const told = (world) =>
  rows(world).map(
    ({ release, outcome, causes }) => `${release} ${outcome}: ${causes.map(({ text }) => text).join(', ')}`,
  );

/** Makes each change, and lets it roll out. */
function play(world, ...changes) {
  for (const change of changes) {
    change();
    world.settle();
    world.pass(LATER);
  }
}
const pin = (world, value) => play(world, () => world.edit('main', {}, { [PIN_ANNOTATION]: value }));

describe('the log', () => {
  it('has a row for each revision, policy, input value and handling that rolled out, and its diff', () => {
    const world = fleet(3);
    world.edit('main', { revisionHistoryLimit: 10 });
    world.source = source('10.0.0.1');
    play(
      world,
      () => world.edit('main', { config: files('v2') }),
      () => world.setPolicy('p', sets('bad', 'n01')),
      () => world.policies.delete('p'),
      () => world.setStream({ rollout: {}, ...INPUT }),
      () => (world.source = source('10.0.0.2')),
    );
    expect(told(world)).toEqual([
      '1 Complete: revision 1',
      '2 Complete: revision 2',
      '3 Halted: policy p added',
      '4 Complete: policy p removed',
      '5 Complete: handling, input dns added',
      '6 Complete: input dns',
    ]);
    expect(rows(world)[2].failure).toMatchObject({ nodes: 1, node: 'n01' });
    expect(rows(world).at(-1)).toMatchObject({ nodes: 3, roles: ['current', 'stable'] });
    const diff = (number) => releaseDetail(subjectIn(world), number).diff;
    expect(diff(2)).toContain('-    content: v1\n+    content: v2\n');
    expect(diff(3)).toMatch(/^--- \/dev\/null\n\+\+\+ b\/policy\/p\n.*value: bad/s);
    expect(diff(6)).toBe('--- a/input/dns\n+++ b/input/dns\n@@ -1,1 +1,1 @@\n-10.0.0.1\n+10.0.0.2\n');
  });

  it('has none for an edit that changes no node, or for a retry', () => {
    const world = fleet(2);
    play(
      world,
      () => world.setPolicy('p', sets('a', 'elsewhere')),
      () => world.edit('main', { config: files('bad') }),
      () => world.edit('main', {}, { 'nodeconfig.dev/retry': '1' }),
    );
    expect(told(world)).toEqual(['1 Complete: revision 1', '2 Halted: revision 2']);
  });

  it('keeps as many as revisions, and the stable one, and names the nearest of one that is gone', () => {
    const world = fleet(2);
    const times = [];
    for (let i = 2; i <= 8; i++) {
      times[i] = world.now;
      play(world, () => world.edit('main', { config: files(`bad ${i}`) }));
    }
    expect(rows(world).map(({ release }) => release)).toEqual([1, 5, 6, 7, 8]);
    const subject = subjectIn(world);
    expect(() => releaseDetail(subject, 4)).toThrow(
      `no release 4: the nearest is 5, of ${timestamp(times[5])}`,
    );
    expect(releaseDetail(subject, 5).note).toContain('release 4 is no longer stored');
    expect([times[6], times[7] - 1, world.now].map((time) => releaseAt(subject, time).release)).toEqual([
      6, 6, 8,
    ]);
    expect(() => releaseAt(subject, times[3])).toThrow(/the nearest are 1, of .*, and 5, of/);
    expect(() => releaseAt(subject, 0)).toThrow('the nearest is 1, of');
  });

  it("stays small where a release's parts are large, and then says that they are gone", () => {
    const world = fleet(1);
    world.edit('main', { revisionHistoryLimit: 50 });
    world.source = source('first');
    world.setStream({ rollout: {}, ...INPUT });
    world.fails = world.kills = () => false;
    for (let i = 0; i < 5; i++) play(world, () => (world.source = source(noise(`${i}`, 40_000))));
    for (let i = 0; i < 6; i++) play(world, () => world.setPolicy('p', sets(noise(`p${i}`, 75_000), 'n01')));
    const sizeOf = (records) => Buffer.from([...records.values()][0].binaryData.gzip, 'base64').length;
    expect(sizeOf(world.records)).toBeLessThan(200_000);
    expect(sizeOf(world.policyRecords)).toBeLessThan(320_000);
    expect(rows(world)).toHaveLength(12);
    expect(releaseDetail(subjectIn(world), 3).note).toBe('its content is no longer stored');
    expect(releaseDetail(subjectIn(world), 12).diff).toContain('+++ b/policy/p');
  });

  it('goes on from a record that version 0.1.0 wrote, and leaves that alone until the next release', () => {
    const world = fleet(1);
    const { log, ...old } = world.record('main');
    world.records.set(old.uid, encodeRecord(old, 'ns', 1));
    const { writes } = world;
    world.settle();
    expect([world.writes, told(world)]).toEqual([writes, ['1 Complete: ']]);
    play(world, () => world.edit('main', { config: files('v2') }));
    expect(told(world)).toEqual(['1 Complete: ', '2 Complete: revision 2']);
  });

  it('names the manager and the change cause of an edit, and neither of an earlier one', () => {
    const world = fleet(1);
    const fields = { 'f:spec': { 'f:config': {} } };
    const noted = { ...fields, 'f:metadata': { 'f:annotations': { [`f:${CHANGE_CAUSE_ANNOTATION}`]: {} } } };
    const entries = [];
    const editBy = (manager, fieldsV1, content) => () => {
      if (manager) entries.push({ manager, time: timestamp(world.now), fieldsV1 });
      world.edit('main', { config: files(content) }, { [CHANGE_CAUSE_ANNOTATION]: 'ticket 7' });
      world.targets.get('main').metadata.managedFields = slimManagers(entries);
    };
    play(world, editBy('flux', noted, 'v2'), editBy('kubectl-edit', fields, 'v3'), editBy('', {}, 'v4'));
    expect(rows(world).map(({ causes: [{ manager, changeCause }] }) => [manager, changeCause])).toEqual([
      [undefined, undefined],
      ['flux', 'ticket 7'],
      ['kubectl-edit', undefined],
      [undefined, undefined],
    ]);
    const managedFields = ['a', 'b'].map((manager) => ({ ...entries[0], manager }));
    expect(managerOf({ name: '', managedFields }, ['spec'], 0)).toBe('a or b');
  });
});

describe('a pin to a release', () => {
  it("gives its own number to a node's change in the second in which it began, and not to an earlier one", () => {
    const world = fleet(3);
    play(world, () => world.edit('main', { config: files('v2') }));
    world.pass(500 - (world.now % 1000) + 1000);
    const began = world.now;
    pin(world, 'release/1');
    const { ref, record } = subjectIn(world).target;
    const change = { stream: world.stream, target: describeRef(ref), release: record.current.id };
    const status = { history: [began - 1000, began].map((at) => ({ ...change, at: timestamp(at) })) };
    const snapshot = world.snapshot();
    const history = { ...snapshot.history, stateOf: () => ({ status }) };
    expect(nodeHistory({ ...snapshot, history }, 'n01').changes.map(({ release }) => release)).toEqual([
      1, 3,
    ]);
  });

  it('serves its policies whatever happens to them, also to a node that joins, until it ends', () => {
    const world = fleet(2);
    play(
      world,
      () => world.setPolicy('p', sets('a', 'n01', 'n03')),
      () => world.setPolicy('p', sets('b', 'n01', 'n03')),
      () => world.edit('main', { config: files('v2') }),
    );
    pin(world, 'release/2');
    expect(world.contents()).toEqual(['a', 'v1']);
    expect(readiness(world.plan()).message).toContain('pinned to release 2');
    play(
      world,
      () => world.setPolicy('p', sets('c', 'n02')),
      () => (world.memo = new Memo()),
      () => world.addNode('n03'),
    );
    expect(world.contents()).toEqual(['a', 'v1', 'a']);
    pin(world, undefined);
    expect(world.contents()).toEqual(['v2', 'c', 'v2']);
    expect(told(world).slice(-2)).toEqual([
      '5 Complete: pin to release 2, revision 1, policy p',
      '6 Complete: unpin, revision 2, policy p',
    ]);
  });

  it('serves its input values, even while their source is gone', () => {
    const world = fleet(1);
    world.source = source('old');
    play(
      world,
      () => world.setStream({ rollout: {}, ...INPUT }),
      () => (world.source = source('new')),
      () => (world.source = undefined),
    );
    pin(world, 'release/2');
    expect(world.contents()).toEqual(['old']);
  });

  it.each(['release/9', 'release/', 'release/x'])('%s names none, which changes no node', (value) => {
    const world = fleet(1);
    play(world, () => world.setPolicy('p', sets('a', 'n01')));
    pin(world, value);
    play(world, () => world.setPolicy('p', sets('b', 'n01')));
    expect(readiness(world.plan()).message).toContain('no such release is stored');
    expect(world.contents()).toEqual(['a']);
  });

  it('gives the nodes what they had under that release, and leaves another target to its policies', () => {
    const text = fc.constantFrom('x', 'y', 'z');
    const step = fc.oneof(
      fc.record({ content: text }),
      fc.record({
        policy: fc.constantFrom('p', 'q'),
        value: fc.option(text),
        on: fc.constantFrom('n01', 'n02'),
      }),
      fc.record({ back: fc.nat(3) }),
      fc.constant({ unpin: true }),
    );
    fc.assert(
      fc.property(fc.array(step, { minLength: 14, maxLength: 14 }), (steps) => {
        const world = fleet(2, { maxUnavailable: '100%' });
        world.addNode('n03', { pool: 'other' });
        play(world, () => world.edit('other', { nodeLabelSelector: 'pool=other', config: files('o') }));
        const had = new Map();
        let pinned;
        for (const { content, policy, value, on, back, unpin } of steps) {
          had.set(rows(world).at(-1).release, world.contents().slice(0, 2));
          if (content) play(world, () => world.edit('main', { config: files(content) }));
          if (policy)
            play(world, () =>
              value ? world.setPolicy(policy, sets(value, on, 'n03')) : world.policies.delete(policy),
            );
          if (unpin) pin(world, (pinned = undefined));
          if (back !== undefined) {
            pinned = (rows(world).at(-1 - back) ?? rows(world)[0]).release;
            pin(world, `release/${pinned}`);
          }
          if (pinned) expect(world.contents().slice(0, 2)).toEqual(had.get(pinned));
          const last = world.policies.get('q') ?? world.policies.get('p');
          expect(world.contents()[2]).toBe(last?.spec.overriders.plaintext[0].value ?? 'o');
          for (const { release } of rows(world).slice(-4))
            expect(wholeRelease(subjectIn(world), release)).toBeDefined();
        }
      }),
      { seed: 13, numRuns: 8 },
    );
  });
});
