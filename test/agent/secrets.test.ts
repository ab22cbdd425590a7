import { cpSync, existsSync, realpathSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { inspectRoot } from '../../src/agent/journal/inspect.ts';
import { modeAt, sightings, textsBeneath } from '../secrets/objects.ts';
import { bundleOf, fragment, mergedBundle, sh } from './bundles.ts';
import { read, startNode } from './test-node.ts';

const VALUE = 'correct-horse-battery';
const secretOf = (version) => ({ from: 'ns/login/password', version, bytes: 1 });

/** As a source gives it, opened. */
const whole = (content, version, handling = {}) =>
  bundleOf(
    { 'app.conf': { content, path: '/etc/app.conf', mode: 0o600, secret: secretOf(version) } },
    handling,
  );

const merged = (content, version, handling = {}, format = 'toml') =>
  bundleOf(
    {
      'app.conf': fragment(
        content,
        { format },
        { defaultMode: undefined, mode: 0o600, secret: secretOf(version) },
      ),
    },
    handling,
    'auth',
  );

const told = (node) =>
  Object.entries({ logs: node.logs, reports: JSON.stringify([node.history, node.events]) });

const inspected = async (node) => JSON.stringify(await inspectRoot(node.root, node.hostRoot));

it('runs no action for another version of the same bytes, and one for other bytes', async () => {
  const node = await startNode();
  const handling = { onChange: [node.noting()] };
  await node.load(whole(VALUE, 'v1', handling));
  const { ino } = statSync(node.host());
  await node.restart();
  await node.load(whole(VALUE, 'v2', handling));
  expect([node.runs(), statSync(node.host()).ino]).toEqual([[VALUE], ino]);
  await node.load(whole('other', 'v3', handling));
  expect(node.runs()).toEqual([VALUE, 'other']);
});

it('runs no action when it takes up a kept secret under another version, unless the bytes differ', async () => {
  const node = await startNode();
  const handling = { onChange: [node.noting()] };
  await node.load(whole(VALUE, 'v1', handling));
  await node.remove('app', 1, { keep: true });
  await node.load(whole(VALUE, 'v2', handling));
  expect(node.runs()).toEqual([VALUE]);
  await node.remove('app', 1, { keep: true });
  await node.load(whole('other', 'v3', handling));
  expect(node.runs()).toEqual([VALUE, 'other']);
});

it('decides a `when` by the bytes of a secret too', async () => {
  const node = await startNode();
  const handling = { onChange: [{ ...node.noting(), when: ["files['app.conf']"] }] };
  const beside = (text, version) =>
    bundleOf({ 'app.conf': { content: VALUE, secret: secretOf(version) }, other: text }, handling);
  await node.load(beside('one', 'v1'));
  await node.load(beside('two', 'v2'));
  expect(node.runs()).toEqual([VALUE]);
});

it("leaves no copy that is more readable than the file, and puts the node's own file back", async () => {
  const node = await startNode();
  node.plant('/etc/app.conf', 'own');
  await node.load(whole(VALUE, 'v1'));
  const copies = sightings(textsBeneath(node.dir), VALUE);
  expect(copies.toSorted()).toEqual(
    [node.host(), realpathSync(node.config('app.conf')), join(node.root, 'state/streams/app')].toSorted(),
  );
  expect(copies.map(modeAt)).toEqual([0o600, 0o600, 0o600]);
  await node.remove();
  expect([read(node.host()), modeAt(node.host())]).toEqual(['own', 0o644]);
  expect(sightings(textsBeneath(node.dir), VALUE)).toEqual([]);
});

it.each([
  ['check', { check: sh('cat "$KCC_STAGE/app.conf"; false') }],
  ['action', { onChange: [{ exec: sh('cat "$KCC_DIR/app.conf"; false') }] }],
  ['probe', { health: { exec: sh('cat "$KCC_DIR/app.conf"; false'), timeout: '0' } }],
])('keeps the output of a failed %s on the node, and out of inspect', async (_, handling) => {
  const node = await startNode();
  const output = join(node.root, 'state/journal/app/failed');
  expect(await node.give(whole(VALUE, 'v1', handling))).toMatchObject({
    phase: 'Failed',
    message: expect.stringContaining('may show a secret, so it stays on the node'),
  });
  expect(sightings(told(node), VALUE)).toEqual([]);
  expect([read(output), modeAt(output)]).toEqual([expect.stringContaining(VALUE), 0o600]);
  await node.load(bundleOf({ plain: 'text' }, { onChange: [{ exec: sh('true') }] }));
  expect(await inspected(node)).toContain(`may show a secret: see ${output}`);
  expect(sightings([['inspect', await inspected(node)]], VALUE)).toEqual([]);
});

it('merges a secret beside the keys of another stream, whose output and stage are then kept private too', async () => {
  const node = await startNode();
  node.plant('/etc/app.conf', 'own = 1\n');
  await node.load(merged(`password = "${VALUE}"\n`, 'v1'));
  const printing = { check: sh('echo "$KCC_STAGE"; cat "$KCC_STAGE/app.conf"; false') };
  expect(await node.give(mergedBundle('workers = 2\n', printing))).toMatchObject({ reason: 'CheckFailed' });
  expect(read(join(node.root, 'state/journal/app/failed'))).toMatch(
    new RegExp(`/state/stages/app/[^]*${VALUE}`),
  );
  await node.load(mergedBundle('workers = 2\n'));
  expect(modeAt(node.host())).toBe(0o600);
  expect(sightings([...told(node), ...textsBeneath(node.config())], VALUE)).toEqual([]);

  await node.remove('auth');
  expect([read(node.host()), modeAt(node.host())]).toEqual(['own = 1\nworkers = 2\n', 0o644]);
  expect((await node.give(mergedBundle('workers = 3\n', printing))).message).toContain('workers = 3');
});

it.each([
  ['toml', `${VALUE}\n`],
  ['toml', `${VALUE} = 1\n${VALUE} = 2\n`],
  ['json', `{"password": ${VALUE}}`],
  ['yaml', `a: *${VALUE}\n`],
])("quotes nothing of a secret that isn't valid %s", async (format, content) => {
  const node = await startNode();
  expect(await node.give(merged(content, 'v1', {}, format))).toMatchObject({ reason: 'InvalidBundle' });
  expect(sightings(told(node), VALUE)).toEqual([]);
});

it("doesn't name a secret's keys when they drift or clash", async () => {
  const node = await startNode();
  await node.load(merged(`${VALUE} = 1\n`, 'v1', { driftPolicy: 'Report' }));
  expect(await node.give(mergedBundle(`${VALUE} = 2\n`))).toMatchObject({ reason: 'PathConflict' });
  writeFileSync(node.host(), `${VALUE} = 3\n`);
  await node.restart();
  expect(node.report('auth')).toMatchObject({ reason: 'Drifted' });
  expect(sightings(told(node), VALUE)).toEqual([]);
});

it('shows no secret in inspect when its file has drifted, is missing, was repaired or is observed', async () => {
  const node = await startNode();
  await node.load(whole(VALUE, 'v1'));
  await node.load(
    bundleOf({ 'app.conf': { content: 'other', path: '/etc/app.conf' } }, { mode: 'Observe' }, 'watcher'),
  );
  writeFileSync(node.host(), `${VALUE} edited`);
  rmSync(realpathSync(node.config('app.conf')));
  const drifted = await inspected(node);
  await node.restart();
  const repaired = await inspected(node);
  expect([drifted, repaired]).toEqual([
    expect.stringContaining('is left out'),
    expect.stringContaining('app/overwritten'),
  ]);
  expect(sightings(Object.entries({ drifted, repaired }), VALUE)).toEqual([]);
});

const observer = (file = fragment('', { remove: [['auths']] })) =>
  bundleOf({ 'app.conf': file }, { mode: 'Observe' }, 'watcher');

it.each([
  ['whole', whole(`[auths]\n${VALUE} = 1\n`, 'v1')],
  ['merged', merged(`[auths]\n${VALUE} = 1\n`, 'v1')],
])("names no key of another stream's %s secret in Observe mode, before or after Keep", async (_, secret) => {
  const node = await startNode();
  await node.load(secret);
  const message = 'would change /etc/app.conf (keys that may show a secret)';
  expect(await node.give(observer())).toMatchObject({ reason: 'Observing', message });
  await node.remove(secret.stream, 1, { keep: true });
  await node.restart();
  expect(node.report('watcher')).toMatchObject({ reason: 'Observing', message });
  expect(sightings([...told(node), ['inspect', await inspected(node)]], VALUE)).toEqual([]);
});

it("quotes nothing of another stream's secret that an observed fragment can't merge into", async () => {
  const node = await startNode();
  await node.load(whole(`a: &${VALUE} 2\nb: *${VALUE}\n`, 'v1'));
  const report = await node.give(observer(fragment('a: 1', { format: 'yaml' })));
  expect(report.message).toContain('the details may show a secret');
  expect(sightings([...told(node), ['inspect', await inspected(node)]], VALUE)).toEqual([]);
});

it.each([
  ['Keep', (node) => node.remove('auth', 1, { keep: true })],
  [
    'Observe',
    async (node) => {
      await node.load(bundleOf({ plain: 'text' }, { mode: 'Observe' }, 'auth'));
      await node.remove('auth');
    },
  ],
])('remembers a secret that %s has left at a path, until its record is deleted', async (_, leave) => {
  const node = await startNode();
  await node.load(merged(`password = "${VALUE}"\n`, 'v1'));
  await leave(node);
  await node.restart();
  const printing = (text) => mergedBundle(text, { check: sh('cat "$KCC_STAGE/app.conf"; false') });
  expect(await node.give(printing('workers = 2\n'))).toMatchObject({ reason: 'CheckFailed' });
  expect(sightings([...told(node), ['inspect', await inspected(node)]], VALUE)).toEqual([]);
  rmSync(join(node.root, 'state/kept-secrets/auth'));
  expect((await node.give(printing('workers = 3\n'))).message).toContain('workers = 3');
});

it("remembers a secret that Keep has left in the stream's folder", async () => {
  const node = await startNode();
  await node.load(bundleOf({ 'app.conf': { content: VALUE, secret: secretOf('v1') } }));
  await node.remove('app', 1, { keep: true });
  await node.restart();
  const plain = bundleOf({ 'app.conf': 'plain' }, { check: sh('cat "$KCC_DIR/app.conf"; false') });
  expect(await node.give(plain)).toMatchObject({ reason: 'CheckFailed' });
  expect(sightings([...told(node), ['inspect', await inspected(node)]], VALUE)).toEqual([]);
});

it('opens a record of kept secrets in format 1', async () => {
  const node = await startNode();
  node.plant('/etc/app.conf', `[auths]\n${VALUE} = 1\n`);
  cpSync(join(import.meta.dirname, 'fixtures/kept-secrets-1'), join(node.root, 'state'), { recursive: true });
  expect((await node.give(observer())).message).toContain('keys that may show a secret');
});

it('overwrites an edit under driftPolicy: Report for another version of the same bytes, with no action', async () => {
  const node = await startNode();
  const handling = { driftPolicy: 'Report', onChange: [node.noting()] };
  await node.load(whole(VALUE, 'v1', handling));
  writeFileSync(node.host(), 'by hand');
  await node.load(whole(VALUE, 'v2', handling));
  expect([read(node.host()), node.runs()]).toEqual([VALUE, [VALUE]]);
});

it('never writes a secret that its source has left unopened', async () => {
  const node = await startNode();
  expect(await node.give(whole('', 'v1'))).toMatchObject({ reason: 'InvalidBundle' });
  expect(existsSync(node.host())).toBe(false);
});
