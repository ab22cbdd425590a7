import {
  chmodSync,
  chownSync,
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  renameSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { describeIf, ROOT } from '../support/suites.ts';
import { bundleOf, placedBundle, sh, UNLESS_BAD } from './bundles.ts';
import { read, startNode, TestNode } from './test-node.ts';

const at = (path: string, content = 'ours') => bundleOf({ 'app.conf': { content, path } });

describe('a file with a path', () => {
  it('gives the original back when it is dropped, across edits and restarts', async () => {
    const node = await startNode();
    node.plant('/etc/app.conf', 'shipped', 0o600);
    await node.load(placedBundle('one'));
    await node.restart();
    await node.load(placedBundle('two'));
    expect(read(node.host())).toBe('two');
    await node.load(bundleOf({ other: 'x' }));
    expect([read(node.host()), statSync(node.host()).mode & 0o777]).toEqual(['shipped', 0o600]);
    expect(readdirSync(node.host('/etc'))).toEqual(['app.conf']);
  });

  it("isn't touched when it is right, and a first delivery of such files runs no action", async () => {
    const node = await startNode();
    node.plant('/etc/app.conf', 'one');
    chmodSync(node.host(), 0o644);
    const before = statSync(node.host());
    await node.load(placedBundle('one', { onChange: [node.noting()] }));
    expect(statSync(node.host())).toMatchObject({ ino: before.ino, ctimeMs: before.ctimeMs });
    await node.load(placedBundle('two', { onChange: [node.noting()] }));
    expect(node.runs()).toEqual(['two']);
  });

  it('keeps its inode with inPlace, also when the original goes back', async () => {
    const node = await startNode();
    node.plant('/etc/app.conf', 'shipped');
    linkSync(node.host(), node.host('/same-inode'));
    for (const content of ['a much longer text', 'short']) {
      await node.load(bundleOf({ a: { content, path: '/etc/app.conf', inPlace: true } }));
      expect(read(node.host('/same-inode'))).toBe(content);
    }
    await node.restart();
    await node.remove();
    expect(read(node.host('/same-inode'))).toBe('shipped');
  });

  it.each([
    ['/etc/folder', 'regular file'],
    ['/etc/file/below', 'not a folder'],
    ['/etc/loop', 'loop of symlinks'],
  ])('fails for good at %s, and nothing changes', async (path, cause) => {
    const node = await startNode();
    node.plant('/etc/file', 'x');
    mkdirSync(node.host('/etc/folder'));
    symlinkSync('loop', node.host('/etc/loop'));
    const handling = { onChange: [node.noting()] };
    await node.load(placedBundle('one', handling));
    const files = { 'app.conf': { content: 'two', path: '/etc/app.conf' }, z: { content: 'z', path } };
    const report = await node.give(bundleOf(files, handling));
    expect(report).toMatchObject({
      reason: 'WriteFailed',
      retrying: undefined,
      message: expect.stringContaining(cause),
    });
    expect([read(node.host()), read(node.config('app.conf')), node.runs()]).toEqual(['one', 'one', ['one']]);
    expect(node.listing()).toEqual(['..VERSION', '..data', '.hash', 'app.conf']);
    expect(await node.remove()).toMatchObject({ phase: 'Ready' });
  });
});

describeIf(ROOT, 'an original', () => {
  it('lends its owner to a file that names none, and returns with its mode and owner', async () => {
    const node = await startNode();
    node.plant('/etc/app.conf', 'shipped');
    chownSync(node.host(), 12, 34);
    chmodSync(node.host(), 0o2750);
    await node.load(placedBundle('one'));
    expect(statSync(node.host())).toMatchObject({ uid: 12, gid: 34, mode: 0o100644 });
    await node.load(bundleOf({ a: { content: 'two', path: '/etc/app.conf', owner: '5:6' } }));
    await node.remove();
    expect(statSync(node.host())).toMatchObject({ uid: 12, gid: 34, mode: 0o102750, size: 7 });
  });
});

describe('--allow-path', () => {
  async function nodeWithLinks() {
    const node = new TestNode();
    node.plant('/secret/key', 'key');
    node.plant('/etc/app/real', 'real');
    symlinkSync('/secret', node.host('/etc/app/absolute'));
    symlinkSync('../../secret', node.host('/etc/app/relative'));
    symlinkSync('/secret/key', node.host('/etc/app/file'));
    symlinkSync('/secret/new', node.host('/etc/app/dangling'));
    symlinkSync('real', node.host('/etc/app/inside'));
    return node.start({ allowPaths: ['/etc/app/'] });
  }

  it.each([
    '/secret/key',
    '/etc/application',
    '/etc/app/../../secret/key',
    '/etc/app/missing/../../../secret/key',
    '/etc/app/missing/../absolute/key',
    '/etc/app/absolute/key',
    '/etc/app/relative/key',
    '/etc/app/absolute/../real',
    '/etc/app/file',
    '/etc/app/dangling',
  ])('refuses the whole bundle for %s, naming the flag', async (path) => {
    const node = await nodeWithLinks();
    const report = await node.give(
      bundleOf({ a: { content: 'x', path: '/etc/app/real' }, b: { content: 'x', path } }),
    );
    expect(report).toMatchObject({
      phase: 'Failed',
      reason: 'NotAllowed',
      message: expect.stringContaining('--allow-path /'),
    });
    expect([read(node.host('/secret/key')), read(node.host('/etc/app/real'))]).toEqual(['key', 'real']);
    expect([readdirSync(node.host('/secret')), existsSync(node.config())]).toEqual([['key'], false]);
  });

  it('follows a link that stays inside, and leaves the link', async () => {
    const node = await nodeWithLinks();
    await node.load(at('/etc/app/inside'));
    expect(read(node.host('/etc/app/real'))).toBe('ours');
    await node.remove();
    expect(read(node.host('/etc/app/inside'))).toBe('real');
  });

  it('keeps the original behind a link that an action replaces', async () => {
    const node = await nodeWithLinks();
    const onChange = [{ exec: sh('rm "$1"; printf ours > "$1"', node.host('/etc/app/inside')) }];
    await node.load(bundleOf({ 'app.conf': { content: 'ours', path: '/etc/app/inside' } }, { onChange }));
    await node.remove();
    expect(read(node.host('/etc/app/real'))).toBe('real');
  });

  it('takes a prefix that is a link itself', async () => {
    const node = await startNode({ allowPaths: ['/lib/app'] });
    node.plant('/usr/lib/app/x', '');
    symlinkSync('usr/lib', node.host('/lib'));
    await node.load(at('/lib/app/x'));
    expect(read(node.host('/usr/lib/app/x'))).toBe('ours');
  });

  it('keeps every link and `..` beneath --host-root', async () => {
    const node = await startNode({ allowPaths: ['/'] });
    const outside = join(node.dir, 'outside');
    mkdirSync(outside);
    symlinkSync(outside, node.host('/absolute'));
    symlinkSync('../outside', node.host('/relative'));
    for (const [path, lands] of [
      ['/absolute/f', `${outside}/f`],
      ['/relative/f', '/outside/f'],
      ['/../../outside/g', '/outside/g'],
    ]) {
      await node.load(at(path));
      expect([read(node.host(lands)), readdirSync(outside)]).toEqual(['ours', []]);
    }
  });

  it("never covers the agent's own files", async () => {
    const node = new TestNode();
    await node.start({ hostRoot: node.dir, allowPaths: ['/'] });
    expect(await node.give(at('/kcc/state/streams/other'))).toMatchObject({ reason: 'NotAllowed' });
  });

  it('holds when a parent becomes a link after delivery', async () => {
    const node = await nodeWithLinks();
    await node.load(at('/etc/app/sub/key'));
    renameSync(node.host('/etc/app/sub'), node.host('/etc/app/moved'));
    symlinkSync('/secret', node.host('/etc/app/sub'));
    expect(await node.restart({ allowPaths: ['/etc/app'] })).toMatchObject([{ reason: 'NotAllowed' }]);
    expect(await node.remove()).toMatchObject({ phase: 'Ready' });
    expect(read(node.host('/secret/key'))).toBe('key');
  });

  it('is judged again when the agent starts', async () => {
    const node = await startNode({ allowPaths: [] });
    expect(await node.give(placedBundle('one'))).toMatchObject({ reason: 'NotAllowed' });
    expect(await node.restart()).toMatchObject([{ phase: 'Ready' }]);
    writeFileSync(node.host(), 'edited');
    expect(await node.restart({ allowPaths: [] })).toMatchObject([{ phase: 'Ready', reason: 'NotAllowed' }]);
    expect(await node.remove()).toMatchObject({ phase: 'Failed', reason: 'NotAllowed' });
    expect(read(node.host())).toBe('edited');
  });
});

describe('two claims to one path', () => {
  it('leave it with the first stream, across restarts, until that lets go', async () => {
    const node = await startNode();
    node.plant('/etc/app.conf', 'shipped');
    await node.load(placedBundle('first', {}, 'zulu'));
    const second = bundleOf({ f: { content: 'second', path: '/etc/./x/../app.conf' } }, {}, 'alpha');
    const conflict = {
      phase: 'Failed',
      reason: 'PathConflict',
      message: expect.stringContaining('stream zulu'),
    };
    expect(await node.give(second)).toMatchObject(conflict);
    expect(await node.restart()).toMatchObject([conflict, { phase: 'Ready' }]);
    expect(read(node.host())).toBe('first');
    await node.remove('zulu');
    expect([node.report('alpha')?.phase, read(node.host())]).toEqual(['Ready', 'second']);
    await node.remove('alpha');
    expect(read(node.host())).toBe('shipped');
  });

  it.each([
    ['/etc/app', '/etc/app/main.conf'],
    ['/etc/app/main.conf', '/etc/app'],
  ])('include %s and %s, which cannot both be files', async (first, second) => {
    const node = await startNode();
    await node.load(bundleOf({ f: { content: 'first', path: first } }, {}, 'zulu'));
    expect(await node.give(bundleOf({ f: { content: 'second', path: second } }))).toMatchObject({
      reason: 'PathConflict',
      message: expect.stringContaining(`zulu delivers to ${first} already`),
    });
    await node.remove('zulu');
    expect([node.report()?.phase, read(node.host(second))]).toEqual(['Ready', 'second']);
  });

  it('have one winner when they arrive together', async () => {
    const node = await startNode();
    for (const stream of ['a', 'b', 'c']) node.offer(placedBundle(stream, {}, stream));
    const winners = (await node.agent.settled()).filter(({ phase }) => phase === 'Ready');
    expect(winners.map(({ name }) => name)).toEqual([read(node.host())]);
  });

  it('are refused within one bundle', async () => {
    const node = await startNode();
    const report = await node.give(
      bundleOf({ a: { content: '', path: '/etc/f' }, b: { content: '', path: '/etc//f' } }),
    );
    expect(report).toMatchObject({ reason: 'PathConflict', message: 'a and b both go to /etc/f' });
  });
});

describe('mode: Observe', () => {
  it('touches no path, runs nothing and reports what would change; Enforce then acts', async () => {
    const node = await startNode({ allowActions: [] });
    node.plant('/etc/app.conf', 'shipped');
    const handling = { onChange: [node.noting()], check: node.noting().exec, health: node.noting() };
    const report = await node.give(placedBundle('one', { ...handling, mode: 'Observe' }));
    expect(report).toMatchObject({ phase: 'Ready', reason: 'Observing', paths: ['/etc/app.conf'] });
    await node.restart();
    expect([read(node.host()), read(node.config('app.conf')), node.runs()]).toEqual(['shipped', 'one', []]);
    await node.load(placedBundle('one', { onChange: [node.noting()] }));
    expect([read(node.host()), node.runs(), node.report()?.reason]).toEqual(['one', ['one'], undefined]);
  });

  it('gives way to Enforce with no action where nothing would change', async () => {
    const node = await startNode();
    node.plant('/etc/app.conf', 'one');
    chmodSync(node.host(), 0o644);
    const onChange = [node.noting()];
    expect(await node.give(placedBundle('one', { onChange, mode: 'Observe' }))).toMatchObject({
      message: 'no path would change',
    });
    await node.load(placedBundle('one', { onChange }));
    expect(node.runs()).toEqual([]);
  });

  it('keeps what Enforce had placed, also through a failed return to Enforce and a removal', async () => {
    const node = await startNode();
    node.plant('/etc/app.conf', 'shipped');
    await node.load(placedBundle('one'));
    await node.load(placedBundle('two', { mode: 'Observe' }));
    expect(await node.give(placedBundle('bad', { health: UNLESS_BAD }))).toMatchObject({
      reason: 'Unhealthy',
    });
    expect([read(node.host()), read(node.config('app.conf'))]).toEqual(['one', 'two']);
    await node.remove();
    expect([read(node.host()), node.listing()]).toEqual(['one', []]);
  });
});
