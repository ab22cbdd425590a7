import { beforeAll, expect, it } from 'vitest';
import { NODE_FILE_SETS, NODES } from '../../src/api/names.ts';
import type { NodeObject } from '../../src/api/node.ts';
import { eventually } from '../support/eventually.ts';
import { describeCluster, useCluster } from '../support/suites.ts';
import { configStream, fileSet } from '../bindings/objects.ts';
import { controllerFlags, Tenant } from './bindings/tenant.ts';

const KEY = 'example.com/unconfigured';

describeCluster('the startup taint', () => {
  const cluster = useCluster();
  const other = {
    key: 'example.com/gpu',
    value: 'a100',
    effect: 'NoExecute',
    timeAdded: '2026-01-01T00:00:00Z',
  };
  const join = (name: string) =>
    cluster.addNode(name, { host: name }, { spec: { taints: [{ key: KEY, effect: 'NoSchedule' }, other] } });
  const taintsOf = async (name: string) =>
    (await cluster.client.get<NodeObject>(NODES, { name }))?.spec?.taints ?? [];
  const isTainted = async (name: string) => (await taintsOf(name)).some(({ key }) => key === KEY);
  const freed = (name: string) => eventually(async () => !(await isTainted(name)));
  /** A node that no stream concerns is freed after the controller has judged those before it. */
  async function expectKept(name: string) {
    await join(`after-${name}`);
    await freed(`after-${name}`);
    expect(await isTainted(name)).toBe(true);
  }

  beforeAll(async () => {
    const flags = await controllerFlags(cluster, { startupTaint: KEY });
    cluster.startController([...flags, '--startup-taint', KEY]);
  });

  it('goes at once when there is no stream, and other taints stay as they are', async () => {
    const before = (await join('plain')).spec?.taints ?? [];
    await freed('plain');
    expect(await taintsOf('plain')).toEqual(before.slice(1));
  });

  it('stays until the agent has loaded every stream', async () => {
    await cluster.apply([fileSet('first', 'one', 'slow'), fileSet('second', 'two', 'slow')]);
    await eventually(async () =>
      (await cluster.client.list<{ status?: { conditions?: unknown } }>(NODE_FILE_SETS)).every(
        ({ status }) => status?.conditions,
      ),
    );
    await join('slow');
    await expectKept('slow');
    cluster.startAgent('slow');
    await freed('slow');
    expect(['first', 'second'].map((stream) => new Tenant(cluster, stream).file('slow'))).toEqual([
      'one',
      'two',
    ]);
  });

  it('stays while a stream is held on the node', async () => {
    const [fine, ruled] = [new Tenant(cluster, 'fine'), new Tenant(cluster, 'ruled')];
    const rule = (text: string) => configStream('ruled', { validations: [{ rule: text }] });
    await cluster.apply([
      rule("node.name != 'held'"),
      fileSet('ruled', 'one', 'held'),
      fileSet('fine', 'one', 'held'),
    ]);
    await eventually(async () =>
      (await cluster.client.list<{ status?: { conditions?: unknown } }>(NODE_FILE_SETS)).every(
        ({ status }) => status?.conditions,
      ),
    );
    await join('held');
    cluster.startAgent('held');
    await eventually(
      async () => fine.file('held') === 'one' && /held:/.test((await ruled.streamCondition())?.message ?? ''),
    );
    await expectKept('held');
    await cluster.apply(rule('true'));
    await freed('held');
    expect(ruled.file('held')).toBe('one');
  });
});
