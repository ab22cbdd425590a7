/** Writes projections to workloads, and says why when it can't. */
import type { ConfigBinding, WorkloadKind } from '../../api/kinds/config-binding.ts';
import { NAMESPACES } from '../../api/names.ts';
import { describeRef, refOf, type KubeObject } from '../../api/object.ts';
import { countOf } from '../../api/wording.ts';
import { grantAdvice, type Refusal } from '../../bindings/check.ts';
import { project, unproject } from '../../bindings/projection.ts';
import { selects, workloadOf, type Workload } from '../../bindings/workload.ts';
import type { KubeClient } from '../../kube/client.ts';
import { findResource } from '../../kube/discovery.ts';
import { ApiError, hasCode, isForbidden, isNotFound } from '../../kube/errors.ts';
import type { Informer } from '../../kube/informer.ts';

const ENFORCE_LABEL = 'pod-security.kubernetes.io/enforce';

/** Every patch rolls the workload, so one that is undone this often within the window is left alone for a while. */
const MAX_PATCHES = 3;
const PATCH_WINDOW_MS = 300_000;

/** The server's own refusal of a request about a workload. Anything else is thrown on, to be tried again. */
export function refusalOf(error: unknown, namespace: string | undefined): Refusal {
  const refused = error instanceof ApiError && [400, 403, 422].includes(error.code);
  if (!refused) throw error;
  if (isForbidden(error) && / cannot \w+ resource /.test(error.message)) {
    const advice = `${grantAdvice(namespace)}, and for a custom kind add a Role that lets it get, list, watch and patch that`;
    return { reason: 'Forbidden', message: `${error.message}: ${advice}` };
  }
  return { reason: 'Rejected', message: `the API server refuses the change: ${error.message}` };
}

export class Projector {
  readonly #client: KubeClient;
  readonly #agentRoot: string;
  /** When each workload was last patched for one generation of a binding. */
  readonly #patched = new Map<string, number[]>();

  constructor(client: KubeClient, agentRoot: string) {
    this.#client = client;
    this.#agentRoot = agentRoot;
  }

  /** Binds the workloads or unbinds them, as the binding selects each or not. Gives the first refusal. */
  async follow(
    binding: ConfigBinding,
    workloads: readonly Workload[],
    cache: Informer<KubeObject, Workload>,
    { dryRun = false } = {},
  ): Promise<Refusal | undefined> {
    const refusals: Refusal[] = [];
    for (const workload of workloads) {
      const refusal = await this.#follow(binding, workload, cache, dryRun).catch((error: unknown) =>
        isNotFound(error) ? undefined : refusalOf(error, workload.metadata.namespace),
      );
      if (refusal)
        refusals.push({
          reason: refusal.reason,
          message: `${describeRef(refOf(workload))}: ${refusal.message}`,
        });
    }
    const [first, ...others] = refusals;
    const more = others.length > 0 ? ` (and ${countOf(others.length, 'more workload')})` : '';
    return first && { ...first, message: first.message + more };
  }

  /** Unbinds every workload of a kind that is watched no more. */
  async clear(binding: ConfigBinding, { apiVersion, kind }: WorkloadKind): Promise<void> {
    const resource = await findResource(this.#client, apiVersion, kind);
    if (!resource) return;
    for (const object of await this.#client.list(resource, { namespace: binding.metadata.namespace })) {
      const workload = workloadOf(object);
      const patch = isManaged(workload) ? undefined : unproject(binding, workload);
      if (patch) await this.#client.patch(resource, object.metadata, patch);
    }
  }

  async #follow(
    binding: ConfigBinding,
    workload: Workload,
    cache: Informer<KubeObject, Workload>,
    dryRun: boolean,
  ): Promise<Refusal | undefined> {
    const { metadata } = workload;
    const write = (patch: object): Promise<unknown> =>
      dryRun ? this.#client.patch(cache.resource, metadata, patch, { dryRun }) : cache.patch(metadata, patch);
    if (metadata.deletionTimestamp) return undefined;
    if (!selects(binding, workload)) {
      const patch = isManaged(workload) ? undefined : unproject(binding, workload);
      return void (patch && (await write(patch)));
    }
    if (isManaged(workload)) {
      return {
        reason: 'Managed',
        message: 'its owner would replace it if its template changed: bind the owner instead',
      };
    }
    const projection = project(binding, workload, this.#agentRoot);
    if (!projection.ok) return projection;
    if (!projection.patch) return undefined;

    const key = `${binding.metadata.uid} ${binding.metadata.generation} ${metadata.uid}`;
    const refusal = this.#contested(key) ?? (await this.#podSecurity(binding));
    if (refusal) return refusal;
    await write(projection.patch);
    if (!dryRun) this.#patched.set(key, [...(this.#patched.get(key) ?? []), Date.now()]);
    return undefined;
  }

  #contested(key: string): Refusal | undefined {
    const start = Date.now() - PATCH_WINDOW_MS;
    for (const [other, times] of this.#patched)
      if (times.every((time) => time < start)) this.#patched.delete(other);
    if ((this.#patched.get(key) ?? []).filter((time) => time >= start).length < MAX_PATCHES) return undefined;
    const message =
      'something keeps taking the mount away, so kcc has paused: apply the workload rather than replace it, or put the mount in its manifest';
    return { reason: 'Contested', message };
  }

  /** Pod Security only warns about a template, and then refuses each of its pods. */
  async #podSecurity({
    metadata: { namespace: name = '' },
    spec,
  }: ConfigBinding): Promise<Refusal | undefined> {
    if (spec.binding.stream === undefined) return undefined;
    const level = (await this.#client.get(NAMESPACES, { name }))?.metadata.labels?.[ENFORCE_LABEL];
    if (level === undefined || level === 'privileged') return undefined;
    const message =
      `a stream is mounted as a hostPath, which Pod Security level ${level} forbids: ` +
      `label namespace ${name} with ${ENFORCE_LABEL}=privileged`;
    return { reason: 'PodSecurity', message };
  }
}

/** A Deployment's ReplicaSet, or a CronJob's Job: its template is a copy, and its owner's to keep. */
function isManaged({ kind, metadata }: Workload): boolean {
  return (
    ['ReplicaSet', 'Job'].includes(kind) &&
    (metadata.ownerReferences?.some(({ controller }) => controller) ?? false)
  );
}

/**
 * Deleting a namespace takes the controller's rights there with it, the right to read the Namespace too. An Event,
 * in a dry run, is what it may still create, and the refusal says why.
 */
export async function isNamespaceGoing(client: KubeClient, namespace = ''): Promise<boolean> {
  const body = { metadata: { generateName: 'kcc-' }, involvedObject: { namespace } };
  try {
    await client.request('POST', `/api/v1/namespaces/${namespace}/events`, { body, dryRun: true });
    return false;
  } catch (error) {
    return (
      hasCode(error, 403) &&
      (error.details?.causes?.some(({ reason }) => reason === 'NamespaceTerminating') ?? false)
    );
  }
}
