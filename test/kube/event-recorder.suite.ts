import { expect, it } from 'vitest';
import { EVENTS } from '../../src/api/names.ts';
import { EventRecorder } from '../../src/kube/event-recorder.ts';
import { clientOf, valuesIn } from './fixtures.ts';

export function eventRecorderSuite(cluster) {
  const recorder = (client = cluster.client, log?) => new EventRecorder(client, { component: 'tester', log });

  it('counts repeats in one Event, which kubectl describe shows for a cluster-scoped object', async () => {
    const [stream] = await cluster.apply({
      apiVersion: 'nodeconfig.dev/v1alpha1',
      kind: 'ConfigStream',
      metadata: { name: 's' },
    });
    const events = recorder();
    for (let i = 0; i < 100; i++) events.record(stream, 'Warning', 'Halted', 'two nodes failed');
    await events.flush();
    const { stdout } = await cluster.kubectl(['describe', 'configstream', 's']);
    expect(stdout.match(/Halted.*/g)).toEqual([expect.stringMatching(/x100 over.*tester +two nodes failed/)]);
  });

  it('limits the Events of one object, and not those of the next', async () => {
    const values = await valuesIn(cluster);
    const [noisy, quiet] = [await values.create('n'.repeat(253), 0), await values.create('quiet', 0)];
    const events = recorder();
    for (let i = 0; i < 100; i++) events.record(noisy, 'Normal', 'Changed', `${i} ${'x'.repeat(5000)}`);
    events.record(quiet, 'Normal', 'Changed', 'once');
    await events.flush();
    const written = await cluster.client.list(EVENTS, values);
    expect(written.map(({ message }) => message.length)).toEqual([...Array(25).fill(1024), 4]);
  });

  it('writes an Event anew after it has expired', async () => {
    const values = await valuesIn(cluster);
    const object = await values.create('a', 0);
    const events = recorder();
    const repeat = async () => {
      events.record(object, 'Normal', 'Changed', 'again');
      await events.flush();
      return cluster.client.list(EVENTS, values);
    };
    await cluster.client.delete(EVENTS, (await repeat())[0].metadata);
    expect(await repeat()).toMatchObject([{ count: 2 }]);
  });

  it('only logs an Event that is refused', async () => {
    const warnings = [];
    const nobody = await clientOf({ kubeconfig: await cluster.kubeconfigFor('nobody') });
    const events = recorder(nobody, { warn: ({ error }) => warnings.push(error) });
    events.record({ apiVersion: 'v1', kind: 'Node', metadata: { name: 'a' } }, 'Normal', 'Changed', 'x');
    await events.flush();
    expect(warnings).toEqual([expect.stringContaining('forbidden')]);
  });
}
