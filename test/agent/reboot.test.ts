/** No command here reaches a real systemctl. test/e2e reboots real nodes. */
import { cpSync, existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import type { Handling } from '../../src/api/kinds/handling.ts';
import { eventually } from '../support/eventually.ts';
import { bundleOf, CLEARED, placedBundle, sh, UNLESS_BAD } from './bundles.ts';
import { read, TestNode } from './test-node.ts';

const REBOOT: Handling = { onChange: [{ reboot: {} }], health: UNLESS_BAD };
const PREFIX = `case "$*" in
  'systemctl reboot') echo reboot >> "$0/runs" ;;
  *systemctl*) echo running ;;
  cat*boot_id) cat "$0/boot" ;;
  sh*) exec "$@" ;;
esac`;

async function rebootingNode() {
  const node = new TestNode();
  const options = { execPrefix: ['sh', '-c', PREFIX, node.dir], allowActions: ['reboot', 'exec'] };
  let boots = 0;
  const boot = () => writeFileSync(join(node.dir, 'boot'), `boot-${boots++}`);
  boot();
  await node.start(options);
  let asked = 0;
  /** Waits for the next request to reboot, and starts the agent again: after a boot, or without one. */
  async function comeBack(booted = true) {
    await eventually(() => node.runs().filter((run) => run === 'reboot').length > asked);
    asked++;
    expect(node.report()).toMatchObject({ phase: 'Applying', reason: 'Rebooting' });
    await node.agent.stop();
    if (booted) boot();
    await node.start(options);
    void node.tell();
  }
  return { node, options, comeBack };
}

it('waits for clearance, is proved by the boot id, and is not repeated', async () => {
  const { node, options, comeBack } = await rebootingNode();
  const bundle = placedBundle('1', { ...REBOOT, drain: {} });
  expect(await node.give(bundle)).toMatchObject({
    reason: 'AwaitingClearance',
    disruption: ['Drain', 'Reboot'],
  });
  node.offer(bundle, CLEARED);
  await comeBack();
  await node.reaches({ phase: 'Ready', loadedHash: bundle.hash });
  await node.restart(options);
  await node.load(placedBundle('1', REBOOT));
  expect(node.runs()).toEqual(['reboot']);
});

it('is made once more for a restart on the same files', async () => {
  const { node, options, comeBack } = await rebootingNode();
  const bundle = placedBundle('1', REBOOT);
  node.offer(bundle, CLEARED);
  await comeBack();
  await node.reaches({ phase: 'Ready' });
  const restart = { attempt: 2, restart: { id: 'restart-1', how: 'Alone' } } as const;
  expect(await node.give(bundle, restart)).toMatchObject({
    reason: 'AwaitingClearance',
    disruption: ['Reboot'],
  });
  node.offer(bundle, { ...restart, ...CLEARED });
  await comeBack();
  await node.reaches({ phase: 'Ready', attempt: 2 });
  await node.restart(options);
  expect(node.runs()).toEqual(['reboot', 'reboot']);
});

it('goes on from a stored reboot, in the format that an older agent refuses', async () => {
  const { node, options } = await rebootingNode();
  const fixture = join(import.meta.dirname, 'fixtures/state-2-rebooting');
  await node.agent.stop();
  cpSync(fixture, join(node.root, 'state'), { recursive: true });
  await node.start(options);
  expect([await node.tell(), node.runs()]).toMatchObject([[{ name: 'app', phase: 'Ready' }], []]);
  expect(JSON.parse(read(join(node.root, 'state/streams/app'))!).format).toBe(2);
});

it('goes on from a stored rescue that has rebooted the node, and reboots no more', async () => {
  const { node, options } = await rebootingNode();
  await node.agent.stop();
  for (const fixture of ['state-2-rebooting', 'rescue-done'])
    cpSync(join(import.meta.dirname, 'fixtures', fixture), join(node.root, 'state'), { recursive: true });
  node.offer(JSON.parse(read(join(node.root, 'state/streams/app'))!).state.move.bundle);
  expect([await node.restart(options), node.runs()]).toMatchObject([
    [{ phase: 'Failed', reason: 'Rescued' }],
    [],
  ]);
  expect(existsSync(join(node.root, 'state/rescue/app'))).toBe(false);
});

it("doesn't take a restart of the agent for a reboot", async () => {
  const { node, comeBack } = await rebootingNode();
  node.offer(placedBundle('1', REBOOT), CLEARED);
  await comeBack(false);
  await comeBack();
  await node.reaches({ phase: 'Ready' });
});

it('reboots once more in a revert, even of a first delivery that has onRemove', async () => {
  const { node, options, comeBack } = await rebootingNode();
  node.plant('/etc/app.conf', 'shipped');
  node.offer(placedBundle('bad', { ...REBOOT, onRemove: [] }), CLEARED);
  await comeBack();
  await comeBack();
  await node.reaches({ phase: 'Failed', reason: 'Unhealthy' });
  await node.restart(options);
  expect([node.runs(), read(node.host())]).toEqual([['reboot', 'reboot'], 'shipped']);
});

it('fails if the node stays up, and then reverts without a reboot', async () => {
  const { node } = await rebootingNode();
  expect(
    await node.give(placedBundle('1', { onChange: [{ reboot: { timeout: '200ms' } }] }), CLEARED),
  ).toMatchObject({
    reason: 'ActionFailed',
    message: expect.stringMatching(/^reboot action: timed out after 0.2s.*the node is still up/),
  });
  expect([node.runs(), read(node.host())]).toEqual([['reboot'], undefined]);
});

it("reboots neither for another file than its when names, nor in that change's revert", async () => {
  const { node, comeBack } = await rebootingNode();
  const handling = { ...REBOOT, onChange: [{ reboot: {}, when: ['files.args'] }] };
  node.offer(bundleOf({ args: '1', 'app.conf': '1' }, handling), CLEARED);
  await comeBack();
  await node.reaches({ phase: 'Ready' });
  expect(await node.give(bundleOf({ args: '1', 'app.conf': 'bad' }, handling))).toMatchObject({
    reason: 'Unhealthy',
  });
  expect(node.runs()).toEqual(['reboot']);
});

it("waits for another stream's change, and is probed before the next stream's reboot", async () => {
  const { node, comeBack } = await rebootingNode();
  const saying = (word: string, script = 'true') => ({
    exec: sh(`${script}; echo ${word} >> ${node.dir}/runs`),
  });
  node.offer(bundleOf({ a: '1' }, { onChange: [saying('begun'), saying('ended', node.gate)] }, 'slow'));
  await eventually(() => node.runs().includes('begun'));
  node.offer(placedBundle('1', { ...REBOOT, health: saying('probed') }), CLEARED);
  await eventually(() => read(node.host()) === '1');
  node.offer(bundleOf({ a: '1' }, { onChange: [saying('next'), { reboot: {} }] }, 'a'), CLEARED);
  await eventually(() => read(join(node.root, 'state/streams/a')) !== undefined);
  node.open();
  await comeBack();
  await node.reaches({ name: 'a', reason: 'Rebooting' });
  await eventually(() =>
    expect(node.runs()).toEqual(['begun', 'ended', 'reboot', 'probed', 'next', 'reboot']),
  );
});

it('is refused without its flag, out of its place, or where commands would miss the node', async () => {
  const { node, options } = await rebootingNode();
  const early = placedBundle('1', { onChange: [{ reboot: {} }, node.noting()] });
  expect(await node.give(early)).toMatchObject({ reason: 'InvalidBundle' });
  for (const [flags, message] of [
    [{ allowActions: ['exec'] }, 'the agent needs --allow-action reboot'],
    [{ execPrefix: [] }, '--host-root needs --exec-prefix'],
  ] as const) {
    await node.start({ ...options, ...flags });
    // With no clearance, nothing could reboot even if the refusal were missing.
    expect(await node.give(placedBundle('1', REBOOT))).toMatchObject({
      reason: 'NotAllowed',
      message: expect.stringContaining(message),
    });
  }
});

it('is only logged with --log-actions', async () => {
  const { node, options } = await rebootingNode();
  await node.start({ ...options, logActions: true });
  expect(await node.give(placedBundle('1', REBOOT), CLEARED)).toMatchObject({ phase: 'Ready' });
  expect(node.runs()).toEqual([]);
});
