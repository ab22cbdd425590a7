import { describe, expect, it } from 'vitest';
import { PIN_ANNOTATION, RETRY_ANNOTATION } from '../../src/api/names.ts';
import { Memo } from '../../src/desired/memo.ts';
import { planStream } from '../../src/plan/plan.ts';
import { streamStatus } from '../../src/plan/status/stream.ts';
import { targetStatuses } from '../../src/plan/status/target.ts';
import { ephemeral, fleet, moved, restarts, readiness, waves } from './scenes.ts';
import { files, STREAM, World } from './world.ts';

describe('the budget', () => {
  it('starts with one node, and doubles up to maxUnavailable', () => {
    const world = fleet(40, { maxUnavailable: '25%' });
    world.edit('main', { config: files('v2') });
    expect(waves(world)).toEqual([1, 1, 2, 4, 8, 10, 10, 4]);
  });

  it('is absent from a stream that restarts nothing', () => {
    const world = fleet(12);
    world.setStream({ check: { command: ['true'] } });
    expect(waves(world)).toEqual([12]);
  });

  it('is there without being asked for, once a change restarts something', () => {
    const world = fleet(12);
    world.setStream({ onChange: [{ signal: { process: 'app' } }] });
    expect(waves(world)).toEqual(Array(12).fill(1));
    expect(restarts(world)).toEqual(Array(12).fill('v1'));
  });

  it("takes a percentage of each target's nodes too", () => {
    const world = fleet(40, { maxUnavailable: '50%' });
    for (const node of [...world.nodes.keys()].slice(0, 10)) world.label(node, { pool: 'a' });
    world.edit('a', { nodeLabelSelector: 'pool=a', config: files('a1') });
    world.settle();
    world.targets.delete('a');
    world.pass(0);
    world.now += 10_000;
    expect(waves(world)).toEqual([1, 1, 2, 3, 1, 1, 1]);
  });

  it('starts slowly when a policy changes only a few nodes of a large target', () => {
    const world = fleet(30, { maxUnavailable: 10 });
    const plaintext = [{ path: '/files/app.conf/content', operator: 'replace', value: 'tuned' }];
    world.setPolicy('tune', {
      targetNodes: { nodeNames: ['n01', 'n02', 'n03', 'n04'] },
      overriders: { plaintext },
    });
    expect(waves(world)).toEqual([1, 1, 2]);
  });

  it('moves only the nodes that rollout.nodeLabelSelector selects', () => {
    const world = fleet(3);
    world.setStream({ rollout: { nodeLabelSelector: 'drained' } });
    world.edit('main', { config: files('v2') });
    expect(readiness(world.settle()).reason).toBe('NotSelected');
    world.label('n02', { drained: '' });
    world.settle();
    expect(world.contents()).toEqual(['v1', 'v2', 'v1']);
  });

  it('lets a node that holds a slot take a fix at once', () => {
    const world = fleet(5, { maxUnavailable: 1 });
    world.edit('main', { config: files('v2') });
    const [first] = moved(world.reconcile());
    world.step(first);
    world.edit('main', { config: files('v3') });
    expect(moved(world.reconcile())).toEqual([first]);
  });

  it('gives a joining node the stable release at once, while every slot is taken', () => {
    const world = fleet(5, { maxUnavailable: 1 });
    world.edit('main', { config: files('v2') });
    world.reconcile();
    world.addNode('new');
    world.reconcile();
    [1, 2].forEach(() => world.step('new'));
    expect(world.agents.get('new').content).toBe('v1');
    world.settle();
    expect(world.count('v2')).toBe(6);
  });

  it('moves a node onto and off an override during a pause', () => {
    const world = fleet(3);
    world.setStream({ rollout: { paused: true } });
    world.edit('main', { config: files('v2') });
    world.edit('debug', ephemeral('n02'));
    world.settle();
    expect(world.contents()).toEqual(['v1', 'debug', 'v1']);
    world.pass(600_000);
    expect(world.contents()).toEqual(['v1', 'v1', 'v1']);
  });

  it('takes a node straight to the newest edit of its override during a pause', () => {
    const world = fleet(1);
    world.setStream({ rollout: { paused: true } });
    world.edit('debug', ephemeral('n01'));
    world.settle();
    world.edit('debug', { config: files('d2') });
    world.reconcile();
    world.step('n01');
    world.edit('debug', { config: files('d3') });
    world.settle();
    expect(restarts(world)).toEqual(['v1', 'debug', 'd2', 'd3']);
  });

  it('restarts nothing when a target is deleted, and returns under another name with a canary', () => {
    const world = fleet(4);
    world.targets.delete('main');
    expect(world.pass(0).wakeAt).toBe(world.now + 10_000);
    world.pass(9000);
    world.edit('renamed', { config: files('v1'), updateStrategy: { rollingUpdate: { canary: 1 } } });
    world.pass(60_000);
    expect(restarts(world)).toEqual(Array(4).fill('v1'));
    expect(world.entry('n04').source.name).toBe('renamed');
  });

  it('removes the files of a deleted target within the budget, and then its record, revisions and bundles', () => {
    const world = fleet(4, { maxUnavailable: 2 });
    world.targets.delete('main');
    world.settle();
    world.now += 10_000;
    expect(moved(world.reconcile())).toHaveLength(2);
    world.settle();
    expect(world.count(undefined)).toBe(4);
    expect([world.entry('n01'), world.records.size, world.revisions.size, world.bundles.size]).toEqual([
      undefined,
      0,
      0,
      0,
    ]);
  });

  it('leaves the files when deletionPolicy turns to Keep just as the target is deleted', () => {
    const world = fleet(4);
    world.setStream({ rollout: {}, deletionPolicy: 'Keep' });
    world.targets.delete('main');
    world.settle();
    world.pass(10_000);
    expect([world.count('v1'), restarts(world).length, world.records.size]).toEqual([4, 4, 0]);
  });

  it('leaves files whose source it has no record of', () => {
    const world = fleet(2);
    world.targets.clear();
    world.records.clear();
    world.pass(60_000);
    expect(world.contents()).toEqual(['v1', 'v1']);
  });

  it('takes on what the agents have, with no slot, when the NodeConfigStates are lost', () => {
    const world = fleet(6, { maxUnavailable: 1 });
    world.states.clear();
    world.reconcile();
    world.stepAll();
    expect(moved(world.reconcile())).toHaveLength(6);
    expect(restarts(world)).toHaveLength(6);
  });
});

describe('a release that one node of five has loaded', () => {
  function begun(spec = {}) {
    const world = fleet(5);
    const { stable } = world.record('main');
    world.edit('main', { config: files('v2'), ...spec });
    const [first] = moved(world.reconcile());
    [1, 2].forEach(() => world.step(first));
    const others = [...world.nodes.keys()].filter((name) => name !== first);
    return { world, first, others, isStable: () => world.record('main').stable.id !== stable.id };
  }

  it('is not stable for NodeConfigStates being lost, and so can still halt', () => {
    const { world, first, isStable } = begun();
    world.fails = (content, node) => content === 'v2' && node !== first;
    world.states.clear();
    world.reconcile();
    world.step(first);
    [1, 2].forEach(() => world.reconcile());
    expect(isStable()).toBe(false);
    expect(readiness(world.settle()).reason).toBe('Halted');
    expect(restarts(world).filter((content) => content === 'v2')).toHaveLength(2);
  });

  it('is stable once the agents of the others have had their time to report', () => {
    const { world, others, isStable } = begun();
    for (const name of others) {
      world.states.delete(name);
      world.agents.get(name).alive = false;
    }
    const { wakeAt } = world.settle();
    expect([isStable(), wakeAt - world.now]).toEqual([false, 30_000]);
    world.pass(30_000);
    expect(isStable()).toBe(true);
  });

  it('stays a canary when the other nodes are down for a while', () => {
    const { world, others } = begun({ updateStrategy: { rollingUpdate: { canary: 1 } } });
    for (const ready of [false, true]) {
      for (const name of others) world.setReady(name, ready);
      world.pass(60_000);
    }
    expect(world.count('v2')).toBe(1);
  });
});

describe('after etcd is restored', () => {
  function restored(world) {
    const restore = world.backUp();
    world.edit('main', { config: files('v2') });
    world.settle();
    restore();
    world.stepAll();
    return world;
  }

  it('takes the nodes back within the budget', () => {
    const world = restored(fleet(5, { maxUnavailable: 2 }));
    world.reconcile();
    expect([moved(world.plan()), readiness(world.plan()).state]).toEqual([[], 'reconciling']);
    world.stepAll();
    expect(waves(world)).toEqual([1, 1, 2, 1]);
    expect(world.count('v1')).toBe(5);
  });

  it('restarts nothing if the lost edit is made again in time', () => {
    const world = restored(fleet(5));
    world.edit('main', { config: files('v2') });
    expect(readiness(world.settle()).reason).toBe('Loaded');
    expect(restarts(world)).toEqual(Array(5).fill(['v1', 'v2']).flat());
  });

  it('takes back the nodes of a stream without a budget', () => {
    const world = new World(3);
    world.edit('main', { config: files('v1') });
    world.settle();
    restored(world).settle();
    expect(world.count('v1')).toBe(3);
  });
});

describe('down and silent nodes', () => {
  it('passes over a node that is down, and gives it the change once it is back', () => {
    const world = fleet(3);
    world.agents.get('n01').alive = false;
    world.setReady('n01', false);
    world.edit('main', { config: files('v2') });
    expect(readiness(world.settle())).toMatchObject({
      state: 'ready',
      message: 'loaded on 2 of 2 nodes; 1 more not Ready',
    });
    expect(world.record('main').stable.id).toBe(world.record('main').current.id);
    world.pass(60_000);
    world.agents.get('n01').alive = true;
    world.setReady('n01', true);
    world.settle();
    expect(world.count('v2')).toBe(3);
  });

  it('takes back a move that goes unacknowledged for 30 s, and offers it again', () => {
    const world = fleet(3);
    world.edit('main', { config: files('v2') });
    const [dead] = moved(world.reconcile());
    world.agents.get(dead).alive = false;
    world.pass(29_000);
    expect(world.count('v2')).toBe(0);
    world.pass(2000);
    expect(world.count('v2')).toBe(2);
    expect(world.entry(dead)).toMatchObject({ source: { revision: 1 }, missed: {} });
    world.pass(200_000);
    expect(world.entry(dead).source.revision).toBe(2);
    world.pass(31_000);
    world.agents.get(dead).alive = true;
    world.settle();
    expect(world.count('v2')).toBe(3);
  });

  it('leaves no entry behind when a first delivery is taken back, and its target is deleted', () => {
    const world = new World(1, { rollout: {} });
    world.settle();
    world.agents.get('n01').alive = false;
    world.edit('main', { config: files('v1') });
    world.settle();
    world.pass(31_000);
    expect(world.entry('n01').missed).toBeDefined();
    world.targets.clear();
    world.settle();
    expect(world.entry('n01')).toBeUndefined();
  });

  it('keeps the slot of a node that goes silent after acknowledging, stalls, and never rolls back', () => {
    const world = fleet(20, { maxUnavailable: 5 });
    world.edit('main', { config: files('v2') });
    world.reconcile();
    [1, 2].forEach(() => world.stepAll());
    const [silent] = moved(world.reconcile());
    world.step(silent);
    world.agents.get(silent).alive = false;
    const plan = world.pass(700_000);
    expect(readiness(plan)).toMatchObject({
      reason: 'ProgressDeadlineExceeded',
      message: expect.stringContaining(silent),
    });
    expect(world.count('v2')).toBe(1);
    world.deleteNode(silent);
    world.settle();
    expect(world.count('v2')).toBe(19);
  });

  it('waits for the last node if it stops being Ready after acknowledging', () => {
    const world = fleet(1);
    world.edit('main', { config: files('v2') });
    world.reconcile();
    world.step('n01');
    world.agents.get('n01').alive = false;
    world.setReady('n01', false);
    expect(readiness(world.settle()).reason).toBe('RollingOut');
  });

  it('stalls on a node that goes down while its bound pod is replaced, and names it', () => {
    const world = fleet(3);
    world.pods.set('v2', { state: 'waiting', message: 'no Ready pod yet' });
    world.edit('main', { config: files('v2') });
    const [lost] = moved(world.reconcile());
    world.settle();
    world.agents.get(lost).alive = false;
    world.setReady(lost, false);
    world.settle();
    world.pass(30_000);
    expect(readiness(world.pass(700_000))).toMatchObject({
      reason: 'ProgressDeadlineExceeded',
      message: expect.stringContaining(lost),
    });
    expect(world.count('v2')).toBe(1);
  });
});

describe('a failure', () => {
  it('is not what a refused eviction is, however long it lasts', () => {
    const world = fleet(3);
    world.pods.set('v2', { state: 'blocked', message: 'a disruption budget refuses' });
    world.edit('main', { config: files('v2') });
    world.settle();
    expect(readiness(world.pass(3_600_000))).toMatchObject({ state: 'reconciling', reason: 'Blocked' });
    expect(world.count('v2')).toBe(1);
  });

  it('reaches one node, and the halt outlives the controller', () => {
    const world = fleet(10, { maxUnavailable: 5 });
    world.edit('main', { config: files('bad') });
    world.settle();
    world.memo = new Memo();
    const plan = world.pass(3_600_000);
    expect(restarts(world).filter((text) => text === 'bad')).toHaveLength(1);
    expect(readiness(plan)).toMatchObject({
      state: 'stalled',
      reason: 'Halted',
      message: expect.stringContaining('Unhealthy: no answer'),
    });
    expect(streamStatus(plan).conditions).toContainEqual(
      expect.objectContaining({ type: 'Stalled', reason: 'Halted' }),
    );
  });

  it('stays halted when the stream loses its budget, until a retry', () => {
    const world = fleet(4);
    world.fails = (content) => content === 'v2';
    world.edit('main', { config: files('v2') });
    world.settle();
    world.setStream({});
    expect([readiness(world.settle()).reason, restarts(world).length]).toEqual(['Halted', 5]);
    world.fails = () => false;
    world.edit('main', {}, { [RETRY_ANNOTATION]: 'now' });
    world.settle();
    expect(world.count('v2')).toBe(4);
  });

  function failingLate(rollout) {
    const world = fleet(6, rollout);
    world.fails = (content) => content === 'v2' && world.count('v2') === 3;
    world.edit('main', { config: files('v2') });
    world.settle();
    return world;
  }

  it('on a later node rolls every node back', () => {
    const world = failingLate({ maxUnavailable: 1 });
    expect(restarts(world).filter((text) => text === 'v2')).toHaveLength(4);
    expect(world.count('v1')).toBe(6);
  });

  it('leaves the others as they are without autoRollback', () => {
    expect(failingLate({ maxUnavailable: 1, autoRollback: false }).count('v2')).toBe(3);
  });

  it('removes no files when what the nodes had is gone, as after a reinstall', () => {
    const world = fleet(4);
    for (const store of [world.records, world.revisions, world.bundles]) store.clear();
    world.fails = (content) => content === 'v2' && world.count('v2') === 2;
    world.edit('main', { config: files('v2') });
    expect(readiness(world.settle()).reason).toBe('Halted');
    expect(world.contents().sort()).toEqual(['v1', 'v1', 'v2', 'v2']);
  });

  it('is tried again on retry', () => {
    const world = failingLate({ maxUnavailable: 1 });
    world.fails = () => false;
    world.edit('main', {}, { [RETRY_ANNOTATION]: 'now' });
    expect(readiness(world.settle()).state).toBe('ready');
    expect(world.count('v2')).toBe(6);
  });

  it('ends with no manual step when the edit is reverted', () => {
    const world = fleet(4);
    world.edit('main', { config: files('bad') });
    world.settle();
    world.edit('main', { config: files('v1') });
    expect(readiness(world.settle())).toMatchObject({ state: 'ready', message: 'loaded on 4 of 4 nodes' });
    expect(restarts(world)).toHaveLength(5);
  });

  it('halts only at failureThreshold', () => {
    const world = fleet(10, { failureThreshold: '30%' });
    world.edit('main', { config: files('bad') });
    world.settle();
    expect(world.record('main').halt.failedNodes).toBe(3);
  });

  it('no longer shows once its node waits for a fix, or is down meanwhile', () => {
    const world = fleet(6, { failureThreshold: 3 });
    world.edit('main', { config: files('bad') });
    const failed = [...world.settle().nodes].find(([, { phase }]) => phase === 'failed')[0];
    world.setReady(failed, false);
    world.agents.get(failed).alive = false;
    world.edit('main', { config: files('v3') });
    const plan = world.reconcile();
    expect(readiness(plan).reason).toBe('RollingOut');
    expect(streamStatus(plan)).toMatchObject({ movingNodes: 1, waitingNodes: 5, failedNodes: 0 });
    expect(readiness(world.settle()).state).toBe('ready');
  });

  it('of a new target sends its nodes back to the one that they came from', () => {
    const world = fleet(4);
    for (const node of world.nodes.keys()) world.label(node, { pool: 'a' });
    world.fails = (content) => content === 'a1' && world.count('a1') === 2;
    world.edit('a', { nodeLabelSelector: 'pool=a', config: files('a1') });
    world.settle();
    expect(world.contents()).toEqual(Array(4).fill('v1'));
  });

  it('leaves a node what it had before an override, though no release ever was stable', () => {
    const world = new World(3, { rollout: { failureThreshold: 2 } });
    world.fails = (content, node) => content === 'bad' || node === 'n03';
    world.edit('main', { config: files('${{ node.name }}', { template: true }) });
    world.settle();
    world.edit('debug', ephemeral('n01'));
    world.settle();
    world.edit('main', { config: files('bad') });
    expect(readiness(world.settle()).reason).toBe('Halted');
    world.pass(700_000);
    expect(world.contents()).toEqual(['n01', 'n02', undefined]);
  });

  it.each([
    ['no bundle', { deletionPolicy: 'Keep' }, { remove: true }],
    ['Observe mode', { mode: 'Observe' }, { bundle: expect.any(String) }],
  ])(
    'of a first delivery has the nodes put back what they had, when they go back to %s',
    (_, before, entry) => {
      const world = new World(3, { rollout: {}, ...before });
      world.edit('main', { config: files('v1') });
      if (before.mode) world.pass(5000);
      world.setStream({ rollout: {}, deletionPolicy: 'Keep' });
      world.edit('main', { config: files('v2') });
      world.fails = (content) => content === 'v2' && world.count('v2') > 0;
      const entries = [];
      world.onMove = ({ move }) => move.entry && !move.isNote && entries.push(move.entry);
      expect(readiness(world.settle()).reason).toBe('Halted');
      expect(entries.map(({ undo }) => undo)).toEqual([undefined, undefined, true]);
      expect(entries[2]).toMatchObject(entry);
      expect(world.count('v2')).toBe(0);
    },
  );

  it('on a path that another stream has keeps the slot, and halts nothing', () => {
    const world = fleet(3);
    world.edit('main', { config: files('v2') });
    const [first] = moved(world.reconcile());
    world.step(first);
    const { status, ...state } = world.states.get(first);
    const streams = [{ ...status.streams[0], phase: 'Failed', reason: 'PathConflict' }];
    world.states.set(first, { ...state, status: { ...status, streams } });
    const plan = world.reconcile();
    expect([moved(plan), readiness(plan).reason]).toEqual([[], 'NodesFailed']);
    world.settle();
    expect(world.count('v2')).toBe(3);
  });

  it('of a policy says so, and not that the config is at fault', () => {
    const world = fleet(2);
    const plaintext = [{ path: '/files/app.conf/content', operator: 'replace', value: 'bad' }];
    world.setPolicy('p', { overriders: { plaintext } });
    expect(readiness(world.settle()).message).toMatch(
      /^a change of the ConfigStream or a policy for NodeFileSet.main is halted/,
    );
  });

  it('of a removal stops it, until deletionPolicy is Keep', () => {
    const world = fleet(5);
    world.failsRemoval = true;
    world.targets.delete('main');
    world.settle();
    expect(streamStatus(world.pass(10_000))).toMatchObject({ failedNodes: 1, waitingNodes: 4 });
    world.setStream({ rollout: {}, deletionPolicy: 'Keep' });
    expect(streamStatus(world.settle()).nodes).toBe(0);
    expect([world.count('v1'), restarts(world).length]).toEqual([5, 6]);
  });

  it('of a removal is retried by an annotation of the ConfigStream, once for each value', () => {
    const world = fleet(3);
    const retry = (token) => {
      world.configStream.metadata.annotations = { [RETRY_ANNOTATION]: token };
      return streamStatus(world.settle());
    };
    world.failsRemoval = true;
    world.targets.delete('main');
    world.settle();
    expect(streamStatus(world.pass(10_000)).conditions[0].message).toContain('retry configstream/app');
    expect([retry('1').failedNodes, restarts(world).length]).toEqual([1, 5]);
    world.failsRemoval = false;
    expect([retry('1').failedNodes, retry('2').nodes, world.count('v1')]).toEqual([1, 0, 0]);
  });

  it('of a stable release is only reported, even after its target is renamed', () => {
    const world = fleet(4);
    world.fails = (_, node) => node === 'odd';
    world.addNode('odd');
    expect(readiness(world.settle()).reason).toBe('NodesFailed');
    world.targets.delete('main');
    world.edit('renamed', { config: files('v1') });
    world.pass(60_000);
    expect(world.record('renamed').halt).toBeUndefined();
    expect(world.count('v1')).toBe(4);
  });

  it('of a bound pod halts and rolls back whatever the threshold, since that node has not reverted', () => {
    const world = fleet(4, { failureThreshold: 3 });
    world.pods.set('v2', { state: 'failed', message: 'the pod crash-loops' });
    world.edit('main', { config: files('v2') });
    expect(readiness(world.settle()).message).toContain('the pod crash-loops');
    expect([...world.agents.values()].map((agent) => agent.restarts.join()).sort()).toEqual([
      'v1',
      'v1',
      'v1',
      'v1,v2,v1',
    ]);
  });

  describe('with a data input', () => {
    const from = { apiVersion: 'v1', kind: 'ConfigMap', namespace: 'default', name: 'source' };
    function fed() {
      const world = new World(4, {
        rollout: {},
        dataOutputs: [{ name: 'mode', from, fieldPath: 'data.mode' }],
        dataInputs: [{ valueFrom: { dataOutputName: 'mode' }, toFieldPaths: ["files['app.conf'].mode"] }],
      });
      world.source = { metadata: { name: 'source' }, data: { mode: '0600' } };
      world.edit('main', { config: files('v1') });
      world.settle();
      return world;
    }

    it('is not ended by a new value when the revision failed', () => {
      const world = fed();
      world.edit('main', { config: files('bad') });
      world.settle();
      world.source = { metadata: { name: 'source' }, data: { mode: '0640' } };
      expect(readiness(world.settle()).reason).toBe('Halted');
      expect(restarts(world)).toHaveLength(5);
    });

    it('is ended by a new value when a value failed', () => {
      const world = fed();
      world.fails = () => world.source.data.mode === '0000';
      world.source = { metadata: { name: 'source' }, data: { mode: '0000' } };
      expect(readiness(world.settle()).reason).toBe('Halted');
      world.source = { metadata: { name: 'source' }, data: { mode: '0640' } };
      expect(readiness(world.settle()).state).toBe('ready');
    });

    it('holds the stream while the source is missing, and lets an override through', () => {
      const world = fed();
      world.source = undefined;
      world.edit('main', { config: files('v2') });
      world.edit('debug', ephemeral('n01'));
      expect(readiness(world.settle()).reason).toBe('DependencyUnsatisfied');
      expect(world.contents()).toEqual(['debug', 'v1', 'v1', 'v1']);
    });
  });

  it('of 1,000 nodes, with long messages, keeps every status small', () => {
    const world = new World(1000);
    world.edit('main', { config: files('bad') });
    world.settle();
    for (const { status } of world.states.values()) status.streams[0].message = 'x'.repeat(20_000);
    const plan = world.reconcile();
    expect(streamStatus(plan).failedNodes).toBe(1000);
    expect(readiness(plan).message).toContain('and 990 more');
    for (const status of [streamStatus(plan), ...targetStatuses(plan).values()])
      expect(JSON.stringify(status).length).toBeLessThan(4000);
  });
});

describe('revisions', () => {
  const canary = (count) => ({ updateStrategy: { rollingUpdate: { canary: count } } });
  const numbers = (world) =>
    [...world.revisions.values()].map(({ revision }) => revision).sort((a, b) => a - b);
  function unbudgeted(count) {
    const world = new World(count);
    world.edit('main', { config: files('v1'), revisionHistoryLimit: 1 });
    world.settle();
    return world;
  }

  it("go to a canary in order of name, with Katalyst's four counts", () => {
    const world = unbudgeted(5);
    world.edit('main', { config: files('v2'), ...canary('50%') });
    const [status] = targetStatuses(world.settle()).values();
    expect(world.contents()).toEqual(['v2', 'v2', 'v1', 'v1', 'v1']);
    expect(status).toMatchObject({
      targetNodes: 5,
      canaryNodes: 2,
      updatedTargetNodes: 2,
      updatedNodes: 2,
      latestRevision: 2,
    });
    expect(status.revisions.map(({ revision, nodes }) => [revision, nodes])).toEqual([
      [2, 2],
      [1, 3],
    ]);
  });

  it('give a node that joins during a canary the stable one, though its name comes first', () => {
    const world = unbudgeted(3);
    world.edit('main', { config: files('v2'), ...canary(1) });
    world.settle();
    world.addNode('a-new');
    world.settle();
    expect(world.contents()).toEqual(['v2', 'v1', 'v1', 'v1']);
  });

  it("don't become stable while the only node outside the canary is on an override", () => {
    const world = fleet(2);
    world.edit('main', { config: files('v2'), ...canary(1) });
    world.settle();
    world.edit('debug', ephemeral('n02'));
    world.settle();
    world.pass(700_000);
    expect(world.contents()).toEqual(['v2', 'v1']);
  });

  it('reach no further node while the canary is on an override', () => {
    const world = unbudgeted(2);
    world.edit('main', { config: files('v2'), ...canary(1) });
    world.settle();
    world.edit('debug', ephemeral('n01'));
    world.settle();
    world.pass(700_000);
    expect(restarts(world)).toEqual(['v1', 'v2', 'debug', 'v2', 'v1']);
  });

  it('leave a node to the next candidate when there is no stable one', () => {
    const world = unbudgeted(3);
    world.edit('first', { nodeLabelSelector: '!x', config: files('f1'), ...canary(1) });
    world.edit('main', { config: files('v2') });
    world.settle();
    expect(world.contents()).toEqual(['f1', 'v2', 'v2']);
  });

  it('stop spreading while paused, and a pin overrides that', () => {
    const world = unbudgeted(3);
    const { configHash } = world.record('main').lastValid;
    world.edit('main', { config: files('v2'), ...canary(2) });
    world.settle();
    world.edit('main', { paused: true, ...canary(3) });
    expect(readiness(world.settle()).reason).toBe('Paused');
    expect(world.contents()).toEqual(['v2', 'v2', 'v1']);
    world.edit('main', {}, { [PIN_ANNOTATION]: configHash });
    expect(readiness(world.settle()).reason).toBe('Pinned');
    expect(world.contents()).toEqual(['v1', 'v1', 'v1']);
  });

  it('keep serving a pin when it is edited to a hash that no revision has', () => {
    const world = unbudgeted(1);
    const { configHash } = world.record('main').lastValid;
    world.edit('main', { config: files('v2') }, { [PIN_ANNOTATION]: configHash });
    world.settle();
    world.edit('main', {}, { [PIN_ANNOTATION]: 'typo' });
    expect(readiness(world.settle()).message).toContain('no revision has that config hash');
    expect(world.contents()).toEqual(['v1']);
  });

  it('reuse an old config under the next number', () => {
    const world = unbudgeted(1);
    const [name] = world.revisions.keys();
    for (const text of ['v2', 'v1']) {
      world.edit('main', { config: files(text) });
      world.settle();
    }
    expect([numbers(world), world.revisions.get(name).revision]).toEqual([[2, 3], 3]);
  });

  it('are pruned beyond the limit, but for the one that a slow node still has, and its bundle', () => {
    const world = unbudgeted(2);
    const { bundle } = world.entry('n02');
    world.agents.get('n02').alive = false;
    for (const text of ['v2', 'v3', 'v4', 'v5']) {
      world.edit('main', { config: files(text) });
      world.settle();
    }
    expect([numbers(world), world.bundles.has(bundle), world.bundles.size]).toEqual([[1, 4, 5], true, 2]);
    world.agents.get('n02').alive = true;
    world.settle();
    expect([numbers(world), world.bundles.size]).toEqual([[4, 5], 1]);
  });

  it('raise collisionCount when their name is taken', () => {
    const world = unbudgeted(1);
    world.edit('main', { config: files('v2') });
    const { name } = world.plan().targets[0].revisions.at(-1);
    world.revisions.set(name, { metadata: { name }, revision: 7, data: {} });
    const [status] = targetStatuses(world.settle()).values();
    expect([status.collisionCount, world.contents()]).toEqual([1, ['v2']]);
  });
});

describe('work follows the change', () => {
  it('resolves one node for a label edit, and none for a report', () => {
    const world = fleet(50);
    const { resolved } = world.memo;
    world.edit('main', { config: files('v2') });
    world.settle();
    expect(world.memo.resolved).toBe(resolved);
    world.label('n07', { pool: 'a' });
    world.settle();
    expect(world.memo.resolved).toBe(resolved + 1);
  });

  it('picks rendering up where its time ran out, and repeats no step', () => {
    const [whole, sliced] = [fleet(10), fleet(10)];
    for (const world of [whole, sliced])
      world.edit('main', { config: files('${{ node.name }}', { template: true }) });
    let steps = 0;
    whole.memo.within({ isOver: () => !++steps }, () => whole.plan());
    const fourSteps =
      (asked = 0) =>
      () =>
        ++asked > 4;
    const tries = Array.from({ length: Math.ceil(steps / 4) }, () =>
      sliced.memo.within({ isOver: fourSteps() }, () => sliced.plan()),
    );
    expect(tries.filter(Boolean)).toEqual([tries.at(-1)]);
    expect(tries.length).toBeGreaterThan(2);
    expect(tries.at(-1).nodes.get('n10').rendered.bundle.files[0].content.toString()).toBe('n10');
  });

  it('renders nodes with equal inputs once', () => {
    const plan = fleet(50).plan();
    expect(new Set([...plan.nodes.values()].map(({ rendered }) => rendered.bundle)).size).toBe(1);
  });

  it.each([
    [256, 'ready'],
    [257, 'held'],
  ])('takes a release of %i MiB of distinct bundles as %s', (nodes, phase) => {
    const world = new World();
    for (let i = 0; i < nodes; i++) world.addNode(`n${1000 + i}`);
    world.edit('main', { config: files(`${'x'.repeat(2 ** 20 - 5)}\${{ node.name }}`, { template: true }) });
    const plan = planStream({ ...world.snapshot(), history: undefined }, STREAM, world.now);
    expect(new Set([...plan.nodes.values()].map((node) => node.phase))).toEqual(new Set([phase]));
    if (phase === 'held') expect(readiness(plan).message).toContain('limit of 256 MiB');
  });
});

describe('a new install over the files of an earlier one', () => {
  const canary = { updateStrategy: { rollingUpdate: { canary: 1 } } };

  it.each([
    ['pinned', {}, true, 'v1'],
    ['paused', { paused: true }, false, 'v1'],
    ['in a canary', canary, false, 'v2'],
    ['invalid', { nodeLabelSelector: 'pool in' }, false, 'v1'],
  ])("moves no node to another target's files while its own is %s", (_, spec, pinned, first) => {
    const world = fleet(3);
    for (const node of ['n01', 'n02']) world.label(node, { pool: 'a' });
    world.edit('main', { config: files('global') });
    world.edit('pool', { nodeLabelSelector: 'pool=a', config: files('v1') });
    world.settle();
    const pin = pinned ? { [PIN_ANNOTATION]: world.record('pool').stable.configHash } : {};
    world.edit('pool', { config: files('v2'), ...spec }, pin);
    world.settle();
    const before = restarts(world);

    for (const store of [world.states, world.records, world.revisions, world.bundles]) store.clear();
    const plan = world.pass(60_000);
    expect([world.contents(), restarts(world)]).toEqual([[first, 'v1', 'global'], before]);
    expect(plan.nodes.get('n03').phase).toBe('ready');

    world.edit(
      'pool',
      { nodeLabelSelector: 'pool=a', paused: false, updateStrategy: undefined },
      { [PIN_ANNOTATION]: '' },
    );
    world.settle();
    expect(world.contents()).toEqual(['v2', 'v2', 'global']);
  });
});
