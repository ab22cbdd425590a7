/** Ways in which a whole fleet could slip past its budget, with real agents. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { CONFIG_STREAMS, NODE_CONFIG_STATES, NODE_FILE_SETS, NODES } from '../../src/api/names.ts';
import { eventually } from '../support/eventually.ts';
import { describeCluster, useCluster } from '../support/suites.ts';
import { tempDir } from '../support/temp-dir.ts';
import { barrier, conditionBecomes, configStream, entryOn, fileOn, fileSet, loaded } from './fleet.ts';

const NAMES = ['a', 'b'];
const restarting = (name, rollout = {}) =>
  configStream(name, {
    onChange: [{ signal: { process: 'app' } }],
    rollout: { maxUnavailable: 1, ...rollout },
  });

describeCluster('the budget', () => {
  const cluster = useCluster({ audit: false });
  const agents = [];
  const files = (stream) => agents.map((agent) => fileOn(agent, stream));
  const restarts = (stream) =>
    agents.map(
      (agent) => agent.logs().match(new RegExp(`"stream":"${stream}".*action ended`, 'g'))?.length ?? 0,
    );
  const setReady = (status) =>
    Promise.all(
      NAMES.map((name) =>
        cluster.client.patch(
          NODES,
          { name },
          { status: { conditions: [{ type: 'Ready', status }] } },
          { subresource: 'status' },
        ),
      ),
    );

  beforeAll(async () => {
    cluster.startController(['--leader-elect=false']);
    for (const node of NAMES) {
      await cluster.addNode(node);
      agents.push(cluster.startAgent(node, ['--log-actions']));
    }
  });

  it("applies to an edit that one apply makes just before the stream's first action", async () => {
    await cluster.apply(fileSet('first', 'first', 'v1'));
    await loaded(cluster, 'first');
    await cluster.apply([fileSet('first', 'first', 'v2'), restarting('first')]);
    await eventually(() => expect(restarts('first')).toEqual([1, 1]));
    await loaded(cluster, 'first');
    expect([files('first'), restarts('first')]).toEqual([
      ['v2', 'v2'],
      [1, 1],
    ]);
    for (const node of NAMES) expect(await entryOn(cluster, node, 'first')).toHaveProperty('slot');
  });

  it('keeps Nodes that register again on their files while the stream is paused', async () => {
    await cluster.apply([restarting('back'), fileSet('back', 'back', 'v1')]);
    await loaded(cluster, 'back');
    // The Nodes are away while a third one makes a new release stable.
    for (const name of NAMES) await cluster.client.delete(NODES, { name });
    await cluster.addNode('c');
    const third = cluster.startAgent('c', ['--log-actions']);
    await cluster.apply(fileSet('back', 'back', 'v2'));
    await eventually(() => expect(fileOn(third, 'back')).toBe('v2'));
    await loaded(cluster, 'back');
    await cluster.apply(restarting('back', { paused: true }));
    await barrier(cluster);

    for (const name of NAMES) await cluster.addNode(name);
    await conditionBecomes(cluster, NODE_FILE_SETS, { name: 'back' }, 'Ready', {
      reason: 'Paused',
      message: expect.stringContaining('2 nodes (a, b) waiting'),
    });
    expect([files('back'), restarts('back')]).toEqual([
      ['v1', 'v1'],
      [1, 1],
    ]);
    await cluster.apply(restarting('back'));
    await eventually(() => expect(files('back')).toEqual(['v2', 'v2']));
    await cluster.client.delete(NODES, { name: 'c' });
    await third.kill();
    await eventually(async () =>
      expect(await cluster.client.get(NODE_CONFIG_STATES, { name: 'c' })).toBeUndefined(),
    );
  });

  it('outlasts the deletion of its stream, though all Nodes are not Ready for a moment', async () => {
    await cluster.apply([restarting('going'), fileSet('going', 'going', 'v1')]);
    await loaded(cluster, 'going');
    await cluster.apply(restarting('going', { paused: true }));
    await cluster.client.delete(NODE_FILE_SETS, { name: 'going' });
    await cluster.client.delete(CONFIG_STREAMS, { name: 'going' });
    await eventually(async () =>
      expect(await cluster.client.get(NODE_FILE_SETS, { name: 'going' })).toBeUndefined(),
    );
    await setReady('False');
    await barrier(cluster);
    await setReady('True');
    await conditionBecomes(cluster, CONFIG_STREAMS, { name: 'going' }, 'Ready', { reason: 'Paused' });
    expect([files('going'), restarts('going')]).toEqual([
      ['v1', 'v1'],
      [1, 1],
    ]);
  });

  it('has a wrong value refused by the CRD and by validate, with the name of its field', async () => {
    const wrong = {
      'rollout.minReady': { rollout: { minReady: 'soon' } },
      'rollout.watchFor': { rollout: { watchFor: '-1s' } },
      'rollout.notReadyTimeout': { rollout: { notReadyTimeout: 30 } },
      'rollout.verify[0]': { rollout: { verify: [{ timeout: '1s' }] } },
      'rollout.verify[1].timeout': { rollout: { verify: [{ pod: {} }, { pod: {}, timeout: '1' }] } },
      'verify[0].pod.runtimeClassName': { rollout: { verify: [{ pod: { runtimeClassName: 'No!' } }] } },
      'verify[0].nodeCondition.status': {
        rollout: { verify: [{ nodeCondition: { type: 'A', status: false } }] },
      },
      'onChange[0].systemd.enable': { onChange: [{ systemd: { unit: 'a', enable: 'yes' } }] },
      'onChange[0].signal.hostOnly': { onChange: [{ signal: { process: 'a', hostOnly: 1 } }] },
      'onRemove[0]': { onRemove: [{}] },
    };
    const file = join(tempDir(), 'wrong.json');
    const items = Object.values(wrong).map((spec, i) => configStream(`wrong-${i}`, spec));
    writeFileSync(file, JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
    const { code, stdout, stderr } = await cluster.kcc(['validate', '-f', file]);
    expect(code).toBe(1);
    for (const [i, field] of Object.keys(wrong).entries()) {
      await expect(cluster.client.create(CONFIG_STREAMS, items[i], { dryRun: true })).rejects.toThrow(field);
      expect((stdout + stderr).split('\n').find((line) => line.includes(`wrong-${i}`))).toContain(field);
    }
  });
});
