/** A Pod, cut down to what restarts depend on, and whether a binding restarts it. */
import type { ConfigBinding } from '../api/kinds/config-binding.ts';
import { DEFAULT_ROOT } from '../api/names.ts';
import type { KubeObject, OwnerReference } from '../api/object.ts';
import {
  hostMounts,
  selectorMatches,
  selects,
  streamFolder,
  type PodSpec,
  type Workload,
} from './workload.ts';

interface ContainerStatus {
  name: string;
  restartCount?: number;
  state?: { waiting?: { reason?: string }; terminated?: { exitCode: number } };
  lastState?: { terminated?: { exitCode: number } };
}

export interface PodObject extends KubeObject {
  spec?: PodSpec & { nodeName?: string };
  status?: {
    phase?: string;
    conditions?: { type: string; status: string }[];
    containerStatuses?: ContainerStatus[];
    initContainerStatuses?: ContainerStatus[];
  };
}

export interface Pod extends KubeObject {
  uid: string;
  node?: string;
  controller?: Pick<OwnerReference, 'kind' | 'name' | 'uid'>;
  hostPaths: string[];
  /** It is being deleted, or has run to its end. */
  ending: boolean;
  ready: boolean;
  /** Whether Ready says more than that its containers have started. */
  probed: boolean;
  restarts: number;
  /** Says which container crash-loops, if one does. */
  crash?: string;
}

/** The kubelet shows CrashLoopBackOff only between two tries, so a count of restarts tells as well. */
const CRASHES = 2;

function crashOf(statuses: readonly ContainerStatus[]): string | undefined {
  const crashing = statuses.find(
    ({ state, restartCount = 0 }) => state?.waiting?.reason === 'CrashLoopBackOff' || restartCount >= CRASHES,
  );
  if (!crashing) return undefined;
  const code = (crashing.state?.terminated ?? crashing.lastState?.terminated)?.exitCode;
  return `container ${crashing.name} is in a crash loop${code === undefined ? '' : `, with exit code ${code}`}`;
}

export function podOf({ apiVersion, kind, metadata, spec, status = {} }: PodObject): Pod {
  const { name, namespace, uid = name, resourceVersion, labels } = metadata;
  const owner = metadata.ownerReferences?.find(({ controller }) => controller);
  const statuses = [...(status.containerStatuses ?? []), ...(status.initContainerStatuses ?? [])];
  const ready = status.conditions?.find(({ type }) => type === 'Ready')?.status === 'True';
  return {
    apiVersion,
    kind,
    metadata: { name, namespace, uid, resourceVersion, labels },
    uid,
    node: spec?.nodeName,
    controller: owner && { kind: owner.kind, name: owner.name, uid: owner.uid },
    hostPaths: spec ? hostMounts(spec).map(({ path }) => path) : [],
    ending: !!metadata.deletionTimestamp || status.phase === 'Succeeded' || status.phase === 'Failed',
    ready,
    probed:
      spec?.containers.some(({ readinessProbe, startupProbe }) => readinessProbe ?? startupProbe) ?? false,
    restarts: statuses.reduce((sum, { restartCount = 0 }) => sum + restartCount, 0),
    crash: ready ? undefined : crashOf(statuses),
  };
}

/** Whether the workload would replace the pod. A Job would not: it counts an eviction as a failure. */
function recreates(workload: Workload, pod: Pod): boolean {
  const { controller, metadata } = pod;
  if (!controller || controller.kind === 'Job' || workload.metadata.deletionTimestamp) return false;
  if (metadata.namespace !== workload.metadata.namespace) return false;
  if (controller.kind === workload.kind) return controller.uid === workload.metadata.uid;
  if (controller.kind !== 'ReplicaSet' || ['DaemonSet', 'StatefulSet'].includes(workload.kind)) return false;
  // Two Deployments' selectors may overlap. A ReplicaSet is named for its own, which spares us a watch of them.
  const suffix = `-${metadata.labels?.['pod-template-hash']}`;
  if (controller.name.endsWith(suffix) && controller.name !== workload.metadata.name + suffix) return false;
  return selectorMatches(workload.podSelector, pod);
}

/**
 * Whether the pod is one that the workload replaces, and reads the folder. Under OnDelete, a pod from before the
 * mount counts too, since nothing else would ever bring it the files.
 */
export function readsFolder(pod: Pod, workload: Workload, folder: string): boolean {
  if (!recreates(workload, pod)) return false;
  if (pod.hostPaths.includes(folder)) return true;
  const { onDelete, podSpec } = workload;
  return onDelete && podSpec !== undefined && hostMounts(podSpec).some(({ path }) => path === folder);
}

/** Whether a change of the binding's stream on the pod's node restarts the pod, given that the binding restarts any. */
export function isBound(
  pod: Pod,
  binding: ConfigBinding,
  workloads: readonly Workload[],
  agentRoot: string = DEFAULT_ROOT,
): boolean {
  const { stream } = binding.spec.binding;
  if (stream === undefined || pod.ending) return false;
  const folder = streamFolder(agentRoot, stream);
  return workloads.some((workload) => selects(binding, workload) && readsFolder(pod, workload, folder));
}
