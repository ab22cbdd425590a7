import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { tempDir } from '../support/temp-dir.ts';
import { NODES } from './live-fleet.ts';
import { configStream, fileSet } from './objects.ts';

export function restartSuite(fleet) {
  const dir = tempDir();
  const [log, broken] = [join(dir, 'runs'), join(dir, 'broken')];
  const action = {
    exec: { command: ['/bin/sh', '-c', 'echo $KCC_NODE >> "$0"; test ! -e "$1"', log, broken] },
  };
  const streamWith = (onChange) =>
    configStream('again', { onChange, rollout: { maxUnavailable: 2, watchFor: '0s' } });
  const restart = (...args) => fleet.kcc('rollout', 'restart', ...args);
  const status = (subject) => fleet.kcc('rollout', 'status', subject, '--timeout', '30s');

  function restarted() {
    const names = readFileSync(log, 'utf8').split('\n').filter(Boolean);
    writeFileSync(log, '');
    return names.sort();
  }

  it('restarts each node once, and is followed by its stream or by a target', async () => {
    await fleet.deliver('again', streamWith([action]), fileSet('again', 'again', { level: 1 }));
    restarted();
    expect((await restart('again')).stdout).toBe('ConfigStream/again will restart on 5 nodes\n');
    const { code, stdout } = await status('configstream/again');
    expect([code, restarted()]).toEqual([0, NODES]);
    expect(stdout).toMatch(/ConfigStream\/again restarted on 5 of 5 nodes\n$/);
    await restart('again', 'n2', 'node/n4');
    expect([(await status('again')).code, restarted()]).toEqual([0, ['n2', 'n4']]);
  });

  it('stops at a failure, and is not dropped unless it is cancelled', async () => {
    writeFileSync(broken, '');
    await restart('again');
    const { code, stderr } = await status('configstream/again');
    expect([code, new Set(restarted()).size]).toEqual([1, 1]);
    expect(stderr).toMatch(/failed on 1 node[^]*ActionFailed/);
    expect((await restart('again', 'n1')).stderr).toContain('--cancel');
    expect((await restart('again', '--cancel')).stdout).toContain('cancelled, with 4 nodes to go');
    rmSync(broken);
    await fleet.kcc('rollout', 'retry', 'again');
    expect((await status('again')).code).toBe(0);
  });

  it('refuses what would run nothing', async () => {
    expect((await restart('again', 'n9')).stderr).toContain('there is no node n9');
    expect((await restart('agian')).stderr).toContain('there is no ConfigStream/agian');
    await fleet.deliver('again', streamWith([{ ...action, when: ["files['app.json']"] }]));
    restarted();
    expect(await restart('again')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('--ignore-when'),
    });
    await restart('again', 'n3', '--ignore-when');
    expect([(await status('configstream/again')).code, restarted()]).toEqual([0, ['n3']]);
  });
}
