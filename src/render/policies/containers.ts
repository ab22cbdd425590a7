/** Finds the containers of the Pod and workload manifests in a config. */
import { getKey, isJsonObject, type Json, type JsonObject } from '../../api/json.ts';
import type { Path } from '../../schema/problem.ts';
import { getField } from '../config/field-path.ts';

export interface Container {
  path: Path;
  fields: JsonObject;
}

/** Any kind with a pod template counts as a workload, so custom ones do too. */
function podSpecPath(kind: string): Path {
  if (kind === 'Pod') return ['spec'];
  if (kind === 'PodTemplate') return ['template', 'spec'];
  return kind === 'CronJob'
    ? ['spec', 'jobTemplate', 'spec', 'template', 'spec']
    : ['spec', 'template', 'spec'];
}

function ownContainers(manifest: JsonObject, at: Path): Container[] {
  const kind = getKey(manifest, 'kind');
  if (typeof kind !== 'string') return [];
  return ['initContainers', 'containers'].flatMap((field) => {
    const path = [...podSpecPath(kind), field];
    const list = getField(manifest, path);
    if (!Array.isArray(list)) return [];
    return list.flatMap((fields, i) => (isJsonObject(fields) ? [{ path: [...at, ...path, i], fields }] : []));
  });
}

export function findContainers(value: Json, at: Path = []): Container[] {
  if (Array.isArray(value)) return value.flatMap((item, i) => findContainers(item, [...at, i]));
  if (!isJsonObject(value)) return [];
  const own = ownContainers(value, at);
  if (own.length > 0) return own;
  return Object.keys(value)
    .sort()
    .flatMap((key) => findContainers(getKey(value, key) ?? null, [...at, key]));
}
