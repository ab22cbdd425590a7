/** Puts the controller together. It runs only in the leader. */
import type { Registry } from 'prom-client';
import { CONTROLLER } from '../api/names.ts';
import type { KubeClient } from '../kube/client.ts';
import { EventRecorder } from '../kube/event-recorder.ts';
import type { Log } from '../kube/log.ts';
import { measureQueues } from '../kube/metrics.ts';
import { FILE_SET_TYPE } from '../resolve/kccs.ts';
import { Bindings } from './bindings/bindings.ts';
import { queueOf, type Context, type ControllerOptions } from './context.ts';
import { EntriesUnderWay } from './deliver/entries-under-way.ts';
import { NodeStates } from './deliver/node-states.ts';
import { Scheduler } from './deliver/scheduler.ts';
import { startupTaintQueue } from './deliver/startup-taint.ts';
import { Store } from './deliver/store.ts';
import { Streams } from './deliver/streams.ts';
import { UnwritableNodes } from './deliver/unwritable-nodes.ts';
import { Drainer } from './drain/drainer.ts';
import { CncReconciler } from './katalyst/cnc.ts';
import { measureDeliveries, measureDisruptionBudgets, measurePlans } from './metrics.ts';
import { EntryKeys } from './secrets/entry-keys.ts';
import { hasSecret } from './secrets/has-secret.ts';
import { SecretStore } from './secrets/secret-store.ts';
import { SecretWatches } from './secrets/secret-watches.ts';
import { crdDeletionQueue } from './status/crd-deletion.ts';
import { disruptionBudgetQueue } from './status/disruption-budgets.ts';
import { scopeQueue } from './status/scope.ts';
import { Statuses } from './status/statuses.ts';
import { NodeLeases } from './verify/node-leases.ts';
import { Queries } from './verify/queries.ts';
import { TestPods } from './verify/test-pods.ts';
import { Caches } from './watch/caches.ts';
import { Observer } from './watch/observer.ts';
import { SourceWatches } from './watch/sources.ts';
import { TypeWatches } from './watch/target-types.ts';
import { connectTriggers, typeListener, type Parts } from './watch/triggers.ts';

export interface Controller {
  /** Why it isn't delivering, if it isn't. */
  problem(): string | undefined;
  stop(): Promise<void>;
}

export function startController(
  options: ControllerOptions,
  client: KubeClient,
  log: Log,
  registry: Registry,
): Controller {
  const stopping = new AbortController();
  const caches = new Caches(client, options, log);
  const events = new EventRecorder(client, { component: CONTROLLER, log });
  const context: Context = {
    options,
    client,
    caches,
    events,
    log,
    signal: stopping.signal,
    observerOf: measureQueues(registry),
  };

  const types = new TypeWatches(
    context,
    typeListener(() => parts),
  );
  const poke = (stream: string): void => streams.poke(stream);
  const sources = new SourceWatches(context, poke);
  const states = new NodeStates(
    context,
    new UnwritableNodes(context, (stream) => {
      poke(stream);
      streams.pokeWaiting();
    }),
  );
  const secrets = new SecretWatches(context, {
    edited: (stream) => streams.edited(stream),
    onState: () => streams.names.forEach(poke),
  });
  const store = new Store(context, new SecretStore(context, secrets));
  const keys = new EntryKeys(context, secrets, states);
  const consumers = new Bindings(context, poke, (stream) => hasSecret(stream, types, caches));
  const leases = new NodeLeases(context, poke);
  const testPods = options.verifyPods
    ? new TestPods(context, poke, () => streams.names.forEach(poke))
    : undefined;
  const queries = options.prometheusUrl ? new Queries(context, options.prometheusUrl, poke) : undefined;
  const underWay = new EntriesUnderWay();
  const drainer = new Drainer(context, {
    fleet: () => observer.liveFleet(),
    plans: () => streams.plans,
    poke,
  });
  const observer: Observer = new Observer({
    context,
    types,
    sources,
    secrets,
    states,
    store,
    consumers,
    leases,
    testPods,
    queries,
    underWay,
    drainer,
  });
  const scheduler = new Scheduler(
    { context, store, states, keys, onMoved: measureDeliveries(registry, caches) },
    { underWay, others: (name, node) => streams.wantedIn(name, node) },
  );
  const streams: Streams = new Streams(context, observer, states, scheduler);
  streams.subscribe(() => drainer.review());
  streams.subscribe((plan) => testPods?.follow(plan));
  streams.subscribe((plan) => queries?.follow(plan));
  const cncs = new CncReconciler(context, streams, types);
  const statuses = new Statuses(context, streams, types, cncs);
  const stateQueue = queueOf(
    context,
    'nodeconfigstate',
    async (node) => caches.problem ?? states.reconcile(node),
    8,
  );
  const parts: Parts = { caches, types, sources, streams, statuses, stateQueue, cncQueue: cncs.queue };
  connectTriggers(parts);
  measurePlans(registry, () => streams.plans);
  measureDisruptionBudgets(registry, caches);

  const queues = [
    streams.queue,
    stateQueue,
    cncs.queue,
    ...statuses.queues,
    scopeQueue(context),
    crdDeletionQueue(context, types),
    states.unwritable.queue,
    drainer.queue,
    disruptionBudgetQueue(context, observer.fleetSnapshot),
  ];
  if (queries) queues.push(queries.queue);
  if (options.startupTaint) queues.push(startupTaintQueue(context, streams, observer));
  caches.start();
  types.sync();
  secrets.start();
  testPods?.start();
  for (const queue of queues) queue.start();
  return {
    problem: () => caches.problem ?? types.whyUnknown(FILE_SET_TYPE),
    async stop() {
      stopping.abort();
      await Promise.all([...queues, consumers, testPods].map(async (worker) => worker?.stop()));
      for (const watches of [caches, types, sources, secrets]) watches.stop();
      await events.flush();
    },
  };
}
