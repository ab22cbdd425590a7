/** Gathers what a stream is planned from, and knows when that isn't to be trusted. */
import type { Crd } from '../../api/crd.ts';
import type { KatalystCustomConfig } from '../../api/kinds/katalyst.ts';
import type { StreamEntry } from '../../api/kinds/node-config-state.ts';
import type { TargetObject } from '../../api/kinds/target.ts';
import type { FleetNode } from '../../api/node.ts';
import { keyOf, type KubeObject } from '../../api/object.ts';
import { decodeRecord } from '../../desired/releases/record.ts';
import type { PodVerdict, Snapshot } from '../../desired/snapshot.ts';
import { storedStream, typeNameOf } from '../../desired/stream-input.ts';
import type { Informer } from '../../kube/informer.ts';
import { mountingBinding } from '../../resolve/consumers.ts';
import { targetTypeOf, typeName } from '../../resolve/kccs.ts';
import type { Fleet } from '../../rollout/disruption/changes.ts';
import type { Context } from '../context.ts';
import type { EntriesUnderWay } from '../deliver/entries-under-way.ts';
import type { NodeStates } from '../deliver/node-states.ts';
import type { Store } from '../deliver/store.ts';
import type { Drainer } from '../drain/drainer.ts';
import type { SecretWatches } from '../secrets/secret-watches.ts';
import type { NodeLeases } from '../verify/node-leases.ts';
import type { Queries } from '../verify/queries.ts';
import type { TestPods } from '../verify/test-pods.ts';
import type { SourceWatches } from './sources.ts';
import type { TypeWatches } from './target-types.ts';

/** What ConfigBindings add to a plan. */
export interface Consumers {
  /** Whether the bindings have yet to be listed. */
  isPending: () => boolean;
  restartsPods: (stream: string) => boolean;
  podsOn: (stream: string, node: string) => PodVerdict | undefined;
}

export interface Observed {
  context: Context;
  types: TypeWatches;
  sources: SourceWatches;
  secrets: SecretWatches;
  states: NodeStates;
  store: Store;
  consumers: Consumers;
  leases: NodeLeases;
  underWay: EntriesUnderWay;
  drainer: Drainer;
  /** Absent unless the install permits them. */
  testPods?: TestPods;
  /** Absent unless there is a Prometheus to ask. */
  queries?: Queries;
}

export class Observer {
  readonly #observed: Observed;
  readonly #nodes = new Map<string, FleetNode>();

  constructor(observed: Observed) {
    this.#observed = observed;
    observed.context.caches.nodes.subscribe((name, _, node) =>
      node ? this.#nodes.set(name, node) : this.#nodes.delete(name),
    );
  }

  /** Not knowing never removes anything: while this says something, the stream isn't planned. */
  whyUnknown(stream: string): string | undefined {
    const { context, types, sources, secrets, consumers, testPods } = this.#observed;
    const pending =
      sources.isPending(stream) || secrets.isPending || consumers.isPending() || testPods?.isPending;
    return (
      context.caches.problem ??
      types.whyUnknown(typeNameOf(stream)) ??
      (pending ? 'still listing' : undefined)
    );
  }

  /**
   * A deletion takes files off nodes, and each cache lags on its own. So the API server is asked whether a target
   * is really gone, and whether its KCC or its CRD is going with it.
   */
  async confirmDeletions(stream: string): Promise<void> {
    await this.#confirmTargetDeletions(stream);
    await this.#observed.context.caches.crds.confirm();
  }

  async #confirmTargetDeletions(stream: string): Promise<void> {
    const { context, types } = this.#observed;
    const type = typeNameOf(stream);
    const [targets, crds] = [types.targetCache(type), types.crdCache(type)];
    if (!targets || !crds || this.whyUnknown(stream) !== undefined) return;
    const gone = [...context.caches.records.values()].flatMap((object) => {
      const record = storedStream(object) === stream ? decodeRecord(object) : undefined;
      if (!record?.ok || record.value.deletedAt) return [];
      const { uid, deletionTimestamp } = targets.get(keyOf(record.value.target))?.metadata ?? {};
      return uid === record.value.uid && !deletionTimestamp ? [] : [record.value.target];
    });
    if (gone.length === 0) return;

    const reread = <T extends KubeObject>(
      cache: Informer<T>,
      id: { name: string; namespace?: string },
    ): Promise<unknown> => cache.track(keyOf(id), context.client.get<T>(cache.resource, id));
    const kccs = types.kccs.filter((kcc) => typeName(targetTypeOf(kcc)) === type);
    await Promise.all([
      reread<Crd>(crds, { name: type }),
      ...kccs.map(({ metadata }) => reread<KatalystCustomConfig>(context.caches.kccs, metadata)),
      ...gone.map((id) => reread<TargetObject>(targets, id)),
    ]);
  }

  /** For what concerns no one stream. It gives nothing while the caches can't be trusted. */
  readonly fleetSnapshot = (): Snapshot | undefined => this.liveFleet() && this.snapshot('', () => false);

  /** The same for a look at one node's changes. It copies nothing. */
  liveFleet(): Fleet | undefined {
    const { context, states, consumers } = this.#observed;
    if (context.caches.problem !== undefined || consumers.isPending()) return undefined;
    return {
      configStreams: context.caches.configStreams,
      history: { stateOf: states.stateOf, entriesUnderWay: this.#entriesUnderWay, podsOn: consumers.podsOn },
    };
  }

  readonly #entriesUnderWay = (node: string): StreamEntry[] => {
    const { underWay, states } = this.#observed;
    return [...underWay.on(node), ...states.unwritable.doubtsOn(node)];
  };

  snapshot(stream: string, isNew: (node: string) => boolean): Snapshot {
    const { context, types, sources, secrets, states, store, consumers } = this.#observed;
    const { leases, testPods, queries, drainer } = this.#observed;
    const { caches, options } = context;
    const type = typeNameOf(stream);
    return {
      nodes: this.#nodes,
      crds: types.crds,
      kccs: types.kccs,
      targets: new Map([[type, types.targetsOf(type)]]),
      configStreams: new Map([...caches.configStreams.values()].map((one) => [one.metadata.name, one])),
      policies: [...caches.policies.values()],
      disruptionBudgets: [...caches.disruptionBudgets.values()],
      lookup: sources.lookup,
      secretOf: secrets.lookup,
      mountedBy: (name) => mountingBinding(caches.bindings.values(), name, caches.configStreams.get(name)),
      restartsPods: consumers.restartsPods,
      allowedGroups: options.allowedGroups,
      verifyPods: testPods !== undefined,
      hasPrometheus: queries !== undefined,
      allowDrain: options.allowDrain,
      history: {
        stateOf: (node) => states.unwritable.forPlanning(node, stream, states.stateOf(node)),
        whyUnwritable: (node) => states.unwritable.errorOf(node, stream)?.message,
        cncOf: (node) => caches.cncs.get(node),
        records: [...caches.records.values()],
        revisions: [...caches.revisions.values()],
        hasBundle: store.hasBundle,
        isNew,
        entriesUnderWay: this.#entriesUnderWay,
        drainOf: drainer.resultOf,
        podsOn: consumers.podsOn,
        podTestResult: testPods?.resultOf,
        queryResult: queries?.resultOf,
        hasKubelet: (node) => leases.hasKubelet(node, stream),
      },
    };
  }
}
