/** Reconciles one ConfigBinding: its finalizer, its workloads' templates and its status. */
import { readinessConditions, type Readiness } from '../../api/conditions.ts';
import { compareUtf8 } from '../../api/go-json.ts';
import type { ConfigBinding, WorkloadKind } from '../../api/kinds/config-binding.ts';
import { listExamples } from '../../api/limits.ts';
import { BINDING_FINALIZER } from '../../api/names.ts';
import { describeRef, groupOf, type KubeObject } from '../../api/object.ts';
import { countOf } from '../../api/wording.ts';
import { checkBinding, checkSecrets, grantAdvice, type Refusal } from '../../bindings/check.ts';
import { isBound } from '../../bindings/pod.ts';
import { unproject } from '../../bindings/projection.ts';
import { selects, type Workload } from '../../bindings/workload.ts';
import type { Informer } from '../../kube/informer.ts';
import type { WorkQueue } from '../../kube/work-queue.ts';
import { queueOf, type Context } from '../context.ts';
import { patchCached, setFinalizers, unchanged, writeStatus } from '../status/object-writes.ts';
import type { Evictor } from './evictor.ts';
import { isNamespaceGoing, Projector, refusalOf } from './projector.ts';
import type { Watches, WorkloadWatch } from './watches.ts';

/** No watch tells us when these end: they depend on rights, a Namespace's labels, admission, targets or time. */
const UNWATCHED_CAUSES = ['Forbidden', 'Rejected', 'PodSecurity', 'Contested', 'StreamHasSecret'];
const RECHECK_MS = 5000;

const stalled = ({ reason, message }: Refusal): Readiness => ({ state: 'stalled', reason, message });

const isSameKind = (a: WorkloadKind, b: WorkloadKind): boolean =>
  a.kind === b.kind && groupOf(a.apiVersion) === groupOf(b.apiVersion);

/** Why the workloads can't be seen. Undefined while they are simply being listed. */
function unlistedReadiness(
  { metadata, spec }: ConfigBinding,
  { state, error }: WorkloadWatch,
): Readiness | undefined {
  const { apiVersion, kind } = spec.application;
  if (state === 'denied') return stalled(refusalOf(error, metadata.namespace));
  if (state === 'unserved') {
    const message = `the cluster has no namespaced kind ${kind} in ${apiVersion}: correct spec.application, or install its CRD`;
    return stalled({ reason: 'KindNotFound', message });
  }
  return (
    error && { state: 'reconciling', reason: 'Unreachable', message: `can't list ${kind}: ${error.message}` }
  );
}

function missingReadiness({ metadata: { namespace }, spec: { application } }: ConfigBinding): Readiness {
  const { kind, name } = application;
  const message =
    name === undefined
      ? `no ${kind} in namespace ${namespace} matches spec.application.selector: label one, or correct the selector`
      : `${describeRef({ kind, name, namespace })} doesn't exist: create it, or correct spec.application.name`;
  // It is often applied a moment after its binding, and a GitOps tool gives up on what is stalled.
  return { state: 'reconciling', reason: 'WorkloadNotFound', message };
}

export class Binder {
  readonly queue: WorkQueue;
  readonly #context: Context;
  readonly #watches: Watches;
  readonly #hasSecret: (stream: string) => boolean;
  readonly #evictor: Evictor;
  readonly #projector: Projector;

  constructor(context: Context, watches: Watches, evictor: Evictor, hasSecret: (stream: string) => boolean) {
    this.#hasSecret = hasSecret;
    this.#context = context;
    this.#watches = watches;
    this.#evictor = evictor;
    this.#projector = new Projector(context.client, context.options.agentRoot);
    this.queue = queueOf(context, 'configbinding', (key) => this.#reconcile(key), 4);
  }

  /** What keeps the binding from being acted on at all. */
  problemOf(binding: ConfigBinding): Refusal | undefined {
    const { caches, options } = this.#context;
    const configStream = caches.configStreams.get(binding.spec.binding.stream ?? '');
    return checkBinding(binding, configStream, options.bindNamespaces);
  }

  async #reconcile(key: string): Promise<void> {
    const cache = this.#context.caches.bindings;
    const binding = cache.get(key);
    if (!binding) return;
    const { generation, deletionTimestamp } = binding.metadata;
    const readiness = await (deletionTimestamp ? this.#unbind(binding) : this.#bind(binding));
    const current = unchanged(cache, binding.metadata);
    if (!readiness || !current) return;
    await writeStatus(this.#context, cache, current, {
      observedGeneration: generation,
      conditions: readinessConditions(readiness),
    });
    if (UNWATCHED_CAUSES.includes(readiness.reason)) this.queue.addAfter(key, RECHECK_MS);
  }

  /** Undoes the binding in the kind that it was last put into. */
  async #clear(binding: ConfigBinding): Promise<Refusal | undefined> {
    const kind = binding.status?.boundKind;
    try {
      if (kind) await this.#projector.clear(binding, kind);
      return undefined;
    } catch (error) {
      const { reason, message } = refusalOf(error, binding.metadata.namespace);
      return { reason, message: `can't unbind ${kind?.kind}: ${message}` };
    }
  }

  async #unbind(binding: ConfigBinding): Promise<Readiness | undefined> {
    const { caches, client } = this.#context;
    if (!binding.metadata.finalizers?.includes(BINDING_FINALIZER)) return undefined;
    // When its CRD goes, the workload keeps its mount and its pods, as after `kcc uninstall`.
    await caches.crds.confirm();
    if (caches.crds.isLost(caches.bindings.resource)) return undefined;
    const refusal = await this.#clear(binding);
    if (refusal && !(await isNamespaceGoing(client, binding.metadata.namespace))) return stalled(refusal);
    await setFinalizers(caches.bindings, binding, [BINDING_FINALIZER], false);
    return undefined;
  }

  /** Before any workload is touched, stores what an edit or a deletion will need. False if the binding has changed. */
  async #claim(binding: ConfigBinding): Promise<boolean> {
    const cache = this.#context.caches.bindings;
    const current = (): ConfigBinding | undefined => {
      const object = unchanged(cache, binding.metadata);
      return object?.metadata.deletionTimestamp ? undefined : object;
    };
    await setFinalizers(cache, binding, [BINDING_FINALIZER], true);
    const { apiVersion, kind } = binding.spec.application;
    const object = current();
    const { stream } = binding.spec.binding;
    const { boundKind, boundStream } = object?.status ?? {};
    const isNoted = boundKind?.apiVersion === apiVersion && boundKind.kind === kind && boundStream === stream;
    if (object && !isNoted) {
      const status = { boundKind: { apiVersion, kind }, boundStream: stream ?? null };
      await patchCached(cache, object.metadata, { status }, 'status');
    }
    return current() !== undefined;
  }

  /** A claim for another source lets the old stream have secrets. So every workload must be able to give that mount up. */
  async #rehearseSwitch(
    binding: ConfigBinding,
    workloads: readonly Workload[],
    cache: Informer<KubeObject, Workload>,
  ): Promise<Refusal | undefined> {
    const before = binding.status?.boundStream;
    if (before === undefined || before === binding.spec.binding.stream) return undefined;
    const mounted = workloads.filter((workload) => unproject(binding, workload));
    return this.#projector.follow(binding, mounted, cache, { dryRun: true });
  }

  async #bind(binding: ConfigBinding): Promise<Readiness | undefined> {
    const problem = this.problemOf(binding) ?? checkSecrets(binding, this.#hasSecret);
    if (problem) return stalled(problem);
    const watch = this.#watches.workloadsOf(binding);
    if (watch?.state !== 'synced' || !watch.informer) return watch && unlistedReadiness(binding, watch);

    const { application } = binding.spec;
    const all = watch.values().sort((a, b) => compareUtf8(a.metadata.name, b.metadata.name));
    const selected = all.filter((workload) => selects(binding, workload));
    // A misspelt name must not take the files away from the workload that has them.
    if (selected.length === 0 && application.name !== undefined) return missingReadiness(binding);
    const before = binding.status?.boundKind;
    const leftOver = before && !isSameKind(before, application) ? await this.#clear(binding) : undefined;
    if (leftOver) return stalled(leftOver);
    const stuck = await this.#rehearseSwitch(binding, all, watch.informer);
    if (stuck) return stalled(stuck);
    if (!(await this.#claim(binding))) return undefined;
    // The claim keeps secrets out of the stream, but one may have come just before it.
    const late = checkSecrets(binding, this.#hasSecret);
    if (late) return stalled(late);

    const refusal = await this.#projector.follow(binding, all, watch.informer);
    if (refusal) return stalled(refusal);
    return selected.length > 0 ? this.#boundReadiness(binding, selected) : missingReadiness(binding);
  }

  #boundReadiness(binding: ConfigBinding, workloads: readonly Workload[]): Readiness | undefined {
    const { metadata, spec } = binding;
    const restarts = spec.binding.stream !== undefined && spec.restart !== 'Never';
    const pods = restarts ? this.#watches.podsIn(metadata.namespace) : undefined;
    if (pods?.state === 'pending') return undefined;
    if (pods?.state === 'denied') {
      const message = `the controller may not watch pods here, so it can't restart them: ${grantAdvice(metadata.namespace)}`;
      return stalled({ reason: 'Forbidden', message });
    }
    const blocked = (restarts ? this.#evictor.blocked() : [])
      .filter(({ pod }) => isBound(pod, binding, workloads, this.#context.options.agentRoot))
      .map(({ message }) => message)
      .sort(compareUtf8);
    if (blocked.length > 0) {
      const message = `${countOf(blocked.length, 'pod')} on old files: ${blocked[0]}`;
      return { state: 'reconciling', reason: 'Blocked', message };
    }
    const names = listExamples(workloads.map((workload) => workload.metadata.name));
    return { state: 'ready', reason: 'Bound', message: `mounted in ${spec.application.kind} ${names}` };
  }
}
