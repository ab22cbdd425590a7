import {
  existsSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  statSync,
  watch,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { applyBundles } from '../../src/agent/apply-bundles.ts';
import { eventually } from '../support/eventually.ts';
import { describeIf, ROOT } from '../support/suites.ts';
import { tempDir } from '../support/temp-dir.ts';
import { bundleOf, placedBundle, type Files } from './bundles.ts';
import { read, startNode } from './test-node.ts';

describe("a stream's folder", () => {
  it('is laid out like a mounted ConfigMap, and keeps its inode', async () => {
    const node = await startNode();
    await node.load(bundleOf({ a: '1', b: '2' }));
    const { ino } = statSync(node.config());
    const next = bundleOf({ b: '3', c: '4' });
    await node.load(next);
    expect(node.listing()).toEqual(['..VERSION', '..data', '.hash', 'b', 'c']);
    expect(readlinkSync(node.config('b'))).toBe('..data/b');
    expect(['b', 'c', '.hash'].map((name) => read(node.config(name)))).toEqual(['3', '4', `${next.hash}\n`]);
    expect(statSync(node.config()).ino).toBe(ino);
    expect(statSync(join(node.root, 'state')).mode & 0o777).toBe(0o700);
  });

  it('notifies an inotify watcher of every change', async () => {
    const node = await startNode();
    await node.load(bundleOf({ a: '0' }));
    const seen: unknown[] = [];
    const watcher = watch(
      node.config(),
      (_event, name) => name === '..data' && seen.push(read(node.config('a'))),
    );
    onTestFinished(() => watcher.close());
    for (const content of ['1', '2', '3']) {
      await node.load(bundleOf({ a: content }));
      await eventually(() => expect(seen).toContain(content));
    }
  });

  it('never shows a reader of one version a mix of old and new files', async () => {
    const node = await startNode();
    await node.load(bundleOf({ a: '0', b: '0' }));
    const pairs = new Set<string>();
    const reader = setInterval(() => {
      const version = realpathSync(node.config('..data'));
      try {
        pairs.add(['a', 'b'].map((name) => readFileSync(join(version, name), 'utf8')).join());
      } catch {
        // The version was replaced meanwhile.
      }
    }, 0);
    onTestFinished(() => clearInterval(reader));
    for (let i = 1; i <= 15; i++) await node.load(bundleOf({ a: `${i}`, b: `${i}` }));
    expect(pairs.size).toBeGreaterThan(5);
    expect([...pairs].filter((pair) => !/^(\d+),\1$/.test(pair))).toEqual([]);
  });

  it('applies a change of mode alone, whatever the umask', async () => {
    const umask = process.umask(0o077);
    onTestFinished(() => void process.umask(umask));
    const node = await startNode();
    for (const mode of [0o644, 0o777, 0o600]) {
      await node.load(bundleOf({ a: { content: 'x', mode, path: '/etc/new/a' } }));
      expect([node.config('a'), node.host('/etc/new/a')].map((path) => statSync(path).mode & 0o777)).toEqual([
        mode,
        mode,
      ]);
    }
    for (const folder of [node.root, node.config(), node.config('..data'), node.host('/etc/new')]) {
      expect(statSync(folder).mode & 0o777).toBe(0o755);
    }
  });

  it('takes the largest bundle, with the longest names', async () => {
    const node = await startNode();
    const name = (i: number) => `${i}`.padEnd(253, 'x');
    const files = Object.fromEntries(Array.from({ length: 256 }, (_, i) => [name(i), 'y'.repeat(4096)]));
    await node.load(bundleOf({ ...files, [name(0)]: { content: 'z', path: `/etc/${name(0)}` } }));
    expect(node.listing()).toHaveLength(259);
    expect(read(node.host(`/etc/${name(0)}`))).toBe('z');
  });
});

describeIf(ROOT, 'owners', () => {
  it("are set as asked, and otherwise follow the original's", async () => {
    const node = await startNode();
    const owner = (path: string) => `${statSync(path).uid}:${statSync(path).gid}`;
    await node.load(bundleOf({ a: { content: 'x', owner: '12:34', path: '/etc/a' } }));
    expect([owner(node.config('a')), owner(node.host('/etc/a'))]).toEqual(['12:34', '12:34']);
    await node.load(bundleOf({ a: { content: 'x', path: '/etc/a' } }));
    expect([owner(node.config('a')), owner(node.host('/etc/a'))]).toEqual(['0:0', '0:0']);
  });
});

describe('content hashes', () => {
  // A change here restarts every node of every fleet.
  it.each<[Files, string]>([
    [{}, '65bb21b7b566dc1c'],
    [{ 'config.toml': 'version = 2\n' }, '63be8c637fbc54d4'],
    [{ b: '', a: { content: 'é\0', path: '/etc/a', mode: 0o600, owner: '1:2' } }, 'd27b161f6d679a71'],
  ])('stay as they are: %j', (files, hash) => {
    expect(bundleOf(files).hash).toBe(hash);
  });
});

describe('entries', () => {
  it('change nothing when they are missing or empty, and the stream is still reported', async () => {
    const node = await startNode();
    const bundle = placedBundle('one');
    await node.load(bundle);
    await node.give(bundle, { attempt: 3 });
    await node.start();
    const { name, hash } = bundle;
    const report = {
      name: 'app',
      bundle: name,
      attempt: 3,
      phase: 'Ready',
      writtenHash: hash,
      loadedHash: hash,
    };
    expect(await node.tell({ streams: [] })).toEqual([report]);
    expect(await node.tell({ streams: [{ name: 'app', hash: 'other' }, { name: 'unknown' }] })).toEqual([
      report,
    ]);
    expect([read(node.config('app.conf')), read(node.host())]).toEqual(['one', 'one']);
  });

  it('remove a stream in so many words, and its report goes with the entry', async () => {
    const node = await startNode();
    await node.load(
      placedBundle('one', { onChange: [node.noting()], health: { exec: { command: ['true'] } } }),
    );
    expect(await node.remove('app', 4)).toEqual({ name: 'app', attempt: 4, phase: 'Ready' });
    expect([node.listing(), existsSync(node.host()), existsSync(join(node.root, 'loaded/app'))]).toEqual([
      [],
      false,
      false,
    ]);
    expect(await node.restart()).toEqual([{ name: 'app', attempt: 4, phase: 'Ready' }]);
    expect(node.runs()).toEqual(['one', '']);
    expect(await node.tell({ streams: [] })).toEqual([]);
  });

  it('from a source that knows every stream remove the others, but not a held one', async () => {
    const node = await startNode();
    for (const stream of ['held', 'gone']) await node.load(bundleOf({ a: '1' }, {}, stream));
    await node.start();
    await node.tell({ streams: [{ name: 'held' }], complete: true });
    expect([read(node.config('a', 'held')), node.listing('gone')]).toEqual(['1', []]);
  });

  it("are retried while their bundle isn't there, and the old files stay", async () => {
    const node = await startNode();
    const [old, next] = [bundleOf({ a: '1' }), bundleOf({ a: '2' })];
    await node.load(old);
    const [report] = await node.tell({ streams: [{ name: 'app', bundle: next.name }] });
    expect(report).toMatchObject({
      phase: 'Failed',
      reason: 'FetchFailed',
      retrying: true,
      loadedHash: old.hash,
    });
    node.bundles.set(next.name, next);
    await node.reaches({ phase: 'Ready', loadedHash: next.hash });
  });

  it.each<[string, Files, object?]>([
    ['name that is not allowed', { '../x': '1' }],
    ['name that is not allowed', { '..data': '1' }],
    ['set-uid', { a: { content: '', mode: 0o4755 } }],
    ['absolute path', { a: { content: '', path: 'etc/a' } }],
    ['uid:gid', { a: { content: '', owner: '4294967295:0' } }],
    ['exceed 1 MiB', { a: 'x'.repeat(2 ** 20 + 1) }],
    ['upgrade the agent', { a: '' }, { onChange: [{ kexec: {} }] }],
  ])('are refused for a bundle that no controller would make: %s', async (cause, files, handling) => {
    const node = await startNode();
    const report = await node.give(bundleOf(files, handling));
    expect(report).toMatchObject({
      phase: 'Failed',
      reason: 'InvalidBundle',
      message: expect.stringContaining(cause),
    });
    expect(existsSync(node.config())).toBe(false);
  });

  it("are refused for a name that could leave the root, or for another stream's bundle", async () => {
    const node = await startNode();
    expect(await node.give(bundleOf({ a: '1' }, {}, '../out'))).toMatchObject({ reason: 'InvalidBundle' });
    await node.give(bundleOf({ a: '1' }), { name: 'other' });
    expect(node.report('other')).toMatchObject({ reason: 'InvalidBundle' });
    expect([existsSync(join(node.root, 'out')), existsSync(node.config('', 'other'))]).toEqual([
      false,
      false,
    ]);
  });
});

describe('deletionPolicy: Keep', () => {
  it('leaves the files, stops guarding them, and frees the path', async () => {
    const node = await startNode();
    node.plant('/etc/app.conf', 'original');
    await node.load(placedBundle('one', { deletionPolicy: 'Keep', onChange: [node.noting()] }));
    expect(await node.remove()).toMatchObject({ phase: 'Ready' });
    expect([read(node.config('app.conf')), read(node.host())]).toEqual(['one', 'one']);
    writeFileSync(node.host(), 'edited');
    await node.restart();
    expect([read(node.host()), node.runs()]).toEqual(['edited', ['one']]);
    await node.load(placedBundle('two', {}, 'other'));
  });

  it('holds when only the removal says so', async () => {
    const node = await startNode();
    await node.load(placedBundle('one', { onChange: [node.noting()] }));
    expect(await node.remove('app', 1, { keep: true })).toMatchObject({ phase: 'Ready' });
    expect([read(node.config('app.conf')), read(node.host()), node.runs()]).toEqual(['one', 'one', ['one']]);
  });

  it('restarts nothing when the same files are delivered again', async () => {
    const node = await startNode();
    const bundle = bundleOf({ 'app.conf': 'one' }, { deletionPolicy: 'Keep', onChange: [node.noting()] });
    await node.load(bundle);
    await node.remove();
    await node.load(bundle);
    expect(node.runs()).toEqual(['one']);
  });
});

describe('applyBundles', () => {
  it('applies once, and removes the streams that it is no longer given', async () => {
    const options = { node: 'n1', root: tempDir() };
    const [a, b] = [bundleOf({ f: 'a' }, {}, 'a'), bundleOf({ f: 'b' }, {}, 'b')];
    expect(await applyBundles([a, b], options)).toMatchObject([
      { loadedHash: a.hash },
      { loadedHash: b.hash },
    ]);
    await applyBundles([b], options);
    expect(['a', 'b'].map((stream) => read(join(options.root, 'config', stream, 'f')))).toEqual([
      undefined,
      'b',
    ]);
  });
});
