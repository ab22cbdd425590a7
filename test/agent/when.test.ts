import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import type { Handling } from '../../src/api/kinds/handling.ts';
import { bundleOf, CLEARED, mergedBundle, placedBundle, sh, UNLESS_BAD } from './bundles.ts';
import { read, startNode, type TestNode } from './test-node.ts';

const POLICY = { when: ["files['app.conf'].data.policy"] };
const TOML: Handling = { formats: [{ file: 'app.conf', format: 'toml' }] };
const WAITING = { phase: 'Applying', reason: 'AwaitingClearance', disruption: ['Drain'] };

const conf = (policy: string, pods: unknown) => `policy = "${policy}"\npods = "${String(pods)}"\n`;
const saying = (node: TestNode, word: string, script = 'true') =>
  sh(`echo ${word} >> ${node.dir}/runs; ${script}`);

/** Like the kubelet's: one field needs a state file deleted before the restart. */
function handlings(node: TestNode) {
  const plain = { onChange: [{ exec: saying(node, 'restart') }], health: UNLESS_BAD };
  const clean = { exec: saying(node, 'clean'), ...POLICY };
  return { plain, careful: { ...plain, ...TOML, onChange: [clean, ...plain.onChange] } };
}

/** The actions that have run since the last call. */
function ran(node: TestNode) {
  const runs = node.runs();
  writeFileSync(join(node.dir, 'runs'), '');
  return runs.join(' ');
}

describe('an action with a when', () => {
  it('runs only if its field changes, on a first delivery and a removal too', async () => {
    const node = await startNode();
    const { careful } = handlings(node);
    const steps = [
      ['pods = 1', 'restart'],
      [conf('a', 1), 'clean restart'],
      [`# why\n${conf('a', 2)}`, 'restart'],
    ];
    for (const [content, runs] of steps) {
      await node.load(placedBundle(content, careful));
      expect(ran(node)).toBe(runs);
    }
    await node.remove();
    expect(ran(node)).toBe('clean restart');
  });

  it('is right when it comes with the change, and keeps its place in a revert and a rollback', async () => {
    const node = await startNode();
    const { plain, careful } = handlings(node);
    const first = placedBundle(conf('a', 1), plain);
    await node.load(first);
    ran(node);
    expect(await node.give(placedBundle(conf('a', 'bad'), careful))).toMatchObject({ reason: 'Unhealthy' });
    expect(ran(node)).toBe('restart restart');
    expect(await node.give(placedBundle(conf('bad', 1), careful))).toMatchObject({ reason: 'Unhealthy' });
    expect(ran(node)).toBe('clean restart clean restart');
    for (const [content, runs] of [
      [conf('a', 2), 'restart restart'],
      [conf('b', 1), 'clean restart clean restart'],
    ]) {
      await node.load(placedBundle(content, careful));
      expect(await node.give(first, { undo: true })).toMatchObject({ phase: 'Ready' });
      expect(ran(node)).toBe(runs);
    }
  });

  it('goes by what the programs have, when a newer bundle ends a probe', async () => {
    const node = await startNode();
    const { careful } = handlings(node);
    await node.load(placedBundle(conf('a', 1), careful));
    ran(node);
    node.offer(
      placedBundle(conf('b', 1), { ...careful, health: { exec: saying(node, 'probe', node.gate) } }),
    );
    await expect.poll(() => node.runs()).toContain('probe');
    await node.give(placedBundle(conf('b', 'bad'), careful));
    expect(ran(node)).toBe('clean restart probe restart clean restart');
  });

  it('runs after a revert that failed, if either change touched its field', async () => {
    const node = await startNode();
    const restart = { exec: saying(node, 'restart', `test ! -e ${node.dir}/broken`) };
    const handling = { ...TOML, onChange: [{ exec: saying(node, 'clean'), ...POLICY }, restart] };
    for (const [policy, runs] of [
      ['a', 'restart'],
      ['b', 'clean restart'],
    ]) {
      await node.load(placedBundle(conf('a', 1), handling));
      writeFileSync(join(node.dir, 'broken'), '');
      expect(await node.give(placedBundle(conf(policy, 2), handling))).toMatchObject({ phase: 'Failed' });
      rmSync(join(node.dir, 'broken'));
      ran(node);
      await node.load(placedBundle(conf('a', 3), handling));
      expect(ran(node)).toBe(runs);
    }
  });
});

describe('a change that needs a drain', () => {
  it('is checked, and then waits untouched, while drift is repaired and other streams go on', async () => {
    const node = await startNode();
    const handling = { ...handlings(node).plain, ...TOML, drain: POLICY, check: saying(node, 'check') };
    await node.load(placedBundle('pods = 1', handling));
    const next = placedBundle(conf('a', 1), handling);
    ran(node);
    expect(await node.give(next, { slot: { since: '' } })).toMatchObject({ ...WAITING, bundle: next.name });
    expect([ran(node), node.acknowledged.length, node.listing().length]).toEqual(['check', 1, 4]);

    await node.load(bundleOf({ a: '1' }, {}, 'other'));
    node.plant('/etc/app.conf', 'drift');
    await node.restart();
    expect([node.report(), read(node.host())]).toMatchObject([WAITING, 'pods = 1']);
    ran(node);
    expect(await node.give(next, { clearance: { since: '' } })).toMatchObject(WAITING);
    expect(await node.give(next, CLEARED)).toMatchObject({ phase: 'Ready', loadedHash: next.hash });
    expect(ran(node)).toBe('check restart');
    await node.load(placedBundle(conf('a', 2), handling));
  });

  it('is dropped when it is taken back or replaced', async () => {
    const node = await startNode();
    const [first, second, third] = ['1', '2', '3'].map((text) => placedBundle(text, { drain: {} }));
    expect(await node.give(first)).toMatchObject(WAITING);
    expect(await node.tell({ streams: [{ name: 'app' }] })).toEqual([]);
    await node.give(first, CLEARED);
    expect(await node.give(second)).toMatchObject({ ...WAITING, bundle: second.name });
    expect(await node.give(third)).toMatchObject({ ...WAITING, bundle: third.name });
    await node.load(first);
    expect([node.report()?.reason, read(node.host())]).toEqual([undefined, '1']);
  });

  it('asks for none if its check fails, its files are right already, or it only observes', async () => {
    const node = await startNode();
    node.plant('/etc/app.conf', 'a = 1\n');
    expect(await node.give(placedBundle('x', { drain: {}, check: sh('false') }))).toMatchObject({
      reason: 'CheckFailed',
    });
    await node.load(placedBundle('x', { drain: {}, mode: 'Observe' }));
    await node.load(mergedBundle('a = 1', { drain: {} }));
    expect(await node.remove('app', 1, { undo: true })).toMatchObject({ phase: 'Ready' });
  });

  it('merges and checks again, with what the file holds by the time of its clearance', async () => {
    const node = await startNode();
    node.plant('/etc/app.conf', 'theirs = 1\n');
    const bundle = mergedBundle('ours = 1', { drain: {}, check: sh('! grep bad "$KCC_STAGE/app.conf"') });
    expect(await node.give(bundle)).toMatchObject(WAITING);
    node.plant('/etc/app.conf', 'theirs = "bad"\n');
    expect(await node.give(bundle, CLEARED)).toMatchObject({ reason: 'CheckFailed' });
    node.plant('/etc/app.conf', 'theirs = 2\n');
    await node.give(bundle, { ...CLEARED, attempt: 2 });
    expect(read(node.host())).toBe('theirs = 2\nours = 1\n');
  });

  it("waits in a removal, and in the rollback to a bundle that had no drain, but not in the agent's revert", async () => {
    const node = await startNode();
    const [first, second] = [placedBundle('1'), placedBundle('2', { drain: {} })];
    await node.load(first);
    expect(await node.give(placedBundle('bad', { drain: {}, health: UNLESS_BAD }), CLEARED)).toMatchObject({
      reason: 'Unhealthy',
    });
    await node.give(second, CLEARED);
    expect(await node.give(first, { undo: true })).toMatchObject(WAITING);
    expect(await node.remove()).toMatchObject(WAITING);
    expect(await node.remove('app', 2, { undo: true })).toMatchObject(WAITING);
    expect(read(node.host())).toBe('2');
    expect(await node.remove('app', 3, CLEARED)).toMatchObject({ phase: 'Ready' });
    expect(read(node.host())).toBeUndefined();
  });

  it('lets the probe of the change before it finish', async () => {
    const node = await startNode();
    const first = placedBundle('1', { health: { exec: saying(node, 'probe', node.gate) } });
    node.offer(first);
    await expect.poll(() => node.runs()).toContain('probe');
    node.offer(placedBundle('2', { drain: {} }));
    await node.reaches(WAITING);
    node.open();
    await node.agent.settled();
    expect(node.report()).toMatchObject({ ...WAITING, loadedHash: first.hash });
  });

  it('goes ahead where there is no controller, and says so', async () => {
    const node = await startNode();
    const bundle = placedBundle('1', { drain: {} });
    node.bundles.set(bundle.name, bundle);
    const reports = await node.tell({ streams: [{ name: 'app', bundle: bundle.name }], complete: true });
    expect([reports, node.events]).toMatchObject([[{ phase: 'Ready' }], [{ reason: 'NotDrained' }]]);
  });
});
