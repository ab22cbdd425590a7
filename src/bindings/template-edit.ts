/**
 * Makes the patch that leaves a pod template with just what one binding wants in it.
 *
 * What is right already stays where it is, since any change of a template, even of a list's order, rolls the
 * workload. The volume's name tells our mounts from the owner's. Variables have no such mark, so an annotation on
 * the workload, outside its template, lists them.
 */
import { posix } from 'node:path';
import * as z from 'zod';
import { digest } from '../api/go-json.ts';
import { jsonEqual } from '../api/json.ts';
import type { ConfigBinding } from '../api/kinds/config-binding.ts';
import { GROUP } from '../api/names.ts';
import { readAnnotation } from '../api/object.ts';
import type { Refusal } from './check.ts';
import type { Container, PodSpec, Variable, Volume, Workload } from './workload.ts';

export const ROOT_VARIABLE = 'SERVICE_BINDING_ROOT';
export const BINDING_ROOT = '/bindings';
export const VOLUME_PREFIX = 'kcc-binding-';

const addedVariables = z.object({
  version: z.literal(1),
  env: z.array(z.object({ container: z.string(), name: z.string(), secret: z.string().optional() })),
});
type Added = z.infer<typeof addedVariables>['env'];

/** What a binding wants of one container. */
export interface ContainerAdditions {
  mountPath?: string;
  env: Variable[];
}

/** A binding's name can be too long for a volume's, and may hold dots. */
export function volumeName({ metadata: { name } }: ConfigBinding): string {
  return `${VOLUME_PREFIX}${name.slice(0, 40).replaceAll('.', '-')}-${digest(name, 8)}`;
}

const annotationKey = (binding: ConfigBinding): string => `${GROUP}/${volumeName(binding)}`;

/** Keeps the items that pass, and appends the wanted ones that are missing. An empty list is left out. */
function amended<T>(list: T[] | undefined, keep: (item: T) => boolean, add: T[]): T[] | undefined {
  const next = [...(list ?? []).filter(keep), ...add];
  if (next.length === (list?.length ?? 0) && add.length === 0) return list;
  return next.length > 0 ? next : undefined;
}

const sameSource = (a: Variable, b: Variable): boolean =>
  a.name === b.name && (a.value ?? '') === (b.value ?? '') && jsonEqual(a.valueFrom, b.valueFrom);

/** One edit of one workload for one binding. */
export class TemplateEdit {
  readonly #volume: string;
  readonly #key: string;
  readonly #workload: Workload;
  readonly #before: Added;

  constructor(binding: ConfigBinding, workload: Workload) {
    this.#volume = volumeName(binding);
    this.#key = annotationKey(binding);
    this.#workload = workload;
    this.#before = readAnnotation(workload, this.#key, addedVariables)?.env ?? [];
  }

  /** A variable that the owner has since pointed elsewhere is theirs. */
  #added(container: Container, { name, valueFrom }: Variable): boolean {
    const secret = valueFrom?.secretKeyRef?.name;
    return this.#before.some((item) => jsonEqual(item, { container: container.name, name, secret }));
  }

  clash(container: Container, { mountPath, env }: ContainerAdditions): Refusal | undefined {
    const taken = container.volumeMounts?.find(
      (mount) => mount.name !== this.#volume && posix.resolve('/', mount.mountPath) === mountPath,
    );
    if (taken) {
      const message = `container ${container.name} mounts volume ${taken.name} at ${mountPath}: choose another spec.mountPath or spec.name`;
      return { reason: 'MountConflict', message };
    }
    const own = container.env?.find(
      (present) =>
        !this.#added(container, present) &&
        env.some((wanted) => wanted.name === present.name && !sameSource(wanted, present)),
    );
    const message = `container ${container.name} sets ${own?.name} already: choose another name in spec.env`;
    return own && { reason: 'EnvConflict', message };
  }

  #container(container: Container, { mountPath, env }: ContainerAdditions, added: Added): Container {
    const mount = mountPath === undefined ? undefined : { name: this.#volume, mountPath, readOnly: true };
    const right = container.volumeMounts?.find(
      (m) => m.name === this.#volume && m.mountPath === mountPath && m.readOnly,
    );
    const volumeMounts = amended(
      container.volumeMounts,
      (m) => m.name !== this.#volume || m === right,
      mount && !right ? [mount] : [],
    );
    const missing = env.filter((wanted) => !container.env?.some((present) => sameSource(wanted, present)));
    const rootless = mount && !container.env?.some(({ name }) => name === ROOT_VARIABLE);
    const variables = amended(
      container.env,
      (present) => !this.#added(container, present) || env.some((wanted) => sameSource(wanted, present)),
      [...(rootless ? [{ name: ROOT_VARIABLE, value: BINDING_ROOT }] : []), ...missing],
    );
    for (const wanted of env) {
      if (!missing.includes(wanted) && !this.#added(container, wanted)) continue;
      added.push({
        container: container.name,
        name: wanted.name,
        secret: wanted.valueFrom?.secretKeyRef?.name,
      });
    }
    return { ...container, volumeMounts, env: variables };
  }

  /** The patch that leaves the template with just this volume and these additions of ours. */
  patch(
    spec: PodSpec,
    volume?: Volume,
    byContainer?: ReadonlyMap<Container, ContainerAdditions>,
  ): object | undefined {
    const added: Added = [];
    const edit = (container: Container): Container =>
      this.#container(container, byContainer?.get(container) ?? { env: [] }, added);
    const right = spec.volumes?.find(
      ({ name, hostPath, secret }) =>
        name === volume?.name &&
        hostPath?.path === volume.hostPath?.path &&
        secret?.secretName === volume.secret?.secretName,
    );
    const lists = {
      containers: spec.containers.map(edit),
      initContainers: spec.initContainers?.map(edit),
      volumes: amended(
        spec.volumes,
        (v) => v.name !== this.#volume || v === right,
        volume && !right ? [volume] : [],
      ),
    };
    const changed = Object.entries(lists).filter(([field, list]) => !jsonEqual(list, spec[field]));
    const { resourceVersion, annotations } = this.#workload.metadata;
    const note = added.length > 0 ? JSON.stringify({ version: 1, env: added }) : undefined;
    const noteChanged = note !== annotations?.[this.#key];
    if (changed.length === 0 && !noteChanged) return undefined;

    const template = { spec: Object.fromEntries(changed.map(([field, list]) => [field, list ?? null])) };
    return {
      // The patch replaces whole lists, so it must apply to the very version that it was made from.
      metadata: { resourceVersion, annotations: noteChanged ? { [this.#key]: note ?? null } : undefined },
      spec: this.#workload.inJob ? { jobTemplate: { spec: { template } } } : { template },
    };
  }
}
