import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { bundleOf, placedBundle, sh, UNLESS_BAD } from './bundles.ts';
import { read, startNode } from './test-node.ts';

describe('an action', () => {
  it('runs once per change of content, and not for a restart, a new attempt or new handling', async () => {
    const node = await startNode();
    const onChange = [node.noting()];
    await node.load(placedBundle('one', { onChange }));
    await node.restart();
    await node.give(placedBundle('one', { onChange }), { attempt: 2 });
    const { ino } = statSync(node.config('app.conf'));
    await node.load(placedBundle('one', { onChange: [node.noting(':')], driftPolicy: 'Report' }));
    expect(statSync(node.config('app.conf')).ino).toBe(ino);
    await node.load(placedBundle('two', { onChange }));
    expect(node.runs()).toEqual(['one', 'two']);
  });

  it('runs once more for twenty edits that arrive while it is slow', async () => {
    const node = await startNode();
    const handling = { onChange: [node.noting(node.gate)], health: UNLESS_BAD };
    node.offer(placedBundle('0', handling));
    await eventually(() => node.runs().length === 1);
    for (let i = 1; i <= 20; i++) node.offer(placedBundle(`${i}`, handling));
    node.open();
    await node.reaches({ phase: 'Ready', loadedHash: placedBundle('20').hash });
    expect(node.runs()).toEqual(['0', '20']);
  });

  it('that is slow shows as Applying with the written hash, and holds up no other stream', async () => {
    const node = await startNode();
    const slow = placedBundle('one', { onChange: [node.noting(node.gate)] });
    node.offer(slow);
    await node.reaches({ phase: 'Applying', writtenHash: slow.hash, loadedHash: undefined });
    node.offer(bundleOf({ a: '1' }, {}, 'other'));
    await node.reaches({ name: 'other', phase: 'Ready' });
    node.open();
    await node.reaches({ phase: 'Ready' });
  });

  it('may finish when the agent stops, and only the actions after it run on the next start', async () => {
    const node = await startNode();
    const second = { exec: sh('echo second >> "$1"', join(node.dir, 'runs')) };
    node.offer(placedBundle('one', { onChange: [node.noting(node.gate), second] }));
    await eventually(() => node.runs().length === 1);
    const stopping = node.agent.stop();
    node.open();
    await stopping;
    expect(node.runs()).toEqual(['one']);
    expect(await node.restart()).toMatchObject([{ phase: 'Ready' }]);
    expect(node.runs()).toEqual(['one', 'second']);
  });

  it("that is owed doesn't run on files that someone changed while the agent was down", async () => {
    const node = await startNode();
    const copy = { exec: sh('cat "$1" >> "$2"', node.host(), join(node.dir, 'runs')) };
    node.offer(placedBundle('one\n', { onChange: [node.noting(node.gate), copy] }));
    await eventually(() => node.runs().length === 1);
    const stopping = node.agent.stop();
    node.open();
    await stopping;
    node.plant('/etc/app.conf', 'mended');
    expect(await node.restart()).toMatchObject([{ phase: 'Failed', reason: 'Mended' }]);
    expect([node.runs(), read(node.host())]).toEqual([['one'], 'mended']);
  });

  it("that is owed doesn't run once the flags forbid it", async () => {
    const node = await startNode();
    await node.load(placedBundle('one'));
    node.offer(placedBundle('two', { onChange: [node.noting(node.gate), node.noting()] }));
    await eventually(() => node.runs().length === 1);
    const stopping = node.agent.stop();
    node.open();
    await stopping;
    expect(await node.restart({ allowActions: [] })).toMatchObject([
      { phase: 'Failed', reason: 'NotAllowed' },
    ]);
    expect([node.runs(), read(node.host())]).toEqual([['two'], 'one']);
  });
});

describe('a check', () => {
  it('sees all the new files together, while the old ones are live', async () => {
    const node = await startNode();
    await node.load(bundleOf({ cert: 'old', key: 'old' }));
    const check = sh(
      'cmp "$1/cert" "$KCC_STAGE/key" && grep -q new "$1/key" && grep -q old "$KCC_DIR/key"',
      '$(KCC_STAGE)',
    );
    await node.load(bundleOf({ cert: 'new', key: 'new' }, { check }));
  });

  it('that fails changes nothing live, and its output is reported but not logged', async () => {
    const node = await startNode();
    const old = placedBundle('one');
    await node.load(old);
    const handling = { check: sh('cat "$KCC_STAGE/app.conf" >&2; exit 3'), onChange: [node.noting()] };
    expect(await node.give(placedBundle('private words', handling))).toMatchObject({
      phase: 'Failed',
      reason: 'CheckFailed',
      message: 'check: sh exited with 3: private words',
      writtenHash: old.hash,
    });
    expect([read(node.host()), node.runs(), node.listing()]).toEqual([
      'one',
      [],
      ['..VERSION', '..data', '.hash', 'app.conf'],
    ]);
    expect(node.events).toMatchObject([{ type: 'Warning', reason: 'CheckFailed' }]);
    expect(node.logs).toContain('CheckFailed');
    expect(node.logs).not.toContain('private');
  });

  it('is cut short by a newer bundle, and its own never goes live', async () => {
    const node = await startNode();
    node.offer(placedBundle('one', { check: node.noting(node.gate).exec, onChange: [node.noting()] }));
    await eventually(() => node.runs().length === 1);
    await node.load(placedBundle('two', { onChange: [node.noting()] }));
    expect(node.runs()).toEqual(['', 'two']);
  });
});

describe('a revert', () => {
  it('restores files, runs the actions again, and only then reports Failed', async () => {
    const node = await startNode();
    const handling = {
      onChange: [node.noting(`[ "$(wc -l < "$1")" -lt 3 ] || { ${node.gate}; }`)],
      health: UNLESS_BAD,
    };
    const good = placedBundle('good', handling);
    await node.load(good);
    node.offer(bundleOf({ 'app.conf': 'bad', extra: { content: 'x', path: '/etc/extra' } }, handling));
    await eventually(() => node.runs().length === 3);
    expect(node.agent.reports()).toMatchObject([{ phase: 'Applying' }]);
    expect(node.history.filter(({ phase }) => phase === 'Failed')).toEqual([]);
    node.open();
    await node.reaches({
      phase: 'Failed',
      reason: 'Unhealthy',
      writtenHash: good.hash,
      loadedHash: good.hash,
    });
    expect(node.runs()).toEqual(['good', 'bad', 'good']);
    expect([read(node.host()), existsSync(node.host('/etc/extra'))]).toEqual(['good', false]);
  });

  it('of a first delivery restores the originals', async () => {
    const node = await startNode();
    node.plant('/etc/app.conf', 'shipped');
    const report = await node.give(placedBundle('bad', { onChange: [node.noting()], health: UNLESS_BAD }));
    expect(report).toMatchObject({ phase: 'Failed', writtenHash: undefined, loadedHash: undefined });
    expect([read(node.host()), node.listing(), node.runs()]).toEqual(['shipped', [], ['bad', '']]);
    expect(await node.remove()).toMatchObject({ phase: 'Ready' });
    expect(node.runs()).toHaveLength(2);
  });

  it('is remembered across restarts, until the attempt is raised', async () => {
    const node = await startNode();
    const handling = { onChange: [node.noting('! grep bad "$KCC_DIR/app.conf"')] };
    const [good, bad] = [placedBundle('good', handling), placedBundle('bad', handling)];
    await node.load(good);
    const report = await node.give(bad);
    expect(report).toMatchObject({ reason: 'ActionFailed', message: 'exec action: sh exited with 1: bad' });
    expect(await node.restart()).toEqual([report]);
    expect(await node.give(good)).toMatchObject({ phase: 'Ready' });
    expect(await node.give(bad)).toEqual(report);
    expect(node.runs()).toEqual(['good', 'bad', 'good']);
    expect(await node.give(bad, { attempt: 2 })).toMatchObject({ phase: 'Failed', attempt: 2 });
    expect(node.runs()).toHaveLength(5);
  });

  it("uses the loaded bundle's actions, since the new ones may be the fault", async () => {
    const node = await startNode();
    await node.load(placedBundle('one', { onChange: [node.noting()] }));
    const report = await node.give(
      placedBundle('two', { onChange: [{ exec: { command: ['/no/such/program'] } }] }),
    );
    expect(report?.message).toBe('exec action: cannot run /no/such/program: spawn /no/such/program ENOENT');
    expect(node.runs()).toEqual(['one', 'one']);
  });

  it('still owes the actions when its own fails, and runs them when the edit is undone', async () => {
    const node = await startNode();
    const handling = { onChange: [node.noting('[ "$(wc -l < "$1")" = 1 ] || [ -e "${1%/*}/gate" ]')] };
    const one = placedBundle('one', handling);
    await node.load(one);
    expect((await node.give(placedBundle('two', handling)))?.message).toContain('loading them failed');
    expect(await node.give(one)).toMatchObject({ phase: 'Failed', reason: 'ActionFailed' });
    const runs = node.runs().length;
    await node.restart();
    expect(node.runs()).toHaveLength(runs);
    node.open();
    const report = await node.give(one, { attempt: 2 });
    expect([report?.phase, report?.reason, node.runs().slice(runs)]).toEqual(['Ready', undefined, ['one']]);
  });

  it('says that its own action failed, and runs none, for an entry that it has answered before', async () => {
    const node = await startNode();
    const handling = { onChange: [node.noting('[ "$(wc -l < "$1")" = 1 ]')] };
    const one = placedBundle('one', handling);
    const answer = (await node.give(one))!;
    expect(await node.give(placedBundle('two', handling))).toMatchObject({
      phase: 'Failed',
      revertFailed: true,
    });
    await node.tell({ streams: [{ name: 'app', bundle: one.name, attempt: 1 }], reports: [answer] });
    expect([node.report()?.reason, node.runs()]).toEqual(['RevertFailed', ['one', 'two', 'one']]);
  });

  it('forgets a failed removal once the node has been given its bundle again', async () => {
    const node = await startNode();
    const one = placedBundle('one', {
      onChange: [node.noting('test -e "$KCC_DIR/app.conf" -o -e "${1%/*}/gate"')],
    });
    await node.load(one);
    expect(await node.remove()).toMatchObject({ phase: 'Failed' });
    await node.load(one);
    node.open();
    expect([(await node.remove())?.phase, read(node.host())]).toEqual(['Ready', undefined]);
  });

  it('brings the files back when a removal breaks the program', async () => {
    const node = await startNode();
    await node.load(placedBundle('one', { onChange: [node.noting('test -e "$KCC_DIR/app.conf"')] }));
    expect(await node.remove()).toMatchObject({ phase: 'Failed', reason: 'ActionFailed', attempt: 1 });
    expect([read(node.host()), node.runs()]).toEqual(['one', ['one', '', 'one']]);
  });
});

describe('a probe that is still failing', () => {
  async function probingNode() {
    const node = await startNode();
    const handling = { onChange: [node.noting()], health: { ...UNLESS_BAD, timeout: '1h' } };
    await node.load(placedBundle('good', handling));
    node.offer(placedBundle('bad', handling));
    await eventually(() => node.runs().length === 2);
    return { node, handling };
  }

  it.each(['fixed', 'good'])('does not delay the next bundle: %s', async (content) => {
    const { node, handling } = await probingNode();
    await node.load(placedBundle(content, handling));
    expect([node.runs(), read(node.host())]).toEqual([['good', 'bad', content], content]);
  });

  it('is not what a failure of the next bundle goes back to', async () => {
    const { node, handling } = await probingNode();
    await node.give(placedBundle('bad too', { ...handling, health: UNLESS_BAD }));
    expect(node.runs()).toEqual(['good', 'bad', 'bad too', 'good']);
  });

  it('goes on after a restart of the agent, with no second action', async () => {
    const { node } = await probingNode();
    await node.start();
    void node.tell();
    await node.reaches({ phase: 'Applying', writtenHash: placedBundle('bad').hash });
    expect(node.runs()).toEqual(['good', 'bad']);
  });

  it("is not cut short when the node's clock jumps by an hour", async () => {
    const node = await startNode();
    const health = { ...node.noting('[ "$(wc -l < "$1")" = 3 ]'), timeout: '10m' };
    node.offer(placedBundle('one', { health }));
    await eventually(() => node.runs().length === 1);
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 3_600_000 });
    onTestFinished(() => void vi.useRealTimers());
    await node.reaches({ phase: 'Ready' });
  });
});
