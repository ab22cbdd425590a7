import fs, { appendFileSync, existsSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { MAX_EDITED_BYTES } from '../../src/api/limits.ts';
import { eventually } from '../support/eventually.ts';
import { bundleOf, fragment, mergedBundle, placedBundle, sh, UNLESS_BAD } from './bundles.ts';
import { read, startNode } from './test-node.ts';

const SHIPPED = '# shipped\nversion = 2\nratio   = 1.0 # keep\nimports = ["a"]\n\n[log]\nlevel = "info"\n';
const DEBUG = '[log]\nlevel = "debug"\n';
const MERGED = SHIPPED.replace('info', 'debug');

async function shippedNode(options = {}, text: string | Buffer = SHIPPED) {
  const node = await startNode(options);
  node.plant('/etc/app.conf', text, 0o640);
  const edit = (from: string, to: string) => writeFileSync(node.host(), read(node.host()).replace(from, to));
  const mode = () => statSync(node.host()).mode & 0o777;
  return { node, edit, mode, text: () => read(node.host()) };
}

describe('a merged file', () => {
  it('gets the keys and keeps the rest, and is the original again after a restart and a removal', async () => {
    const { node, text, mode } = await shippedNode();
    const content = `imports = ["b"]\n${DEBUG}`;
    await node.load(
      bundleOf({ 'app.conf': fragment(content, { append: [['imports']], remove: [['version']] }) }),
    );
    expect([text(), mode()]).toEqual([MERGED.replace('version = 2\n', '').replace('"a"', '"a", "b"'), 0o640]);
    expect(read(node.config('app.conf'))).toBe(content);
    await node.restart();
    await node.remove();
    expect([text(), mode(), readdirSync(join(node.root, 'state/merges'))]).toEqual([SHIPPED, 0o640, []]);
  });

  it.each([
    ['yaml', 'a: 0644 # mode\nb: 1\n', 'b: 2\n', 'a: 0644 # mode\nb: 2\n'],
    ['json', '\ufeff{"a": 1.0,\r\n "b": 1}', '{"b": 2}', '\ufeff{"a": 1.0,\r\n "b": 2}'],
    ['ini', '[S]\nA=1\nB=1\n', '[S]\nB=2\n', '[S]\nA=1\nB=2\n'],
    ['keyvalue', 'a.b = 1\nc = 1\n', 'c=2\n', 'a.b = 1\nc = 2\n'],
    ['env', 'A=1\nB=1\n', 'B=2\n', 'A=1\nB=2\n'],
    ['block', '::1 here\n', '::2 there\n', '::1 here\n# BEGIN kcc app\n::2 there\n# END kcc app\n'],
  ])('may be %s', async (format, shipped, content, merged) => {
    const { node, text } = await shippedNode({}, shipped);
    await node.load(bundleOf({ f: fragment(content, { format }) }));
    expect(text()).toBe(merged);
    await node.restart();
    await node.remove();
    expect(text()).toBe(shipped);
  });

  it("gives back a dropped key, a bad value and at last all keys, and keeps another tool's edit", async () => {
    const { node, edit, text } = await shippedNode();
    await node.load(mergedBundle(`version = 3\n${DEBUG}`));
    edit('1.0', '2.0');
    await node.load(mergedBundle(DEBUG));
    expect(text()).toBe(MERGED.replace('1.0', '2.0'));
    const bad = mergedBundle('version = "bad"', { health: UNLESS_BAD });
    expect(await node.give(bad)).toMatchObject({ reason: 'Unhealthy' });
    expect(text()).toBe(MERGED.replace('1.0', '2.0'));
    await node.remove();
    expect(text()).toBe(SHIPPED.replace('1.0', '2.0'));
  });

  it('is made from the fragment where there is none, and goes again unless someone has added to it', async () => {
    const node = await startNode();
    const path = '/etc/new/app.conf';
    const bundle = bundleOf({ f: fragment('a = 1\n', {}, { path }) });
    await node.load(bundle);
    expect(read(node.host(path))).toBe('a = 1\n');
    await node.remove();
    expect(existsSync(node.host('/etc/new'))).toBe(false);
    await node.load(bundle);
    appendFileSync(node.host(path), 'b = 2\n');
    await node.remove();
    expect(read(node.host(path))).toBe('b = 2\n');
  });

  it('takes a mode that is given, until it no longer is, and keeps its inode with inPlace', async () => {
    const { node, mode, text } = await shippedNode();
    const { ino } = statSync(node.host());
    await node.load(
      bundleOf({ f: fragment(DEBUG, {}, { mode: 0o600, defaultMode: undefined, inPlace: true }) }),
    );
    expect([text(), mode()]).toEqual([MERGED, 0o600]);
    await node.load(bundleOf({ f: fragment(DEBUG, {}, { inPlace: true }) }));
    expect(mode()).toBe(0o640);
    await node.remove();
    expect([text(), statSync(node.host()).ino]).toEqual([SHIPPED, ino]);
  });

  it('runs actions only where a byte changes', async () => {
    const { node, edit } = await shippedNode();
    const handling = { onChange: [{ exec: sh('echo x >> "$1"', join(node.dir, 'runs')) }] };
    const runsAfter = async (content: string) => {
      await node.load(mergedBundle(content, handling));
      return node.runs().length;
    };
    expect(await runsAfter('version = 2')).toBe(0);
    edit('# keep', '# kept');
    expect(await runsAfter('version = 2\nratio = 1.0')).toBe(0);
    expect(await runsAfter('version = 3')).toBe(1);
    expect(await runsAfter('version = 2')).toBe(2);
    await node.load(bundleOf({ 'app.conf': fragment('version = 2'), other: 'x' }, handling));
    expect(await runsAfter('version = 2')).toBe(4);
    await node.remove();
    expect(node.runs()).toHaveLength(4);
  });

  it('is what check sees, while the node has the old one', async () => {
    const { node, text } = await shippedNode();
    const check = sh(
      'cat "$KCC_STAGE/app.conf" "$1" > "$2"; ! grep bad "$2"',
      node.host(),
      join(node.dir, 'seen'),
    );
    expect(await node.give(mergedBundle('version = "bad"', { check }))).toMatchObject({
      reason: 'CheckFailed',
    });
    await node.load(mergedBundle(DEBUG, { check }));
    expect([read(join(node.dir, 'seen')), text()]).toEqual([MERGED + SHIPPED, MERGED]);
    expect([read(node.config('app.conf')), node.listing()]).toEqual([
      DEBUG,
      ['..VERSION', '..data', '.hash', 'app.conf'],
    ]);
  });

  it('has its keys named in Observe mode, and so has a merge that would fail', async () => {
    const { node, text } = await shippedNode();
    expect(
      await node.give(mergedBundle(`version = 2\nnew = 1\n${DEBUG}`, { mode: 'Observe' })),
    ).toMatchObject({
      reason: 'Observing',
      message: 'would change /etc/app.conf (log.level, new)',
      paths: ['/etc/app.conf'],
    });
    expect((await node.give(mergedBundle('log = 1', { mode: 'Observe' }))).message).toMatch(
      /^would fail: .*log/,
    );
    expect(text()).toBe(SHIPPED);
  });

  it.each([
    ["doesn't parse", 'a = 1\nb = = 2\n', /line 2/],
    ['has another shape', 'log = 1\n', /log: the file has/],
    ['is not UTF-8', Buffer.from('a = 1\n# caf\xe9\n', 'latin1'), /line 2: it is not UTF-8/],
    ['is too large', '#'.repeat(MAX_EDITED_BYTES + 1), /limit of 2 MiB/],
  ])('fails the change, and nothing is written, if it %s', async (_, shipped, cause) => {
    const { node } = await shippedNode({}, shipped);
    const report = await node.give(bundleOf({ a: { content: '', path: '/etc/a' }, b: fragment(DEBUG) }));
    expect(report).toMatchObject({
      phase: 'Failed',
      reason: 'MergeFailed',
      message: expect.stringMatching(cause),
    });
    expect(report.message).toContain('/etc/app.conf');
    expect(fs.readFileSync(node.host()).equals(Buffer.from(shipped))).toBe(true);
    expect(readdirSync(node.host('/etc'))).toEqual(['app.conf']);
  });

  it.each([fragment('a = ='), fragment('', { format: 'xml' }), fragment('', {}, { path: undefined })])(
    'is refused with a fragment that no node could merge: %j',
    async (file) =>
      expect(await (await startNode()).give(bundleOf({ file }))).toMatchObject({ reason: 'InvalidBundle' }),
  );

  it('is merged anew if another tool writes it just before the rename', async () => {
    const { node, edit, text } = await shippedNode();
    const { openSync } = fs;
    const edits = [
      ['"info"', '"warn"'],
      ['1.0', '2.0'],
    ];
    const spy = vi.spyOn(fs, 'openSync').mockImplementation((path, ...rest) => {
      if (`${path}`.startsWith(node.host('/etc/.kcc-')) && edits.length > 0) edit(...edits.pop());
      return openSync(path, ...rest);
    });
    onTestFinished(() => spy.mockRestore());
    await node.load(mergedBundle(DEBUG));
    expect([text(), edits]).toEqual([MERGED.replace('1.0', '2.0'), []]);
    await node.remove();
    expect(text()).toBe(SHIPPED.replace('1.0', '2.0').replace('info', 'warn'));
  });

  it('keeps its keys under Keep, and through a damaged state', async () => {
    const { node, text } = await shippedNode();
    await node.load(mergedBundle(DEBUG));
    await node.agent.stop();
    writeFileSync(join(node.root, 'state/streams/app'), 'junk');
    await node.start();
    await node.give(mergedBundle('version = "bad"', { health: UNLESS_BAD }));
    expect(text()).toBe(MERGED);
    await node.load(mergedBundle('version = 3', { deletionPolicy: 'Keep' }));
    await node.remove();
    expect([text(), readdirSync(join(node.root, 'state/merges'))]).toEqual([
      SHIPPED.replace('= 2', '= 3'),
      [],
    ]);
  });
});

describe('changing over', () => {
  it('merges into the saved original, and then saves the file without our keys', async () => {
    const { node, edit, text } = await shippedNode();
    await node.load(placedBundle('whole'));
    await node.load(mergedBundle(DEBUG));
    expect(text()).toBe(MERGED);
    edit('1.0', '2.0');
    await node.load(placedBundle('whole'));
    await node.remove();
    expect(text()).toBe(SHIPPED.replace('1.0', '2.0'));
  });

  it('ends at the original after any run of ways to place the file, reverts and restarts', async () => {
    const { node, text, mode } = await shippedNode();
    const ways = [
      (value) => [fragment(`version = ${value}`), SHIPPED.replace('= 2', `= ${value}`)],
      (value) => [fragment(`[log]\nlevel = ${value}`), SHIPPED.replace('"info"', value)],
      (value) => [{ path: '/etc/app.conf', content: value }, value],
      () => [{ path: '/etc/app.conf', content: '', absent: true }, undefined],
      () => ['elsewhere', SHIPPED],
    ];
    const step = fc.tuple(fc.constantFrom(...ways), fc.boolean(), fc.boolean());
    for (const [i, [way, isBad, restarts]] of fc.sample(step, { seed: 3, numRuns: 50 }).entries()) {
      const [before, [file, after]] = [text(), way(`${i + 10}`)];
      const report = await node.give(
        bundleOf({ file, 'app.conf': `${isBad ? 'bad' : 'good'} ${i}` }, { health: UNLESS_BAD }),
      );
      expect([report.reason, text()], `step ${i}`).toEqual(
        isBad ? ['Unhealthy', before] : [undefined, after],
      );
      if (restarts) await node.restart();
    }
    await node.remove();
    expect([text(), mode()]).toEqual([SHIPPED, 0o640]);
  });
});

describe('a file that streams share', () => {
  const [a, b] = ['a', 'b'].map((name) => mergedBundle(`[new]\n${name} = 1\n`, {}, name));

  it.each([
    [SHIPPED, 'ab'],
    [SHIPPED, 'ba'],
    [undefined, 'ab'],
    [undefined, 'ba'],
  ])('has the keys of both, and is %j again when they leave as %s', async (shipped, order) => {
    const node = await startNode();
    if (shipped) node.plant('/etc/app.conf', shipped);
    node.offer(a);
    await node.load(b);
    expect(read(node.host())).toMatch(/\[new\]\n(a = 1\nb = 1|b = 1\na = 1)\n$/);
    await node.restart();
    await node.remove(order[0]);
    expect(read(node.host())).toMatch(new RegExp(`\\[new\\]\n${order[1]} = 1\n$`));
    await node.remove(order[1]);
    expect(read(node.host())).toBe(shipped);
  });

  it.each([
    ['the same key', fragment('new.a = 2'), 'the stream a claims new.a in /etc/app.conf'],
    ['the map around it', fragment('', { remove: [['new']] }), 'claims new.a in'],
    ['another format', fragment('x', { format: 'block' }), 'the stream a merges toml into'],
    ['the whole file', { content: '', path: '/etc/app.conf' }, 'the stream a merges into /etc/app.conf'],
  ])('is a PathConflict for one that wants %s, until the first lets go', async (_, file, message) => {
    const { node } = await shippedNode();
    await node.load(a);
    await node.restart();
    expect(await node.give(bundleOf({ file }))).toMatchObject({
      reason: 'PathConflict',
      message: expect.stringContaining(message),
    });
    await node.remove('a');
    expect(node.report()).toMatchObject({ phase: 'Ready' });
  });

  it('passes a key, with its first value, to the stream that waits for it', async () => {
    const { node, text } = await shippedNode();
    await node.load(mergedBundle(`version = 3\n${DEBUG}`, {}, 'a'));
    expect(await node.give(mergedBundle('version = 4'))).toMatchObject({ reason: 'PathConflict' });
    await node.load(mergedBundle(DEBUG, {}, 'a'));
    expect(text()).toBe(MERGED.replace('= 2', '= 4'));
    for (const name of ['a', 'app']) await node.remove(name);
    expect(text()).toBe(SHIPPED);
  });

  it('is not one that another stream replaces', async () => {
    const { node } = await shippedNode();
    await node.load(placedBundle('whole'));
    expect(await node.give(a)).toMatchObject({ reason: 'PathConflict' });
  });
});

describe('drift in a merged file', () => {
  it("is only that of our keys, is repaired once the file is still, and leaves the tool's value to put back", async () => {
    const { node, edit, text } = await shippedNode({ watch: true });
    await node.load(bundleOf({ f: fragment(DEBUG), whole: { content: 'x', path: '/etc/whole' } }));
    edit('"debug"', '"warn"');
    edit('1.0', '2.0');
    rmSync(node.host('/etc/whole'));
    await eventually(() => node.events.length > 0);
    expect([read(node.host('/etc/whole')), text()]).toEqual(['x', expect.stringContaining('warn')]);
    await eventually(() => node.events.length > 1);
    expect(text()).toBe(MERGED.replace('1.0', '2.0'));
    expect(node.events[1].message).toContain('repaired /etc/app.conf (log.level)');
    await node.remove();
    expect(text()).toBe(SHIPPED.replace('1.0', '2.0').replace('info', 'warn'));
  });

  it.each([
    ['has gone', undefined],
    ['has become empty', ''],
  ])('is reported, and gets no bare fragment, where the file %s', async (cause, left) => {
    const { node, text } = await shippedNode();
    await node.load(mergedBundle(DEBUG));
    if (left === undefined) rmSync(node.host());
    else writeFileSync(node.host(), left);
    const message = expect.stringContaining(cause);
    expect(await node.restart()).toMatchObject([{ phase: 'Ready', reason: 'Drifted', message }]);
    expect(await node.give(mergedBundle('version = 3'))).toMatchObject({ reason: 'MergeFailed', message });
    expect(await node.remove()).toMatchObject({ phase: 'Ready' });
    expect(text()).toBe(left);
  });

  it('is named by key under driftPolicy: Report', async () => {
    const { node, edit, text } = await shippedNode();
    await node.load(mergedBundle(DEBUG, { driftPolicy: 'Report' }));
    edit('1.0', '2.0');
    expect((await node.restart())[0].reason).toBeUndefined();
    edit('debug', 'warn');
    expect(await node.restart()).toMatchObject([
      { message: 'changed on the node: /etc/app.conf (log.level)' },
    ]);
    expect(text()).toContain('warn');
  });
});
