/** One drain of one node. It keeps no pods: each look lists them anew, as `kubectl drain` does. */
import { hostname } from 'node:os';
import { cordonPatch } from '../../api/cordon.ts';
import { COMPONENT_LABEL, PODS } from '../../api/names.ts';
import { keyOf } from '../../api/object.ts';
import { messageOf } from '../../api/result.ts';
import { wouldRunOn } from '../../bindings/daemon-placement.ts';
import type { PodObject } from '../../bindings/pod.ts';
import type { DrainResult } from '../../desired/snapshot.ts';
import { backoffMs } from '../../kube/backoff.ts';
import { ApiError, isConflict, isNotFound } from '../../kube/errors.ts';
import { evict, refusalOf } from '../../kube/eviction.ts';
import type { Context } from '../context.ts';
import { patchNode } from './patch-node.ts';
import { stays, whyProtected } from './pods.ts';

const FIRST_LOOK_MS = 250;
/** Also how long a refused eviction waits, as in kubectl. */
const RETRY_MS = 5000;

export class Drain {
  result?: DrainResult;
  /** When to look again, by `performance.now()`. */
  nextAt = 0;
  #looks = 0;
  /** By the pod's UID. */
  readonly #refusals = new Map<string | undefined, { message: string; until: number }>();

  /** `asks` stands for the clearances that it serves. Another one needs a new look at the node. */
  constructor(
    private readonly context: Context,
    private readonly node: string,
    readonly asks: string,
  ) {}

  /** A fault counts as a blocked drain, so that the node's gate names it. */
  async look(force: boolean): Promise<void> {
    this.result = await this.#look(force).catch((error: unknown) =>
      isConflict(error) ? this.result : { empty: false, blockedBy: messageOf(error) },
    );
    this.nextAt = performance.now() + backoffMs(++this.#looks, FIRST_LOOK_MS, RETRY_MS);
  }

  async #look(force: boolean): Promise<DrainResult> {
    const { caches, client } = this.context;
    const listed = await client.list<PodObject>(PODS, { fieldSelector: `spec.nodeName=${this.node}` });
    const pods = listed.filter((pod) => !stays(pod) && !this.#isStranded(pod));
    const [first] = pods;
    if (!first) return { empty: true };

    const { drained, cordoned } = caches.nodes.get(this.node) ?? {};
    if (!drained || !cordoned) await patchNode(this.context, this.node, cordonPatch, 'Cordoned');
    const protection = force ? undefined : pods.map(whyProtected).find(Boolean);
    if (protection) return { empty: false, blockedBy: protection };
    // This very process goes last, so that another replica has little left to do.
    const due =
      pods.length > 1 ? pods.filter((pod) => !this.#isOurs(pod) || pod.metadata.name !== hostname()) : pods;
    const refusals = await Promise.all(due.map((pod) => this.#evict(pod)));
    return {
      empty: false,
      blockedBy: refusals.find(Boolean),
      ending: `pod ${keyOf(first.metadata)} has yet to end`,
    };
  }

  #isOurs({ metadata }: PodObject): boolean {
    return (
      metadata.namespace === this.context.options.namespace &&
      metadata.labels?.[COMPONENT_LABEL] === 'controller'
    );
  }

  /** A pod of the controller stays if no other node would run it, since nobody would be left to lift the cordon. */
  #isStranded(pod: PodObject): boolean {
    if (!this.#isOurs(pod)) return false;
    const podSpec = pod.spec && { ...pod.spec, nodeName: undefined };
    return ![...this.context.caches.nodes.values()].some(
      (node) =>
        node.facts.name !== this.node && node.ready && !node.cordoned && wouldRunOn({ podSpec }, node),
    );
  }

  /** Gives the cause if the pod may not go yet. */
  async #evict({ metadata }: PodObject): Promise<string | undefined> {
    if (metadata.deletionTimestamp) return undefined;
    const refused = this.#refusals.get(metadata.uid);
    if (refused && refused.until > performance.now()) return refused.message;
    try {
      await evict(this.context.client, metadata);
      this.#looks = 0;
      return undefined;
    } catch (error) {
      if (isNotFound(error) || isConflict(error)) return undefined;
      if (!(error instanceof ApiError)) throw error;
      const message = `pod ${keyOf(metadata)} can't be evicted: ${refusalOf(error)}`;
      this.#refusals.set(metadata.uid, { message, until: performance.now() + RETRY_MS });
      return message;
    }
  }
}
