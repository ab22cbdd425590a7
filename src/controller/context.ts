import type { TargetScope } from '../desired/scope.ts';
import type { KubeClient } from '../kube/client.ts';
import type { EventRecorder } from '../kube/event-recorder.ts';
import type { Log } from '../kube/log.ts';
import { WorkQueue, type QueueObserver } from '../kube/work-queue.ts';
import type { Caches } from './watch/caches.ts';

export interface ControllerOptions extends TargetScope {
  /** Holds the records, revisions and bundles. */
  namespace: string;
  /** Absent for all. */
  bindNamespaces?: readonly string[];
  agentRoot: string;
  startupTaint?: string;
  prometheusUrl?: string;
}

/** What every reconciler works with. */
export interface Context {
  options: ControllerOptions;
  client: KubeClient;
  caches: Caches;
  events: EventRecorder;
  log: Log;
  /** Aborts when the controller stops. */
  signal: AbortSignal;
  observerOf: (queue: string) => QueueObserver;
}

export function queueOf(
  { log, observerOf }: Context,
  name: string,
  reconcile: (key: string) => Promise<unknown>,
  concurrency = 1,
): WorkQueue {
  return new WorkQueue({ name, concurrency, reconcile, log, observer: observerOf(name) });
}
