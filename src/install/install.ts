/** The whole install, as `kcc manifests` prints it. */
import type { Crd } from '../api/crd.ts';
import { builtInCrds } from '../api/crds.ts';
import { KATALYST_GROUP, VERIFY } from '../api/names.ts';
import type { KubeObject } from '../api/object.ts';
import { admissionPolicies } from './admission.ts';
import { labelsOf, metadataOf, type Manifest } from './manifest.ts';
import type { InstallOptions } from './options.ts';
import { podSettingsOf, type PodSettings } from './pod-settings.ts';
import {
  agentRbac,
  bindNamespaceRbac,
  controllerRbac,
  drainRbac,
  ownKeyRbac,
  secretNamespaceRbac,
  startupTaintRbac,
  userRbac,
  verifyPodsRbac,
} from './rbac.ts';
import { agentWorkload, controllerWorkload, criticalPodsQuota, podMonitor } from './workloads.ts';

export function isKatalysts(crd: Crd): boolean {
  return crd.spec.group === KATALYST_GROUP;
}

/** Kubernetes' own namespaces exist already, and aren't ours to label. */
export function namespaceManifests(name: string): Manifest[] {
  if (name === 'default' || name.startsWith('kube-')) return [];
  // Every lower level of Pod Security forbids the agents' hostPath.
  const labels = { ...labelsOf('shared'), 'pod-security.kubernetes.io/enforce': 'privileged' };
  return [{ apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } }];
}

/** What `--verify-pods` adds: a namespace in which a pod can do nothing but run, and the controller's rights there. */
export function verifyPodsManifests(namespace: string): Manifest[] {
  const labels = { ...labelsOf('shared'), 'pod-security.kubernetes.io/enforce': 'restricted' };
  const metadata = metadataOf('shared', VERIFY, VERIFY);
  return [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: VERIFY, labels } },
    // The account `default` is the work of kube-controller-manager, which may be absent or late.
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata, automountServiceAccountToken: false },
    {
      apiVersion: 'networking.k8s.io/v1',
      kind: 'NetworkPolicy',
      metadata,
      spec: { podSelector: {}, policyTypes: ['Ingress', 'Egress'] },
    },
    ...verifyPodsRbac(namespace),
  ];
}

/** What every install has, by the name of its file. The policies come before the accounts that they confine. */
export function installParts(namespace: string, settings: PodSettings): Map<string, Manifest[]> {
  return new Map([
    ['admission.yaml', admissionPolicies()],
    ['rbac.yaml', [...controllerRbac(namespace), ...agentRbac(namespace), ...userRbac()]],
    ['quota.yaml', [criticalPodsQuota(namespace)]],
    ['controller.yaml', controllerWorkload(namespace, settings)],
    ['agent.yaml', [agentWorkload(namespace, settings)]],
  ]);
}

/** In an order that `kubectl apply` can follow. */
export function installManifests(options: InstallOptions): KubeObject[] {
  const { namespace } = options;
  if (options.verifyPods && namespace === VERIFY) {
    throw new Error(`the namespace ${VERIFY} is for test pods alone: install kcc in another`);
  }
  const settings = podSettingsOf(options);
  return [
    ...builtInCrds().filter((crd) => !(options.skipKatalystCrds && isKatalysts(crd))),
    ...namespaceManifests(namespace),
    ...[...installParts(namespace, settings).values()].flat(),
    ...(options.verifyPods ? verifyPodsManifests(namespace) : []),
    ...(options.allowDrain ? drainRbac(namespace) : []),
    ...(options.startupTaint === '' ? [] : startupTaintRbac(namespace)),
    ...[...new Set(options.bindNamespaces)].map((bound) => bindNamespaceRbac(namespace, bound)),
    ...(options.podMonitor.enabled ? [podMonitor(namespace, settings)] : []),
    ...(options.secretNamespaces.length > 0 ? ownKeyRbac(namespace) : []),
    ...[...new Set(options.secretNamespaces)].flatMap((read) => secretNamespaceRbac(namespace, read)),
  ];
}
