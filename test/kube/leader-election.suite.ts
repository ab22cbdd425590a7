import { expect, it, onTestFinished } from 'vitest';
import { LEASES, NODES } from '../../src/api/names.ts';
import { LeaderElection } from '../../src/kube/leader-election.ts';
import { eventually } from '../support/eventually.ts';
import { clientOf, proxiedClient, valuesIn } from './fixtures.ts';

export function leaderElectionSuite(cluster) {
  async function election(durations = {}) {
    const id = { name: 'lease', namespace: (await valuesIn(cluster)).namespace };
    const ended = new AbortController();
    const candidate = (client, own = {}) => {
      const one = new LeaderElection(client, {
        ...id,
        leaseDurationMs: 60_000,
        retryPeriodMs: 50,
        ...durations,
        ...own,
      });
      onTestFinished(async () => {
        ended.abort();
        await one.release();
      });
      return Object.assign(one, { acquired: one.acquire(ended.signal) });
    };
    const lease = () => cluster.client.get(LEASES, id);
    const renewed = async () => {
      const before = (await lease()).spec.renewTime;
      await eventually(async () => (await lease()).spec.renewTime !== before);
    };
    return { id, candidate, lease, renewed };
  }

  it('elects one of many, and hands over at once on release', async () => {
    const { candidate, lease, renewed } = await election();
    const all = [1, 2, 3, 4].map(() => candidate(cluster.client));
    const first = await eventually(() => all.find((one) => one.isLeader) ?? false);
    await renewed();
    await renewed();
    expect(all.filter((one) => one.isLeader)).toEqual([first]);
    await first.release();
    const second = await eventually(() => all.find((one) => one.isLeader) ?? false);
    expect(second).not.toBe(first);
    expect((await lease()).spec).toMatchObject({ holderIdentity: second.identity, leaseTransitions: 1 });
  });

  it('stands down when cut off, before another can take over', async () => {
    const { candidate } = await election({ leaseDurationMs: 2000 });
    const { proxy, client } = await proxiedClient(cluster);
    const first = candidate(client);
    await first.acquired;
    proxy.stall();
    await candidate(cluster.client).acquired;
    expect(first.isLeader).toBe(false);
    await first.lost;
  });

  it('knows that it no longer leads in the very tick that a long pause ends', async () => {
    const { candidate } = await election({ renewDeadlineMs: 700 });
    const one = candidate(cluster.client);
    await one.acquired;
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 710);
    expect(one.isLeader).toBe(false);
    await one.lost;
    expect(await one.acquire()).toBe(true);
  });

  it('renews whatever the guard says and however full the queue', async () => {
    const { candidate, renewed } = await election();
    const client = await clientOf({ kubeconfig: cluster.kubeconfig, maxInFlight: 1 });
    client.beforeWrite = () => expect.unreachable();
    const { metadata } = await cluster.addNode('busy');
    const query = { watch: true, resourceVersion: metadata.resourceVersion };
    void client.request('GET', `/api/v1/${NODES.plural}`, { query }).catch(() => undefined);
    await candidate(client).acquired;
    await renewed();
  });

  it('keeps a lease that was edited or deleted, and gives up one that was taken', async () => {
    const { id, candidate, lease, renewed } = await election();
    const one = candidate(cluster.client);
    await one.acquired;
    await cluster.client.patch(LEASES, id, { metadata: { labels: { a: 'b' } } });
    await renewed();
    await cluster.client.delete(LEASES, id);
    await eventually(async () => (await lease())?.spec.holderIdentity === one.identity);
    expect(one.isLeader).toBe(true);
    await cluster.client.patch(LEASES, id, { spec: { holderIdentity: 'another' } });
    await one.lost;
    await one.release();
    expect((await lease()).spec.holderIdentity).toBe('another');
  });
}
