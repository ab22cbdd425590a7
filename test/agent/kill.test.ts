import { chmodSync, existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { encodeBundle, type Bundle } from '../../src/api/bundle.ts';
import type { Handling } from '../../src/api/kinds/handling.ts';
import { runProgram } from '../support/cli.ts';
import { buildDoomedAgent } from './build-doomed-agent.ts';
import { bundleOf, sh, UNLESS_BAD } from './bundles.ts';
import { read, TestNode } from './test-node.ts';

let doomed: string;
beforeAll(async () => void (doomed = await buildDoomedAgent()));

const NOTE = 'echo "$(cat "$KCC_DIR/app.conf" 2>/dev/null)" >> "$KCC_DIR/../../../runs"';
const HANDLING: Handling = { onChange: [{ exec: sh(NOTE) }], health: UNLESS_BAD };

/** `app.conf`, and one more file that goes to a path of its name. */
function version(content: string, name: string, handling = HANDLING) {
  return bundleOf({ 'app.conf': content, [name]: { content, path: `/etc/${name}` } }, handling);
}

function applyUntilKilled(node: TestNode, bundles: Bundle[], steps: number) {
  const stored = JSON.stringify(bundles.map((bundle) => encodeBundle(bundle, 'x')));
  return runProgram(process.execPath, [doomed, node.dir, stored, `${steps}`]);
}

function picture(node: TestNode) {
  const inFolder = (folder: string) => (existsSync(folder) ? readdirSync(folder).sort() : []);
  return {
    live: read(node.config('app.conf')),
    folder: existsSync(node.config()) ? node.listing() : [],
    etc: inFolder(node.host('/etc')).map((name) => `${name}=${read(node.host(`/etc/${name}`))}`),
    temporary: inFolder(join(node.root, 'state/streams')).filter((name) => name !== 'app'),
  };
}

const full = (name: string) => ['..VERSION', '..data', '.hash', 'app.conf', name];
const NOTHING = { live: undefined, folder: [], etc: ['shipped=original'], temporary: [] };
const OLD = { live: 'old', folder: full('shipped'), etc: ['shipped=old'], temporary: [] };
const NEW = { live: 'new', folder: full('extra'), etc: ['extra=new', 'shipped=original'], temporary: [] };
const old = version('old', 'shipped');

describe('a kill after each change to the disk, one by one', () => {
  it.each([
    {
      name: 'a first delivery',
      from: undefined,
      to: old,
      before: NOTHING,
      after: OLD,
      runs: /^old,(old,)?$/,
    },
    {
      name: 'an edit',
      from: old,
      to: version('new', 'extra'),
      before: OLD,
      after: NEW,
      runs: /^old,new,(new,)?$/,
    },
    {
      name: 'a revert',
      from: old,
      to: version('bad', 'shipped'),
      before: OLD,
      after: OLD,
      runs: /^old,(bad,bad,old,|bad,old,(old,)?)$/,
    },
    { name: 'a removal', from: old, to: undefined, before: OLD, after: NOTHING, runs: /^old,,,?$/ },
  ])('loses nothing in $name', { timeout: 240_000 }, async ({ from, to, before, after, runs }) => {
    async function survivesKill(steps: number) {
      const node = new TestNode();
      node.plant('/etc/shipped', 'original');
      chmodSync(node.host('/etc/shipped'), 0o640);
      await node.start();
      if (from) await node.give(from, { attempt: undefined });
      await node.agent.stop();
      const { code, stderr } = await applyUntilKilled(node, to ? [to] : [], steps);
      expect([code ?? 0, stderr]).toEqual([0, '']);
      const step = `killed after change ${steps}`;

      // Readers see whole files, and one version.
      expect([undefined, 'original', 'old', 'new', 'bad'], step).toContain(read(node.host('/etc/extra')));
      expect(['original', 'old', 'bad'], step).toContain(read(node.host('/etc/shipped')));
      const live = [from, to].find((bundle) => `${bundle?.hash}\n` === read(node.config('..data/.hash')));
      expect(live !== undefined, step).toBe(existsSync(node.config('..data')));
      for (const { name, content } of live?.files ?? [])
        expect(read(node.config(`..data/${name}`)), step).toBe(`${content}`);

      // With nothing asked of it, the agent ends up on one side or the other.
      await node.start();
      await node.tell({ streams: [] });
      expect([before, after], step).toContainEqual(picture(node));
      await (to ? node.give(to, { attempt: undefined }) : node.remove());
      expect(picture(node), step).toEqual(after);
      expect(
        node
          .runs()
          .map((run) => `${run},`)
          .join(''),
        step,
      ).toMatch(runs);

      await node.remove();
      expect(picture(node), step).toEqual(NOTHING);
      expect(statSync(node.host('/etc/shipped')).mode & 0o777, step).toBe(0o640);
      await node.agent.stop();
      return code === null;
    }
    let steps = 0;
    const lane = async () => {
      while (await survivesKill(++steps));
    };
    await Promise.all([lane(), lane()]);
    expect(steps).toBeGreaterThan(15);
  });
});

it('an action that a kill cut off runs on the next start, and then never again', async () => {
  const node = new TestNode();
  const killer = sh(
    `[ -e "$1" ] || { touch "$1"; kill -KILL $PPID; exit; }; ${NOTE}`,
    join(node.dir, 'killed'),
  );
  const { code } = await applyUntilKilled(
    node,
    [version('new', 'extra', { onChange: [{ exec: killer }] })],
    Infinity,
  );
  expect([code, read(node.config('app.conf')), node.runs()]).toEqual([null, 'new', []]);
  for (let starts = 0; starts < 2; starts++) expect(await node.restart()).toMatchObject([{ phase: 'Ready' }]);
  expect(node.runs()).toEqual(['new']);
});

it('an action that kills the agent three times running has failed', async () => {
  const node = new TestNode();
  const killer = sh(`${NOTE}; [ ! -e "$KCC_DIR/app.conf" ] || kill -KILL $PPID`);
  const bundle = version('new', 'extra', { onChange: [{ exec: killer }] });
  const codes = [];
  for (let starts = 0; starts < 4; starts++)
    codes.push((await applyUntilKilled(node, [bundle], Infinity)).code);
  expect([codes, node.runs()]).toEqual([
    [null, null, null, 0],
    ['new', 'new', 'new', ''],
  ]);
  await node.start();
  expect(await node.give(bundle, { attempt: undefined })).toMatchObject({ reason: 'ActionFailed' });
});
