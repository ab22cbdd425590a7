/** The caches that the controller always keeps. Those that come and go are in target-types.ts and sources.ts. */
import type { ConfigBinding } from '../../api/kinds/config-binding.ts';
import type { ConfigStream } from '../../api/kinds/config-stream.ts';
import type { CustomNodeConfig, KatalystCustomConfig } from '../../api/kinds/katalyst.ts';
import type { NodeConfigState } from '../../api/kinds/node-config-state.ts';
import type { NodeDisruptionBudget } from '../../api/kinds/node-disruption-budget.ts';
import type { NodeOverridePolicy } from '../../api/kinds/node-override-policy.ts';
import { slimManagers } from '../../api/managers.ts';
import * as names from '../../api/names.ts';
import type { FleetNode, NodeObject } from '../../api/node.ts';
import type { KubeObject, Resource } from '../../api/object.ts';
import type { ControllerRevision } from '../../api/packed.ts';
import type { RecordObject } from '../../desired/releases/record.ts';
import type { IndexObject } from '../../desired/secrets/states.ts';
import type { KubeClient } from '../../kube/client.ts';
import { isNotServed } from '../../kube/errors.ts';
import { Informer, type InformerOptions } from '../../kube/informer.ts';
import type { Log } from '../../kube/log.ts';
import type { ControllerOptions } from '../context.ts';
import { OwnCrds } from './own-crds.ts';
import { slimCnc, slimNode, stateSlimmer, withStableSpec } from './slim.ts';

type Watched = Pick<Informer, 'resource' | 'synced' | 'error'>;

/** Why a cache can't be decided on: it has yet to be filled, or it has lost touch with the API server. */
export function whyStale({ resource, synced, error }: Watched): string | undefined {
  if (error) return `can't watch ${resource.plural}: ${error.message}`;
  return synced ? undefined : `${resource.plural} are still being listed`;
}

export class Caches {
  readonly nodes: Informer<NodeObject, FleetNode>;
  readonly states: Informer<NodeConfigState>;
  readonly configStreams: Informer<ConfigStream>;
  readonly policies: Informer<NodeOverridePolicy>;
  readonly disruptionBudgets: Informer<NodeDisruptionBudget>;
  readonly bindings: Informer<ConfigBinding>;
  readonly kccs: Informer<KatalystCustomConfig>;
  readonly cncs: Informer<CustomNodeConfig>;
  readonly records: Informer<RecordObject>;
  /** Other people's too, so that a name collision is seen before it happens. */
  readonly revisions: Informer<ControllerRevision>;
  /** Metadata only. */
  readonly bundles: Informer;
  /** Absent unless the controller reads Secrets. */
  readonly secretIndexes?: Informer<IndexObject>;
  readonly crds: OwnCrds;
  /** Called whenever a cache gains or loses touch with the API server. */
  onState: () => void = () => undefined;
  readonly #all: (Watched & { start(): unknown; stop(): void })[] = [];

  constructor(client: KubeClient, { namespace, secretNamespaces }: ControllerOptions, log: Log) {
    const watch = <Raw extends KubeObject, T = Raw>(
      resource: Resource,
      options: InformerOptions<Raw, T>,
    ): Informer<Raw, T> => {
      const informer = new Informer(client, resource, { ...options, log, onState: () => this.onState() });
      this.#all.push(informer);
      return informer;
    };
    const own = (test: string): { namespace: string; labelSelector: string } => ({
      namespace,
      labelSelector: names.TYPE_LABEL + test,
    });
    this.nodes = watch(names.NODES, { transform: slimNode });
    this.states = watch(names.NODE_CONFIG_STATES, { transform: stateSlimmer() });
    this.configStreams = watch(names.CONFIG_STREAMS, {
      transform: withStableSpec<ConfigStream>,
      managers: slimManagers,
    });
    this.policies = watch(names.POLICIES, {
      transform: withStableSpec<NodeOverridePolicy>,
      managers: slimManagers,
    });
    this.disruptionBudgets = watch(names.DISRUPTION_BUDGETS, {
      transform: withStableSpec<NodeDisruptionBudget>,
    });
    this.bindings = watch(names.CONFIG_BINDINGS, { transform: withStableSpec<ConfigBinding> });
    this.kccs = watch(names.KCCS, { transform: withStableSpec<KatalystCustomConfig> });
    this.cncs = watch(names.CNCS, { transform: slimCnc });
    this.records = watch(names.CONFIG_MAPS, own('=record'));
    this.revisions = watch(names.CONTROLLER_REVISIONS, own('!=bundle'));
    this.bundles = watch(names.CONTROLLER_REVISIONS, { ...own('=bundle'), metadataOnly: true });
    this.secretIndexes = secretNamespaces && watch(names.CONFIG_MAPS, own('=secret-index'));
    this.crds = new OwnCrds(client, (options) => watch(names.CRDS, options));
    this.crds.subscribe(() => this.onState());
    this.crds.guard(this.configStreams);
    this.crds.guard(this.policies);
    this.crds.guard(this.disruptionBudgets);
    this.crds.guard(this.bindings);
  }

  start(): void {
    for (const informer of this.#all) informer.start();
  }

  stop(): void {
    for (const informer of this.#all) informer.stop();
  }

  /** Nothing is decided while this says anything. A cluster without Katalyst's CRDs simply has no KCCs. */
  get problem(): string | undefined {
    const needed = this.#all.filter(
      ({ resource, error }) => resource.group !== names.KATALYST_GROUP || !isNotServed(error),
    );
    return needed.map(whyStale).find(Boolean) ?? this.crds.problem;
  }
}
