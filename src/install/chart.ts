/**
 * The Helm chart. Its templates come from the same builders as `kcc manifests`, called with markers in place
 * of values; each marker then becomes a template action.
 */
import * as z from 'zod';
import type { Crd } from '../api/crd.ts';
import { builtInCrds } from '../api/crds.ts';
import { VERSION } from '../api/version.ts';
import { installParts, isKatalysts, verifyPodsManifests } from './install.ts';
import { GENERATED } from './kustomize.ts';
import { printManifests } from './manifest.ts';
import { DEFAULT_VALUES, installValues, type InstallValues } from './options.ts';
import { POD_SETTINGS, WORKLOAD_SETTINGS, type PodSettings } from './pod-settings.ts';
import { bindNamespaceRbac, drainRbac, ownKeyRbac, secretNamespaceRbac, startupTaintRbac } from './rbac.ts';
import { podMonitor } from './workloads.ts';

/** The chart's files that aren't generated. */
export const HANDWRITTEN = ['templates/_settings.tpl', 'templates/NOTES.txt'];

const marker = (expression: string): string => `HELM(${expression})`;
const NAMESPACE = marker('$.Release.Namespace');
const markers = (parent: string, keys: readonly string[]): object =>
  Object.fromEntries(keys.map((key) => [key, marker(`${parent}.${key}`)]));
const SETTINGS = {
  ...markers('$settings', POD_SETTINGS),
  controller: markers('$settings.controller', WORKLOAD_SETTINGS),
  agent: markers('$settings.agent', WORKLOAD_SETTINGS),
} as PodSettings;

/** JSON is YAML, so a value stays one value whatever it holds. `block` is an `if` or a `range` around it all. */
function template(objects: readonly object[], block?: string): string {
  const body = printManifests(objects)
    .replaceAll('{{', '{{ "{{" }}')
    .replace(/HELM\((.*?)\)/g, '{{ toJson $1 }}');
  const settings = body.includes('$settings')
    ? '{{- $settings := include "kcc.settings" . | fromJson }}\n'
    : '';
  const content = block === undefined ? body : `{{- ${block} }}\n---\n${body}{{- end }}\n`;
  return `{{- /* ${GENERATED} */}}\n${settings}${content}`;
}

/** Helm upgrades only the CRDs that are templates, and would delete them, with all their objects, unless told. */
function kept(crd: Crd): Crd {
  return { ...crd, metadata: { ...crd.metadata, annotations: { 'helm.sh/resource-policy': 'keep' } } };
}

function valuesFile(): string {
  const entries = Object.entries(installValues.shape).map(([key, { description }]) => {
    return `# ${description}\n${printManifests([{ [key]: DEFAULT_VALUES[key as keyof InstallValues] }])}`;
  });
  return [`# ${GENERATED}\n`, ...entries].join('\n');
}

function valuesSchema(): string {
  // Helm gives a subchart `global`, and a parent chart may switch it with `enabled`.
  // `helm upgrade --reuse-values` leaves out the values that the installed chart didn't have.
  const values = installValues
    .partial({ verifyPods: true, prometheusUrl: true, allowDrain: true, rescue: true })
    .partial({ controller: true, agent: true, podMonitor: true, secretNamespaces: true })
    .extend({ global: z.unknown().optional(), enabled: z.boolean().optional() });
  return `${JSON.stringify(z.toJSONSchema(values, { target: 'draft-7' }), null, 2)}\n`;
}

export function chartFiles(): Map<string, string> {
  const chart = {
    apiVersion: 'v2',
    name: 'kcc',
    description: 'Delivers configuration files to Kubernetes nodes.',
    version: VERSION,
    appVersion: VERSION,
    kubeVersion: '>=1.30.0-0',
  };
  const crds = builtInCrds().map(kept);
  const parts = [...installParts(NAMESPACE, SETTINGS)];
  return new Map([
    ['Chart.yaml', `# ${GENERATED}\n${printManifests([chart])}`],
    ['values.yaml', valuesFile()],
    ['values.schema.json', valuesSchema()],
    ['templates/crds.yaml', template(crds.filter((crd) => !isKatalysts(crd)))],
    ['templates/katalyst-crds.yaml', template(crds.filter(isKatalysts), 'if not .Values.skipKatalystCrds')],
    ...parts.map(([file, objects]): [string, string] => [`templates/${file}`, template(objects)]),
    ['templates/verify-pods.yaml', template(verifyPodsManifests(NAMESPACE), 'if .Values.verifyPods')],
    ['templates/drain.yaml', template(drainRbac(NAMESPACE), 'if .Values.allowDrain')],
    [
      'templates/pod-monitor.yaml',
      template([podMonitor(NAMESPACE, SETTINGS)], 'if (.Values.podMonitor).enabled'),
    ],
    ['templates/startup-taint.yaml', template(startupTaintRbac(NAMESPACE), 'if .Values.startupTaint')],
    ['templates/controller-key.yaml', template(ownKeyRbac(NAMESPACE), 'if .Values.secretNamespaces')],
    [
      'templates/secret-namespaces.yaml',
      template(
        secretNamespaceRbac(NAMESPACE, marker('.')),
        'range .Values.secretNamespaces | default list | uniq',
      ),
    ],
    [
      'templates/bind-namespaces.yaml',
      template([bindNamespaceRbac(NAMESPACE, marker('.'))], 'range uniq .Values.bindNamespaces'),
    ],
  ]);
}
