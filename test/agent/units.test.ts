import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import type { Action, Handling } from '../../src/api/kinds/handling.ts';
import { eventually } from '../support/eventually.ts';
import { describeIf } from '../support/suites.ts';
import { bundleOf, sh } from './bundles.ts';
import { REAL_SYSTEMD } from './real-systemd.ts';
import { systemdNode } from './systemd-node.ts';
import { read } from './test-node.ts';

const PASSES = { exec: sh('true'), timeout: '0' };
const FAILS = { exec: sh('false'), timeout: '0' };
const UNDO = { undo: true };

describeIf(REAL_SYSTEMD, 'a unit, in a real systemd', () => {
  /** With `settings`, the node has a vendor's unit that runs. */
  async function started(settings?: string) {
    const rig = await systemdNode();
    const { node, systemctl } = rig;
    if (settings !== undefined) {
      writeFileSync(join(node.dir, 'vendor/app.service'), rig.unitText(settings));
      await systemctl('start', 'app');
      await eventually(() => node.runs().length === 1);
    }
    await node.start(rig.options());
    const handling = (more: Partial<Action['systemd']> = {}, health = PASSES): Handling => ({
      onChange: [{ systemd: { unit: 'app', ...more } }],
      health,
    });
    const unitFile = (content: string, name = 'app.service') => ({
      f: { content, path: join(rig.units, name) },
    });
    const config = (content: string) => ({ f: { content, path: rig.conf } });
    const state = async () => [await systemctl('is-active', 'app'), await systemctl('is-enabled', 'app')];
    const lastRun = (run: string) => eventually(() => expect(node.runs().at(-1)).toBe(run));
    return { ...rig, handling, unitFile, config, state, lastRun };
  }

  it('gets its first drop-in with no daemonReload, and loses a bad one in the revert', async () => {
    const { node, handling, unitFile, state, lastRun } = await started('');
    const dropIn = (command: string) =>
      unitFile(`[Service]\nExecStart=\nExecStart=${command}\n`, 'app.service.d/a.conf');
    await node.load(bundleOf(dropIn(`/bin/sh ${node.dir}/run one`), handling()));
    await lastRun('shipped one');
    const report = await node.give(bundleOf(dropIn('/bin/false'), handling({ daemonReload: true }, FAILS)));
    expect(report).toMatchObject({ reason: 'Unhealthy' });
    await eventually(() => expect(node.runs()).toEqual(['shipped', 'shipped one', 'shipped one']));
    expect((await state())[0]).toBe('active');
  });

  it.each([
    ['exits with 0', '', 'inactive'],
    ['is between automatic restarts', 'Restart=always\nRestartSec=1h', 'activating'],
    ['is refused by its condition', 'ExecCondition=/bin/sh -c "! grep -rq bad DIR/etc"', 'inactive'],
  ])('that %s on a bad config fails the change, and runs again', async (_name, settings, down) => {
    const { node, unitText, systemctl, handling, config, state } = await started('');
    writeFileSync(join(node.dir, 'vendor/app.service'), unitText(settings.replace('DIR', node.dir)));
    await systemctl('daemon-reload');
    const { onChange = [], health } = handling({ action: 'try-restart' });
    const wait = `while grep -rq bad ${node.dir}/etc && systemctl is-active app; do sleep 0.05; done`;
    const report = await node.give(
      bundleOf(config('bad'), { onChange: [...onChange, { exec: sh(wait) }], health }),
    );
    expect(report).toMatchObject({ reason: 'Unhealthy', message: expect.stringContaining(`app is ${down}`) });
    expect((await state())[0]).toBe('active');
  });

  it('that stopped after its bundle had loaded runs again after the rollback', async () => {
    const { node, systemctl, handling, config, state } = await started('');
    const good = bundleOf(config('good'), handling({ action: 'try-restart' }));
    await node.load(good);
    await node.load(bundleOf(config('worse'), handling({ action: 'try-restart' })));
    await systemctl('stop', 'app');
    expect(await node.give(good, UNDO)).toMatchObject({ phase: 'Ready' });
    expect((await state())[0]).toBe('active');
  });

  it('is enabled, and is stopped, disabled and gone after its removal', async () => {
    const { node, units, unitText, systemctl, handling, unitFile, state, leftovers } = await started();
    await node.load(bundleOf(unitFile(unitText()), handling({ enable: true })));
    expect(await state()).toEqual(['active', 'enabled']);
    expect(await node.remove()).toMatchObject({ phase: 'Ready' });
    expect(await systemctl('show', '-pLoadState,ActiveState', 'app')).toBe(
      'LoadState=not-found\nActiveState=inactive',
    );
    expect([existsSync(join(units, 'test.target.wants')), await leftovers()]).toEqual([false, []]);
  });

  it('is gone after the revert of its first delivery, and back after that of its removal', async () => {
    const { node, units, unitText, handling, unitFile, state } = await started();
    const report = await node.give(bundleOf(unitFile(unitText()), handling({ enable: true }, FAILS)));
    expect(report?.message).toMatch(/^not healthy/);
    expect([(await state())[0], read(join(units, 'app.service'))]).toEqual(['inactive', undefined]);
    await node.load(
      bundleOf(unitFile(unitText()), { ...handling({ enable: true }), onRemove: [{ exec: sh('false') }] }),
    );
    expect(await node.remove()).toMatchObject({ reason: 'ActionFailed' });
    expect(await state()).toEqual(['active', 'enabled']);
  });

  it("restarts on the vendor's file when ours goes, and is disabled again by a revert", async () => {
    const { node, unitText, handling, unitFile, config, state, lastRun } = await started('');
    await node.give(bundleOf(config('one'), handling({ enable: true }, FAILS)));
    expect(await state()).toEqual(['active', 'disabled']);
    await node.load(
      bundleOf(unitFile(unitText(`ExecStart=\nExecStart=/bin/sh ${node.dir}/run ours`)), handling()),
    );
    await lastRun('shipped ours');
    await node.remove('app', 1, UNDO);
    await lastRun('shipped');
  });
});
