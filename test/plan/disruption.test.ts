/** The limits that span streams, the order of changes, and drains, on the planner alone. */
import { describe, expect, it } from 'vitest';
import { PIN_ANNOTATION, RETRY_ANNOTATION } from '../../src/api/names.ts';
import { budgetOutcomes } from '../../src/plan/status/disruption-budget.ts';
import { streamReadiness } from '../../src/plan/status/stream.ts';
import { ephemeral, moved } from './scenes.ts';
import { Site, ZONE } from './site.ts';
import { files } from './world.ts';

const MINUTE = 60_000;
const ONE = { rollout: { maxUnavailable: 1 } };
const ALL = { rollout: { maxUnavailable: '100%' } };
const DRAINS = { ...ALL, drain: {} };
const NIGHTLY = [{ schedule: '0 2 * * *', duration: '1h' }];
const FREEZE = { streams: ['*'], paused: true, reason: 'an incident' };

function siteOf(zones, specs, budget = undefined) {
  const site = new Site(zones, specs);
  if (budget) site.budgets.set('shared', budget);
  return [site, ...site.all];
}

const gatesOf = (plan) => [...plan.nodes.values()].map(({ gate }) => gate?.reason);
const nodesWhere = (site, test) => [...site.nodes.keys()].filter(test);

/** The most nodes that `test` holds for at once, until all has come to rest. */
function peak(site, test) {
  let most = 0;
  site.rest(Infinity, { each: () => (most = Math.max(most, nodesWhere(site, test).length)) });
  return most;
}

describe('a NodeDisruptionBudget', () => {
  const isChanging = (site) => (name) => site.all.some((one) => one.agents.get(name).working);

  it.for([
    [undefined, 3],
    [{ maxUnavailable: 1 }, 1],
    [{ maxUnavailable: '34%' }, 2],
    [{ maxUnavailable: 1, streams: ['a', 'b'] }, 2],
  ])('of %j lets three streams change %i nodes at once', ([budget, most]) => {
    const [site, ...streams] = siteOf('aaaaaa', { a: ONE, b: ONE, c: ONE }, budget);
    // Each stream has other nodes, so no two can share a turn.
    for (const [i, name] of [...site.nodes.keys()].entries()) streams[0].label(name, { pool: `p${i % 3}` });
    streams.forEach((one, i) =>
      one.edit('pool', {
        nodeLabelSelector: `pool=p${i}`,
        config: { files: { 'app.conf': { content: 'v2' } } },
      }),
    );
    expect(peak(site, isChanging(site))).toBe(most);
    expect(streams.map((one) => one.count('v2'))).toEqual([2, 2, 2]);
  });

  it('counts a slot whose write is still under way', () => {
    const [site, a, b] = siteOf('aaa', { a: ALL, b: ALL }, { maxUnavailable: 1 });
    a.release('v2');
    b.release('v2');
    const [first] = moved(site.begin(a));
    expect(moved(site.begin(b))).toEqual([first]);
  });

  it("waits for nodes that aren't Ready or are cordoned, which may change themselves, but not for a new one", () => {
    const [site, app] = siteOf('aaaa', { app: ALL }, { maxUnavailable: 2 });
    site.setReady('n01', false);
    site.patchObject('n02', { spec: { unschedulable: true } });
    app.release('v2');
    const plans = site.rest();
    expect(app.contents()).toEqual(['v2', 'v2', 'v1', 'v1']);
    expect(streamReadiness(plans.app)).toMatchObject({
      reason: 'DisruptionBudget',
      message: expect.stringContaining(
        'the NodeDisruptionBudget shared allows 2 unavailable, and waits for n01, n02',
      ),
    });
    site.addNode('new', 'a');
    site.setReady('new', false);
    app.agents.get('new').alive = false;
    site.setReady('n01', true);
    site.rest();
    expect(app.count('v2')).toBe(4);
  });

  it('begins changes only in its window, and says when that opens', () => {
    const [site, app] = siteOf('aa', { app: ONE }, { windows: NIGHTLY });
    app.release('v2');
    const { app: plan } = site.settle();
    expect(streamReadiness(plan)).toMatchObject({
      reason: 'Window',
      message: expect.stringContaining('opens at 2030-01-01T02:00:00Z'),
    });
    expect(plan.wakeAt).toBe(Date.parse('2030-01-01T02:00:00Z'));
    expect(budgetOutcomes(app.snapshot(), site.now).outcomes[0]).toMatchObject({
      readiness: { reason: 'Closed' },
      status: { nodes: 2, unavailableNodes: 0, nextWindow: '2030-01-01T02:00:00Z' },
    });
    site.now = Date.parse('2030-01-01T02:59:59Z');
    site.reconcile();
    site.now += 2000;
    site.settle();
    expect(app.count('v2')).toBe(1);
  });

  it('stops a stream without a budget only if it names it', () => {
    const [site, app] = siteOf('aa', { app: { rollout: undefined } }, { paused: true });
    app.release('v2');
    site.settle();
    site.budgets.set('shared', FREEZE);
    app.release('v3');
    expect(site.settle().app.nodes.get('n01').gate).toEqual({
      reason: 'Frozen',
      message: 'the NodeDisruptionBudget shared is paused: an incident',
    });
    expect(app.contents()).toEqual(['v2', 'v2']);
  });

  it.for([
    [{ nodeLabelSelector: 'zone in (' }, ['v1', 'v1'], 'spec.nodeLabelSelector'],
    [
      { nodeLabelSelector: 'zone=a', windows: [{ schedule: 'soon', duration: '1h' }] },
      ['v1', 'v2'],
      'spec.windows[0].schedule',
    ],
  ])('that is invalid stops the changes that it may be meant for: %j', ([budget, contents, field]) => {
    const [site, app] = siteOf('ab', { app: ALL }, budget);
    app.release('v2');
    expect(site.settle().app.nodes.get('n01').gate.message).toContain(`is invalid: ${field}`);
    expect(app.contents()).toEqual(contents);
  });

  it('lets a joining node, an override and a pin through a freeze, but gives no node the frozen release', () => {
    const [site, app] = siteOf('aa', { app: ALL });
    const { configHash } = app.record('main').stable;
    app.release('v2');
    site.rest();
    site.budgets.set('freeze', { ...FREEZE, maxUnavailable: 1 });
    app.release('v3');
    site.settle();
    site.now += 2000;
    site.addNode('new', 'a');
    app.edit('debug', ephemeral('n01'));
    site.settle();
    expect(app.contents()).toEqual(['debug', 'v2', 'v2']);
    site.rest(20 * MINUTE);
    expect(app.contents()).toEqual(['v2', 'v2', 'v2']);
    site.patchObject('n02', { spec: { unschedulable: true } });
    app.edit('main', {}, { [PIN_ANNOTATION]: configHash });
    site.rest();
    expect(app.contents()).toEqual(['v1', 'v1', 'v1']);
  });

  it.for([
    ['v2', 'v1'],
    ['v2 drain', 'v2 drain'],
  ])('that is paused leaves a healthy node with the halted %j on %j', ([text, during]) => {
    const [site, app] = siteOf('aa', { app: { ...ONE, drain: {} } });
    app.fails = (content) => content === text && app.count(text) === 1 && site.budgets.set('freeze', FREEZE);
    app.release(text);
    site.rest();
    expect(app.record('main').halt).toBeDefined();
    expect(app.contents().toSorted()).toEqual(['v1', during]);
    site.budgets.clear();
    site.rest();
    expect(app.contents()).toEqual(['v1', 'v1']);
  });
});

describe('a freeze', () => {
  it('holds the retry of a release that was rolled back', () => {
    const [site, app] = siteOf('aa', { app: ONE });
    app.fails = (content) => content === 'v2' && app.count('v2') === 1;
    app.release('v2');
    site.rest();
    app.fails = () => false;
    site.budgets.set('freeze', FREEZE);
    app.edit('main', {}, { [RETRY_ANNOTATION]: '1' });
    expect([gatesOf(site.rest().app), app.contents()]).toEqual([
      ['Frozen', 'Frozen'],
      ['v1', 'v1'],
    ]);
  });

  it.for([
    ['comes to', { pool: 'main' }],
    ['changes within', { [ZONE]: 'b' }],
  ])('holds a node that %s a target that was once put back', ([, labels]) => {
    const [site, app] = siteOf('a', { app: ALL });
    app.setPolicy('b', {
      targetNodes: { labelSelector: { matchLabels: { [ZONE]: 'b' } } },
      overriders: { plaintext: [{ path: '/files/app.conf/content', operator: 'add', value: 'b' }] },
    });
    for (const text of ['v2', 'v3', 'v1']) {
      app.release(text);
      site.rest();
    }
    if (labels.pool) {
      for (const content of ['p1', 'p2']) {
        app.edit('pool', { nodeLabelSelector: `${ZONE}=a`, config: files(content) });
        site.rest();
      }
    }
    site.budgets.set('freeze', FREEZE);
    app.label('n01', labels);
    expect(gatesOf(site.rest().app)).toEqual(['Frozen']);
  });

  it('gives a joining node the files that the others have, in a stream without a budget', () => {
    const [site, app] = siteOf('a', { app: { rollout: undefined } }, FREEZE);
    app.release('v2');
    site.rest(MINUTE);
    site.addNode('new', 'a');
    site.rest();
    expect(app.contents()).toEqual(['v1', 'v1']);
    site.budgets.clear();
    site.rest();
    expect(app.contents()).toEqual(['v2', 'v2']);
  });

  it('takes back a move that a full disk has kept from beginning', () => {
    const [site, app] = siteOf('a', { app: ALL });
    app.agents.get('n01').diskFull = true;
    app.release('v2');
    site.rest(MINUTE);
    site.budgets.set('freeze', FREEZE);
    site.rest(MINUTE);
    app.agents.get('n01').diskFull = false;
    expect([gatesOf(site.rest().app), app.contents()]).toEqual([['Frozen'], ['v1']]);
  });
});

describe('dependsOn', () => {
  const specs = { runtime: ONE, kubelet: { ...ALL, dependsOn: ['runtime'] } };

  it('keeps a change from the nodes of a release that has halted, but not from a joining node', () => {
    const [site, runtime, kubelet] = siteOf('aa', specs);
    runtime.release('bad');
    kubelet.release('v2');
    const plans = site.rest();
    expect(streamReadiness(plans.kubelet)).toMatchObject({
      reason: 'DependsOn',
      message: expect.stringContaining('runtime, whose release is halted'),
    });
    site.addNode('new', 'a');
    expect(site.reconcile().kubelet.nodes.get('new').gate.message).toBe(
      'it has yet to load the stable release of runtime',
    );
    site.rest();
    expect(kubelet.contents()).toEqual(['v1', 'v1', 'v1']);
    runtime.release('v3');
    site.rest();
    expect(kubelet.count('v2')).toBe(3);
  });

  it("follows the other stream's canary, and passes a node that has no winner there", () => {
    const [site, runtime, kubelet] = siteOf('aab', specs);
    runtime.release('v2', { nodeLabelSelector: 'zone=a', updateStrategy: { rollingUpdate: { canary: 1 } } });
    kubelet.release('v2');
    site.rest();
    expect(kubelet.contents()).toEqual(['v2', 'v1', 'v2']);
  });

  it('holds the streams of a cycle, and names it', () => {
    const [site, runtime] = siteOf('a', specs);
    runtime.setStream({ dependsOn: ['kubelet'] });
    runtime.release('v2');
    expect(streamReadiness(site.rest().runtime).message).toBe(
      'spec.dependsOn: the streams wait for each other: runtime → kubelet → runtime',
    );
    expect(runtime.contents()).toEqual(['v1']);
  });
});

describe('waves', () => {
  const inWaves = (soak) => ({
    app: { rollout: { maxUnavailable: '100%', waves: { byLabel: ZONE, order: ['c'], soak } } },
  });

  it('go in the given order, then alphabetically, and each after the soak of the one before', () => {
    const [site, app] = siteOf('-babcac', inWaves('30m'));
    const [start, starts] = [site.now, []];
    app.onRestart = (name) =>
      starts.push(`${site.nodes.get(name).facts.labels[ZONE] ?? '-'} ${(site.now - start) / MINUTE}`);
    app.release('v2');
    expect(streamReadiness(site.settle().app)).toMatchObject({
      reason: 'Wave',
      message: expect.stringMatching(/5 nodes .* at Wave: the wave zone=/),
    });
    site.rest();
    expect(starts).toEqual(['c 0', 'c 0', 'a 30', 'a 30', 'b 60', 'b 60', '- 90']);
  });

  it('halt on a failure during the soak, long after watchFor', () => {
    const [site, app] = siteOf('ca', inWaves('30m'));
    app.release('v2');
    site.rest(20 * MINUTE);
    app.agents.get('n01').content = 'v2 kills';
    site.rest();
    expect(app.record('main').halt.examples[0].message).toContain('NodeNotReady');
    expect(app.agents.get('n02').restarts).toEqual(['v1']);
  });

  it('pass over a node that is down, but not over a whole wave', () => {
    const [site, app] = siteOf('cca', inWaves());
    for (const name of ['n01', 'n02']) app.agents.get(name).alive = false;
    for (const name of ['n01', 'n02']) site.setReady(name, false);
    app.release('v2');
    expect(site.rest(60 * MINUTE).app.nodes.get('n03').gate.message).toBe(
      'the wave zone=c goes first, and none of its nodes can move just now',
    );
    app.agents.get('n01').alive = true;
    site.setReady('n01', true);
    site.rest(60 * MINUTE);
    expect(app.contents()).toEqual(['v2', 'v1', 'v2']);
  });

  it("pick a canary's nodes in their order", () => {
    const [site, app] = siteOf('baca', inWaves());
    app.release('v2', { updateStrategy: { rollingUpdate: { canary: 2 } } });
    site.rest();
    expect(app.contents()).toEqual(['v1', 'v2', 'v2', 'v1']);
  });
});

describe('a drain', () => {
  const isCordoned = (site) => (name) => site.nodes.get(name).cordoned;

  it('is for a tenth of the nodes at a time, unless a NodeDisruptionBudget says otherwise', () => {
    const [site, app] = siteOf('a'.repeat(20), { app: DRAINS });
    app.release('v2 drain');
    expect(peak(site, isCordoned(site))).toBe(2);
    site.budgets.set('shared', { maxUnavailable: 5 });
    app.release('v3 drain');
    expect(peak(site, isCordoned(site))).toBe(5);
    expect([app.count('v3 drain'), nodesWhere(site, isCordoned(site))]).toEqual([20, []]);
  });

  it('of a joining node keeps no other node waiting', () => {
    const [site, app] = siteOf('aa', { app: DRAINS });
    app.release('v2 drain');
    site.rest();
    site.addNode('new', 'b');
    site.blocked.add('new');
    site.rest(MINUTE);
    expect(site.nodes.get('new').cordoned).toBe(true);
    app.edit('pool', { nodeLabelSelector: `${ZONE}=a`, config: files('v3 drain') });
    site.rest(10 * MINUTE);
    expect(app.count('v3 drain')).toBe(2);
  });

  it('serves every stream that waits for the node, one that depends on another too', () => {
    const one = { ...ONE, drain: {} };
    const [site, ...streams] = siteOf('aaa', { a: one, b: one, c: { ...one, dependsOn: ['a'] } });
    for (const stream of streams) stream.release('v2 drain');
    site.rest();
    expect(streams.map((stream) => stream.count('v2 drain'))).toEqual([3, 3, 3]);
    expect(site.cordons.toSorted()).toEqual(['n01', 'n02', 'n03']);
  });

  it('cordons no node that has no pod to evict, or that fails its check', () => {
    const [site, app] = siteOf('aa', { app: DRAINS });
    app.release('bad unchecked drain');
    site.rest();
    expect([app.record('main').halt?.failedNodes, site.cordons]).toEqual([1, []]);
    site.podsPerNode = 0;
    site.settle();
    app.release('v3 drain');
    site.rest();
    expect([app.count('v3 drain'), site.cordons]).toEqual([2, []]);
  });

  it('that is blocked gives way after its timeout, fails nothing, and is tried again', () => {
    const [site, app] = siteOf('aaa', {
      app: { drain: {}, rollout: { maxUnavailable: 1, progressDeadline: '1m' } },
    });
    app.release('v2 drain');
    const [first] = moved(app.plan());
    site.blocked.add(first);
    expect(streamReadiness(site.rest(14 * MINUTE).app)).toMatchObject({
      state: 'reconciling',
      reason: 'Draining',
      message: expect.stringMatching(/it is being drained, until 2030\S+ at the latest: pod shop.db refuses/),
    });
    expect(streamReadiness(site.rest(2 * MINUTE).app)).toMatchObject({
      state: 'reconciling',
      reason: 'DrainBlocked',
      message: expect.stringMatching(/will be tried again at 2030\S+: pod shop.db refuses/),
    });
    expect([app.count('v2 drain'), nodesWhere(site, isCordoned(site))]).toEqual([2, []]);
    site.blocked.clear();
    site.rest();
    expect(app.count('v2 drain')).toBe(3);
  });

  it.for([
    ['an edit of the drain', (app) => app.setStream({ drain: { force: true } })],
    ['a retry', (app) => app.edit('main', {}, { [RETRY_ANNOTATION]: '1' })],
    ['another release', (app) => app.release('v3 drain')],
  ])('that has timed out is tried again at once after %s', ([, act]) => {
    const [site, app] = siteOf('a', { app: DRAINS });
    site.blocked.add('n01');
    app.release('v2 drain');
    expect(gatesOf(site.rest(16 * MINUTE).app)).toEqual(['DrainBlocked']);
    act(app);
    expect(gatesOf(site.settle().app)).toEqual(['Draining']);
  });

  it('keeps the cordon of a node that the change has broken, until it is Ready on its earlier files', () => {
    const [site, app] = siteOf('aa', { app: { ...ONE, drain: {} } });
    app.release('kills drain');
    site.settle();
    expect(nodesWhere(site, isCordoned(site))).toEqual(
      nodesWhere(site, (name) => !site.nodes.get(name).ready),
    );
    expect(site.cordons).toHaveLength(1);
    site.rest();
    expect([app.contents(), nodesWhere(site, isCordoned(site)), site.cordons.length]).toEqual([
      ['v1', 'v1'],
      [],
      1,
    ]);
  });

  it('that keeps a node from being sent back stalls the release, and names the pod', () => {
    const verify = [{ nodeCondition: { type: 'Well', status: 'True' }, timeout: '1s' }];
    const [site, app] = siteOf('a', { app: { drain: {}, rollout: { verify } } });
    app.patchNode('n01', { conditions: { Well: 'True' } });
    app.release('v2 drain');
    site.rest(MINUTE);
    site.blocked.add('n01');
    app.patchNode('n01', { conditions: { Well: 'False' } });
    expect(streamReadiness(site.rest(20 * MINUTE).app)).toMatchObject({
      state: 'stalled',
      message: expect.stringMatching(/not sent back yet: .*pod shop.db refuses/),
    });
    site.blocked.clear();
    site.rest();
    expect(app.contents()).toEqual(['v1']);
  });

  it("that the install doesn't permit holds the nodes, and names the flag", () => {
    const [site, app] = siteOf('aa', { app: DRAINS });
    site.allowDrain = false;
    app.release('v2 drain');
    const { app: plan } = site.rest();
    expect(gatesOf(plan)).toEqual(['DrainNotAllowed', 'DrainNotAllowed']);
    expect(streamReadiness(plan)).toMatchObject({
      state: 'stalled',
      message: expect.stringContaining('--allow-drain'),
    });
  });
});

describe('the nodes that wait for their turn to be drained', () => {
  /** Four nodes have the change, one is being drained, and four more hold a slot. */
  function midway(specs = {}) {
    const [site, app, ...others] = siteOf('a'.repeat(12), { app: DRAINS, ...specs });
    app.release('v2 drain');
    site.settle(() => app.count('v2 drain') === 4 && site.nodes.forEach((_, name) => site.blocked.add(name)));
    const gates = gatesOf(site.settle().app);
    expect(gates.filter((reason) => reason === 'DisruptionBudget').length).toBeGreaterThan(2);
    site.blocked.clear();
    return [site, app, ...others];
  }

  it('keep to a NodeDisruptionBudget that is made meanwhile', () => {
    const [site, app] = midway();
    site.budgets.set('shared', { maxUnavailable: 2 });
    expect(peak(site, (name) => site.nodes.get(name).cordoned)).toBe(2);
    expect(app.count('v2 drain')).toBe(12);
  });

  it('stop when their target is paused', () => {
    const [site, app] = midway();
    app.edit('main', { paused: true });
    site.rest();
    expect(app.count('v2 drain')).toBe(5);
    app.edit('main', { paused: false });
    site.rest();
    expect(app.count('v2 drain')).toBe(12);
  });

  it('stop when a stream that they depend on halts', () => {
    const [site, app, runtime] = midway({ app: { ...DRAINS, dependsOn: ['runtime'] }, runtime: ONE });
    site.nodes.forEach((_, name) => site.blocked.add(name));
    runtime.release('bad');
    site.settle();
    site.blocked.clear();
    site.rest();
    expect(app.count('v2 drain')).toBe(5);
  });

  it('stop when the release stalls', () => {
    const [site, app] = midway({
      app: { drain: { timeout: '1h' }, rollout: { maxUnavailable: '100%', progressDeadline: '1m' } },
    });
    const [first] = nodesWhere(site, (name) => site.nodes.get(name).cordoned);
    app.agents.get(first).alive = false;
    expect(gatesOf(site.rest(5 * MINUTE).app).filter((reason) => reason === 'Stalled')).toHaveLength(7);
  });

  it('stop when a removal has failed on another node', () => {
    const [site, app] = siteOf('aaaa', { app: DRAINS });
    app.release('v2 drain');
    site.rest();
    app.failsRemoval = true;
    site.cordons.length = 0;
    app.targets.clear();
    site.rest();
    expect(site.cordons).toHaveLength(1);
  });
});

it('a node stays cordoned if its agent failed to go back', () => {
  const [site, app] = siteOf('a', { app: DRAINS });
  app.release('bad drain');
  const agent = app.agents.get('n01');
  app.failsRevert = true;
  site.rest();
  expect([agent.report.phase, site.nodes.get('n01').cordoned]).toEqual(['Failed', true]);
});

it("a reboot stops the clocks of the node's other streams, and is no failure", () => {
  const [site, app, kernel] = siteOf('a', { app: ONE, kernel: ONE });
  app.release('v2');
  site.settle();
  kernel.release('v2 reboot');
  const seen = new Set();
  site.rest(4 * MINUTE, {
    each: (plans) => Object.values(plans).forEach(({ nodes }) => seen.add(nodes.get('n01').state.progress)),
  });
  expect(seen).not.toContain('suspect');
  expect([app.contents(), kernel.contents()]).toEqual([['v2'], ['v2 reboot']]);
  expect(app.plan().nodes.get('n01').watched).toBe(true);
});
