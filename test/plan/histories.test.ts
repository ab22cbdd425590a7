/** Rollouts that something else happens to: an edit, a new node, a rename, a full disk. */
import { describe, expect, it } from 'vitest';
import { RETRY_ANNOTATION } from '../../src/api/names.ts';
import { streamStatus } from '../../src/plan/status/stream.ts';
import { fleet, moved, restarts, readiness, waves } from './scenes.ts';
import { files, World } from './world.ts';

const SIGNAL = { onChange: [{ signal: { process: 'app' } }] };
const perNode = (text) => files(`${text} \${{ node.name }}`, { template: true });
const versions = (world) => world.contents().map((text) => text?.split(' ')[0]);
const policy = (targetNodes, path = '/files/app.conf/mode', value = '0600') => ({
  targetNodes,
  overriders: { plaintext: [{ path, operator: 'add', value }] },
});

/** Lets so many more nodes take what they should, one at a time. */
function advance(world, nodes) {
  for (let i = 0; i < nodes; i++) {
    world.reconcile();
    [1, 2].forEach(() => world.stepAll());
  }
}

describe('a policy in the middle of a rollout', () => {
  it.each([
    ['no node', { nodeNames: ['nobody'] }, true],
    ['one node', { nodeNames: ['n01'] }, false],
  ])('that matches %s lets every node go back from a revision that fails', (_, nodes, isSameRelease) => {
    const world = fleet(6);
    world.edit('main', { config: perNode('v2') });
    advance(world, 3);
    const { id } = world.record('main').current;
    world.setPolicy('p', policy(nodes));
    world.fails = (text, node) => text.startsWith('v2') && world.agents.get(node).content === 'v1';
    expect(readiness(world.settle()).reason).toBe('Halted');
    expect([versions(world), world.record('main').current.id === id]).toEqual([
      Array(6).fill('v1'),
      isSameRelease,
    ]);
  });

  it('that changes no node ends no halt, and reaches a node that joins', () => {
    const world = fleet(3);
    world.setPolicy('p', policy({ nodeNames: ['new'] }, '/files/app.conf/content', 'tuned'));
    world.settle();
    world.edit('main', { config: perNode('bad') });
    world.settle();
    const { halt } = world.record('main');
    world.setPolicy('q', policy({ nodeNames: ['nobody'] }));
    world.pass(5000);
    expect(world.record('main').halt).toEqual(halt);
    world.addNode('new');
    world.settle();
    expect(world.contents()).toEqual(['v1', 'v1', 'v1', 'tuned']);
  });

  it('that changed no node when it came is a new release when it goes', () => {
    const world = fleet(3);
    world.setPolicy('p', policy({ nodeNames: ['new'] }, '/files/app.conf/content', 'tuned'));
    world.settle();
    world.addNode('new');
    world.settle();
    world.policies.clear();
    world.fails = () => true;
    expect(readiness(world.settle()).reason).toBe('Halted');
  });

  it('stops when the target is paused', () => {
    const world = fleet(5);
    world.setPolicy('p', policy(undefined, '/files/app.conf/content', 'tuned'));
    advance(world, 2);
    world.edit('main', { paused: true });
    expect([readiness(world.pass(700_000)).reason, world.count('tuned')]).toEqual(['Paused', 2]);
    world.edit('main', { paused: false });
    world.settle();
    expect(world.count('tuned')).toBe(5);
  });
});

describe('a stable release that reaches more nodes', () => {
  it.each(['probe', 'Node'])('stops at the threshold when their %s fails, and the others keep it', (what) => {
    const world = fleet(20, { maxUnavailable: 10, minReady: '1m' });
    const names = [...world.nodes.keys()];
    names.forEach((name, i) => world.label(name, { pool: i < 10 ? 'a' : 'b' }));
    world.edit('pool', { nodeLabelSelector: 'pool=a', config: files('a1') });
    for (let i = 0; i < 10; i++) world.pass(60_000);
    world[what === 'probe' ? 'fails' : 'kills'] = (text, node) => text === 'a1' && names.indexOf(node) >= 10;
    world.edit('pool', { nodeLabelSelector: 'pool' });
    for (let i = 0; i < 30; i++) {
      world.pass(20_000);
      world.noticeAll();
    }
    expect(readiness(world.settle(), 1).reason).toBe('NodesFailed');
    expect([restarts(world).filter((text) => text === 'a1').length, world.count('a1')]).toEqual([11, 10]);

    world.fails = world.kills = () => false;
    world.edit('pool', {}, { [RETRY_ANNOTATION]: 'now' });
    for (let i = 0; i < 10; i++) world.pass(60_000);
    expect(world.count('a1')).toBe(20);
  });
});

it.each([1, 3])(
  'has another node go first when the first has a full disk, with a budget of %i',
  (maxUnavailable) => {
    const world = fleet(4, { maxUnavailable });
    world.edit('main', { config: files('v2') });
    const full = world.agents.get(moved(world.reconcile())[0]);
    full.diskFull = true;
    world.settle();
    expect([readiness(world.pass(6000)).message, world.count('v2')]).toEqual([
      expect.stringContaining('no room'),
      3,
    ]);
    full.diskFull = false;
    expect(readiness(world.settle()).state).toBe('ready');
  },
);

it('does not pass a node to and fro between two halted releases', () => {
  const world = new World(3, { rollout: { maxUnavailable: 3 } });
  const others = ['n01', 'n02'].map((name) => world.agents.get(name));
  for (const agent of others) agent.alive = false;
  world.fails = (_, node) => node !== 'n03';
  world.edit('main', { config: files('main') });
  world.settle();
  for (const name of ['n02', 'n03']) world.label(name, { pool: 'a' });
  world.edit('pool', { nodeLabelSelector: 'pool', config: files('pool') });
  world.settle();
  for (const agent of others) agent.alive = true;
  expect(world.settle().targets.map(({ record }) => record.halt !== undefined)).toEqual([true, true]);
  expect(world.agents.get('n03').restarts).toEqual(['main', 'pool', undefined]);
});

it("keeps a Node that registers again out of another target's canary", () => {
  const world = new World(1, { rollout: {} });
  world.edit('main', { config: files('v1'), updateStrategy: { rollingUpdate: { canary: 0 } } });
  world.label('n01', { pool: 'a' });
  world.edit('pool', { nodeLabelSelector: 'pool', config: files('bad') });
  world.pass(5000);
  world.registerAgain('n01');
  world.settle();
  expect(restarts(world)).toEqual(['bad']);
});

it('keeps Nodes that register again on their files while the stream is paused', () => {
  const world = fleet(4);
  world.edit('main', { config: files('v2') });
  advance(world, 2);
  world.setStream({ rollout: { paused: true } });
  const before = [world.contents(), restarts(world)];
  for (const name of [...world.nodes.keys()]) world.registerAgain(name);
  world.settle();
  world.pass(60_000);
  expect([world.contents(), restarts(world)]).toEqual(before);
});

it('needs one retry for a node that failed three attempts before its target was renamed', () => {
  const world = fleet(3);
  world.edit('main', { config: files('bad') });
  for (const token of ['1', '2', '3']) {
    world.edit('main', {}, { [RETRY_ANNOTATION]: token });
    world.settle();
  }
  world.targets.delete('main');
  world.edit('renamed', { config: files('bad') });
  world.settle();
  expect([readiness(world.pass(60_000)).reason, restarts(world).length]).toEqual(['Halted', 6]);
  world.fails = () => false;
  world.edit('renamed', {}, { [RETRY_ANNOTATION]: 'now' });
  world.settle();
  expect(world.count('bad')).toBe(3);
});

it('names and counts a node whose rollback fails, and tries it again after a retry', () => {
  const world = fleet(3);
  world.edit('main', { config: files('v2') });
  const [first] = moved(world.plan());
  advance(world, 1);
  world.fails = () => true;
  const plan = world.settle();
  expect(readiness(plan).message).toContain(`The rollback failed on 1 node (${first}): Unhealthy`);
  expect(streamStatus(plan).failedNodes).toBe(2);
  world.fails = (text) => text === 'v2';
  world.edit('main', {}, { [RETRY_ANNOTATION]: 'now' });
  world.settle();
  expect(world.count('v1')).toBe(3);
});

it("counts a node as failed whose revert's action failed", () => {
  const world = fleet(2);
  world.agents.get('n01').report = {
    ...world.agents.get('n01').report,
    reason: 'RevertFailed',
    message: 'exit 1',
  };
  expect(readiness(world.settle()).message).toContain('failed on 1 node (n01): RevertFailed: exit 1');
});

describe("a stream's first action", () => {
  function edited(ms) {
    const world = new World(4);
    world.edit('main', { config: files('v1') });
    world.pass(0);
    world.now += 60_000;
    world.edit('main', { config: files('v2') });
    world.settle();
    world.now += ms;
    world.setStream(SIGNAL);
    return world;
  }

  it('rolls out an edit that came in the same apply, from the files before it', () => {
    const world = edited(50);
    expect(waves(world)).toEqual([4, 1, 1, 1, 1]);
    expect(restarts(world)).toEqual(Array(4).fill(['v1', 'v2', 'v1', 'v2']).flat());
  });

  it('leaves an older edit alone', () => {
    const world = edited(6000);
    world.settle();
    expect(restarts(world)).toEqual(Array(4).fill(['v1', 'v2']).flat());
  });
});

describe('an agent that is too old', () => {
  it('is given no bundle that it cannot carry out', () => {
    const world = new World(3);
    world.agents.get('n02').features = undefined;
    world.edit('main', { config: files('v1') });
    world.settle();
    world.setStream({ onRemove: [] });
    world.edit('main', { config: files('v2') });
    expect(readiness(world.settle())).toMatchObject({
      reason: 'AgentTooOld',
      message: expect.stringContaining('(n02) waiting: its agent lacks onRemove'),
    });
    expect(world.contents()).toEqual(['v2', 'v1', 'v2']);
    world.agents.get('n02').features = ['onRemove'];
    expect(readiness(world.settle()).state).toBe('ready');
  });

  it.each([
    ['merge', { content: 'v2', merge: true }],
    ['absent', { absent: true }],
  ])('never gets a file with %s, which it would take for a whole one', (feature, file) => {
    const world = fleet(3);
    const before = world.entry('n02').bundle;
    world.agents.get('n02').features = ['onRemove'];
    world.edit('main', { config: { files: { hosts: { path: '/etc/hosts', ...file } } } });
    expect(readiness(world.settle())).toMatchObject({
      reason: 'AgentTooOld',
      message: expect.stringContaining(`(n02) waiting: its agent lacks ${feature}`),
    });
    expect(world.entry('n02').bundle).toBe(before);
    expect(world.entry('n01').bundle).not.toBe(before);
  });

  it('is not what a joining node is taken for, once its agent has reported', () => {
    const world = fleet(2, {}, { onRemove: [] });
    world.setStream({ rollout: { paused: true }, onRemove: [] });
    world.addNode('new');
    world.reconcile();
    expect(world.entry('new').bundle).toBeUndefined();
    world.settle();
    expect(world.count('v1')).toBe(3);
  });
});
