/** The resources, labels, annotations and finalizers that kcc reads and writes. All are part of its API. */
import { usualPlural } from './crd.ts';
import type { Resource } from './object.ts';

export const GROUP = 'nodeconfig.dev';
export const KATALYST_GROUP = 'config.katalyst.kubewharf.io';
export const DEFAULT_NAMESPACE = 'kcc-system';
export const DEFAULT_ROOT = '/var/lib/kcc';
/** Each names a daemon's workload and service account, and the daemon to the API server. The first names the Lease too. */
export const CONTROLLER = 'kcc-controller';
export const AGENT = 'kcc-agent';
/** The namespace of the test pods, and their service account. */
export const VERIFY = 'kcc-verify';
export const SCOPE_CONFIG_MAP = 'kcc-scope';
/** Only a sandbox has it. Its `nodes` is the folder of the agents' roots. */
export const SANDBOX_CONFIG_MAP = 'kcc-sandbox';
/** The Secret in which the controller keeps its key. */
export const CONTROLLER_KEY = 'kcc-controller-key';
/** The NodeDisruptionBudget that `kcc freeze` makes. */
export const FREEZE = 'freeze';

function resource(apiVersion: string, kind: string, scope: 'Cluster' | 'Namespaced'): Resource {
  const [version = '', group = ''] = apiVersion.split('/').reverse();
  return { group, version, kind, plural: usualPlural(kind), namespaced: scope === 'Namespaced' };
}

const OURS = `${GROUP}/v1alpha1`;
const KATALYST = `${KATALYST_GROUP}/v1alpha1`;

export const NODE_FILE_SETS = resource(OURS, 'NodeFileSet', 'Cluster');
export const CONFIG_STREAMS = resource(OURS, 'ConfigStream', 'Cluster');
export const NODE_CONFIG_STATES = resource(OURS, 'NodeConfigState', 'Cluster');
export const POLICIES = resource(OURS, 'NodeOverridePolicy', 'Cluster');
export const DISRUPTION_BUDGETS = resource(OURS, 'NodeDisruptionBudget', 'Cluster');
export const CONFIG_BINDINGS = resource(OURS, 'ConfigBinding', 'Namespaced');
export const KCCS = resource(KATALYST, 'KatalystCustomConfig', 'Namespaced');
export const CNCS = resource(KATALYST, 'CustomNodeConfig', 'Cluster');

export const NODES = resource('v1', 'Node', 'Cluster');
export const PODS = resource('v1', 'Pod', 'Namespaced');
export const NAMESPACES = resource('v1', 'Namespace', 'Cluster');
export const CONFIG_MAPS = resource('v1', 'ConfigMap', 'Namespaced');
export const SECRETS = resource('v1', 'Secret', 'Namespaced');
export const EVENTS = resource('v1', 'Event', 'Namespaced');
export const LEASES = resource('coordination.k8s.io/v1', 'Lease', 'Namespaced');
export const DEPLOYMENTS = resource('apps/v1', 'Deployment', 'Namespaced');
export const REPLICA_SETS = resource('apps/v1', 'ReplicaSet', 'Namespaced');
export const DAEMON_SETS = resource('apps/v1', 'DaemonSet', 'Namespaced');
export const CONTROLLER_REVISIONS = resource('apps/v1', 'ControllerRevision', 'Namespaced');
export const CRDS = resource('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'Cluster');

export const CONFIG_HASH_ANNOTATION = 'kcc.katalyst.kubewharf.io/config.hash';
export const LAST_APPLIED_ANNOTATION = 'kubectl.kubernetes.io/last-applied-configuration';
export const CHANGE_CAUSE_ANNOTATION = 'kubernetes.io/change-cause';
/** Its value is a config hash, or `release/` and the number of a release. */
export const PIN_ANNOTATION = `${GROUP}/pin-revision`;
/** Any new value ends a halt, and gives the failed nodes another attempt. */
export const RETRY_ANNOTATION = `${GROUP}/retry`;
/** On a ConfigStream. Each new value of `token` asks for one restart. */
export const RESTART_ANNOTATIONS = {
  token: `${GROUP}/restart`,
  nodes: `${GROUP}/restart-nodes`,
  ignoresWhen: `${GROUP}/restart-ignore-when`,
};

/** On a Secret: the streams that may deliver it, with commas between them. */
export const SECRET_STREAMS_ANNOTATION = `${GROUP}/streams`;
/** On a Secret: "true" lets any label of a Node decide whether the node gets it. */
export const TRUST_LABELS_ANNOTATION = `${GROUP}/trust-node-labels`;
/** On a bundle: the versions of its secrets. */
export const SECRET_VERSIONS_ANNOTATION = `${GROUP}/secret-versions`;

/** On a Node that kcc drains. It says what to put back afterwards. */
export const CORDON_ANNOTATION = `${GROUP}/cordon`;

/**
 * On the objects in the controller's namespace: `bundle`, `revision`, `record`, `scope`, `secret`, `secret-index` or `key`.
 * On test pods: `verify`.
 */
export const TYPE_LABEL = `${GROUP}/type`;
/** An annotation, since the name of a typed stream can be too long for a label. */
export const STREAM_ANNOTATION = `${GROUP}/stream`;
export const TARGET_UID_LABEL = `${GROUP}/target-uid`;
/** On everything that `kcc uninstall` removes. Other products go by "kcc" too, so the usual labels won't do. */
export const COMPONENT_LABEL = `${GROUP}/component`;
export const AGGREGATE_LABEL = `${GROUP}/aggregate-to-controller`;

export const TARGET_FINALIZERS = ['kcc', 'cnc', 'kcct'].map(
  (c) => `kcct.katalyst.kubewharf.io/${c}-controller`,
);
export const KCC_FINALIZER = 'kcc.katalyst.kubewharf.io/kcc-controller';
export const STREAM_FINALIZER = `${GROUP}/stream-in-use`;
export const BINDING_FINALIZER = `${GROUP}/unbind`;
