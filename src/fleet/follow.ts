/** Follows a fleet for as long as it is asked to. No fault ends that: it is reported, and reading goes on. */
import { once } from 'node:events';
import { NODES } from '../api/names.ts';
import { messageOf } from '../api/result.ts';
import { pause } from '../kube/backoff.ts';
import type { KubeClient } from '../kube/client.ts';
import type { Fleet } from './model/fleet.ts';
import type { Scope } from './read-cluster.ts';
import { fleetOf } from './read-files.ts';
import { readerOf } from './reader.ts';
import { watchCluster } from './watch-cluster.ts';

/** Either a reading that is up to date, or why there is none. */
export type News = { fleet: Fleet; server?: string } | { faults: string[] };

const RETRY_MS = 2000;
/** Time alone changes a plan, as when an override expires. */
const TICK_MS = 1000;
/** A plan walks all nodes. So news is gathered for this long per node, and the cost of each report stays level. */
const PACE_MS_PER_NODE = 0.25;

const paceMs = ({ objects }: Fleet): number =>
  PACE_MS_PER_NODE * objects.reduce((nodes, { kind }) => nodes + Number(kind === NODES.kind), 0);

/** Each try connects anew, so a kubeconfig that has been mended is read. */
export async function followCluster(
  connect: () => Promise<KubeClient>,
  scope: Scope,
  onNews: (news: News) => void,
  signal: AbortSignal,
): Promise<void> {
  let client: KubeClient | undefined;
  const aborted = once(signal, 'abort');
  const watch = async (): Promise<void> => {
    client = await connect();
    const { server } = client;
    for await (const { fleet, fault } of watchCluster(readerOf(client), scope, { paceMs, signal }))
      onNews(fault ? { faults: [fault.message] } : { fleet, server });
  };
  while (!signal.aborted) {
    await Promise.race([watch(), aborted]).catch((error: unknown) => onNews({ faults: [messageOf(error)] }));
    client?.close();
    await pause(RETRY_MS, signal);
  }
}

export async function followFiles(
  paths: string[],
  onNews: (news: News) => void,
  signal: AbortSignal,
): Promise<void> {
  const { FolderWatch } = await import('./watch-files.ts');
  let latest: (() => News) | undefined;
  const ignore = (): void => undefined;
  const error = (fields: { error?: string }, message: string): void =>
    onNews({ faults: [fields.error ?? message] });
  const watch = new FolderWatch(paths, { debug: ignore, info: ignore, warn: ignore, error }, (reading) => {
    const { files, problems } = reading;
    latest = () => (problems.length > 0 ? { faults: problems } : { fleet: fleetOf(files) });
    onNews(latest());
  });
  for (; !signal.aborted; await pause(TICK_MS, signal)) if (latest) onNews(latest());
  await watch.stop();
}
