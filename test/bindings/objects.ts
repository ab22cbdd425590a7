/** Small manifests for the tests of bindings. */
import type { ConfigBinding } from '../../src/api/kinds/config-binding.ts';
import type { KubeObject } from '../../src/api/object.ts';
import type { PodSpec } from '../../src/bindings/workload.ts';

interface Template {
  metadata?: { labels: Record<string, string> };
  spec: PodSpec;
}

export interface WorkloadObject extends KubeObject {
  spec: { selector?: object; template: Template; jobTemplate?: { spec: { template: Template } } };
}

const FOLDER = '/var/lib/kcc/config/proxy';

export const podSpec = (more = {}) => ({ containers: [{ name: 'main', image: 'proxy' }], ...more });

export const selfMounted = (folder = FOLDER) => ({
  containers: [{ name: 'main', image: 'proxy', volumeMounts: [{ name: 'own', mountPath: '/config' }] }],
  volumes: [{ name: 'own', hostPath: { path: folder } }],
});

export function workload(
  kind: string,
  namespace: string,
  name: string,
  spec: object = podSpec(),
  more = {},
): WorkloadObject {
  const labels = { app: name };
  return {
    apiVersion: 'apps/v1',
    kind,
    metadata: { name, namespace, labels },
    spec: {
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: spec as PodSpec },
      ...more,
    },
  };
}

export function binding(
  namespace: string,
  spec: { application?: Record<string, unknown>; [field: string]: unknown } = {},
  name = 'config',
): ConfigBinding {
  return {
    apiVersion: 'nodeconfig.dev/v1alpha1',
    kind: 'ConfigBinding',
    metadata: { name, namespace },
    spec: {
      binding: { stream: namespace },
      ...spec,
      application: {
        apiVersion: 'apps/v1',
        kind: 'DaemonSet',
        name: spec.application?.selector ? undefined : 'app',
        ...spec.application,
      },
    },
  };
}

export function configStream(name: string, spec = {}) {
  return { apiVersion: 'nodeconfig.dev/v1alpha1', kind: 'ConfigStream', metadata: { name }, spec };
}

export function fileSet(stream: string, content: string, host?: string) {
  return {
    apiVersion: 'nodeconfig.dev/v1alpha1',
    kind: 'NodeFileSet',
    metadata: { name: host ? `${stream}-${host}` : stream },
    spec: {
      stream,
      nodeLabelSelector: host && `host=${host}`,
      config: { files: { 'app.conf': { content } } },
    },
  };
}
