/** What an agent notes of its changes, and what `kcc inspect` makes of its root. */
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { Output } from '../../src/agent/actions/output.ts';
import { inspectRoot } from '../../src/agent/journal/inspect.ts';
import { MAX_CHANGES, withChanges } from '../../src/agent/source/history.ts';
import { abridge, MAX_OUTPUT_BYTES } from '../../src/api/limits.ts';
import { inspectionOf, inspectionText } from '../../src/cli/text/inspect.ts';
import { tempDir } from '../support/temp-dir.ts';
import { bundleOf, placedBundle as placed, sh } from './bundles.ts';
import { read, startNode } from './test-node.ts';

const inspect = async (node) => inspectionOf((await inspectRoot(node.root, node.hostRoot, 'app'))[0]);
const failsOnBad = {
  check: sh('echo checked'),
  onChange: [{ exec: sh('seq 20000; ! grep bad "$KCC_DIR/app.conf"') }],
  health: { exec: sh('echo healthy') },
};

describe("a node's changes", () => {
  it('say what ran and how each ended, and a failure ends in its cause', async () => {
    const node = await startNode();
    const [good, bad] = [placed('good', failsOnBad), placed('bad', failsOnBad)];
    const source = { kind: 'NodeFileSet', name: 'main', uid: 'u', revision: 1, configHash: 'c' };
    await node.give(good, { source, release: 'r1' });
    const report = await node.give(bad, { hash: bad.hash });
    await node.give(placed('older'), { sentBack: { reason: 'VerifyFailed', message: 'no pod' } });
    await node.remove();
    const ran = ['check', 'run sh'];
    expect(node.changes).toMatchObject([
      { outcome: 'Loaded', target: 'NodeFileSet/main', release: 'r1', to: good.hash, ran: [...ran, 'probe'] },
      { outcome: 'Failed', from: good.hash, to: bad.hash, reason: 'ActionFailed', ran: [...ran, 'revert'] },
      { outcome: 'RolledBack', reason: 'VerifyFailed', message: 'no pod', ran: undefined },
      { outcome: 'Removed', to: undefined },
    ]);
    for (const { message } of [report, node.changes[1]])
      expect(message).toMatch(/^exec action: sh exited with 1:\n…\n(\d{5}\n)+20000\nbad$/);
  });

  it('tell a restart from a change', async () => {
    const node = await startNode();
    const bundle = placed('a', { onChange: [node.noting()] });
    await node.load(bundle);
    await node.give(bundle, { attempt: 2, restart: { how: 'Alone' } });
    expect(node.changes[1]).toMatchObject({ outcome: 'Restarted', to: bundle.hash, ran: ['run sh'] });
  });

  it('include what ran before the agent restarted', async () => {
    const node = await startNode();
    node.offer(
      placed('a', {
        onChange: [node.noting()],
        health: { exec: sh(`touch '${node.dir}/probed'; ${node.gate}`) },
      }),
    );
    await expect.poll(() => read(join(node.dir, 'probed')), { timeout: 20_000 }).toBe('');
    await node.agent.stop();
    node.open();
    await node.restart();
    expect(node.changes).toMatchObject([{ outcome: 'Loaded', ran: ['run sh', 'probe'] }]);
  });

  it('are kept to a fixed number, in order, and the latest failures outlast what follows', () => {
    fc.assert(
      fc.property(fc.array(fc.boolean(), { maxLength: 60, size: 'max' }), (fails) => {
        const all = fails.map((failed, at) => ({ at, reason: failed ? 'Unhealthy' : undefined }));
        const kept = all.reduce((history, change) => withChanges(history, [change]), []);
        expect(kept).toHaveLength(Math.min(all.length, MAX_CHANGES));
        expect(kept).toEqual(all.filter((change) => kept.includes(change)));
        expect(kept).toEqual(
          expect.arrayContaining([...all.filter(({ reason }) => reason).slice(-4), ...all.slice(-8)]),
        );
        expect(withChanges(kept, all.slice(-2))).toEqual(kept);
      }),
      { seed: 1 },
    );
  });

  it('go on when the journal cannot be written', async () => {
    const node = await startNode();
    writeFileSync(join(node.root, 'state', 'journal'), '');
    await node.load(placed('good', failsOnBad));
    expect([node.changes[0].ran.length, node.logs]).toEqual([
      3,
      expect.stringContaining('cannot keep the journal'),
    ]);
  });
});

describe('output', () => {
  it('is whole up to the limit, and beyond that its end', () => {
    const all = Buffer.from(Array.from({ length: 400_000 }, (_, i) => i).join('\n'));
    fc.assert(
      fc.property(
        fc.array(fc.constantFrom(0, 1, 65_536, 300_001, MAX_OUTPUT_BYTES), { maxLength: 5 }),
        (sizes) => {
          const output = new Output();
          let total = 0;
          for (const size of sizes)
            output.add(all.subarray(total, (total = Math.min(total + size, all.length))));
          const { whole, cut } = output.end();
          expect([cut, whole.equals(all.subarray(cut, total))]).toEqual([
            Math.max(0, total - MAX_OUTPUT_BYTES),
            true,
          ]);
        },
      ),
      { seed: 2, numRuns: 40 },
    );
  });

  it('keeps its start and its last line when it is abridged, and splits no character', () => {
    const line = fc.string({ unit: fc.constantFrom('a', ' ', '😀'), maxLength: 150, size: 'max' });
    fc.assert(
      fc.property(fc.array(line), fc.integer({ min: 40, max: 300 }), (lines, length) => {
        const short = abridge(`failed: ${lines.join('\n')}the cause`, length);
        expect(short).toMatch(/^failed: .*the cause$/s);
        expect([short.length <= length, short.isWellFormed()]).toEqual([true, true]);
      }),
      { seed: 3 },
    );
  });
});

describe('inspect', () => {
  it("has a failure's whole output after its revert, after later changes, and after a removal", async () => {
    const node = await startNode();
    await node.load(placed('good', failsOnBad));
    await node.give(placed('bad', failsOnBad));
    const failed = await inspect(node);
    expect(failed.lastRun).toMatchObject([
      { step: 'check', output: 'checked\n' },
      { failure: 'sh exited with 1', output: expect.stringMatching(/^1\n2\n.*\n20000\nbad\n$/s) },
      { reverting: true },
    ]);
    expect([failed.problem, failed.lastFailure]).toEqual([
      expect.stringContaining('ActionFailed'),
      undefined,
    ]);
    await node.load(placed('better', failsOnBad));
    expect((await inspect(node)).lastRun.at(-1)).toMatchObject({ step: 'probe', output: 'healthy\n' });
    await node.remove();
    expect(await inspect(node)).toMatchObject({ lastRun: [], lastFailure: { steps: failed.lastRun } });
  });

  it('shows how each file differs, follows no symlink, and writes nothing', async () => {
    const node = await startNode();
    node.plant('/etc/merged.json', '{"theirs": 1}\n');
    node.plant('/etc/private', 'not to be shown');
    const at = (name, more) => ({ content: 'a\n', path: `/etc/${name}`, ...more });
    const merged = at('merged.json', { content: '{"ours": 2}', merge: { format: 'json' } });
    const files = {
      right: at('right'),
      edited: at('edited'),
      gone: at('gone'),
      linked: at('linked'),
      merged,
      own: 'a\n',
    };
    await node.load(bundleOf(files, { driftPolicy: 'Report' }));
    expect(new Set((await inspect(node)).files.map(({ state }) => state))).toEqual(new Set(['right']));

    for (const name of ['edited', 'gone', 'linked']) rmSync(node.host(`/etc/${name}`));
    node.plant('/etc/edited', 'b\u001b[2J\n', 0o600);
    symlinkSync('private', node.host('/etc/linked'));
    node.plant('/etc/merged.json', '{"theirs": 5, "ours": 3}\n');
    writeFileSync(node.config('own'), 'c\n');
    const listing = () => readdirSync(node.dir, { recursive: true });
    const before = listing();
    const text = inspectionText(await inspect(node))
      .join('\n')
      .replace(/content \w+/, 'content HASH');
    await expect(`${text.replace(node.root, 'ROOT')}\n`).toMatchFileSnapshot('golden/inspect.txt');
    expect(listing()).toEqual(before);
  });

  it('shows the edit that a repair overwrote, which no report or Event quotes', async () => {
    const node = await startNode();
    await node.load(placed('wanted\n'));
    node.plant('/etc/app.conf', 'by hand\n');
    await node.restart();
    const { files, overwritten } = await inspect(node);
    expect(files).toMatchObject([{ state: 'right' }]);
    expect(overwritten).toMatchObject([
      { path: '/etc/app.conf', diff: expect.stringContaining('-wanted\n+by hand\n') },
    ]);
    expect(JSON.stringify([node.history, node.events, node.changes, node.logs])).not.toContain('by hand');
  });

  it('shows what Observe mode would change', async () => {
    const node = await startNode();
    node.plant('/etc/app.conf', 'theirs\n');
    await node.give(placed('ours\n', { mode: 'Observe' }));
    expect(await inspect(node)).toMatchObject({
      observing: true,
      files: [{ diff: expect.stringContaining('-ours\n+theirs\n') }],
    });
  });

  it('names the nearest stream, and a root that is none', async () => {
    const node = await startNode();
    await node.load(placed('a'));
    await expect(inspectRoot(node.root, '/', 'apq')).rejects.toThrow('did you mean "app"?');
    await expect(inspectRoot(node.dir, '/')).rejects.toThrow('no agent has run in');
  });

  /** Never edit or remake the fixture. Its `last` ends in a line that a crash has torn. */
  it('reads a journal in format 1', async () => {
    const root = tempDir();
    mkdirSync(join(root, 'state'));
    cpSync(new URL('fixtures/journal-1', import.meta.url), join(root, 'state', 'journal'), {
      recursive: true,
    });
    expect(readFileSync(join(root, 'state/journal/app/last'), 'utf8')).not.toMatch(/\n$/);
    expect(await inspect({ root, hostRoot: root })).toMatchObject({
      lastRun: [{ step: 'check', output: 'fine\n' }],
      lastFailure: { reason: 'CheckFailed', steps: [{ output: 'too high\n' }] },
      overwritten: [{ diff: expect.stringContaining('-wanted\n+by hand\n') }],
    });
  });
});
