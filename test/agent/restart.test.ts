import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { CLEARED, mergedBundle, placedBundle, sh } from './bundles.ts';
import { read, startNode, type TestNode } from './test-node.ts';

const WHEN = { when: ["files['app.conf']"] };
const saying = (node: TestNode, word: string, script = 'true') => ({
  exec: sh(`echo ${word} >> ${node.dir}/runs; ${script}`),
});
const restarting = (attempt: number, more = {}) =>
  ({ attempt, restart: { id: `restart-${attempt}`, how: 'Alone', ...more } }) as const;

describe('a restart', () => {
  it('runs the actions once for each request, however often the agent starts', async () => {
    const node = await startNode();
    const bundle = placedBundle('one', { onChange: [node.noting()] });
    await node.load(bundle);
    expect(await node.give(bundle, restarting(2))).toMatchObject({ phase: 'Ready', attempt: 2 });
    await node.restart();
    expect(node.runs()).toEqual(['one', 'one']);
    await node.give(bundle, restarting(3, { how: 'NotNeeded' }));
    expect(node.runs()).toHaveLength(2);
    await node.give(bundle, restarting(4));
    expect(node.runs()).toHaveLength(3);
  });

  it('is not repeated for an entry that the agent has answered, as after a restore of etcd', async () => {
    const node = await startNode();
    const bundle = placedBundle('one', { onChange: [node.noting()] });
    await node.load(bundle);
    const answer = await node.give(bundle, restarting(2));
    await node.give(bundle, restarting(3));
    await node.tell({
      streams: [{ name: 'app', bundle: bundle.name, ...restarting(2) }],
      reports: [answer!],
    });
    expect([node.report()?.phase, node.runs().length]).toEqual(['Ready', 3]);
  });

  it('goes on from where it was when the agent stopped', async () => {
    const node = await startNode();
    const bundle = placedBundle('one', {
      onChange: [saying(node, 'first', node.gate), saying(node, 'second')],
    });
    node.open();
    await node.load(bundle);
    rmSync(join(node.dir, 'gate'));
    node.offer(bundle, restarting(2));
    await eventually(() => node.runs().length === 3);
    const stopped = node.agent.stop();
    node.open();
    await stopped;
    await node.restart();
    expect(node.runs().slice(2)).toEqual(['first', 'second']);
    expect(node.report()).toMatchObject({ phase: 'Ready', attempt: 2 });
  });

  it('leaves out what has a when, unless it is told otherwise, and then waits for its drain', async () => {
    const node = await startNode();
    const onChange = [{ ...saying(node, 'clean'), ...WHEN }, saying(node, 'restart')];
    const bundle = placedBundle('one', { onChange, drain: WHEN });
    await node.give(bundle, CLEARED);
    expect(await node.give(bundle, restarting(2))).toMatchObject({ phase: 'Ready' });
    expect(node.runs().slice(2)).toEqual(['restart']);
    const all = restarting(3, { ignoresWhen: true });
    expect(await node.give(bundle, all)).toMatchObject({
      reason: 'AwaitingClearance',
      disruption: ['Drain'],
    });
    await node.restart();
    expect([node.report()?.reason, node.runs().length]).toEqual(['AwaitingClearance', 3]);
    expect(await node.give(bundle, { ...all, ...CLEARED })).toMatchObject({ phase: 'Ready' });
    expect(node.runs().slice(3)).toEqual(['clean', 'restart']);
  });

  it('that fails leaves the files, and is tried again only with a new attempt', async () => {
    const node = await startNode();
    const bundle = placedBundle('one', { onChange: [node.noting(`test ! -e ${node.dir}/broken`)] });
    await node.load(bundle);
    writeFileSync(join(node.dir, 'broken'), '');
    expect(await node.give(bundle, restarting(2))).toMatchObject({
      phase: 'Failed',
      loadedHash: bundle.hash,
    });
    const runs = node.runs().length;
    rmSync(join(node.dir, 'broken'));
    await node.restart();
    expect([node.report()?.phase, node.runs().length, read(node.host())]).toEqual(['Failed', runs, 'one']);
    expect(await node.give(bundle, restarting(3))).toMatchObject({ phase: 'Ready' });
    expect(node.runs()).toHaveLength(runs + 1);
  });

  it('rides on a change, even one that changes no byte on this node', async () => {
    const node = await startNode();
    node.plant('/etc/app.conf', 'a = 1\nb = 2\n');
    const handling = { onChange: [saying(node, 'restart')] };
    const withChange = { restart: { id: 'restart-1', how: 'WithChange' } } as const;
    await node.load(mergedBundle('a = 5\n', handling));
    await node.give(mergedBundle('a = 5\nb = 2\n', handling), withChange);
    expect(node.runs()).toHaveLength(2);
    await node.give(mergedBundle('a = 6\n', handling), withChange);
    expect(node.runs()).toHaveLength(3);
  });
});
