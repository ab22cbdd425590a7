/** The controller's Deployment, the agents' DaemonSet, and the objects that their pods need. */
import { AGENT, CONTROLLER, COMPONENT_LABEL } from '../api/names.ts';
import { metadataOf, type Component, type Manifest } from './manifest.ts';
import type { PodSettings } from './pod-settings.ts';

const NONROOT_ID = 65532;

/**
 * V8 would let its space for new objects take 32 MiB. With much less than 4 MiB, collections slow a large delivery down.
 * A process can't set that size once it has started.
 */
export const CONTROLLER_NODE_OPTIONS = '--max-semi-space-size=4';

const selectorOf = (component: Component): object => ({ matchLabels: { [COMPONENT_LABEL]: component } });
const fromPod = (name: string, fieldPath: string): object => ({
  name,
  valueFrom: { fieldRef: { fieldPath } },
});
const POD_NAMESPACE = fromPod('POD_NAMESPACE', 'metadata.namespace');

function servedOn(containerPort: number): object {
  const probe = (path: string, periodSeconds: number, failureThreshold: number): object => ({
    httpGet: { path, port: 'http' },
    periodSeconds,
    timeoutSeconds: 5,
    failureThreshold,
  });
  return {
    ports: [{ name: 'http', containerPort }],
    startupProbe: probe('/healthz', 1, 120),
    livenessProbe: probe('/healthz', 20, 6),
    readinessProbe: probe('/readyz', 5, 3),
  };
}

export function controllerWorkload(namespace: string, settings: PodSettings): Manifest[] {
  const metadata = metadataOf('controller', CONTROLLER, namespace);
  const selector = selectorOf('controller');
  const container = {
    name: 'controller',
    image: settings.image,
    args: settings.controllerArgs,
    env: [POD_NAMESPACE, { name: 'NODE_OPTIONS', value: CONTROLLER_NODE_OPTIONS }],
    ...servedOn(9745),
    resources: settings.controller.resources,
    securityContext: {
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ['ALL'] },
    },
  };
  const pod = {
    serviceAccountName: CONTROLLER,
    priorityClassName: settings.controller.priorityClassName,
    nodeSelector: settings.controller.nodeSelector,
    tolerations: settings.controller.tolerations,
    topologySpreadConstraints: [
      {
        maxSkew: 1,
        topologyKey: 'kubernetes.io/hostname',
        whenUnsatisfiable: 'ScheduleAnyway',
        labelSelector: selector,
      },
    ],
    securityContext: {
      runAsNonRoot: true,
      runAsUser: NONROOT_ID,
      runAsGroup: NONROOT_ID,
      seccompProfile: { type: 'RuntimeDefault' },
    },
    imagePullSecrets: settings.imagePullSecrets,
    containers: [container],
  };
  const template = { metadata: settings.controller.metadata, spec: pod };
  return [
    { apiVersion: 'apps/v1', kind: 'Deployment', metadata, spec: { replicas: 2, selector, template } },
    {
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      metadata,
      spec: { maxUnavailable: 1, unhealthyPodEvictionPolicy: 'AlwaysAllow', selector },
    },
  ];
}

export function agentWorkload(namespace: string, settings: PodSettings): Manifest {
  const container = {
    name: 'agent',
    image: settings.image,
    args: settings.agentArgs,
    env: [POD_NAMESPACE, fromPod('NODE_NAME', 'spec.nodeName')],
    ...servedOn(9746),
    resources: settings.agent.resources,
    securityContext: settings.agentSecurity,
    volumeMounts: settings.agentMounts,
  };
  const pod = {
    serviceAccountName: AGENT,
    priorityClassName: settings.agent.priorityClassName,
    nodeSelector: settings.agent.nodeSelector,
    tolerations: settings.agent.tolerations,
    hostPID: settings.hostPID,
    hostNetwork: settings.hostNetwork,
    // The node's folders belong to root.
    securityContext: { runAsUser: 0, runAsGroup: 0 },
    imagePullSecrets: settings.imagePullSecrets,
    containers: [container],
    volumes: settings.agentVolumes,
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'DaemonSet',
    metadata: metadataOf('agent', AGENT, namespace),
    spec: {
      selector: selectorOf('agent'),
      // No surge: two agents must never share a node's files.
      updateStrategy: { type: 'RollingUpdate', rollingUpdate: { maxUnavailable: '10%', maxSurge: 0 } },
      template: { metadata: settings.agent.metadata, spec: pod },
    },
  };
}

/**
 * Some clusters, such as GKE's, admit a pod of a critical priority only where a quota covers that priority. This one
 * covers it, and limits nothing.
 */
export function criticalPodsQuota(namespace: string): Manifest {
  const values = ['system-cluster-critical', 'system-node-critical'];
  return {
    apiVersion: 'v1',
    kind: 'ResourceQuota',
    metadata: metadataOf('shared', 'kcc-critical-pods', namespace),
    spec: { scopeSelector: { matchExpressions: [{ scopeName: 'PriorityClass', operator: 'In', values }] } },
  };
}

export function podMonitor(namespace: string, settings: PodSettings): Manifest {
  const ours = { key: COMPONENT_LABEL, operator: 'In', values: ['controller', 'agent'] };
  const node = { action: 'replace', sourceLabels: ['__meta_kubernetes_pod_node_name'], targetLabel: 'node' };
  return {
    apiVersion: 'monitoring.coreos.com/v1',
    kind: 'PodMonitor',
    metadata: { name: 'kcc', namespace, labels: settings.monitorLabels as Record<string, string> },
    spec: {
      selector: { matchExpressions: [ours] },
      podMetricsEndpoints: [{ port: 'http', interval: settings.monitorInterval, relabelings: [node] }],
    },
  };
}
