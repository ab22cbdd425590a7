/** The cluster's view of a changed node. A text with `kills` in it passes the probe, and turns the Node not Ready. */
import { describe, expect, it } from 'vitest';
import { PIN_ANNOTATION, RETRY_ANNOTATION } from '../../src/api/names.ts';
import { Memo } from '../../src/desired/memo.ts';
import { ephemeral, fleet, moved, restarts, readiness } from './scenes.ts';
import { files, World } from './world.ts';

const SYSTEMD = { onChange: [{ systemd: { unit: 'containerd' } }] };
const reached = (world, text) => restarts(world).filter((one) => one === text).length;
const holder = (world, text) => [...world.agents].find(([, { content }]) => content === text)[0];

/** Lets time go by in steps of 10 s, after each of which Kubernetes has noticed how the Nodes are. */
function run(world, seconds) {
  let plan = world.settle();
  for (let left = seconds; left > 0; left -= 10) {
    world.noticeAll();
    world.settle();
    world.memo = new Memo();
    plan = world.pass(10_000);
  }
  return plan;
}

function rollOut(world, text) {
  world.edit('main', { config: files(text) });
  return world.settle();
}

describe('a change that turns its Node not Ready', () => {
  it('reaches one node after a restart by systemd, which is sent back', () => {
    const world = fleet(20, {}, SYSTEMD);
    world.hasKubelets = true;
    expect(readiness(rollOut(world, 'kills')).message).toContain('must stay Ready for 1m30s');
    const first = holder(world, 'kills');
    expect(readiness(run(world, 20)).message).toContain(`1 node (${first}) suspect`);
    expect(readiness(run(world, 40))).toMatchObject({
      reason: 'Halted',
      message: expect.stringContaining(`(${first}): NodeNotReady: the Node was not Ready for 30s`),
    });
    run(world, 700);
    expect([reached(world, 'kills'), world.count('v1')]).toEqual([1, 20]);
  });

  it('is rolled back everywhere, though every node had loaded it and it was stable', () => {
    const world = fleet(6);
    const { stable } = world.record('main');
    world.kills = (content, node) => content === 'v2' && node === 'n03';
    expect(readiness(rollOut(world, 'v2')).state).toBe('ready');
    expect(readiness(run(world, 60)).reason).toBe('Halted');
    world.addNode('new');
    world.settle();
    expect([world.count('v1'), world.record('main').stable.id]).toEqual([7, stable.id]);
  });

  it('is rolled back by a controller that was away for all of the watch', () => {
    const world = fleet(3);
    rollOut(world, 'kills');
    world.now += 40_000;
    world.noticeAll();
    world.now += 600_000;
    expect(readiness(run(world, 60)).reason).toBe('Halted');
    expect(world.count('v1')).toBe(3);
  });

  it('is rolled back though the only unchanged node is down, if that was down before', () => {
    const world = fleet(4);
    world.setReady('n04', false);
    world.agents.get('n04').alive = false;
    world.pass(5000);
    rollOut(world, 'kills');
    expect(readiness(run(world, 60)).reason).toBe('Halted');
    expect(world.count('v1')).toBe(4);
  });

  it('takes a first delivery back', () => {
    const world = new World(3, { rollout: { minReady: '1m' } });
    rollOut(world, 'kills');
    expect(readiness(run(world, 60)).reason).toBe('Halted');
    expect([reached(world, 'kills'), world.count(undefined)]).toEqual([1, 3]);
  });

  it('is taken off a node that an override gave it to', () => {
    const world = fleet(2);
    world.edit('debug', { ...ephemeral('n01'), config: files('kills') });
    expect(readiness(run(world, 60), 1).reason).toBe('Halted');
    expect(world.agents.get('n01').restarts).toEqual(['v1', 'kills', 'v1']);
  });

  it('is given again on a retry', () => {
    const world = fleet(3, { minReady: '20s' });
    rollOut(world, 'kills');
    run(world, 60);
    world.kills = () => false;
    world.edit('main', {}, { [RETRY_ANNOTATION]: 'now' });
    expect(readiness(run(world, 80)).state).toBe('ready');
    expect(world.count('kills')).toBe(3);
  });

  it('stalls when two of its suspects are deleted, as by auto-repair, and not for one', () => {
    const world = fleet(5, { minReady: '1m' });
    rollOut(world, 'kills');
    for (const expected of ['RollingOut', 'NodesLost']) {
      run(world, 10);
      world.deleteNode(holder(world, 'kills'));
      expect(readiness(world.settle()).reason).toBe(expected);
    }
    run(world, 700);
    expect(world.count('v1')).toBe(3);
    world.edit('main', {}, { [RETRY_ANNOTATION]: 'now' });
    world.settle();
    expect(world.count('kills')).toBe(1);
  });
});

describe('a good change', () => {
  it.each([
    ['a kubelet holds the Lease', {}, SYSTEMD, true, 1],
    ['the node is rebooted', {}, { onChange: [{ reboot: {} }] }, true, 1],
    ['no kubelet does', {}, SYSTEMD, false, 4],
    ['minReady is 0s', { minReady: '0s' }, SYSTEMD, true, 4],
    ['a pod test has passed', { verify: [{ pod: {} }] }, SYSTEMD, true, 4],
    ['no unit is restarted', {}, { onChange: [{ signal: { process: 'app' } }] }, true, 4],
  ])('waits 90 s after the first node only if it must: %s', (_, rollout, handling, hasKubelets, early) => {
    const world = fleet(4, rollout, handling);
    world.hasKubelets = hasKubelets;
    rollOut(world, 'v2');
    world.pass(89_000);
    expect(world.count('v2')).toBe(early);
    expect(readiness(world.pass(1000)).state).toBe('ready');
  });

  it('has each node stay Ready for minReady, from its last blip', () => {
    const world = fleet(2, { minReady: '15m' });
    rollOut(world, 'v2');
    const first = holder(world, 'v2');
    for (const ready of [false, true]) {
      world.pass(20_000);
      world.setReady(first, ready);
      world.settle();
    }
    expect([readiness(world.pass(899_000)).reason, world.count('v2')]).toEqual(['RollingOut', 1]);
    world.pass(1000);
    expect(world.count('v2')).toBe(2);
  });

  it('goes on past a node that dies by chance, and leaves that alone when it returns', () => {
    const world = fleet(14, { maxUnavailable: 1, minReady: '2m' });
    rollOut(world, 'v2');
    run(world, 11 * 120);
    const [dead] = [...world.plan().nodes].find(([, { state }]) => state.progress === 'verifying');
    world.agents.get(dead).alive = false;
    world.setReady(dead, false);
    expect([readiness(run(world, 1000)).state, world.count('v2')]).toEqual(['ready', 14]);
    world.agents.get(dead).alive = true;
    world.setReady(dead, true);
    world.settle();
    expect([world.count('v2'), world.agents.get(dead).restarts]).toEqual([14, ['v1', 'v2']]);
  });

  it('is not blamed for a node that goes down after watchFor', () => {
    const world = fleet(3, { watchFor: '1m' });
    rollOut(world, 'v2');
    world.pass(60_000);
    world.setReady('n01', false);
    expect([readiness(run(world, 700)).state, world.count('v2')]).toEqual(['ready', 3]);
  });

  it('stalls on a node that stays down, and goes on if that recovers before its agent has gone back', () => {
    const world = fleet(3, { minReady: '1m', maxUnavailable: 2 });
    rollOut(world, 'v2');
    const dead = holder(world, 'v2');
    world.agents.get(dead).alive = false;
    world.setReady(dead, false);
    expect([readiness(run(world, 700)).reason, world.count('v2')]).toEqual(['ProgressDeadlineExceeded', 1]);
    world.setReady(dead, true);
    world.settle();
    world.agents.get(dead).alive = true;
    expect(readiness(run(world, 200)).state).toBe('ready');
    expect(world.agents.get(dead).restarts).toEqual(['v1', 'v2']);
  });

  it.each(['deleted', 'leaving'])('forgets a suspect that is %s', (fate) => {
    const world = fleet(3, { minReady: '20s' });
    rollOut(world, 'v2');
    const spot = holder(world, 'v2');
    world.agents.get(spot).alive = false;
    world.setReady(spot, false);
    run(world, 40);
    if (fate === 'deleted') world.deleteNode(spot);
    else world.patchNode(spot, { leaving: true });
    expect(readiness(run(world, 60)).state).toBe('ready');
    expect(world.record('main').stable.id).toBe(world.record('main').current.id);
  });

  it('is not blamed while most unchanged nodes are not Ready either', () => {
    const world = fleet(5, { minReady: '1m' });
    rollOut(world, 'v2');
    const first = holder(world, 'v2');
    for (const name of world.nodes.keys()) world.setReady(name, false);
    run(world, 300);
    for (const name of world.nodes.keys()) if (name !== first) world.setReady(name, true);
    run(world, 10);
    world.setReady(first, true);
    expect(readiness(run(world, 400)).state).toBe('ready');
    expect(restarts(world)).toEqual(Array(5).fill(['v1', 'v2']).flat());
  });

  it('is blamed though the only unchanged node has long been down', () => {
    const world = fleet(3);
    world.agents.get('n03').alive = false;
    world.setReady('n03', false);
    world.pass(3_600_000);
    rollOut(world, 'kills');
    expect([readiness(run(world, 100)).reason, world.count('v1')]).toEqual(['Halted', 3]);
  });

  it.each([
    [1, 'NodesFailed', 19],
    [2, 'Halted', 0],
  ])('that ten nodes have passed takes %i that go down as %s', (count, reason, kept) => {
    const world = fleet(20, { maxUnavailable: 10 });
    world.edit('main', { config: files('v2'), updateStrategy: { rollingUpdate: { canary: 10 } } });
    run(world, 130);
    world.kills = (content, node) => content === 'v2' && ['n19', 'n20'].slice(0, count).includes(node);
    world.edit('main', { updateStrategy: undefined });
    expect([readiness(run(world, 200)).reason, world.count('v2')]).toEqual([reason, kept]);
  });
});

describe('nodes that are not Ready', () => {
  function killed() {
    const world = fleet(3, { watchFor: '0s' });
    const { configHash } = world.record('main').stable;
    rollOut(world, 'kills');
    run(world, 10);
    for (const agent of world.agents.values()) agent.alive = false;
    return { world, configHash };
  }

  it.each(['undo', 'pin'])('are reached by an %s, which waits for them', (way) => {
    const { world, configHash } = killed();
    if (way === 'pin') world.edit('main', {}, { [PIN_ANNOTATION]: configHash });
    else world.edit('main', { config: files('v1') });
    expect(readiness(world.settle()).reason).toBe('RollingOut');
    for (const agent of world.agents.values()) agent.alive = true;
    expect([readiness(world.settle()).state, world.count('v1')]).toEqual(['ready', 3]);
  });

  it('do not make a release done by all being down', () => {
    const { world } = killed();
    rollOut(world, 'v3');
    expect(readiness(run(world, 200))).toMatchObject({ state: 'reconciling', reason: 'WaitingForAgents' });
  });

  it('do not make a policy stable that only they get', () => {
    const world = fleet(3);
    world.agents.get('n01').alive = false;
    world.setReady('n01', false);
    const plaintext = [{ path: '/files/app.conf/content', operator: 'replace', value: 'tuned' }];
    world.setPolicy('tune', { targetNodes: { nodeNames: ['n01'] }, overriders: { plaintext } });
    expect(readiness(run(world, 100)).state).toBe('reconciling');
    expect(world.record('main').stable.id).not.toBe(world.record('main').current.id);
  });

  it('get a new release last, and an undo first', () => {
    const world = fleet(3);
    world.setReady('n02', false);
    const order = [];
    world.onMove = ({ move, state }) => move.isNote || order.push(state.name);
    rollOut(world, 'v2');
    rollOut(world, 'v1');
    expect([order.length, order[2], order[3]]).toEqual([6, 'n02', 'n02']);
  });

  it('leave the way back open, though a dead suspect has the only slot', () => {
    const world = fleet(3);
    rollOut(world, 'v2');
    world.agents.get('n01').alive = false;
    world.setReady('n01', false);
    run(world, 70);
    rollOut(world, 'v1');
    run(world, 40);
    expect(world.contents()).toEqual(['v2', 'v1', 'v1']);
  });
});

describe('verify', () => {
  const POD = { verify: [{ pod: {}, timeout: '30s' }] };
  const DEADLOCK = {
    verify: [{ nodeCondition: { type: 'KernelDeadlock', status: 'False' }, timeout: '20s' }],
  };

  it('keeps a change on which no pod starts to one node', () => {
    const world = fleet(5, POD);
    expect(readiness(rollOut(world, 'no pods')).message).toContain(
      'its test pod has yet to finish: no sandbox',
    );
    expect(readiness(run(world, 40)).message).toContain(
      "VerifyFailed: its test pod didn't finish within 30s",
    );
    expect([reached(world, 'no pods'), world.count('v1'), world.testPods.size]).toEqual([1, 5, 0]);
  });

  it('holds a test that fails on the old files too against nothing, and lets it prove nothing', () => {
    const world = fleet(4, { ...POD, maxUnavailable: 4 });
    world.breaksPods = () => true;
    let most = 0;
    world.onMove = (_, plan) => (most = Math.max(most, moved(plan).length));
    rollOut(world, 'v2');
    expect([readiness(run(world, 400)).state, world.count('v2'), most]).toEqual(['ready', 4, 1]);
  });

  it('takes a pod that finds no room for no verdict, and waits for one that cannot be created', () => {
    const world = fleet(2, POD);
    world.podResult = () => ({ outcome: 'uncreated', message: 'no such RuntimeClass' });
    rollOut(world, 'v2');
    expect(readiness(run(world, 700)).message).toContain("can't be created: no such RuntimeClass");
    world.podResult = () => ({ outcome: 'refused', message: 'OutOfpods' });
    expect([readiness(world.settle()).state, restarts(world).length]).toEqual(['ready', 4]);
  });

  it('holds the rollout where the install permits no pod, and names the flag', () => {
    const world = fleet(2, POD);
    world.verifyPods = false;
    expect(readiness(rollOut(world, 'v2'))).toMatchObject({
      state: 'stalled',
      message: expect.stringContaining('--verify-pods'),
    });
    expect(world.count('v1')).toBe(2);
  });

  it.each([
    ['False', 'Halted', 0],
    ['True', 'Loaded', 3],
  ])('judges a condition that was %s before, and is True after loading, as %s', (before, reason, kept) => {
    const world = fleet(3);
    world.setStream({ rollout: DEADLOCK });
    for (const name of world.nodes.keys())
      world.patchNode(name, { conditions: { KernelDeadlock: name === 'n01' ? before : 'False' } });
    rollOut(world, 'v2');
    world.patchNode('n01', { conditions: { KernelDeadlock: 'True' } });
    expect([readiness(run(world, 60)).reason, world.count('v2')]).toEqual([reason, kept]);
  });
});

describe('a prometheus test', () => {
  const testOf = (query) => ({
    minReady: '20s',
    maxUnavailable: 4,
    verify: [{ prometheus: { query }, timeout: '30s' }],
  });
  const EMPTY = { outcome: 'empty', message: '' };
  const SERIES = { outcome: 'series', message: 'errors{}' };

  function guarded(prometheus) {
    const world = fleet(4);
    world.setStream({ rollout: testOf('errors{node="$(KCC_NODE)"}') });
    world.prometheus = prometheus;
    return world;
  }

  it('is asked once minReady has passed, about the changed node alone, and not after it has passed', () => {
    const asked = [];
    const world = guarded(({ promql }) => (asked.push(promql), EMPTY));
    rollOut(world, 'v2');
    const first = holder(world, 'v2');
    world.pass(19_000);
    expect([asked, world.count('v2')]).toEqual([[], 1]);
    world.pass(1000);
    expect([[...new Set(asked)], world.count('v2')]).toEqual([[`errors{node="${first}"}`], 2]);
    expect(run(world, 60)).toMatchObject({ queries: [] });
    expect(readiness(world.settle()).state).toBe('ready');
  });

  it('keeps a change to one node, though its series outlast the revert', () => {
    const world = guarded(({ time }) => (time && Date.parse(time) <= changedAt ? EMPTY : SERIES));
    const changedAt = world.now;
    rollOut(world, 'v2');
    expect(readiness(run(world, 40)).message).toContain('its Prometheus query returns errors{}');
    expect(readiness(run(world, 600))).toMatchObject({
      reason: 'Halted',
      message: expect.stringContaining(
        'VerifyFailed: after 30s, its Prometheus query still returns errors{}',
      ),
    });
    expect([reached(world, 'v2'), world.count('v1')]).toEqual([1, 4]);
  });

  it('passes if the series end within the timeout', () => {
    const world = guarded(() => SERIES);
    rollOut(world, 'v2');
    run(world, 40);
    world.prometheus = () => EMPTY;
    expect(world.entry(holder(world, 'v2')).watch.result).toBeUndefined();
    const first = holder(world, 'v2');
    world.settle();
    expect(world.entry(first).watch.result).toBe('Passed');
  });

  it('that failed before the change too proves nothing, and costs no restart', () => {
    const world = guarded(() => SERIES);
    let most = 0;
    world.onMove = (_, plan) => (most = Math.max(most, moved(plan).length));
    rollOut(world, 'v2');
    expect([readiness(run(world, 300)).state, world.count('v2'), most]).toEqual(['ready', 4, 1]);
    expect(restarts(world)).toHaveLength(8);
  });

  it.each([
    ['any query', () => true],
    ['the query about the time before', ({ time }) => time],
  ])('waits, and fails nothing, while Prometheus is silent on %s', (_, isSilent) => {
    const world = guarded((query) =>
      isSilent(query) ? { outcome: 'unanswered', message: 'it is down' } : SERIES,
    );
    rollOut(world, 'v2');
    expect(readiness(run(world, 900)).message).toContain('it is down');
    expect([world.record('main').halt, world.count('v2')]).toEqual([undefined, 1]);
    world.prometheus = () => EMPTY;
    expect([readiness(run(world, 100)).state, world.count('v2')]).toEqual(['ready', 4]);
  });

  it('shows a plan with no answers, such as that of a command, what the controller found', () => {
    const world = guarded(() => ({ outcome: 'invalid', message: 'parse error' }));
    rollOut(world, 'v2');
    const found = readiness(run(world, 30));
    expect(found).toMatchObject({ reason: 'InvalidQuery', message: expect.stringContaining('parse error') });
    world.queryResults.clear();
    expect(readiness(world.plan())).toEqual(found);
    expect([...world.plan().nodes.values()].filter(({ move }) => move)).toEqual([]);
    world.setStream({ rollout: testOf('corrected') });
    expect(readiness(world.plan()).reason).toBe('RollingOut');
  });

  it('holds the rollout where there is no Prometheus, and names the flag', () => {
    const world = guarded(undefined);
    expect(readiness(rollOut(world, 'v2'))).toMatchObject({
      reason: 'VerifyNotAllowed',
      message: expect.stringContaining('--prometheus-url'),
    });
    expect(world.count('v1')).toBe(4);
  });
});
