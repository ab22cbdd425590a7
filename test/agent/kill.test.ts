import { chmodSync, existsSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { beforeAll, describe, expect, it } from 'vitest';
import { encodeBundle, type Bundle } from '../../src/api/bundle.ts';
import type { Handling } from '../../src/api/kinds/handling.ts';
import { runProgram } from '../support/cli.ts';
import { tempDir } from '../support/temp-dir.ts';
import { bundleOf, fragment, mergedBundle, sh, UNLESS_BAD } from './bundles.ts';
import { copyOf, killPoints } from './kill-points.ts';
import { read, startNode, TestNode } from './test-node.ts';

let doomed: string;
beforeAll(async () => {
  doomed = join(tempDir(), 'doomed.mjs');
  await build({
    entryPoints: [join(import.meta.dirname, 'doomed-agent.ts')],
    outfile: doomed,
    bundle: true,
    format: 'esm',
    platform: 'node',
    banner: { js: "import{createRequire}from'node:module';const require=createRequire(import.meta.url);" },
  });
});

const NOTE = 'echo "$(cat "$KCC_DIR/app.conf" 2>/dev/null)" >> "$KCC_DIR/../../../runs"';
const HANDLING: Handling = { onChange: [{ exec: sh(NOTE) }], health: UNLESS_BAD };

/** `app.conf`, and one more file that goes to a path of its name. */
function version(content: string, name: string, handling = HANDLING) {
  return bundleOf({ 'app.conf': content, [name]: { content, path: `/etc/${name}` } }, handling);
}

function applyUntilKilled(node: TestNode, bundles: Bundle[]) {
  const stored = JSON.stringify(bundles.map((bundle) => encodeBundle(bundle, 'x')));
  return runProgram(process.execPath, [doomed, node.dir, stored]);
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
    const first = new TestNode();
    first.plant('/etc/shipped', 'original');
    chmodSync(first.host('/etc/shipped'), 0o640);
    await first.start();
    if (from) await first.give(from, { attempt: undefined });
    const points = await killPoints(first, () =>
      to ? first.give(to, { attempt: undefined }) : first.remove(),
    );
    expect(points.length).toBeGreaterThan(15);

    for (const { killed: node, step } of points) {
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
    }
  });
});

describe('a kill after each change to a merged file or to its records', () => {
  const SHIPPED = '# shipped\ntheirs = 1\na = "a long first value"\nb = 1\n';
  const holding = (a: string, b = 1) =>
    SHIPPED.replace('"a long first value"', a).replace('b = 1', `b = ${b}`);
  const of = (file) => bundleOf({ 'app.conf': file }, { health: UNLESS_BAD });
  const first = of(fragment('a = 2\nb = 2'));
  const whole = of({ path: '/etc/app.conf', content: holding('2', 2).replace('shipped', 'whole') });
  /** The stream's folder is covered above, and a record's temporary file is no different from none. */
  const LIVE = /\/host\/|\/state\/(?!.*(\.tmp|incoming)$)/;

  it.each([
    ['a first merge', undefined, first, holding('2', 2)],
    ['an edit', first, of(fragment('a = 3\nb = 3')), holding('3', 3)],
    ['a dropped key', first, of(fragment('a = 2')), holding('2')],
    ['a revert', first, of(fragment('a = "bad"')), holding('2', 2)],
    ['a removal', first, undefined, SHIPPED],
    ['a merge in place', undefined, of(fragment('a = 2', {}, { inPlace: true })), holding('2')],
    ['a change to merging', whole, first, holding('2', 2)],
    ['a change to replacing', first, whole, `${whole.files[0].content}`],
    ['a change to absent', first, of({ path: '/etc/app.conf', content: '', absent: true }), undefined],
  ])('loses nothing in %s', { timeout: 240_000 }, async (name, from, to, after) => {
    const before = await startNode();
    before.plant('/etc/app.conf', SHIPPED, 0o640);
    if (from) await before.load(from);
    const sides = [read(before.host()), after, holding('"bad"')];
    const change = (node: TestNode) => (to ? node.give(to) : node.remove());
    const points = await killPoints(before, () => change(before), LIVE);
    expect(points.length).toBeGreaterThan(5);

    for (const { killed, step } of points) {
      const isWhole = sides.includes(read(killed.host()));
      if (name !== 'a merge in place') expect(isWhole, step).toBe(true);
      // In a second copy, another tool edits one of its own keys while the agent is down.
      const nodes = isWhole && !name.startsWith('a change') ? [killed, copyOf(killed)] : [killed];
      for (const node of nodes) {
        const edited = (text?: string) => (node === killed ? text : text.replace('theirs = 1', 'theirs = 2'));
        if (node !== killed) writeFileSync(node.host(), edited(read(node.host())));
        await node.start();
        expect([undefined, 'Unhealthy'], step).toContain((await change(node)).reason);
        expect(read(node.host()), step).toBe(edited(after));
        await node.remove();
        expect(picture(node).etc, step).toEqual([`app.conf=${edited(SHIPPED)}`]);
        expect(statSync(node.host()).mode & 0o777, step).toBe(0o640);
        await node.agent.stop();
      }
    }
  });

  it("keeps another stream's keys, and their way back", { timeout: 240_000 }, async () => {
    const before = await startNode();
    before.plant('/etc/app.conf', SHIPPED);
    await before.load(mergedBundle('[new]\nx = 1'));
    await before.load(mergedBundle('[new]\ny = 1', {}, 'other'));
    for (const { killed: node, step } of await killPoints(before, () => before.remove(), LIVE)) {
      await node.start();
      await node.remove();
      expect(read(node.host()), step).toMatch(/\[new\]\ny = 1\n$/);
      await node.remove('other');
      expect(picture(node).etc, step).toEqual([`app.conf=${SHIPPED}`]);
      await node.agent.stop();
    }
  });
});

it('an action that a kill cut off runs on the next start, and then never again', async () => {
  const node = new TestNode();
  const killer = sh(
    `[ -e "$1" ] || { touch "$1"; kill -KILL $PPID; exit; }; ${NOTE}`,
    join(node.dir, 'killed'),
  );
  const { code } = await applyUntilKilled(node, [version('new', 'extra', { onChange: [{ exec: killer }] })]);
  expect([code, read(node.config('app.conf')), node.runs()]).toEqual([null, 'new', []]);
  for (let starts = 0; starts < 2; starts++) expect(await node.restart()).toMatchObject([{ phase: 'Ready' }]);
  expect(node.runs()).toEqual(['new']);
});

it('an action that kills the agent three times running has failed', async () => {
  const node = new TestNode();
  const killer = sh(`${NOTE}; [ ! -e "$KCC_DIR/app.conf" ] || kill -KILL $PPID`);
  const bundle = version('new', 'extra', { onChange: [{ exec: killer }] });
  const codes = [];
  for (let starts = 0; starts < 4; starts++) codes.push((await applyUntilKilled(node, [bundle])).code);
  expect([codes, node.runs()]).toEqual([
    [null, null, null, 0],
    ['new', 'new', 'new', ''],
  ]);
  await node.start();
  expect(await node.give(bundle, { attempt: undefined })).toMatchObject({ reason: 'ActionFailed' });
});
