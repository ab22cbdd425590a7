/** Decides when the objects that users write get their status and finalizers: a moment after their stream's plan. */
import { messageOf } from '../../api/result.ts';
import { typeNameOf } from '../../desired/stream-input.ts';
import { isForbidden } from '../../kube/errors.ts';
import type { WorkQueue } from '../../kube/work-queue.ts';
import type { StreamPlan } from '../../plan/types.ts';
import { queueOf, type Context } from '../context.ts';
import type { Streams } from '../deliver/streams.ts';
import type { CncReconciler } from '../katalyst/cnc.ts';
import { reconcileKccs } from '../katalyst/kcc.ts';
import type { TypeWatches } from '../watch/target-types.ts';
import { reconcileConfigStream } from './config-stream.ts';
import { allOf } from './object-writes.ts';
import { reconcilePolicies } from './policy.ts';
import { reconcileTargets } from './target.ts';

/** Status waits for the delivery, and gathers the reports that come in meanwhile into one write. */
const GATHER_MS = 100;
/** The status of policies takes a walk over all nodes of all streams. */
const POLICY_MS_PER_NODE = 1;
const ALL = 'all';

export class Statuses {
  readonly queues: WorkQueue[];
  readonly #context: Context;
  readonly #streams: Streams;
  readonly #types: TypeWatches;
  readonly #cncs: CncReconciler;
  readonly #ofStreams: WorkQueue;
  readonly #ofKccs: WorkQueue;
  readonly #ofPolicies: WorkQueue;
  readonly #forbidden = new Map<string, string>();

  constructor(context: Context, streams: Streams, types: TypeWatches, cncs: CncReconciler) {
    [this.#context, this.#streams, this.#types, this.#cncs] = [context, streams, types, cncs];
    const kccWork = {
      context,
      types,
      forbidden: this.#forbidden,
      plansOf: (type: string) => this.#plansOf((name) => typeNameOf(name) === type),
    };
    const isInformed = (): boolean => context.caches.problem === undefined;
    const queue = (
      name: string,
      reconcile: (key: string) => Promise<void>,
      concurrency?: number,
    ): WorkQueue => queueOf(context, name, async (key) => isInformed() && reconcile(key), concurrency);
    this.#ofStreams = queue('target', (name) => this.#reconcileStream(name), 4);
    this.#ofKccs = queue('katalystcustomconfig', () => reconcileKccs(kccWork));
    this.#ofPolicies = queue('nodeoverridepolicy', () => this.#reconcilePolicies());
    this.queues = [this.#ofStreams, this.#ofKccs, this.#ofPolicies];
    streams.subscribe(({ name }) => {
      this.stream(name);
      this.kccs();
      this.policies();
    });
  }

  /** The stream's targets and its ConfigStream. */
  stream(name: string): void {
    this.#ofStreams.addAfter(name, GATHER_MS);
  }

  kccs(): void {
    this.#ofKccs.addAfter(ALL, GATHER_MS);
  }

  policies(): void {
    const { policies, nodes } = this.#context.caches;
    if (policies.size > 0) this.#ofPolicies.addAfter(ALL, GATHER_MS + nodes.size * POLICY_MS_PER_NODE);
  }

  /** A count over some of the streams would be wrong for a moment, and cost two writes. */
  #plansOf(isWanted: (stream: string) => boolean): StreamPlan[] | undefined {
    const plans = this.#streams.names.filter(isWanted).map((name) => this.#streams.planOf(name));
    return plans.every((plan) => plan !== undefined) ? plans : undefined;
  }

  async #reconcilePolicies(): Promise<void> {
    const plans = this.#plansOf((name) => !this.#types.targetCache(typeNameOf(name))?.error);
    if (plans) await reconcilePolicies(this.#context, plans);
  }

  async #reconcileStream(name: string): Promise<void> {
    const [context, types, plan] = [this.#context, this.#types, this.#streams.planOf(name)];
    if (!plan) return;
    const cncsLag = (): boolean => {
      const lags = this.#cncs.lagging(plan).length > 0;
      if (lags) this.stream(name);
      return lags;
    };
    const targets = reconcileTargets({
      context,
      types,
      plan,
      refusals: this.#streams.refusalsOf(name),
      cncsLag,
    });
    const refusal = targets.then(
      () => undefined,
      (error: unknown) => (isForbidden(error) ? messageOf(error) : undefined),
    );
    await allOf([
      targets,
      reconcileConfigStream(context, plan),
      refusal.then((message) => this.#noteRefusal(name, message)),
    ]);
  }

  #noteRefusal(type: string, message: string | undefined): void {
    if (this.#forbidden.has(type) === (message !== undefined)) return;
    if (message === undefined) this.#forbidden.delete(type);
    else this.#forbidden.set(type, message);
    this.kccs();
  }
}
