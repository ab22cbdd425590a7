/** What `--verify-pods` adds: a namespace in which a pod can do nothing but run, and the controller's rights there. */
import { VERIFY } from '../api/names.ts';
import { labelsOf, metadataOf, type Manifest } from './manifest.ts';
import { verifyPodsRbac } from './rbac.ts';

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
