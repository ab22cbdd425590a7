import { expect, it } from 'vitest';
import { POLICIES } from '../../src/api/names.ts';
import { eventually } from '../support/eventually.ts';
import { describeCluster, useCluster } from '../support/suites.ts';
import { barrier, conditionBecomes, controllerWrites, fileOn, fileSet, loaded } from './fleet.ts';

const policy = (value) => ({
  apiVersion: 'nodeconfig.dev/v1alpha1',
  kind: 'NodeOverridePolicy',
  metadata: { name: 'tune' },
  spec: {
    stream: 'app',
    targetNodes: { nodeNames: ['n0'] },
    overriders: { plaintext: [{ operator: 'replace', path: '/files/app.conf/content', value }] },
  },
});

describeCluster('a policy that selects 15 targets and meets one node', () => {
  const cluster = useCluster();

  it('costs at most ten writes for an edit', async () => {
    const pools = Array.from({ length: 15 }, (_, i) => i);
    await Promise.all(pools.map((i) => cluster.addNode(`n${i}`, { pool: `p${i}` })));
    await cluster.apply(pools.map((i) => fileSet(`t${i}`, 'app', 'v1', { nodeLabelSelector: `pool=p${i}` })));
    cluster.startController();
    const agent = cluster.startAgent('n0');
    const eventsOf = (prefix) =>
      cluster
        .writes('kcc-controller')
        .filter(({ resource, name }) => resource === 'events' && name?.startsWith(prefix)).length;
    for (const i of pools) await eventually(() => expect(eventsOf(`t${i}.`)).toBeGreaterThan(0));
    const writesFor = async (value) => {
      const before = controllerWrites(cluster).length;
      await cluster.apply(policy(value));
      await eventually(() => expect(fileOn(agent, 'app')).toBe(value));
      await conditionBecomes(cluster, POLICIES, { name: 'tune' }, 'Ready', { status: 'True' });
      await loaded(cluster, 't0');
      // Events go out in order, so the barrier's own comes after all that were due.
      const barriers = eventsOf('barrier-');
      await barrier(cluster);
      await eventually(() => expect(eventsOf('barrier-')).toBeGreaterThan(barriers));
      return controllerWrites(cluster).slice(before);
    };
    await writesFor('first');
    const writes = await writesFor('second');
    expect(
      writes.filter((write) => write.includes('configmaps')).map((write) => write.split('-')[1]),
    ).toEqual(['t0', 'tune']);
    expect(writes.length, writes.join('\n')).toBeLessThanOrEqual(10);
  });
});
