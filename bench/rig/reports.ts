/** Stands in for the agents where there are too many to run: it writes the status that each would after a good change. */
import { MAX_CHANGES } from '../../src/agent/source/history.ts';
import { statusOf } from '../../src/agent/source/status-writer.ts';
import {
  reportOf,
  type NodeConfigState,
  type PastChange,
  type StreamEntry,
  type StreamReport,
} from '../../src/api/kinds/node-config-state.ts';
import { NODE_CONFIG_STATES } from '../../src/api/names.ts';
import { describeRef, timestamp } from '../../src/api/object.ts';
import type { KubeClient } from '../../src/kube/client.ts';
import { Informer } from '../../src/kube/informer.ts';
import { WorkQueue } from '../../src/kube/work-queue.ts';
import { inParallel } from './nodes.ts';

/** How a report differs from one that says that the entry is loaded. */
export type Deviation = (entry: StreamEntry, earlier?: StreamReport) => Partial<StreamReport> | undefined;

/** Two changes in each stream, as far as an agent keeps them. */
function historyOf({ spec: { streams = [] } = {} }: NodeConfigState): PastChange[] {
  const changes = streams.map(({ name, source, release, hash }) => ({
    at: timestamp(Date.now()),
    stream: name,
    target: source && describeRef(source),
    revision: source?.revision,
    release,
    from: hash,
    to: hash,
    ran: ['check', 'restart containerd', 'probe'],
    outcome: 'Loaded',
  }));
  return [...changes, ...changes].slice(-MAX_CHANGES);
}

export function reportLoaded(
  client: KubeClient,
  state: NodeConfigState,
  deviation?: Deviation,
): Promise<unknown> {
  const reports = (state.spec?.streams ?? []).map((entry): StreamReport => {
    const { name, bundle, attempt, hash } = entry;
    return {
      name,
      bundle,
      attempt,
      phase: 'Ready',
      writtenHash: hash,
      loadedHash: hash,
      ...deviation?.(entry, reportOf(state, name)),
    };
  });
  const body = { status: { ...statusOf(state, reports, Date.now()), history: historyOf(state) } };
  const options = { subresource: 'status', fieldManager: 'kcc-agent', metadataOnly: true };
  return client.patch(NODE_CONFIG_STATES, state.metadata, body, options);
}

/** Answers once, for each node whose entries have changed since its last report. */
export async function reportOnAll(client: KubeClient, deviation?: Deviation): Promise<void> {
  const states = await client.list<NodeConfigState>(NODE_CONFIG_STATES, { pageSize: 1000 });
  const open = states.filter(({ metadata, status }) => status?.observedGeneration !== metadata.generation);
  await inParallel(open, (state) => reportLoaded(client, state, deviation));
}

/** Answers each node's entries while `use` runs. */
export async function withReports<T>(client: KubeClient, use: () => Promise<T>): Promise<T> {
  const states = new Informer<NodeConfigState>(client, NODE_CONFIG_STATES, {});
  const reconcile = async (name: string): Promise<unknown> => {
    const state = states.get(name);
    const isOpen = state?.spec?.streams?.some(
      (entry) => reportOf(state, entry.name)?.bundle !== entry.bundle,
    );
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
