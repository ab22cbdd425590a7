/** `kcc rollout restart`, on the planner alone. */
import { describe, expect, it } from 'vitest';
import { RETRY_ANNOTATION } from '../../src/api/names.ts';
import { Memo } from '../../src/desired/memo.ts';
import { restartProgressOf } from '../../src/views/restart.ts';
import { ephemeral, fleet, moved, readiness, waves } from './scenes.ts';
import { Site, ZONE } from './site.ts';
import { files } from './world.ts';

const WATCH_MS = 130_000;

/** Gives a function that tells how often each node's actions have run since now. */
function counter(world) {
  const before = new Map([...world.agents].map(([name, { restarts }]) => [name, restarts.length]));
  return () => [...world.agents].map(([name, { restarts }]) => restarts.length - (before.get(name) ?? 0));
}
const sum = (counts) => counts.reduce((a, b) => a + b);

function rollOut(world, text) {
  world.edit('main', { config: files(text) });
  world.settle();
  return world.pass(WATCH_MS);
}

describe('a restart', () => {
  it('starts slowly, keeps to the budget, and reaches each node once', () => {
    const world = fleet(12, { maxUnavailable: 4 });
    const runs = counter(world);
    world.restart();
    expect(readiness(world.plan()).message).toBe('12 nodes still to restart; 1 moving, 11 waiting');
    expect(waves(world)).toEqual([1, 1, 2, 4, 4]);
    world.memo = new Memo();
    expect(restartProgressOf(world.pass(WATCH_MS))).toMatchObject({
      end: 'done',
      message: 'restarted on 12 of 12 nodes',
    });
    expect([runs(), readiness(world.settle()).state]).toEqual([Array(12).fill(1), 'ready']);
  });

  it('reaches only the nodes that it names, even one under an override, which a pause then stops', () => {
    const world = fleet(3);
    world.edit('debug', ephemeral('n02'));
    world.settle();
    world.pass(WATCH_MS);
    const runs = counter(world);
    world.setStream({ rollout: { paused: true } });
    world.restart(['n02']);
    expect(restartProgressOf(world.settle()).message).toContain('on n02, Paused');
    world.setStream({ rollout: {} });
    world.settle();
    expect([runs(), world.contents()]).toEqual([
      [0, 1, 0],
      ['v1', 'debug', 'v1'],
    ]);
  });

  it('adds nothing to a join, a later change or its rollback', () => {
    const world = fleet(4, { maxUnavailable: 1 });
    world.restart();
    world.settle();
    const runs = counter(world);
    world.addNode('new');
    world.settle();
    world.pass(WATCH_MS);
    expect(runs()).toEqual([0, 0, 0, 0, 1]);
    let tries = 0;
    world.fails = (text) => text === 'v2' && ++tries === 3;
    rollOut(world, 'v2');
    rollOut(world, 'v1');
    world.pass(WATCH_MS);
    expect([sum(runs()), world.count('v1')]).toEqual([1 + 3 + 2, 5]);
  });

  it.each([
    [undefined, 1],
    ['true', 2],
  ])('is made by a change that comes first, unless it ignores when: %s', (ignoresWhen, each) => {
    const world = fleet(3);
    const runs = counter(world);
    world.restart(undefined, ignoresWhen);
    expect([restartProgressOf(rollOut(world, 'v2')).end, runs()]).toEqual(['done', Array(3).fill(each)]);
  });

  it("waits until a node's last change is no longer watched, and lets no change skip its slow start", () => {
    const world = fleet(8, { maxUnavailable: 8 });
    world.edit('main', { config: files('v2') });
    world.settle();
    world.restart();
    expect(restartProgressOf(world.settle()).message).toContain(
      'its last change is still being watched, until',
    );
    world.now += WATCH_MS;
    for (let wave = 0; wave < 3; wave++) {
      world.reconcile();
      [1, 2].forEach(() => world.stepAll());
    }
    expect(moved(world.reconcile())).toHaveLength(4);
    world.edit('main', { config: files('bad') });
    world.settle();
    expect([...world.agents.values()].filter(({ restarts }) => restarts.includes('bad'))).toHaveLength(1);
  });

  it('stops at failureThreshold, halts no release, and goes on after a retry', () => {
    const world = fleet(8, { failureThreshold: 2, maxUnavailable: 1 });
    const runs = counter(world);
    world.fails = () => true;
    world.restart();
    const plan = world.pass(WATCH_MS);
    expect(restartProgressOf(plan)).toMatchObject({
      end: 'failed',
      message: expect.stringMatching(/failed on 2 nodes .*Unhealthy.*retry NodeFileSet\/main/),
    });
    expect([readiness(plan).reason, sum(runs()), world.record('main').halt]).toEqual([
      'NodesFailed',
      2,
      undefined,
    ]);
    world.fails = () => false;
    world.edit('main', {}, { [RETRY_ANNOTATION]: '1' });
    expect([restartProgressOf(world.settle()).end, sum(runs())]).toEqual(['done', 2 + 8]);
  });

  it.each([
    ['stops being Ready', {}, (world, node) => world.setReady(node, false), 'NodeNotReady'],
    [
      'starts no pod',
      { verify: [{ pod: {}, timeout: '30s' }] },
      (world) => (world.breaksPods = () => true),
      'VerifyFailed',
    ],
  ])('fails on a node that %s, which keeps its files', (_, rollout, harm, reason) => {
    const world = fleet(4, { ...rollout, minReady: '10s' });
    world.edit('main', { config: files('v2') });
    for (let i = 0; i < 8; i++) world.pass(WATCH_MS);
    const runs = counter(world);
    world.onRestart = (node) => harm(world, node);
    world.restart();
    for (let i = 0; i < 5; i++) world.pass(40_000);
    expect(restartProgressOf(world.settle())).toMatchObject({
      end: 'failed',
      message: expect.stringContaining(reason),
    });
    expect([sum(runs()), world.count('v2')]).toEqual([1, 4]);
  });

  it("that failed on a canary's node doesn't halt its release, nor keep the node from that release's rollback", () => {
    const world = fleet(4);
    world.edit('main', { config: files('v2'), updateStrategy: { rollingUpdate: { canary: 1 } } });
    world.settle();
    world.pass(WATCH_MS);
    world.fails = (text) => text === 'v2';
    world.restart(['n01']);
    world.settle();
    expect(world.record('main').halt).toBeUndefined();
    world.edit('main', { updateStrategy: { rollingUpdate: { canary: 2 } } });
    expect([readiness(world.settle()).reason, world.count('v1')]).toEqual(['Halted', 4]);
  });

  it('is taken back from a silent agent with the files as they are, and made when it returns', () => {
    const world = fleet(2);
    rollOut(world, 'v2');
    const runs = counter(world);
    world.agents.get('n01').alive = false;
    world.restart();
    world.settle();
    world.pass(40_000);
    expect([runs(), world.entry('n01').slot]).toEqual([[0, 1], undefined]);
    world.agents.get('n01').alive = true;
    world.settle();
    expect([runs(), world.count('v2')]).toEqual([[1, 1], 2]);
  });

  it('waits for an agent that is too old', () => {
    const world = fleet(2);
    world.agents.get('n01').features = [];
    world.settle();
    const runs = counter(world);
    world.restart();
    expect(world.settle().nodes.get('n01').gate).toMatchObject({ reason: 'AgentTooOld', restart: true });
    expect(runs()).toEqual([0, 1]);
  });

  it.each([
    ['Frozen', { paused: true }],
    ['Window', { windows: [{ schedule: '0 2 * * *', duration: '1h' }] }],
  ])('waits at %s', (reason, budget) => {
    const site = new Site('aa', { app: {} });
    const [stream] = site.all;
    const runs = counter(stream);
    site.budgets.set('limit', budget);
    stream.restart();
    expect([restartProgressOf(site.settle().app).message, runs()]).toEqual([
      expect.stringContaining(reason),
      [0, 0],
    ]);
  });

  it('goes wave by wave, with its soak, and drains each node', () => {
    const site = new Site('abab', {
      app: { drain: {}, rollout: { maxUnavailable: 4, waves: { byLabel: ZONE, order: ['b'], soak: '10m' } } },
    });
    const [stream] = site.all;
    stream.release('v2 drain');
    site.rest();
    site.now += 3_600_000;
    site.cordons.length = 0;
    const runs = counter(stream);
    stream.restart(undefined, 'true');
    site.rest(9 * 60_000);
    expect(runs()).toEqual([0, 1, 0, 1]);
    site.rest();
    expect([runs(), site.cordons.length]).toEqual([[1, 1, 1, 1], 4]);
    expect([...site.nodes.values()].filter(({ cordoned }) => cordoned)).toEqual([]);
  });
});
