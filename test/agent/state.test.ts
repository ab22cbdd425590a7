import { cpSync, readdirSync, readFileSync, readlinkSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { bundleOf, mergedBundle, placedBundle, UNLESS_BAD } from './bundles.ts';
import { read, startNode, TestNode } from './test-node.ts';

function filesBeneath(folder: string) {
  const paths = readdirSync(folder, { recursive: true }).map((name) => join(folder, `${name}`));
  return paths.filter((path) => statSync(path).isFile());
}

const DAMAGES: [string, (path: string) => void][] = [
  ['emptied', (path) => writeFileSync(path, '')],
  ['cut short', (path) => writeFileSync(path, readFileSync(path).subarray(0, 150))],
  ['changed in one byte', (path) => writeFileSync(path, read(path)!.replace('"b25l"', '"b25k"'))],
  ['of a later format', (path) => writeFileSync(path, read(path)!.replace('"format":1', '"format":3'))],
  ['null', (path) => writeFileSync(path, 'null')],
  ['deleted', (path) => rmSync(path)],
];

describe.each(DAMAGES)('a state that is %s', (_name, damage) => {
  it('loses no file and no original, and restarts nothing', async () => {
    const node = await startNode();
    node.plant('/etc/app.conf', 'shipped');
    const onChange = [node.noting()];
    const bundle = bundleOf(
      { 'app.conf': { content: 'one', path: '/etc/app.conf' }, more: 'x' },
      { onChange },
    );
    const files = () => [node.host(), node.config('app.conf'), node.config('more')].map(read);
    await node.load(bundle);
    await node.agent.stop();
    damage(join(node.root, 'state/streams/app'));

    await node.start();
    expect(await node.tell({ streams: [] })).toEqual([]);
    expect(files()).toEqual(['one', 'one', 'x']);
    expect(await node.give(placedBundle('bad', { health: UNLESS_BAD }))).toMatchObject({
      reason: 'Unhealthy',
    });
    expect(files()).toEqual(['one', 'one', 'x']);
    await node.load(bundle);
    expect(node.runs()).toEqual(['one']);
    await node.remove();
    expect(files()).toEqual(['shipped', undefined, undefined]);
  });
});

describe('damage', () => {
  async function damagedNode(damage: (state: string) => void) {
    const node = await startNode();
    node.plant('/etc/app.conf', 'shipped');
    await node.load(placedBundle('one'));
    await node.agent.stop();
    damage(join(node.root, 'state'));
    return node.start();
  }

  it('to the state leaves the files on a removal, since it may have said Keep, and the original is set aside', async () => {
    const node = await damagedNode((state) => writeFileSync(join(state, 'streams/app'), 'private words'));
    expect(await node.remove()).toMatchObject({ phase: 'Ready' });
    expect(read(node.host())).toBe('one');
    expect(filesBeneath(join(node.root, 'state/set-aside')).map(read).sort()).toEqual([
      'private words',
      'shipped',
    ]);
    expect(node.events.map(({ reason }) => reason)).toEqual(['StateDamaged', 'Kept']);
    expect(node.logs).not.toContain('private');
  });

  it('to every file never puts a damaged original in the place of a working file', async () => {
    const node = await damagedNode((state) =>
      filesBeneath(state).forEach((path) => writeFileSync(path, 'junk')),
    );
    await node.load(placedBundle('two'));
    await node.remove();
    expect(read(node.host())).toBe('two');
    expect(node.events.map(({ reason }) => reason)).toContain('NotRestored');
  });

  it('to the record of a merge leaves the keys, and says so', async () => {
    const node = await startNode();
    node.plant('/etc/app.conf', 'a = 1\n');
    await node.load(mergedBundle('a = 2'));
    await node.agent.stop();
    filesBeneath(join(node.root, 'state/merges')).forEach((path) => writeFileSync(path, 'junk'));
    await node.restart();
    expect(await node.remove()).toMatchObject({ phase: 'Ready' });
    expect([read(node.host()), node.events[0].reason]).toEqual(['a = 2\n', 'StateDamaged']);
  });

  it("under a running agent, which loses the saved original, doesn't pass for an absent one", async () => {
    const node = await damagedNode(() => undefined);
    await node.tell();
    rmSync(join(node.root, 'state'), { recursive: true });
    expect(await node.remove()).toMatchObject({ phase: 'Ready' });
    expect(read(node.host())).toBe('one');
  });
});

// Every later release must open this. Add a fixture for a new format, and never change an old one.
describe('a state of format 1', () => {
  it('is opened: what was loaded, what had failed, what was owed, and the originals', async () => {
    const node = new TestNode();
    cpSync(join(import.meta.dirname, 'fixtures/state-1'), join(node.root, 'state'), { recursive: true });
    await node.start({ logActions: true });
    const reports = await node.tell({
      streams: [{ name: 'app', bundle: 'app-3077d1077207829cd0d4', attempt: 1 }],
    });
    expect(reports).toMatchObject([
      { name: 'app', phase: 'Failed', reason: 'Unhealthy', loadedHash: '128b86407763732e' },
      { name: 'owed', phase: 'Ready' },
    ]);
    const files = [node.host(), node.host('/etc/extra'), node.config('app.conf'), node.config('a', 'owed')];
    expect(files.map(read)).toEqual(['one', 'x', 'one', '1']);
    expect(node.logs.match(/"stream":"\w+","action"/g)).toEqual(['"stream":"owed","action"']);
    await node.remove();
    expect(files.map(read)).toEqual(['shipped', undefined, undefined, '1']);
  });

  it('is opened: that a first delivery ran no action, so its rollback runs none', async () => {
    const node = new TestNode();
    cpSync(join(import.meta.dirname, 'fixtures/state-1-first'), join(node.root, 'state'), {
      recursive: true,
    });
    await node.start({ logActions: true });
    await node.tell({ streams: [] });
    expect(await node.remove('app', 1, { undo: true })).toMatchObject({ phase: 'Ready' });
    expect([read(node.host()), node.listing(), node.logs.includes('"action"')]).toEqual(['same', [], false]);
  });
});

describe('a state of format 2', () => {
  it('is opened: the merged keys with their first values, and the original of an absent file', async () => {
    const node = new TestNode();
    cpSync(join(import.meta.dirname, 'fixtures/state-2'), join(node.root, 'state'), { recursive: true });
    node.plant('/etc/app.conf', 'a = 2.5 # shipped\nlist = ["x", "y"]\ntheirs = 1\n');
    await node.start();
    expect(await node.tell({ streams: [] })).toMatchObject([{ name: 'app', phase: 'Ready' }]);
    await node.remove();
    expect(read(node.host())).toBe('a = 1.0 # shipped\nlist = ["x"]\ntheirs = 1\n');
    expect(readlinkSync(node.host('/etc/link'))).toBe('app.conf');
  });

  it('is written only while the stream merges, so that an older agent can read every other', async () => {
    const node = await startNode();
    const formats = [];
    for (const bundle of [placedBundle('a = 1'), mergedBundle('a = 2'), placedBundle('a = 3')]) {
      await node.load(bundle);
      formats.push(JSON.parse(read(join(node.root, 'state/streams/app'))).format);
    }
    expect(formats).toEqual([1, 2, 1]);
  });
});
