/** Finds the pods and DaemonSets that one stream's bindings have on one node. */
import type { ConfigBinding } from '../../api/kinds/config-binding.ts';
import { groupBy } from '../../api/maps.ts';
import { PODS } from '../../api/names.ts';
import type { FleetNode } from '../../api/node.ts';
import { wouldRunOn } from '../../bindings/daemon-placement.ts';
import { podOf, readsFolder, type Pod, type PodObject } from '../../bindings/pod.ts';
import type { BoundPod, Observation } from '../../bindings/restart-progress.ts';
import { hostMounts, selects, type Workload } from '../../bindings/workload.ts';
import type { KubeClient } from '../../kube/client.ts';
import { namespaceOf, type Watches } from './watches.ts';

export type NodePods = Pick<Observation, 'pods' | 'daemons' | 'hidden'>;

export interface Subject {
  node: FleetNode;
  folder: string;
  bindings: readonly ConfigBinding[];
}

/** Whether every watch has synced or has been refused. */
export function hasSynced(watches: Watches, bindings: readonly ConfigBinding[]): boolean {
  return bindings.every((binding) =>
    [watches.workloadsOf(binding), watches.podsIn(namespaceOf(binding))].every(
      (watch) => watch && watch.state !== 'pending',
    ),
  );
}

export function isHidden(watches: Watches, binding: ConfigBinding): boolean {
  if (watches.podsIn(namespaceOf(binding))?.state === 'denied') return true;
  return binding.spec.application.kind === 'DaemonSet' && watches.workloadsOf(binding)?.state === 'denied';
}

/** The node's pods as the API server has them now. A watch may lag, and a pod that it hides would never restart. */
export async function listPods(
  client: KubeClient,
  watches: Watches,
  { node, bindings }: Subject,
): Promise<Pod[]> {
  const namespaces = new Set(bindings.filter((binding) => !isHidden(watches, binding)).map(namespaceOf));
  const fieldSelector = `spec.nodeName=${node.facts.name}`;
  const lists = await Promise.all(
    [...namespaces].map((namespace) => client.list<PodObject>(PODS, { namespace, fieldSelector })),
  );
  return lists.flat().map(podOf);
}

/** `listed` are added to the pods that are cached. */
export function findPods(
  watches: Watches,
  { node, folder, bindings }: Subject,
  listed: readonly Pod[] = [],
): NodePods {
  const hidden = new Set(bindings.filter((binding) => isHidden(watches, binding)).map(namespaceOf));
  const pods = new Map<string, BoundPod>();
  const daemons = new Map<string, Workload>();
  for (const [namespace, own] of groupBy(bindings, namespaceOf)) {
    if (hidden.has(namespace)) continue;
    const workloads = own.flatMap((binding) =>
      (watches.workloadsOf(binding)?.values() ?? []).filter((workload) => selects(binding, workload)),
    );
    for (const pod of [...(watches.podsIn(namespace)?.on(node.facts.name) ?? []), ...listed]) {
      const workload = workloads.find((candidate) => readsFolder(pod, candidate, folder));
      if (workload) pods.set(pod.uid, { pod, workload });
    }
    for (const workload of workloads) {
      const { kind, podSpec, metadata } = workload;
      if (kind !== 'DaemonSet' || metadata.deletionTimestamp || !podSpec) continue;
      if (hostMounts(podSpec).some(({ path }) => path === folder) && wouldRunOn(workload, node)) {
        daemons.set(metadata.uid ?? '', workload);
      }
    }
  }
  return { pods: [...pods.values()], daemons, hidden };
}
