import { expect, it, onTestFinished } from 'vitest';
import { CONFIG_MAPS, CONFIG_STREAMS } from '../../src/api/names.ts';
import { hasCode, isForbidden } from '../../src/kube/errors.ts';
import { Informer } from '../../src/kube/informer.ts';
import { watch } from '../../src/kube/informer/watch.ts';
import { eventually } from '../support/eventually.ts';
import { clientOf, proxiedClient, valuesIn } from './fixtures.ts';

export function informerSuite(cluster) {
  /** An informer behind a proxy, which has seen `a=0`. */
  async function following(clientOptions = {}, informerOptions = {}) {
    const values = await valuesIn(cluster);
    await values.create('a', 0, { labels: { in: 'yes' } });
    const { proxy, client } = await proxiedClient(cluster, clientOptions);
    const { informer, changes } = values.follow(client, informerOptions);
    await eventually(() => informer.connected);
    /** Returns once the watch has shown all that came before. */
    const caughtUp = async () => {
      await values.create('end', 0, { labels: { in: 'yes' } });
      await eventually(() => informer.get(values.key('end')) === '0');
      return changes.filter((change) => change !== 'end=0');
    };
    return { values, proxy, client, informer, changes, caughtUp, key: values.key('a') };
  }

  it('tells of each change, and of no write that changes nothing it keeps', async () => {
    const { values, caughtUp } = await following();
    await values.set('a', 1);
    await cluster.client.patch(CONFIG_MAPS, values.object('a', 1).metadata, { data: { other: 'x' } });
    await values.create('b', '😀'.repeat(50_000));
    await values.delete('a');
    expect(await caughtUp()).toEqual(['a=0', 'a=1', `b=${'😀'.repeat(50_000)}`, 'a=undefined']);
  });

  it('keeps only metadata when asked, of its own writes too', async () => {
    const { values, informer, key } = await following({}, { metadataOnly: true, transform: undefined });
    await informer.track(key, values.set('a', 1));
    await values.create('b', 0);
    await eventually(() => informer.size === 2);
    for (const object of informer.values()) {
      expect(object).toEqual({
        apiVersion: 'v1',
        kind: 'ConfigMap',
        metadata: expect.not.objectContaining({ managedFields: expect.anything() }),
      });
    }
  });

  it('goes on when a listener throws', async () => {
    const errors = [];
    const { values, informer, caughtUp } = await following(
      {},
      { log: { error: (fields) => errors.push(fields.key) } },
    );
    const unsubscribe = informer.subscribe(() => {
      unsubscribe();
      throw new Error('a bug');
    });
    await values.set('a', 1);
    expect(await caughtUp()).toEqual(['a=0', 'a=1']);
    expect(errors).toEqual([values.key('a')]);
  });

  it('keeps its cache through an outage, says so, and then tells of only what changed', async () => {
    const { values, proxy, informer, changes, caughtUp } = await following({}, { pageSize: 1 });
    await values.create('same', 0);
    await eventually(() => changes.length === 2);
    proxy.refuse();
    await eventually(() => !informer.connected);
    await values.delete('a');
    await values.create('b', 0);
    expect([informer.synced, informer.size, informer.error.message]).toEqual([
      true,
      2,
      expect.stringContaining("can't reach"),
    ]);
    proxy.heal();
    await eventually(() => informer.connected);
    expect(await caughtUp()).toEqual(['a=0', 'same=0', 'b=0', 'a=undefined']);
    expect(informer.error).toBeUndefined();
  });

  it('resumes a watch that ran out with no new list, and notices one that died in silence', async () => {
    let transformed = 0;
    const transform = (raw) => (transformed++, raw.data.value);
    const { values, proxy, client, informer, key } = await following({ watchTimeoutMs: 1000 }, { transform });
    let requests = 0;
    client.onRequest = () => requests++;
    await eventually(() => requests > 0);
    await values.set('a', 1);
    await eventually(() => informer.get(key) === '1');
    expect(transformed).toBe(2);
    proxy.blackhole();
    await values.set('a', 2);
    await eventually(() => informer.get(key) === '2');
  });

  it('is not synced while it may not list, and syncs once it may', async () => {
    const values = await valuesIn(cluster);
    const { informer } = values.follow(await clientOf({ kubeconfig: await cluster.kubeconfigFor('nobody') }));
    await eventually(() => isForbidden(informer.error));
    expect(await informer.whenSynced(AbortSignal.abort())).toBe(false);
    await cluster.apply({
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'RoleBinding',
      metadata: { name: 'all', namespace: values.namespace },
      roleRef: { kind: 'ClusterRole', name: 'cluster-admin' },
      subjects: [{ kind: 'User', name: 'nobody' }],
    });
    expect(await informer.whenSynced()).toBe(true);
  });

  it('shows its own write at once, and lets no older event undo it', async () => {
    const { values, proxy, informer, caughtUp, key } = await following();
    proxy.stall();
    await values.set('a', 1);
    await informer.track(key, values.set('a', 2));
    expect(informer.get(key)).toBe('2');
    await values.set('a', 3);
    proxy.heal();
    expect(await caughtUp()).toEqual(['a=0', 'a=2', 'a=3']);
  });

  it('keeps following after a write that changed nothing', async () => {
    const { values, informer, caughtUp, key } = await following();
    await informer.track(key, values.set('a', 0));
    await values.set('a', 1);
    expect(await caughtUp()).toEqual(['a=0', 'a=1']);
  });

  it("doesn't go back when an answer comes after newer events", async () => {
    const { values, informer, caughtUp, key } = await following();
    const slow = values.set('a', 1).then(async (answer) => {
      await values.set('a', 2);
      await eventually(() => informer.get(key) === '2');
      return answer;
    });
    await informer.track(key, slow);
    await values.set('a', 3);
    expect(await caughtUp()).toEqual(['a=0', 'a=1', 'a=2', 'a=3']);
  });

  it("doesn't bring back what it deleted, but shows a new object of that name", async () => {
    const { values, proxy, informer, caughtUp, key } = await following();
    proxy.stall();
    await values.set('a', 1);
    await informer.track(key, values.delete('a'));
    expect(informer.get(key)).toBeUndefined();
    await values.create('a', 2);
    proxy.heal();
    expect(await caughtUp()).toEqual(['a=0', 'a=undefined', 'a=2']);
  });

  it('takes the removal of the last finalizer for a deletion', async () => {
    const { values, proxy, informer, caughtUp, key } = await following();
    const setFinalizers = (finalizers) =>
      cluster.client.patch(CONFIG_MAPS, values.object('a', 0).metadata, { metadata: { finalizers } });
    proxy.stall();
    await setFinalizers(['example.com/keep']);
    await informer.track(key, values.delete('a'));
    expect(informer.get(key)).toBe('0');
    await informer.track(key, setFinalizers(null));
    expect(informer.get(key)).toBeUndefined();
    proxy.heal();
    expect(await caughtUp()).toEqual(['a=0', 'a=undefined']);
  });

  it('takes a list that began after its write, though that version is never shown', async () => {
    const { values, proxy, informer, caughtUp, key } = await following();
    proxy.refuse();
    await informer.track(key, values.set('a', 1));
    await values.set('a', 2);
    proxy.heal();
    expect(await caughtUp()).toEqual(['a=0', 'a=1', 'a=2']);
  });

  it('lets go of those who wait for it when it is stopped', async () => {
    const { proxy, client } = await proxiedClient(cluster);
    proxy.stall();
    const { informer } = (await valuesIn(cluster)).follow(client);
    const synced = informer.whenSynced();
    informer.stop();
    expect(await synced).toBe(false);
  });

  it('follows a restored etcd, whose resource versions have gone backwards', async () => {
    const { values, informer, client, key } = await following();
    // A restarted server answers 429 until it has filled its cache of a custom resource.
    const streams = new Informer(client, CONFIG_STREAMS).start();
    onTestFinished(() => streams.stop());
    const snapshot = await cluster.plane.etcd.snapshot();
    await values.create('lost', 0);
    for (let value = 1; value <= 50; value++) await informer.track(key, values.set('a', value));
    const before = (await values.set('a', 51)).metadata.resourceVersion;
    await cluster.plane.restore(snapshot);
    const after = (await values.set('a', 'restored')).metadata.resourceVersion;
    expect(Number(after)).toBeLessThan(Number(before));
    await eventually(() => expect([...informer.values()]).toEqual(['restored']));
    await eventually(() => informer.connected);
    await values.set('a', 'later');
    await eventually(() => informer.get(key) === 'later');

    await eventually(() => streams.connected);
    await cluster.apply({
      apiVersion: 'nodeconfig.dev/v1alpha1',
      kind: 'ConfigStream',
      metadata: { name: 'later' },
    });
    await eventually(() => streams.get('later') !== undefined);

    // The restarted server has no history, and says so inside the stream.
    await cluster.plane.etcd.compact();
    const listener = { onOpen() {}, onEvent() {}, signal: new AbortController().signal };
    await expect(watch(client, CONFIG_MAPS, { resourceVersion: '1', ...listener })).rejects.toSatisfy((e) =>
      hasCode(e, 410),
    );
  });
}
