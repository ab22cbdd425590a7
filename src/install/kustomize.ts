/** The folders crds/ and daemonset/: the default install for kustomize, and a component for each switch. */
import { builtInCrds } from '../api/crds.ts';
import { AGENT, CONTROLLER } from '../api/names.ts';
import { installParts, namespaceManifests, verifyPodsManifests } from './install.ts';
import { printManifests } from './manifest.ts';
import { DEFAULT_OPTIONS } from './options.ts';
import { podSettingsOf } from './pod-settings.ts';
import { drainRbac, ownKeyRbac, secretNamespaceRbac } from './rbac.ts';

export const GENERATED = 'Written by `npm run generate` from src/install.';

/** A component takes no arguments. */
const SECRET_NAMESPACE = 'node-secrets';

const printed = (objects: object[]): string => `# ${GENERATED}\n${printManifests(objects)}`;

function folder(index: string, parts: [string, object[]][], bases: string[] = []): Map<string, string> {
  const kustomization = {
    apiVersion: 'kustomize.config.k8s.io/v1beta1',
    kind: 'Kustomization',
    resources: [...bases, ...parts.map(([file]) => file)],
  };
  const files: [string, object[]][] = [[index, [kustomization]], ...parts];
  return new Map(files.map(([file, objects]) => [file, printed(objects)]));
}

/** Its index has no extension, so that `kubectl apply -f crds` passes over it while `-k` finds it. */
export function crdFiles(): Map<string, string> {
  return folder(
    'Kustomization',
    builtInCrds().map((crd) => [`${crd.spec.names.plural}.yaml`, [crd]]),
  );
}

/** A component that gives a workload one more flag. */
function component(target: { kind: string; name: string }, flag: string, resources?: string[]): string {
  const patch = printManifests([
    [{ op: 'add', path: '/spec/template/spec/containers/0/args/-', value: flag }],
  ]);
  const apiVersion = 'kustomize.config.k8s.io/v1alpha1';
  return printed([{ apiVersion, kind: 'Component', resources, patches: [{ target, patch }] }]);
}

export function daemonsetFiles(): Map<string, string> {
  const { namespace } = DEFAULT_OPTIONS;
  const parts = installParts(namespace, podSettingsOf(DEFAULT_OPTIONS));
  return new Map([
    ...folder(
      'kustomization.yaml',
      [['namespace.yaml', namespaceManifests(namespace)], ...parts],
      ['../crds'],
    ),
    [
      'verify-pods/kustomization.yaml',
      component({ kind: 'Deployment', name: CONTROLLER }, '--verify-pods', ['objects.yaml']),
    ],
    ['verify-pods/objects.yaml', printed(verifyPodsManifests(namespace))],
    [
      'allow-drain/kustomization.yaml',
      component({ kind: 'Deployment', name: CONTROLLER }, '--allow-drain', ['rbac.yaml']),
    ],
    ['allow-drain/rbac.yaml', printed(drainRbac(namespace))],
    [
      'secret-namespace/kustomization.yaml',
      component({ kind: 'Deployment', name: CONTROLLER }, `--secret-namespace=${SECRET_NAMESPACE}`, [
        'rbac.yaml',
      ]),
    ],
    [
      'secret-namespace/rbac.yaml',
      printed([...ownKeyRbac(namespace), ...secretNamespaceRbac(namespace, SECRET_NAMESPACE)]),
    ],
    ['no-rescue/kustomization.yaml', component({ kind: 'DaemonSet', name: AGENT }, '--no-rescue')],
  ]);
}
