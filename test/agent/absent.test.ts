import { existsSync, mkdirSync, readlinkSync, statSync, symlinkSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { bundleOf } from './bundles.ts';
import { read, startNode } from './test-node.ts';

const absent = (handling = {}, path = '/etc/app.conf') =>
  bundleOf({ gone: { content: '', path, absent: true } }, handling);

describe('an absent file', () => {
  it('is taken away, is kept away, and comes back like any original', async () => {
    const node = await startNode();
    node.plant('/etc/app.conf', 'shipped', 0o600);
    await node.load(absent({ onChange: [node.noting()] }));
    expect([read(node.host()), node.listing()]).toEqual([undefined, ['..VERSION', '..data', '.hash']]);
    node.plant('/etc/app.conf', 'again');
    await node.restart();
    expect([read(node.host()), node.runs().length]).toEqual([undefined, 1]);
    await node.remove();
    expect([read(node.host()), statSync(node.host()).mode & 0o777]).toEqual(['shipped', 0o600]);
  });

  it('runs no action and makes no folder where there was no file', async () => {
    const node = await startNode();
    await node.load(absent({ onChange: [node.noting()] }, '/etc/new/file'));
    await node.remove();
    expect([node.runs(), existsSync(node.host('/etc'))]).toEqual([[], false]);
  });

  it('takes a symlink away, and not the file that it leads to', async () => {
    const node = await startNode();
    node.plant('/etc/available/site', 'shipped');
    symlinkSync('available/site', node.host());
    await node.load(absent());
    expect([existsSync(node.host()), read(node.host('/etc/available/site'))]).toEqual([false, 'shipped']);
    await node.restart();
    await node.remove();
    expect(readlinkSync(node.host())).toBe('available/site');
  });

  it('never takes a folder away', async () => {
    const node = await startNode();
    node.plant('/etc/folder/file', 'shipped');
    expect(await node.give(absent({}, '/etc/folder'))).toMatchObject({ reason: 'WriteFailed' });
    await node.load(absent());
    mkdirSync(node.host());
    expect(await node.restart()).toMatchObject([
      { reason: 'Drifted', message: expect.stringContaining('is a folder') },
    ]);
    expect(read(node.host('/etc/folder/file'))).toBe('shipped');
  });

  it('is only named in Observe mode', async () => {
    const node = await startNode();
    node.plant('/etc/app.conf', 'shipped');
    expect(await node.give(absent({ mode: 'Observe' }))).toMatchObject({ paths: ['/etc/app.conf'] });
    expect(read(node.host())).toBe('shipped');
  });
});
