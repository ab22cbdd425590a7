/**
 * Keeps one pod for each test that a stream's latest plan asks for, and tells how each stands. A pod is named by its
 * test's id and annotated with its stream, so a controller that starts afresh finds all it needs in the cluster.
 */
import { AGENT, DAEMON_SETS, EVENTS, PODS, VERIFY } from '../../api/names.ts';
import { keyOf, type KubeObject } from '../../api/object.ts';
import { messageOf } from '../../api/result.ts';
import type { PodTestResult } from '../../desired/snapshot.ts';
import { isAlreadyExists } from '../../kube/errors.ts';
import type { KubeEvent } from '../../kube/event-recorder.ts';
import { Informer } from '../../kube/informer.ts';
import type { WorkQueue } from '../../kube/work-queue.ts';
import type { StreamPlan } from '../../plan/types.ts';
import type { PodTest } from '../../rollout/node/verify.ts';
import { queueOf, type Context } from '../context.ts';
import { whyStale } from '../watch/caches.ts';
import {
  explained,
  manifestOf,
  slimTestPod,
  TEST_POD_SELECTOR,
  type AgentPodSpec,
  type PodObject,
  type TestPod,
} from './test-pod.ts';

type DaemonSet = KubeObject & { spec: { template: { spec: AgentPodSpec } } };

const keyOfPod = (name: string): string => keyOf({ name, namespace: VERIFY });
const nameOfPod = (key: string): string => key.slice(VERIFY.length + 1);

export class TestPods {
  readonly #context: Context;
  readonly #poke: (stream: string) => void;
  readonly #queue: WorkQueue;
  readonly #pods: Informer<PodObject, TestPod>;
  /** Only an Event tells why a pod gets no sandbox or no network. */
  readonly #warnings: Informer<KubeEvent>;
  /** The latest warning about each pod, by its UID. */
  readonly #lastWarning = new Map<string | undefined, KubeEvent>();
  /** The tests that are asked for, by id. */
  readonly #wanted = new Map<string, PodTest & { refusal?: string }>();
  readonly #plannedStreams = new Set<string>();

  constructor(context: Context, poke: (stream: string) => void, pokeAll: () => void) {
    const { client, log } = context;
    this.#context = context;
    this.#poke = poke;
    this.#queue = queueOf(context, 'testpod', (id) => this.#reconcile(id), 8);
    this.#pods = new Informer(client, PODS, {
      namespace: VERIFY,
      labelSelector: TEST_POD_SELECTOR,
      transform: slimTestPod,
      onChange: (key, previous, next) => {
        this.#queue.add(nameOfPod(key));
        // This also has a stream planned that is gone but for its pods.
        const stream = (next ?? previous)?.stream;
        if (stream) poke(stream);
      },
      onState: pokeAll,
      log,
    });
    this.#warnings = new Informer<KubeEvent>(client, EVENTS, {
      namespace: VERIFY,
      fieldSelector: 'type=Warning,involvedObject.kind=Pod',
      onChange: (_, previous, next) => this.#noteWarning(previous, next),
      log,
    });
  }

  start(): void {
    for (const part of [this.#pods, this.#warnings, this.#queue]) part.start();
  }

  async stop(): Promise<void> {
    await this.#queue.stop();
    this.#pods.stop();
    this.#warnings.stop();
  }

  /** Whether the pods have yet to be listed. A list that fails keeps no stream from being planned. */
  get isPending(): boolean {
    return !this.#pods.synced && !this.#pods.error;
  }

  readonly resultOf = (id: string): PodTestResult | undefined => {
    const pod = this.#pods.get(keyOfPod(id));
    if (pod && pod.result.outcome !== 'pending') return pod.result;
    // A pod that we can't see may have passed, so its node mustn't be blamed.
    const obstacle = whyStale(this.#pods) ?? (pod ? undefined : this.#wanted.get(id)?.refusal);
    if (obstacle !== undefined) return { outcome: 'uncreated', message: obstacle };
    const warning = pod && this.#lastWarning.get(pod.uid);
    return warning ? { outcome: 'pending', message: explained(warning) } : pod?.result;
  };

  /** Takes in a stream's latest plan. */
  follow({ name, podTests }: StreamPlan): void {
    this.#plannedStreams.add(name);
    const ids = new Set(podTests.map(({ id }) => id));
    for (const { id, stream } of this.#wanted.values()) {
      if (stream === name && !ids.has(id)) this.#wanted.delete(id);
    }
    for (const test of podTests.filter(({ id }) => !this.#wanted.has(id))) {
      this.#wanted.set(test.id, { ...test });
      this.#queue.add(test.id);
    }
    for (const key of this.#pods.keys()) {
      if (this.#pods.get(key)?.stream === name && !ids.has(nameOfPod(key))) this.#queue.add(nameOfPod(key));
    }
  }

  #noteWarning(previous: KubeEvent | undefined, next: KubeEvent | undefined): void {
    if (previous && this.#lastWarning.get(previous.involvedObject.uid) === previous) {
      this.#lastWarning.delete(previous.involvedObject.uid);
    }
    // Each pod names the agents' pull secrets, which it needs only if the node lacks the image.
    if (!next || next.reason === 'FailedToRetrieveImagePullSecret') return;
    this.#lastWarning.set(next.involvedObject.uid, next);
    const test = this.#wanted.get(next.involvedObject.name);
    if (test) this.#poke(test.stream);
  }

  async #reconcile(id: string): Promise<void> {
    const [pod, test] = [this.#pods.get(keyOfPod(id)), this.#wanted.get(id)];
    if (!pod) return test && this.#create(test);
    const isNeeded = test ? !pod.deletionTimestamp : pod.stream && !this.#plannedStreams.has(pod.stream);
    if (isNeeded) return;
    // With any grace period, a pod on a dead node would stay for good.
    await this.#pods.delete({ name: id, namespace: VERIFY }, { uid: pod.uid, gracePeriodSeconds: 0 });
  }

  /** The image is the agents' own, however the install was patched, since that is the one that every node holds. */
  async #create(test: PodTest & { refusal?: string }): Promise<void> {
    const { client, options } = this.#context;
    try {
      const agents = await client.get<DaemonSet>(DAEMON_SETS, { name: AGENT, namespace: options.namespace });
      if (!agents)
        throw new Error(`there is no DaemonSet ${options.namespace}/${AGENT} to take the image from`);
      await this.#pods.create(manifestOf(test, agents.spec.template.spec));
      test.refusal = undefined;
    } catch (error) {
      if (!isAlreadyExists(error) && test.refusal !== messageOf(error)) {
        test.refusal = messageOf(error);
        this.#poke(test.stream);
      }
      throw error;
    }
  }
}
