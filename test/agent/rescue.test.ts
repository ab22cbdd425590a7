import { execFileSync } from 'node:child_process';
import {
  appendFileSync,
  chmodSync,
  existsSync,
  readlinkSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { textImage } from '../../src/agent/disk/durable.ts';
import { writePlan } from '../../src/agent/rescue/plan.ts';
import type { Action, Handling } from '../../src/api/kinds/handling.ts';
import { eventually } from '../support/eventually.ts';
import { describeIf } from '../support/suites.ts';
import { tempDir } from '../support/temp-dir.ts';
import { bundleOf, fragment, sh } from './bundles.ts';
import { REAL_SYSTEMD } from './real-systemd.ts';
import { systemdNode } from './systemd-node.ts';
import { read } from './test-node.ts';

const QUICK = { rescueGraceMs: 1000 };

it('closes an inPlace file to others before the rescue writes private bytes into it', async () => {
  const [plan, path] = [tempDir(), join(tempDir(), 'app.conf')];
  writeFileSync(path, 'plain');
  chmodSync(path, 0o644);
  const previous = textImage('private', 0o640);
  const paths = [{ path, inPlace: true, previous, written: [Buffer.from('plain')], newFolders: [] }];
  const rest = { folder: { path: plan, written: [] }, before: [], after: [], actions: [] };
  await writePlan({ paths, ...rest, variables: new Map() }, 'test', plan, plan);
  const states = [...read(join(plan, 'units/test-0.service'))!.matchAll(/^ExecStart=\S+ (.*)/gm)].map(
    ([, line]) => {
      execFileSync(
        'env',
        line.match(/"[^"]*"/g)!.map((word) => JSON.parse(word)),
      );
      return `${read(path)} ${(statSync(path).mode & 0o777).toString(8)}`;
    },
  );
  expect([...new Set(states)]).toEqual(['plain 644', 'plain 600', 'private 640']);
});

describeIf(REAL_SYSTEMD, 'the rescue, by a real systemd', () => {
  /** A node whose unit runs. The probe of its bundles hangs for 3s at most, unless the gate is open. */
  async function running(more: Action[] = []) {
    const rig = await systemdNode();
    const { node, conf, units } = rig;
    writeFileSync(join(units, 'app.service'), rig.unitText());
    await rig.systemctl('enable', '--now', '--no-reload', 'app');
    await eventually(() => node.runs().length === 1);
    const handling: Handling = {
      onChange: [{ systemd: { unit: 'app', action: 'try-restart' } }, ...more],
      health: { exec: sh(`touch ${node.dir}/probed; ${node.gate}`), timeout: '0' },
    };
    const bundle = (content: string, files = {}) =>
      bundleOf({ 'app.conf': { content, path: conf }, ...files }, handling);
    async function leaveDuring(content: string, files = {}, options = QUICK) {
      await node.start(rig.options(options));
      node.offer(bundle(content, files));
      await eventually(() => existsSync(join(node.dir, 'probed')) && read(conf) === content);
      await node.agent.stop();
    }
    const rescued = () => eventually(() => existsSync(join(node.root, 'state/rescue/app/done')));
    return { ...rig, bundle, leaveDuring, rescued };
  }

  it("puts the files back and loads them once, with users' text as text", async () => {
    const words = ['%n', '$HOME ${X}', '"it\'s"', ';', '', 'a\\b\nc é'];
    const exec = sh('out="$KCC_DIR/../../../words"; printf "%s|" "$KCC_HASH" "$@" > "$out"', ...words);
    const { node, conf, options, systemctl, leftovers, leaveDuring, rescued } = await running([
      { exec, when: ['files.extra'] },
      { exec: sh('echo unmet >> "$KCC_DIR/../../../words"'), when: ['files.other'] },
    ]);
    chmodSync(conf, 0o600);
    const extra = join(node.dir, 'etc/new/extra');
    const token = join(node.dir, 'etc/token');
    writeFileSync(token, 'private', { mode: 0o600 });
    const { ino, mode } = statSync(token);
    await leaveDuring('bad', {
      extra: { content: 'x', path: extra },
      token: { content: 'plain', path: token, inPlace: true },
    });
    await rescued();
    expect([read(token), statSync(token)]).toMatchObject(['private', { ino, mode }]);
    expect([read(conf), statSync(conf).mode & 0o777, read(extra)]).toEqual(['shipped', 0o600, undefined]);
    expect([read(node.config('app.conf')), existsSync(join(node.dir, 'etc/new'))]).toEqual([
      undefined,
      false,
    ]);
    expect(read(join(node.dir, 'words'))).toBe(`|${words.join('|')}|`);
    await eventually(async () => expect(await leftovers()).toEqual([]));

    const reports = await node.restart(options());
    expect(reports).toMatchObject([{ phase: 'Failed', reason: 'Rescued' }]);
    expect(await node.restart(options())).toEqual(reports);
    expect([node.runs(), await systemctl('is-active', 'app')]).toEqual([
      ['shipped', 'bad', 'shipped'],
      'active',
    ]);
  });

  it('is called off after a restart on the same files, which the unit loads once more', async () => {
    const { node, options, bundle, leftovers } = await running();
    node.open();
    await node.start(options());
    await node.load(bundle('good'));
    const report = await node.give(bundle('good'), {
      attempt: 2,
      restart: { id: 'restart-1', how: 'Alone' },
    });
    expect([report?.phase, report?.attempt, report?.reason]).toEqual(['Ready', 2, undefined]);
    await eventually(async () =>
      expect([node.runs(), await leftovers()]).toEqual([['shipped', 'good', 'good'], []]),
    );
  });

  it('survives a reboot, and goes back to the loaded bundle without its bad drop-in', async () => {
    const { node, conf, units, options, bundle, reboot, rescued, systemctl } = await running();
    node.open();
    await node.start(options());
    await node.load(bundle('good'));
    const dropIn = {
      content: '[Service]\nExecStart=\nExecStart=/bin/false\n',
      path: `${units}/app.service.d/a.conf`,
    };
    const { files, handling } = bundle('next', { dropIn });
    const health = { exec: sh(`touch ${node.dir}/again; sleep 600`), timeout: '0' };
    await node.start(options(QUICK));
    node.offer(bundleOf(Object.fromEntries(files.map((file) => [file.name, file])), { ...handling, health }));
    await eventually(() => existsSync(join(node.dir, 'again')));
    await node.agent.stop();
    await reboot();
    expect(read(conf)).toBe('next');
    await rescued();
    expect([read(conf), read(node.config('app.conf')), read(dropIn.path)]).toEqual([
      'good',
      'good',
      undefined,
    ]);
    expect(await systemctl('is-active', 'app')).toBe('active');
    expect(await node.restart(options())).toMatchObject([
      { reason: 'Rescued', loadedHash: bundle('good').hash },
    ]);
  });

  it.each([
    ['site', 'site/deep/main'],
    ['site/deep/main', 'site'],
  ])('goes back to %s from %s', async (from, to) => {
    const { node, options, bundle, leaveDuring, rescued } = await running();
    const site = (name: string) => ({ site: { content: name, path: join(node.dir, 'etc', name) } });
    node.open();
    await node.start(options());
    await node.load(bundle('good', site(from)));
    for (const name of ['gate', 'probed']) rmSync(join(node.dir, name));
    await leaveDuring('next', site(to));
    await rescued();
    expect(read(site(from).site.path)).toBe(from);
    expect(await node.restart(options())).toMatchObject([{ phase: 'Failed', reason: 'Rescued' }]);
    expect(read(site(from).site.path)).toBe(from);
    await node.remove();
    expect(existsSync(join(node.dir, 'etc/site'))).toBe(false);
  });

  it.each([
    ['no one else edits', undefined],
    ['an action edits', 'action'],
    ['another tool edits while the agent is gone', 'tool'],
  ])('takes back the keys of a merged file that %s, and they keep their first values', async (_, editor) => {
    const script = 'grep -q "a = 3" "$1" && echo "theirs = 1" >> "$1"; true';
    const action = { exec: sh(script.replaceAll('$1', '$KCC_DIR/../../../etc/app.toml')) };
    const { node, options, bundle, leaveDuring, rescued } = await running(
      editor === 'action' ? [action] : [],
    );
    const [path, link] = ['app.toml', 'link'].map((name) => join(node.dir, 'etc', name));
    writeFileSync(path, 'a = 1 # shipped\n');
    symlinkSync('app.toml', link);
    node.open();
    await node.start(options());
    await node.load(bundle('good', { f: fragment('a = 2', {}, { path }) }));
    for (const name of ['gate', 'probed']) rmSync(join(node.dir, name));
    const files = { f: fragment('a = 3', {}, { path }), link: { content: '', path: link, absent: true } };
    await leaveDuring('next', files);
    if (editor === 'tool') appendFileSync(path, 'theirs = 1\n');
    await rescued();
    const holding = (a: number) => `a = ${a} # shipped\n${editor ? 'theirs = 1\n' : ''}`;
    // systemd can't undo single keys, so the last case has to wait for the agent.
    expect([read(path), readlinkSync(link)]).toEqual([holding(editor === 'tool' ? 3 : 2), 'app.toml']);
    expect(await node.restart(options())).toMatchObject([{ phase: 'Failed', reason: 'Rescued' }]);
    expect(read(path)).toBe(holding(2));
    await eventually(() =>
      expect(node.runs().slice(3)).toEqual(editor === 'tool' ? ['good', 'good'] : ['good']),
    );
    await node.remove();
    expect([read(path), readlinkSync(link)]).toEqual([holding(1), 'app.toml']);
  });

  it("undoes no one's mend, and neither does the agent afterwards", async () => {
    const { node, conf, options, leaveDuring, rescued } = await running();
    await leaveDuring('bad');
    writeFileSync(conf, 'mended');
    await rescued();
    expect(await node.restart(options())).toMatchObject([{ phase: 'Failed', reason: 'Rescued' }]);
    expect(read(conf)).toBe('mended');
  });

  it('is called off by an agent that comes back in time, with no daemon-reload', async () => {
    const { node, units, unitText, options, systemctl, leftovers, leaveDuring } = await running();
    // A reload would make systemd forget that this unit's file has changed.
    writeFileSync(join(units, 'other.service'), unitText('ExecStart=\nExecStart=/bin/sleep 600'));
    await systemctl('start', 'other');
    writeFileSync(join(units, 'other.service'), unitText());
    await leaveDuring('good', {}, { rescueGraceMs: 30_000 });
    expect(await leftovers()).toHaveLength(4);
    node.open();
    expect(await node.restart(options())).toMatchObject([{ phase: 'Ready' }]);
    expect([node.runs(), await leftovers()]).toEqual([['shipped', 'good'], []]);
    expect(await systemctl('show', '--value', '-pNeedDaemonReload', 'other')).toBe('yes');
  });

  it("is named in the report where it can't be set, and the change goes ahead", async () => {
    const { node, units, options, bundle } = await running();
    writeFileSync(join(units, 'sysinit.target.wants'), '');
    node.open();
    await node.start(options());
    expect(await node.give(bundle('one'))).toMatchObject({ phase: 'Ready', reason: 'NoRescue' });
    await node.start(options({ rescue: false }));
    expect((await node.give(bundle('two')))?.reason).toBeUndefined();
  });
});
