/** What a binding puts into a workload, and how it is taken out again. Pure. */
import { posix } from 'node:path';
import type { ConfigBinding } from '../api/kinds/config-binding.ts';
import { listExamples } from '../api/limits.ts';
import type { Refusal } from './check.ts';
import {
  BINDING_ROOT,
  ROOT_VARIABLE,
  TemplateEdit,
  VOLUME_PREFIX,
  volumeName,
  type ContainerAdditions,
} from './template-edit.ts';
import {
  containersOf,
  hostMounts,
  streamFolder,
  type Container,
  type PodSpec,
  type Volume,
  type Workload,
} from './workload.ts';

/** `patch` is a merge patch, and is absent when the workload is as it should be. */
export type Projection = { ok: true; patch?: object } | ({ ok: false } & Refusal);

const refuse = (reason: string, message: string): { ok: false } & Refusal => ({ ok: false, reason, message });

function volumeOf(binding: ConfigBinding, agentRoot: string): Volume {
  const { stream, name: secretName } = binding.spec.binding;
  const name = volumeName(binding);
  if (stream === undefined) return { name, secret: { secretName } };
  // A pod may start before the first delivery. The agent keeps the folder that the kubelet makes.
  return { name, hostPath: { path: streamFolder(agentRoot, stream), type: 'DirectoryOrCreate' } };
}

/** Whether the owner's own manifest mounts the stream's folder. */
function mountsByItself(spec: PodSpec, { hostPath }: Volume): boolean {
  return hostMounts(spec).some(
    ({ volume, path }) => path === hostPath?.path && !volume.startsWith(VOLUME_PREFIX),
  );
}

/** Undefined when the container's own root is a value that we can't know or use. */
function mountPathIn({ env }: Container, { metadata, spec }: ConfigBinding): string | undefined {
  if (spec.mountPath !== undefined) return posix.resolve(spec.mountPath);
  const own = env?.findLast(({ name }) => name === ROOT_VARIABLE);
  const root = own ? own.value : BINDING_ROOT;
  return root?.startsWith('/') && !root.includes('$(')
    ? posix.resolve(root, spec.name ?? metadata.name)
    : undefined;
}

export function project(binding: ConfigBinding, workload: Workload, agentRoot: string): Projection {
  const { podSpec } = workload;
  if (!podSpec) {
    return refuse(
      'NoPodTemplate',
      'it has no pod template at spec.template or spec.jobTemplate.spec.template',
    );
  }
  const all = containersOf(podSpec);
  const { application, binding: source, env: keys = [] } = binding.spec;
  const volume = volumeOf(binding, agentRoot);
  const edit = new TemplateEdit(binding, workload);
  const env = keys.map(({ name, key }) => ({
    name,
    valueFrom: { secretKeyRef: { name: source.name, key } },
  }));
  const unpatched = mountsByItself(podSpec, volume);

  const byContainer = new Map<Container, ContainerAdditions>();
  for (const id of application.containers?.length ? application.containers : all.map(({ name }) => name)) {
    const container = typeof id === 'string' ? all.find(({ name }) => name === id) : podSpec.containers[id];
    if (!container) {
      const names = listExamples(all.map(({ name }) => name));
      const what = typeof id === 'string' ? `named ${JSON.stringify(id)}` : `at index ${id}`;
      return refuse(
        'ContainerNotFound',
        `it has no container ${what}, only ${names}: correct spec.application.containers`,
      );
    }
    if (unpatched) continue;
    const additions = { mountPath: mountPathIn(container, binding), env };
    if (additions.mountPath === undefined) {
      return refuse(
        'RootUnknown',
        `${ROOT_VARIABLE} in container ${container.name} is not a plain absolute path: set spec.mountPath`,
      );
    }
    const clash = edit.clash(container, additions);
    if (clash) return { ok: false, ...clash };
    byContainer.set(container, additions);
  }
  return { ok: true, patch: edit.patch(podSpec, unpatched ? undefined : volume, byContainer) };
}

/** The patch that takes away what the binding added, but for SERVICE_BINDING_ROOT, which others may rely on. */
export function unproject(binding: ConfigBinding, workload: Workload): object | undefined {
  return workload.podSpec && new TemplateEdit(binding, workload).patch(workload.podSpec);
}
