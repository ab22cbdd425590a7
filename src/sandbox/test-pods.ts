/** No kubelet runs the test pods of `rollout.verify` in a sandbox. So that such streams still roll out, each is marked as passed. */
import { AGENT, DAEMON_SETS, DEFAULT_NAMESPACE, PODS, VERIFY } from '../api/names.ts';
import { apiVersionOf } from '../api/object.ts';
import type { KubeClient } from '../kube/client.ts';
import { isAlreadyExists, isNotFound } from '../kube/errors.ts';
import { Informer } from '../kube/informer.ts';
import { ensureNamespace } from '../kube/namespace.ts';
import { WorkQueue } from '../kube/work-queue.ts';

/** The controller takes a test pod's image from the agents' DaemonSet. */
async function ensureDaemonSet(client: KubeClient): Promise<void> {
  const labels = { app: AGENT };
  const template = { metadata: { labels }, spec: { containers: [{ name: 'agent', image: 'none' }] } };
  const daemonSet = {
    apiVersion: apiVersionOf(DAEMON_SETS),
    kind: DAEMON_SETS.kind,
    metadata: { name: AGENT, namespace: DEFAULT_NAMESPACE },
    spec: { selector: { matchLabels: labels }, template },
  };
  await client.create(DAEMON_SETS, daemonSet).catch((error: unknown) => {
    if (!isAlreadyExists(error)) throw error;
  });
}

async function markPassed(client: KubeClient, name: string): Promise<void> {
  await client
    .patch(PODS, { name, namespace: VERIFY }, { status: { phase: 'Succeeded' } }, { subresource: 'status' })
    .catch((error: unknown) => {
      if (!isNotFound(error)) throw error;
    });
}

/** Returns what stops it. */
export async function passTestPods(client: KubeClient): Promise<() => Promise<void>> {
  await Promise.all([ensureNamespace(client, VERIFY), ensureDaemonSet(client)]);
  const queue = new WorkQueue({ name: 'testpod', reconcile: (name) => markPassed(client, name) }).start();
  const pods = new Informer(client, PODS, {
    namespace: VERIFY,
    fieldSelector: 'status.phase=Pending',
    onChange: (_key, _previous, pod) => pod && queue.add(pod.metadata.name),
  }).start();
  return () => {
    pods.stop();
    return queue.stop();
  };
}
