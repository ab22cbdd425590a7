/** Any object with a pod template, cut down to what a binding reads and writes. */
import { posix } from 'node:path';
import * as z from 'zod';
import type { ConfigBinding } from '../api/kinds/config-binding.ts';
import { labelSelector, type LabelSelector } from '../api/kinds/fields.ts';
import { byIdentity } from '../api/maps.ts';
import { LAST_APPLIED_ANNOTATION } from '../api/names.ts';
import { groupOf, type KubeObject } from '../api/object.ts';
import { fromLabelSelector, matches } from '../resolve/selector.ts';

const text = z.string().optional();
const named = z.looseObject({ name: z.string() });
const volume = named.extend({
  hostPath: z.looseObject({ path: z.string() }).optional(),
  secret: z.looseObject({ secretName: text }).optional(),
});
const mount = named.extend({ mountPath: z.string(), subPath: text, readOnly: z.boolean().optional() });
const variable = named.extend({
  value: text,
  valueFrom: z.looseObject({ secretKeyRef: z.looseObject({ name: text, key: text }).optional() }).optional(),
});
const container = named.extend({
  env: z.array(variable).optional(),
  volumeMounts: z.array(mount).optional(),
});
const podSpec = z.looseObject({
  containers: z.array(container),
  initContainers: z.array(container).optional(),
  volumes: z.array(volume).optional(),
});

export type Volume = z.infer<typeof volume>;
export type Variable = z.infer<typeof variable>;
export type Container = z.infer<typeof container>;
export type PodSpec = z.infer<typeof podSpec>;

export interface Workload extends KubeObject {
  /** Absent when the object has no pod template that we can read: a custom kind may hold anything. */
  podSpec?: PodSpec;
  /** Whether the template lies in `spec.jobTemplate`, as a CronJob's does. */
  inJob: boolean;
  podSelector?: LabelSelector;
  /** Whether a change of its template replaces no pod. */
  onDelete: boolean;
  minReadySeconds: number;
}

interface WorkloadSpec {
  template?: { spec?: unknown };
  jobTemplate?: { spec?: WorkloadSpec };
  selector?: unknown;
  updateStrategy?: { type?: unknown };
  minReadySeconds?: unknown;
}

export function workloadOf(object: KubeObject): Workload {
  const { apiVersion, kind, metadata } = object;
  const spec = (object as { spec?: WorkloadSpec }).spec ?? {};
  const found = (spec.template ?? spec.jobTemplate?.spec?.template)?.spec;
  const annotations = Object.entries(metadata.annotations ?? {}).filter(
    ([key]) => key !== LAST_APPLIED_ANNOTATION,
  );
  return {
    apiVersion,
    kind,
    metadata: { ...metadata, annotations: Object.fromEntries(annotations) },
    podSpec: podSpec.safeParse(found).data,
    inJob: !spec.template,
    podSelector: labelSelector.strict().safeParse(spec.selector).data,
    onDelete: spec.updateStrategy?.type === 'OnDelete',
    minReadySeconds: typeof spec.minReadySeconds === 'number' ? spec.minReadySeconds : 0,
  };
}

export const parsedSelector = byIdentity((selector: LabelSelector) => fromLabelSelector(selector));

export function selectorMatches(selector: LabelSelector | undefined, { metadata }: KubeObject): boolean {
  const parsed = selector && parsedSelector(selector);
  return parsed?.ok === true && matches(parsed.value, metadata.labels);
}

/** Whether the binding's `application` covers the object. */
export function selects({ metadata, spec: { application } }: ConfigBinding, object: KubeObject): boolean {
  if (object.metadata.namespace !== metadata.namespace || object.kind !== application.kind) return false;
  if (groupOf(object.apiVersion) !== groupOf(application.apiVersion)) return false;
  if (application.name !== undefined) return application.name === object.metadata.name;
  return selectorMatches(application.selector, object);
}

export function containersOf({ containers, initContainers = [] }: PodSpec): Container[] {
  return [...containers, ...initContainers];
}

/** The node's folders that containers mount, each with the name of its volume. */
export function hostMounts(spec: PodSpec): { volume: string; path: string }[] {
  const paths = new Map(spec.volumes?.map(({ name, hostPath }) => [name, hostPath?.path]));
  return containersOf(spec)
    .flatMap(({ volumeMounts = [] }) => volumeMounts)
    .flatMap(({ name, subPath = '' }) => {
      const path = paths.get(name);
      return path === undefined ? [] : { volume: name, path: posix.resolve('/', path, `./${subPath}`) };
    });
}

/** Where agents whose `--root` is `agentRoot` keep a stream's files. */
export function streamFolder(agentRoot: string, stream: string): string {
  return posix.resolve('/', agentRoot, 'config', stream);
}
