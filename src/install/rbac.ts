/** Who may do what. docs/security.md gives the reason for each right. */
import { AGENT, CONTROLLER } from '../api/names.ts';
import * as names from '../api/names.ts';
import type { ObjectMeta, Resource } from '../api/object.ts';
import { metadataOf, type Manifest } from './manifest.ts';

const RBAC = 'rbac.authorization.k8s.io';
const BINDER = `${CONTROLLER}-bindings`;

const READ = ['get', 'list', 'watch'];
const EDIT = ['patch', 'update'];
const OWN = [...READ, 'create', ...EDIT, 'delete'];

export interface Rule {
  apiGroups: string[];
  resources: string[];
  resourceNames?: string[];
  verbs: string[];
}

function may(verbs: string[], group: string, ...resources: string[]): Rule {
  return { apiGroups: [group], resources, verbs };
}

/** The right to read objects, and to write their finalizers, annotations and status. */
function reconcileRules({ group, plural }: Resource, ...more: string[]): Rule[] {
  return [may([...READ, ...EDIT, ...more], group, plural), may(EDIT, group, `${plural}/status`)];
}

/** What the controller needs on a type of target. It deletes the ephemeral ones that expire. */
export function targetRules(resource: Resource): Rule[] {
  return reconcileRules(resource, 'delete');
}

export function role(metadata: ObjectMeta, rules: Rule[]): Manifest {
  return { apiVersion: `${RBAC}/v1`, kind: metadata.namespace ? 'Role' : 'ClusterRole', metadata, rules };
}

function binding(metadata: ObjectMeta, granted: Manifest, account: string, namespace: string): Manifest {
  return {
    apiVersion: `${RBAC}/v1`,
    kind: metadata.namespace ? 'RoleBinding' : 'ClusterRoleBinding',
    metadata,
    roleRef: { apiGroup: RBAC, kind: granted.kind, name: granted.metadata.name },
    subjects: [{ kind: 'ServiceAccount', name: account, namespace }],
  };
}

/** Each role, followed by its binding to a service account. */
function grant(account: string, namespace: string, ...roles: Manifest[]): Manifest[] {
  return roles.flatMap((granted) => [granted, binding(granted.metadata, granted, account, namespace)]);
}

function labelled(metadata: ObjectMeta, ...labels: string[]): ObjectMeta {
  const added = Object.fromEntries(labels.map((label) => [label, 'true']));
  return { ...metadata, labels: { ...metadata.labels, ...added } };
}

const EVENTS = may(['create', 'patch'], '', 'events');

const CONTROLLER_RULES = [
  may(READ, '', 'nodes'),
  // A Role in kube-node-lease would do, but an overlay that sets a namespace would move it.
  may(['get'], 'coordination.k8s.io', 'leases'),
  may(READ, names.CRDS.group, names.CRDS.plural),
  ...targetRules(names.NODE_FILE_SETS),
  ...[names.CONFIG_STREAMS, names.POLICIES, names.CONFIG_BINDINGS].flatMap((kind) => reconcileRules(kind)),
  may(READ, names.GROUP, names.DISRUPTION_BUDGETS.plural),
  may(EDIT, names.GROUP, `${names.DISRUPTION_BUDGETS.plural}/status`),
  may(OWN, names.GROUP, names.NODE_CONFIG_STATES.plural),
  may([...READ, ...EDIT, 'delete'], names.KATALYST_GROUP, '*'),
  may(['create'], names.KATALYST_GROUP, names.CNCS.plural),
  may(['list', 'watch'], '', 'services', 'configmaps'),
  EVENTS,
];

const BINDER_ROLE = role(metadataOf('controller', BINDER), [
  may([...READ, 'patch'], 'apps', 'daemonsets', 'deployments', 'replicasets', 'statefulsets'),
  may([...READ, 'patch'], 'batch', 'cronjobs'),
  may([...READ, 'delete'], '', 'pods'),
  may(['create'], '', 'pods/eviction'),
  may(['get'], '', 'namespaces'),
]);

export function controllerRbac(namespace: string): Manifest[] {
  const own = metadataOf('controller', CONTROLLER, namespace);
  const aggregated = {
    apiVersion: `${RBAC}/v1`,
    kind: 'ClusterRole',
    metadata: metadataOf('controller', CONTROLLER),
    aggregationRule: { clusterRoleSelectors: [{ matchLabels: { [names.AGGREGATE_LABEL]: 'true' } }] },
  };
  // Bound directly too, because aggregation is the work of kube-controller-manager, which may be absent or late.
  const base = role(
    labelled(metadataOf('controller', `${CONTROLLER}-base`), names.AGGREGATE_LABEL),
    CONTROLLER_RULES,
  );
  const local = role(own, [
    may(OWN, 'apps', 'controllerrevisions'),
    may(OWN, '', 'configmaps'),
    may(['create'], 'coordination.k8s.io', 'leases'),
    { ...may([...READ, ...EDIT], 'coordination.k8s.io', 'leases'), resourceNames: [CONTROLLER] },
  ]);
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: own },
    ...grant(CONTROLLER, namespace, aggregated, base, local),
    BINDER_ROLE,
  ];
}

export function startupTaintRbac(namespace: string): Manifest[] {
  const metadata = metadataOf('controller', `${CONTROLLER}-startup-taint`);
  return grant(CONTROLLER, namespace, role(metadata, [may(['patch'], '', 'nodes')]));
}

export function drainRbac(namespace: string): Manifest[] {
  const rules = [
    may(['patch'], '', 'nodes'),
    may(['list'], '', 'pods'),
    may(['create'], '', 'pods/eviction'),
  ];
  return grant(CONTROLLER, namespace, role(metadataOf('controller', `${CONTROLLER}-drain`), rules));
}

export function verifyPodsRbac(namespace: string): Manifest[] {
  const name = `${CONTROLLER}-verify`;
  const pods = role(metadataOf('controller', name, names.VERIFY), [
    may([...READ, 'create', 'delete'], '', 'pods'),
    may(['list', 'watch'], '', 'events'),
  ]);
  const image = role(metadataOf('controller', name, namespace), [
    { ...may(['get'], 'apps', 'daemonsets'), resourceNames: [AGENT] },
  ]);
  return grant(CONTROLLER, namespace, pods, image);
}

export function bindNamespaceRbac(namespace: string, bindNamespace: string): Manifest {
  return binding(metadataOf('controller', BINDER, bindNamespace), BINDER_ROLE, CONTROLLER, namespace);
}

export function secretNamespaceRbac(namespace: string, secretNamespace: string): Manifest[] {
  const metadata = metadataOf('controller', `${CONTROLLER}-secrets`, secretNamespace);
  return grant(CONTROLLER, namespace, role(metadata, [may(['list', 'watch'], '', 'secrets')]));
}

/** The controller makes this Secret by a server-side apply, which takes `patch` and `create` on its name alone. */
export function ownKeyRbac(namespace: string): Manifest[] {
  const rule = { ...may(['get', 'create', 'patch'], '', 'secrets'), resourceNames: [names.CONTROLLER_KEY] };
  return grant(
    CONTROLLER,
    namespace,
    role(metadataOf('controller', names.CONTROLLER_KEY, namespace), [rule]),
  );
}

export function agentRbac(namespace: string): Manifest[] {
  const own = metadataOf('agent', AGENT, namespace);
  const { group, plural } = names.NODE_CONFIG_STATES;
  const rules = [may(READ, group, plural), may(EDIT, group, `${plural}/status`), EVENTS];
  const bundles = role(own, [may(['get'], 'apps', 'controllerrevisions')]);
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: own },
    ...grant(AGENT, namespace, role(metadataOf('agent', AGENT), rules), bundles),
  ];
}

/** Whoever has Kubernetes' own `view` or `edit` role in a namespace has it over its ConfigBindings too. */
export function userRbac(): Manifest[] {
  const extend = (builtIn: string, verbs: string[]): Manifest =>
    role(labelled(metadataOf('shared', `kcc-bindings-${builtIn}`), `${RBAC}/aggregate-to-${builtIn}`), [
      may(verbs, names.GROUP, names.CONFIG_BINDINGS.plural),
    ]);
  return [extend('view', READ), extend('edit', OWN)];
}
