import { chmodSync, statSync } from 'node:fs';
import { expect, it } from 'vitest';
import { decodeBundle, encodeBundle } from '../../src/api/bundle.ts';
import { runCli } from '../support/cli.ts';
import { tempDir } from '../support/temp-dir.ts';
import { bundleOf } from './bundles.ts';
import { startNode, TestNode } from './test-node.ts';

const modeOn = (node: TestNode) => statSync(node.host()).mode & 0o777;
const placed = (content: string, settings, handling = {}) =>
  bundleOf({ 'app.conf': { content, path: '/etc/app.conf', ...settings } }, handling);

it.each([
  ['600', undefined, '600'],
  ['660', undefined, '640'],
  ['755', undefined, '644'],
  ['600', '0644', '644'],
  ['600', '0640', '640'],
])('a file of mode %s, taken over with the mode %s, gets %s', async (original, mode, expected) => {
  const node = new TestNode();
  node.plant('/etc/app.conf', 'shipped');
  chmodSync(node.host(), parseInt(original, 8));
  const head = { apiVersion: 'nodeconfig.dev/v1alpha1', metadata: { name: 'app' } };
  const files = { 'app.conf': { content: 'ours', path: '/etc/app.conf', mode } };
  const dir = tempDir({
    'stream.json': JSON.stringify({ ...head, kind: 'ConfigStream', spec: {} }),
    'files.json': JSON.stringify({
      ...head,
      kind: 'NodeFileSet',
      spec: { stream: 'app', config: { files } },
    }),
  });
  const flags = ['--root', node.root, '--host-root', node.hostRoot, '--allow-path', '/etc'];
  expect(await runCli(['agent', '--once', '-f', dir, ...flags])).toMatchObject({ code: 0 });
  expect(modeOn(node).toString(8)).toBe(expected);
});

it('a private file that is right already runs no action, and stays private through edits and repairs', async () => {
  const node = await startNode();
  node.plant('/etc/app.conf', 'one', 0o600);
  await node.load(placed('one', { defaultMode: true }, { onChange: [node.noting()] }));
  expect([modeOn(node), node.runs()]).toEqual([0o600, []]);
  await node.load(placed('two', { defaultMode: true }));
  chmodSync(node.host(), 0o644);
  await node.restart();
  expect(modeOn(node)).toBe(0o600);
});

it('a stored bundle tells whether its mode was given, under one name', () => {
  const bundles = [placed('one', { defaultMode: true }), placed('one', {})];
  expect(bundles[0].name).toBe(bundles[1].name);
  expect(bundles.map((bundle) => decodeBundle(encodeBundle(bundle, 'x')).value)).toStrictEqual(bundles);
});
