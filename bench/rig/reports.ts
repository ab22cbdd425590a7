/** Stands in for the agents where there are too many to run: it writes the status that each would after a good change. */
import { statusOf } from '../../src/agent/source/status-writer.ts';
import { reportOf, type NodeConfigState } from '../../src/api/kinds/node-config-state.ts';
import { NODE_CONFIG_STATES } from '../../src/api/names.ts';
import type { KubeClient } from '../../src/kube/client.ts';
import { Informer } from '../../src/kube/informer.ts';
import { WorkQueue } from '../../src/kube/work-queue.ts';

export function reportLoaded(client: KubeClient, state: NodeConfigState): Promise<unknown> {
  const reports = (state.spec?.streams ?? []).map(
    ({ name, bundle, attempt, hash }) =>
      ({ name, bundle, attempt, phase: 'Ready', writtenHash: hash, loadedHash: hash }) as const,
  );
  const body = { status: statusOf(state, reports, Date.now()) };
  const options = { subresource: 'status', fieldManager: 'kcc-agent', metadataOnly: true };
  return client.patch(NODE_CONFIG_STATES, state.metadata, body, options);
}

/** Answers each node's entries while `use` runs. */
export async function withReports<T>(client: KubeClient, use: () => Promise<T>): Promise<T> {
  const states = new Informer<NodeConfigState>(client, NODE_CONFIG_STATES, {});
  const reconcile = async (name: string): Promise<unknown> => {
    const state = states.get(name);
    const isOpen = state?.spec?.streams?.some((entry) => reportOf(state, entry.name)?.bundle !== entry.bundle);
    return state && isOpen && reportLoaded(client, state);
  };
  const queue = new WorkQueue({ name: 'reports', concurrency: 16, reconcile }).start();
  states.subscribe((name) => queue.add(name));
  states.start();
  try {
    return await use();
  } finally {
    states.stop();
    await queue.stop();
  }
}
