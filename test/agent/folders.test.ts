import { chmodSync, existsSync, mkdirSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { bundleOf, UNLESS_BAD } from './bundles.ts';
import { killPoints } from './kill-points.ts';
import { read, startNode, type TestNode } from './test-node.ts';

const at = (path: string, content = 'ours', stream = 'app') =>
  bundleOf({ 'app.conf': { content, path } }, { health: UNLESS_BAD }, stream);

/** Everything in the node's /etc, with modes and contents. */
function tree(node: TestNode) {
  return readdirSync(node.host('/etc'), { recursive: true })
    .sort()
    .map((name) => {
      const path = join(node.host('/etc'), name);
      const stats = statSync(path);
      return `${name} ${(stats.mode & 0o777).toString(8)} ${stats.isFile() ? read(path) : '/'}`;
    });
}

async function nodeWith(files: Record<string, string> = {}) {
  const node = await startNode();
  mkdirSync(node.host('/etc'), { recursive: true });
  for (const [path, content] of Object.entries(files)) node.plant(path, content, 0o640);
  return node;
}

describe('a folder that the agent made', () => {
  it('goes with its last file, whichever stream has that, and a folder that was there stays', async () => {
    const node = await nodeWith();
    mkdirSync(node.host('/etc/certs.d'));
    const before = tree(node);
    node.offer(at('/etc/certs.d/host/deep/a', 'a', 'one'));
    await node.load(at('/etc/certs.d/host/b', 'b', 'two'));
    await node.restart();
    await node.remove('one');
    expect(readdirSync(node.host('/etc/certs.d/host'))).toEqual(['b']);
    await node.remove('two');
    expect(tree(node)).toEqual(before);
  });

  it('goes in a revert, and when the file moves on', async () => {
    const node = await nodeWith();
    await node.load(at('/etc/a/f'));
    expect(await node.give(at('/etc/b/f', 'bad'))).toMatchObject({ reason: 'Unhealthy' });
    expect(readdirSync(node.host('/etc'))).toEqual(['a']);
    await node.load(at('/etc/c/f'));
    expect(readdirSync(node.host('/etc'))).toEqual(['c']);
  });

  it("stays while it holds someone else's file", async () => {
    const node = await nodeWith();
    await node.load(at('/etc/app/f'));
    node.plant('/etc/app/theirs', 'x');
    expect(await node.remove()).toMatchObject({ phase: 'Ready' });
    expect(readdirSync(node.host('/etc/app'))).toEqual(['theirs']);
  });
});

describe('a path that changes between a file and a folder', () => {
  const PATHS = ['/etc/app', '/etc/app/main.conf', '/etc/app/main.conf/deep/f', '/etc/other'];

  it.each([
    ['no original', PATHS[0], {}],
    ['an original', PATHS[0], { [PATHS[0]]: 'shipped' }],
    ['an original in a folder', PATHS[1], { [PATHS[1]]: 'shipped' }],
    ['an original in nested folders', PATHS[2], { [PATHS[2]]: 'shipped' }],
  ])('is delivered, reverted and removed, from %s', async (_, first, files) => {
    const node = await nodeWith(files);
    if (first !== PATHS[0]) chmodSync(node.host('/etc/app'), 0o750);
    const before = tree(node);
    await node.load(at(first));
    const step = fc.tuple(fc.constantFrom(...PATHS.slice(0, 3)), fc.boolean(), fc.boolean());
    for (const [i, [path, isBad, restarts]] of fc.sample(step, { seed: 7, numRuns: 20 }).entries()) {
      const standing = tree(node);
      if (isBad) {
        expect(await node.give(at(path, `bad ${i}`)), path).toMatchObject({ reason: 'Unhealthy' });
        expect(tree(node)).toEqual(standing);
      } else {
        await node.load(at(path, `good ${i}`));
        expect(tree(node).filter((line) => !line.endsWith('/'))).toEqual([`${path.slice(5)} 644 good ${i}`]);
      }
      if (restarts) await node.restart();
    }
    await node.load(at(PATHS[3]));
    expect(tree(node)).toEqual([...before, 'other 644 ours']);
    await node.remove();
    expect([tree(node), existsSync(join(node.root, 'state/originals/app'))]).toEqual([before, false]);
  });

  it.each([
    [PATHS[0], PATHS[1]],
    [PATHS[1], PATHS[0]],
  ])('loses nothing from %s to %s, wherever a kill comes', { timeout: 240_000 }, async (from, to) => {
    const first = await nodeWith({ [from]: 'shipped' });
    const before = tree(first);
    await first.load(at(from, 'old'));
    const points = await killPoints(first, () => first.load(at(to, 'new')));
    expect(points.length).toBeGreaterThan(15);
    for (const { killed: node, step } of points) {
      await node.start();
      await node.give(at(to, 'new'));
      const files = tree(node).filter((line) => !line.endsWith('/'));
      expect(files, step).toEqual([`${to.slice(5)} 644 new`]);
      await node.remove();
      expect(tree(node), step).toEqual(before);
      await node.agent.stop();
    }
  });

  it("fails, and changes nothing, while the folder holds someone else's file", async () => {
    const node = await nodeWith({ '/etc/app/theirs': 'x' });
    await node.load(at('/etc/app/main.conf'));
    const before = tree(node);
    expect(await node.give(at('/etc/app'))).toMatchObject({
      reason: 'WriteFailed',
      retrying: undefined,
      message: expect.stringContaining('also holds /etc/app/theirs'),
    });
    expect(tree(node)).toEqual(before);
  });
});
