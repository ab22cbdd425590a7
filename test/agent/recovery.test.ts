import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { bundleOf, placedBundle, sh, UNLESS_BAD } from './bundles.ts';
import { read, startNode, type TestNode } from './test-node.ts';

const UNDO = { undo: true };
const saying = (node: TestNode, word: string) => ({
  exec: sh(`echo ${word} >> "$1"`, join(node.dir, 'runs')),
});

describe('a mend by hand, while a change was cut off', () => {
  async function cutOff(files = {}) {
    const node = await startNode();
    const handling = { onChange: [node.noting()], health: { ...UNLESS_BAD, timeout: '1h' } };
    const good = placedBundle('good', handling);
    const bad = bundleOf({ 'app.conf': { content: 'bad', path: '/etc/app.conf' }, ...files }, handling);
    await node.load(good);
    node.offer(bad);
    await eventually(() => node.runs().length === 2);
    await node.agent.stop();
    return { node, good, handling };
  }

  it('fails the change, and outlasts the rollback and drift repair, until the next change', async () => {
    const { node, good, handling } = await cutOff();
    node.plant('/etc/app.conf', 'mended');
    expect(await node.restart()).toMatchObject([
      { phase: 'Failed', reason: 'Mended', loadedHash: good.hash },
    ]);
    await node.give(good, UNDO);
    expect(await node.restart()).toMatchObject([{ phase: 'Ready', reason: 'Drifted' }]);
    expect([read(node.host()), node.runs()]).toEqual(['mended', ['good', 'bad']]);
    await node.load(placedBundle('fixed', handling));
    expect([read(node.host()), node.runs().at(-1)]).toEqual(['fixed', 'fixed']);
  });

  it("may be a deletion, and the change's other files go back", async () => {
    const { node } = await cutOff({ extra: { content: 'x', path: '/etc/extra' } });
    rmSync(node.host());
    expect(await node.restart()).toMatchObject([{ reason: 'Mended' }]);
    expect([read(node.host()), read(node.host('/etc/extra'))]).toEqual([undefined, undefined]);
    expect(node.runs()).toEqual(['good', 'bad', 'good']);
  });
});

describe('an action that a shutdown ends', () => {
  it('runs again at each start, and fails nothing', async () => {
    const node = await startNode();
    const bundle = placedBundle('one', {
      onChange: [node.noting('[ "$(wc -l < "$1")" -gt 4 ] || kill -TERM $$$$')],
    });
    node.offer(bundle);
    for (let runs = 1; runs <= 4; runs++) {
      await eventually(() => node.runs().length === runs);
      await node.start();
    }
    expect(await node.tell()).toMatchObject([{ phase: 'Ready', loadedHash: bundle.hash }]);
    expect(node.runs()).toEqual(Array(5).fill('one'));
  });
});

describe('onRemove', () => {
  it('runs in place of onChange on a removal, and needs permission', async () => {
    const node = await startNode({ allowActions: ['exec'] });
    const onChange = [saying(node, 'change')];
    const refused = await node.give(placedBundle('one', { onRemove: [{ http: { port: 1 } }] }));
    expect(refused?.message).toBe('the agent needs --allow-action http');
    await node.load(placedBundle('one', { onChange, onRemove: [saying(node, 'remove')] }));
    await node.remove();
    expect(node.runs()).toEqual(['change', 'remove']);
  });
});

describe('a node that is sent back after it has loaded a bundle', () => {
  it.each([
    [[], ['new']],
    [['old'], ['old', 'new']],
  ])('to a bundle with the actions %j runs %j, once', async (words, expected) => {
    const node = await startNode();
    const earlier = placedBundle('good', { onChange: words.map((word) => saying(node, word)) });
    await node.load(earlier);
    await node.load(placedBundle('bad', { onChange: [saying(node, 'new')] }));
    const before = node.runs().length;
    expect(await node.give(earlier, UNDO)).toMatchObject({ phase: 'Ready', loadedHash: earlier.hash });
    await node.give(earlier, { previous: {}, release: 'another' });
    expect([read(node.host()), node.runs().slice(before)]).toEqual(['good', expected]);
  });

  it('tries again when the attempt is raised', async () => {
    const node = await startNode();
    const earlier = placedBundle('good');
    await node.load(earlier);
    const onChange = [node.noting('grep -q bad "$KCC_DIR/app.conf" || [ -e "${1%/*}/gate" ]')];
    await node.load(placedBundle('bad', { onChange }));
    expect(await node.give(earlier, UNDO)).toMatchObject({ phase: 'Failed' });
    node.open();
    expect(await node.give(earlier, { ...UNDO, attempt: 2 })).toMatchObject({ phase: 'Ready' });
    expect([read(node.host()), node.runs().at(-1)]).toEqual(['good', 'good']);
  });
});

describe('a revert whose action failed', () => {
  it("is made up for by a retry, though the action isn't the loaded bundle's", async () => {
    const node = await startNode();
    const good = placedBundle('good', { health: saying(node, 'probe') });
    const answer = (await node.give(good))!;
    await node.give(placedBundle('bad', { onChange: [node.noting('[ -e "${1%/*}/gate" ]')] }));
    await node.tell({ streams: [{ name: 'app', bundle: good.name, attempt: 1 }], reports: [answer] });
    expect(node.report()?.reason).toBe('RevertFailed');
    node.open();
    const report = await node.give(good, { attempt: 2 });
    expect([report?.phase, report?.reason]).toEqual(['Ready', undefined]);
    expect(node.runs()).toEqual(['probe', 'bad', 'good', 'good', 'probe']);
  });
});

describe('an entry that is withdrawn while the agent retries it', () => {
  it.each(['nothing', 'the earlier bundle'])('for one that asks %s ends the retries', async (asked) => {
    const node = await startNode();
    const [one, two] = ['one', 'two'].map((text) => placedBundle(text, { onChange: [node.noting()] }));
    await node.load(one);
    await node.tell({ streams: [{ name: 'app', bundle: two.name, attempt: 1 }] });
    expect(node.report()).toMatchObject({ reason: 'FetchFailed', retrying: true });
    await node.tell({
      streams: [{ name: 'app', ...(asked !== 'nothing' && { bundle: one.name, attempt: 1 }) }],
    });
    expect(node.report()).toMatchObject({ phase: 'Ready', bundle: one.name });
    expect(node.runs()).toEqual(['one']);
  });
});

describe('streams that trade paths', () => {
  const at = (stream: string, ...paths: string[]) =>
    bundleOf(
      Object.fromEntries(paths.map((path) => [path, { content: stream, path: `/etc/${path}` }])),
      {},
      stream,
    );
  async function holding() {
    const node = await startNode();
    for (const path of ['x', 'y']) node.plant(`/etc/${path}`, `shipped ${path}`);
    await node.load(at('a', 'x'));
    await node.load(at('b', 'y'));
    return { node, files: () => ['x', 'y'].map((path) => read(node.host(`/etc/${path}`))) };
  }

  it.each([false, true])(
    'both deliver, and keep the originals (the first is withdrawn meanwhile: %s)',
    async (away) => {
      const { node, files } = await holding();
      expect(await node.give(at('a', 'y'))).toMatchObject({ reason: 'PathConflict' });
      if (away) await node.load(at('a', 'x'));
      await node.load(at('b', 'x'));
      await node.load(at('a', 'y'));
      expect(files()).toEqual(['b', 'a']);
      for (const stream of ['a', 'b']) await node.remove(stream);
      expect(files()).toEqual(['shipped x', 'shipped y']);
    },
  );

  it('are no excuse for one that only takes', async () => {
    const { node, files } = await holding();
    await node.give(at('a', 'y'));
    expect(await node.give(at('b', 'x', 'y'))).toMatchObject({ reason: 'PathConflict' });
    expect(files()).toEqual(['a', 'b']);
  });
});

describe('an entry for a joining node', () => {
  const [one, two] = ['one', 'two'].map((text) => placedBundle(text));
  const joining = { joining: true, hash: two.hash };

  it('is not obeyed by a node that has other files from a cluster', async () => {
    const node = await startNode();
    await node.load(one);
    await node.restart();
    expect(await node.give(two, joining)).toMatchObject({
      phase: 'Applying',
      reason: 'Diverged',
      bundle: two.name,
    });
    expect(await node.tell({ streams: [{ name: 'app' }] })).toMatchObject([
      { phase: 'Ready', bundle: one.name },
    ]);
    await node.load(two);
  });

  it('is obeyed where the files are the same, or came from a folder', async () => {
    const node = await startNode();
    node.bundles.set(one.name, one);
    await node.tell({ streams: [{ name: 'app', bundle: one.name }], complete: true });
    await node.start();
    expect(await node.give(two, joining)).toMatchObject({ phase: 'Ready', loadedHash: two.hash });
    expect(await node.give(placedBundle('two', { driftPolicy: 'Report' }), joining)).toMatchObject({
      phase: 'Ready',
    });
  });
});
