/** Finds the bound pods that a change restarts. */
import type { ConfigBinding } from '../../api/kinds/config-binding.ts';
import { groupBy } from '../../api/maps.ts';
import { CONFIG_BINDINGS, PODS } from '../../api/names.ts';
import { isKind, keyOf } from '../../api/object.ts';
import { isBound, podOf, type Pod } from '../../bindings/pod.ts';
import { selects, workloadOf } from '../../bindings/workload.ts';
import { isForbidden } from '../../kube/errors.ts';
import type { Snapshot } from '../../plan/snapshot.ts';
import { restartsOn } from '../../resolve/consumers.ts';
import type { Fleet } from '../../fleet/model/fleet.ts';
import type { Reader } from '../../fleet/reader.ts';
import { complain } from '../../cli/text/output.ts';
import type { Group } from './compare.ts';

export interface PodSource {
  reader: Reader;
  agentRoot: string;
}

/** Undefined if the user may not see them. */
async function boundPods(
  binding: ConfigBinding,
  { reader, agentRoot }: PodSource,
): Promise<Pod[] | undefined> {
  const { namespace } = binding.metadata;
  try {
    const resource = await reader.find(binding.spec.application.apiVersion, binding.spec.application.kind);
    const all = resource ? await reader.list(resource, { namespace }) : [];
    const workloads = all.filter((workload) => selects(binding, workload)).map(workloadOf);
    const pods = workloads.length > 0 ? await reader.list(PODS, { namespace }) : [];
    return pods.map(podOf).filter((pod) => isBound(pod, binding, workloads, agentRoot));
  } catch (error) {
    if (!isForbidden(error)) throw error;
    complain(
      'warning',
      `the pods of ConfigBinding/${keyOf(binding.metadata)} go unnamed: ${(error as Error).message}`,
    );
    return undefined;
  }
}

/** Fills in each group's `pods` and `bindings`. Where pods can't be seen, it names every binding of the stream. */
export async function addPods(
  groups: Group[],
  { objects }: Fleet,
  snapshot: Snapshot,
  source?: PodSource,
): Promise<void> {
  const bindings = objects.filter((object) => isKind(object, CONFIG_BINDINGS)) as ConfigBinding[];
  const restarting = groupBy(
    groups.filter(({ restarts }) => restarts),
    ({ stream }) => stream,
  );
  for (const [stream, peers] of restarting) {
    for (const binding of bindings.filter((one) =>
      restartsOn(one, stream, snapshot.configStreams.get(stream)),
    )) {
      const pods = source && (await boundPods(binding, source));
      const byNode = groupBy(pods ?? [], ({ node }) => node);
      for (const group of peers) {
        const names = group.nodes
          .flatMap((node) => byNode.get(node) ?? [])
          .map(({ metadata }) => keyOf(metadata));
        if (!pods || names.length > 0) group.bindings.push(keyOf(binding.metadata));
        group.pods = [...new Set([...group.pods, ...names])].sort();
      }
    }
  }
}
