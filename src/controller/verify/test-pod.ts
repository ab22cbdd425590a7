/** A test pod of `rollout.verify`: what is asked of the API server, and what its status comes to. */
import { jsonEqual } from '../../api/json.ts';
import { STREAM_ANNOTATION, TYPE_LABEL, VERIFY } from '../../api/names.ts';
import type { KubeObject, ObjectMeta } from '../../api/object.ts';
import type { PodTestResult } from '../../desired/snapshot.ts';
import type { PodTest } from '../../rollout/node/verify.ts';

export const TEST_POD_SELECTOR = `${TYPE_LABEL}=verify`;
const NOBODY = 65532;

/** The part of the agents' pod template that test pods share. */
export interface AgentPodSpec {
  containers: { name: string; image: string }[];
  imagePullSecrets?: { name: string }[];
}

interface ContainerState {
  reason?: string;
  message?: string;
  exitCode?: number;
}

export interface PodObject extends KubeObject {
  spec?: object;
  status?: {
    phase?: string;
    reason?: string;
    message?: string;
    containerStatuses?: { state?: { waiting?: ContainerState; terminated?: ContainerState } }[];
  };
}

/** What is cached of a test pod. */
export interface TestPod extends Pick<ObjectMeta, 'uid' | 'deletionTimestamp'> {
  stream: string;
  result: PodTestResult;
}

/**
 * The pod preempts nothing: with a `nodeName` no scheduler sees it, and a kubelet makes room only for critical pods.
 * It requests nothing either, so that it fits on a node whose CPU and memory are all promised.
 */
export function manifestOf({ id, stream, node, runtimeClassName }: PodTest, agent: AgentPodSpec): PodObject {
  const container = {
    name: 'verify',
    image: agent.containers.find(({ name }) => name === 'agent')?.image,
    // The node has the image already, and a registry's outage is no fault of the change.
    imagePullPolicy: 'IfNotPresent',
    command: ['node', '--version'],
    securityContext: {
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ['ALL'] },
    },
  };
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name: id,
      namespace: VERIFY,
      labels: { [TYPE_LABEL]: 'verify' },
      annotations: { [STREAM_ANNOTATION]: stream },
    },
    spec: {
      nodeName: node,
      runtimeClassName,
      restartPolicy: 'Never',
      tolerations: [{ operator: 'Exists' }],
      serviceAccountName: VERIFY,
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      terminationGracePeriodSeconds: 0,
      securityContext: {
        runAsNonRoot: true,
        runAsUser: NOBODY,
        runAsGroup: NOBODY,
        seccompProfile: { type: 'RuntimeDefault' },
      },
      imagePullSecrets: agent.imagePullSecrets,
      containers: [container],
    },
  };
}

/** The kubelet's reasons for refusing a pod, or ending it, because the node is full or under pressure. */
const NO_ROOM = /^(OutOf.+|Evicted|Preempting)$/;

export function explained({ reason, message }: ContainerState = {}): string {
  return [reason, message?.trim()].filter(Boolean).join(': ');
}

function resultOf({ status = {}, metadata }: PodObject): PodTestResult {
  const { waiting, terminated } = status.containerStatuses?.[0]?.state ?? {};
  if (status.phase === 'Succeeded') return { outcome: 'passed', message: '' };
  // A drain kills the pod, which says nothing about the node.
  if (metadata.deletionTimestamp) return { outcome: 'pending', message: 'the pod was deleted' };
  if (status.phase === 'Failed') {
    const exit = terminated && `exit code ${terminated.exitCode} (${explained(terminated)})`;
    return {
      outcome: NO_ROOM.test(status.reason ?? '') ? 'refused' : 'failed',
      message: explained(status) || (exit ?? 'the pod failed'),
    };
  }
  const stage = status.containerStatuses ? 'the pod has not ended' : 'the kubelet has not taken up the pod';
  return { outcome: 'pending', message: explained(status) || explained(waiting) || stage };
}

export function slimTestPod(pod: PodObject, previous: TestPod | undefined): TestPod {
  const { uid, deletionTimestamp, annotations } = pod.metadata;
  const stream = annotations?.[STREAM_ANNOTATION] ?? '';
  const next = { uid, deletionTimestamp, stream, result: resultOf(pod) };
  return previous && jsonEqual(previous, next) ? previous : next;
}
