/** All that a plan is made from. The controller fills it from its caches, and the CLI from files or lists. */
import { usualPlural, type Crd } from '../api/crd.ts';
import { builtInCrds } from '../api/crds.ts';
import type { ConfigBinding } from '../api/kinds/config-binding.ts';
import type { ConfigStream, DataOutput } from '../api/kinds/config-stream.ts';
import type { CustomNodeConfig, KatalystCustomConfig } from '../api/kinds/katalyst.ts';
import type { NodeConfigState, StreamEntry } from '../api/kinds/node-config-state.ts';
import type { NodeDisruptionBudget } from '../api/kinds/node-disruption-budget.ts';
import type { NodeOverridePolicy } from '../api/kinds/node-override-policy.ts';
import type { TargetObject } from '../api/kinds/target.ts';
import { groupBy } from '../api/maps.ts';
import * as names from '../api/names.ts';
import { fleetNodeOf, type FleetNode } from '../api/node.ts';
import {
  describeRef,
  groupOf,
  keyOf,
  type KubeObject,
  type ObjectRef,
  type Resource,
} from '../api/object.ts';
import type { ControllerRevision } from '../api/packed.ts';
import { fail, ok, type Result } from '../api/result.ts';
import { mountingBinding, restartsOn } from '../resolve/consumers.ts';
import { FILE_SET_TYPE, targetTypeOf, typeName } from '../resolve/kccs.ts';
import type { RecordObject } from './releases/record.ts';
import { decodeScope, inScope } from './scope.ts';
import { lookupInFiles, lookupInIndexes, type SecretLookup, type Versioner } from './secrets/states.ts';

/** What keeps a node's bound pods from running on the files that it has loaded. */
export interface PodVerdict {
  /** `waiting` for a replacement, `blocked` by a disruption budget, or `failed` on the new files. */
  state: 'waiting' | 'blocked' | 'failed';
  message: string;
}

/** How a test pod of `rollout.verify` stands. */
export interface PodTestResult {
  /** `refused` is a pod that the kubelet had no room for, and `uncreated` one that could not be created. */
  outcome: 'passed' | 'failed' | 'pending' | 'refused' | 'uncreated';
  /** Why it hasn't passed, as far as is known. */
  message: string;
}

/** What came of a query of `rollout.verify`. */
export interface QueryResult {
  /** `invalid` is a query that can't work as it is written, and `unanswered` one that may work later. */
  outcome: 'empty' | 'series' | 'invalid' | 'unanswered';
  /** One of the series, or the error. */
  message: string;
}

/** How a drain stands. */
export interface DrainResult {
  empty: boolean;
  /** A pod that doesn't go, and the cause. */
  blockedBy?: string;
  /** A pod that was evicted, and has yet to end. */
  ending?: string;
}

/** What a cluster remembers. Without it, a plan shows the end state. */
export interface History {
  stateOf: (node: string) => NodeConfigState | undefined;
  cncOf: (node: string) => CustomNodeConfig | undefined;
  records: readonly RecordObject[];
  /** The ControllerRevisions of the controller's namespace, bundles aside. */
  revisions: readonly ControllerRevision[];
  hasBundle: (name: string) => boolean;
  /** Whether the node came without a NodeConfigState, and this stream has yet to decide on it. */
  isNew?: (node: string) => boolean;
  /** Why the node's NodeConfigState can't be written just now, if it can't. */
  whyUnwritable?: (node: string) => string | undefined;
  /** The entries of any stream that are being written for the node, or may have been. */
  entriesUnderWay?: (node: string) => readonly StreamEntry[];
  /** How the drain stands that this entry's clearance asks for, once it has been looked at. */
  drainOf?: (node: string, entry: StreamEntry) => DrainResult | undefined;
  podsOn?: (stream: string, node: string) => PodVerdict | undefined;
  /** How a test that an earlier plan asked for stands, by its id. */
  podTestResult?: (id: string) => PodTestResult | undefined;
  /** The same for a query. */
  queryResult?: (id: string) => QueryResult | undefined;
  /** Whether a kubelet holds the node's Lease. While it has to be looked up, this gives `undefined`. */
  hasKubelet?: (node: string) => boolean | undefined;
}

export interface Snapshot {
  nodes: ReadonlyMap<string, FleetNode>;
  /** By name. */
  crds: ReadonlyMap<string, Crd>;
  kccs: readonly KatalystCustomConfig[];
  /** By the name of their type, `<resource>.<group>`. */
  targets: ReadonlyMap<string, readonly TargetObject[]>;
  /** By name. */
  configStreams: ReadonlyMap<string, ConfigStream>;
  policies: readonly NodeOverridePolicy[];
  disruptionBudgets: readonly NodeDisruptionBudget[];
  /** Finds the source of a data output. */
  lookup: (from: DataOutput['from']) => Result<KubeObject>;
  secretOf?: SecretLookup;
  /** A ConfigBinding that has mounted this stream in pods. */
  mountedBy?: (stream: string) => ObjectRef | undefined;
  /** Whether a ConfigBinding restarts pods on a change of this stream. */
  restartsPods: (stream: string) => boolean;
  allowedGroups?: readonly string[];
  /** Whether the install lets the controller start test pods. */
  verifyPods?: boolean;
  /** Whether the controller has a Prometheus to ask. */
  hasPrometheus?: boolean;
  /** Whether it lets the controller drain nodes. */
  allowDrain?: boolean;
  history?: History;
}

export interface SnapshotOptions {
  /** Reads the scope, records, revisions and NodeConfigStates among the objects, as the controller of this namespace would. */
  historyNamespace?: string;
  /** One that remembers its results lets a `Memo` know the same node in the next snapshot. */
  nodeOf?: (node: KubeObject) => FleetNode;
  /** For an agent that takes the Secrets among the objects. */
  versioner?: Versioner;
}

const byName = <T extends KubeObject>(objects: readonly T[]): Map<string, T> =>
  new Map(objects.map((object) => [object.metadata.name, object]));

/** A CRD that checks nothing, for a type whose own is not among the objects. `samples` has one object of each kind. */
function uncheckedCrd(kcc: KatalystCustomConfig, samples: readonly KubeObject[]): Crd | undefined {
  const { group, version, resource: plural } = targetTypeOf(kcc);
  const sample = samples.find(
    ({ apiVersion, kind }) => groupOf(apiVersion) === group && usualPlural(kind) === plural,
  );
  if (!sample) return undefined;
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: names.CRDS.kind,
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: sample.metadata.namespace ? 'Namespaced' : 'Cluster',
      names: { kind: sample.kind, plural },
      versions: [{ name: version, served: true, storage: true }],
    },
  };
}

function historyOf(all: <T extends KubeObject>(resource: Resource) => T[], namespace: string): History {
  const own = <T extends KubeObject>(resource: Resource): T[] =>
    all<T>(resource).filter(({ metadata }) => metadata.namespace === namespace);
  const typeOf = ({ metadata }: KubeObject): string | undefined => metadata.labels?.[names.TYPE_LABEL];
  const states = byName(all<NodeConfigState>(names.NODE_CONFIG_STATES));
  const cncs = byName(all<CustomNodeConfig>(names.CNCS));
  const packed = own<ControllerRevision>(names.CONTROLLER_REVISIONS);
  const bundles = byName(packed.filter((object) => typeOf(object) === 'bundle'));
  return {
    stateOf: (node) => states.get(node),
    cncOf: (node) => cncs.get(node),
    records: own<RecordObject>(names.CONFIG_MAPS).filter((object) => typeOf(object) === 'record'),
    revisions: packed.filter((object) => typeOf(object) !== 'bundle'),
    hasBundle: (name) => bundles.has(name),
  };
}

/** Sorts objects of any kinds, as the API server would store them, into a snapshot. */
export function snapshotOf(objects: readonly KubeObject[], options: SnapshotOptions = {}): Snapshot {
  const byKind = groupBy(objects, ({ apiVersion, kind }) => `${kind}.${groupOf(apiVersion)}`);
  const all = <T extends KubeObject>({ kind, group }: Pick<Resource, 'kind' | 'group'>): T[] =>
    (byKind.get(`${kind}.${group}`) ?? []) as T[];

  const samples = [...byKind.values()].flatMap((peers) => peers.slice(0, 1));
  const own = all(names.CONFIG_MAPS).filter(
    ({ metadata }) => metadata.namespace === options.historyNamespace,
  );
  const scope = decodeScope(own.find(({ metadata }) => metadata.name === names.SCOPE_CONFIG_MAP));
  const counts = ({ metadata }: KubeObject): boolean => inScope(scope, metadata);
  const kccs = all<KatalystCustomConfig>(names.KCCS).filter(counts);
  const crds = byName(all<Crd>(names.CRDS));
  const targets = new Map([[FILE_SET_TYPE, all<TargetObject>(names.NODE_FILE_SETS)]]);
  for (const kcc of kccs) {
    const type = typeName(targetTypeOf(kcc));
    const crd =
      crds.get(type) ??
      (type === FILE_SET_TYPE
        ? builtInCrds().find(({ metadata }) => metadata.name === type)
        : uncheckedCrd(kcc, samples));
    if (!crd) continue;
    crds.set(type, crd);
    targets.set(type, all({ group: crd.spec.group, kind: crd.spec.names.kind }).filter(counts));
  }
  const { nodeOf = fleetNodeOf } = options;
  const bindings = all<ConfigBinding>(names.CONFIG_BINDINGS);
  const configStreams = byName(all<ConfigStream>(names.CONFIG_STREAMS));
  return {
    nodes: new Map(all(names.NODES).map((node) => [node.metadata.name, nodeOf(node)])),
    crds,
    kccs,
    targets,
    configStreams,
    policies: all(names.POLICIES),
    disruptionBudgets: all(names.DISRUPTION_BUDGETS),
    lookup(from) {
      const peers = all({ kind: from.kind, group: groupOf(from.apiVersion) });
      const found = peers.find(({ metadata }) => keyOf(metadata) === keyOf(from));
      return found ? ok(found) : fail(`${describeRef(from)} doesn't exist`);
    },
    secretOf:
      options.historyNamespace === undefined
        ? lookupInFiles(all(names.SECRETS), options.versioner)
        : lookupInIndexes(own, scope.secretNamespaces, all(names.SECRETS)),
    mountedBy: (stream) => mountingBinding(bindings, stream, configStreams.get(stream)),
    restartsPods: (stream) =>
      bindings.some((binding) => restartsOn(binding, stream, configStreams.get(stream))),
    allowedGroups: scope.allowedGroups,
    verifyPods: options.historyNamespace === undefined ? undefined : scope.verifyPods === true,
    hasPrometheus: scope.hasPrometheus,
    allowDrain: scope.allowDrain,
    history: options.historyNamespace === undefined ? undefined : historyOf(all, options.historyNamespace),
  };
}
