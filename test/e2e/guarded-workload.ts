/** A Deployment under a PodDisruptionBudget, and a record of how it and the nodes fare. */
import { NODES } from '../../src/api/names.ts';
import { pause } from '../../src/kube/backoff.ts';
import { SHELL_IMAGE } from './rig/images.ts';
import { isReady } from './rig/rig.ts';

export const MIN_AVAILABLE = 2;
const REPLICAS = 3;
const [NAMESPACE, LABELS, SELECTOR] = ['shop', { app: 'web' }, 'app=web'];

export const workloadPods = (rig) => rig.readyPods(REPLICAS, NAMESPACE, SELECTOR);

/** It starts with one pod on each node. */
export async function startWorkload(rig) {
  const metadata = { name: 'web', namespace: NAMESPACE };
  const selector = { matchLabels: LABELS };
  const spread = { maxSkew: 1, topologyKey: 'kubernetes.io/hostname', labelSelector: selector };
  const pod = {
    terminationGracePeriodSeconds: 1,
    topologySpreadConstraints: [{ ...spread, whenUnsatisfiable: 'DoNotSchedule', nodeTaintsPolicy: 'Honor' }],
    containers: [{ name: 'web', image: SHELL_IMAGE }],
  };
  const template = { metadata: { labels: LABELS }, spec: pod };
  await rig.addNamespace(NAMESPACE);
  await rig.cluster.apply([
    { apiVersion: 'apps/v1', kind: 'Deployment', metadata, spec: { replicas: REPLICAS, selector, template } },
    {
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      metadata,
      spec: { minAvailable: MIN_AVAILABLE, selector },
    },
  ]);
  await workloadPods(rig);
}

export async function cordonedNodes(rig) {
  const nodes = await rig.cluster.client.list(NODES);
  return nodes.filter(({ spec }) => spec.unschedulable).map(({ metadata }) => metadata.name);
}

/** Looks at the cluster four times a second while `job` runs. */
export async function observe(rig, job) {
  const seen = {
    fewestReady: REPLICAS,
    mostCordoned: 0,
    cordoned: new Set(),
    boots: rig.nodes.map(() => new Set()),
  };
  let running = true;
  const looking = (async () => {
    for (let last = false; !last; await pause(250)) {
      last = !running;
      const [pods, cordoned] = await Promise.all([rig.pods(NAMESPACE, SELECTOR), cordonedNodes(rig)]);
      const ids = new Map(rig.nodes.map((node) => [node.name, bootIdOf(node)]));
      // Kubernetes takes a while to notice that a pod's node is down.
      const serving = pods.filter((pod) => isReady(pod) && ids.get(pod.spec.nodeName));
      seen.fewestReady = Math.min(seen.fewestReady, serving.length);
      seen.mostCordoned = Math.max(seen.mostCordoned, cordoned.length);
      for (const name of cordoned) seen.cordoned.add(name);
      for (const [i, id] of [...ids.values()].entries()) if (id) seen.boots[i].add(id);
    }
  })();
  await job().finally(() => (running = false));
  await looking;
  return { ...seen, cordoned: [...seen.cordoned].sort(), reboots: seen.boots.map(({ size }) => size - 1) };
}

/** Nothing while the node is between two boots. */
function bootIdOf(node) {
  try {
    return node.bootId();
  } catch {
    return undefined;
  }
}
