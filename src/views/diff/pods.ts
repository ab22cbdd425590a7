/** Finds the bound pods that a change restarts. */
import type { ConfigBinding } from '../../api/kinds/config-binding.ts';
import { groupBy } from '../../api/maps.ts';
import { CONFIG_BINDINGS } from '../../api/names.ts';
import { keyOf } from '../../api/object.ts';
import type { Pod } from '../../bindings/pod.ts';
import type { Snapshot } from '../../desired/snapshot.ts';
import { ofKind, type Fleet } from '../../fleet/model/fleet.ts';
import { restartsOn } from '../../resolve/consumers.ts';
import type { Group } from './compare.ts';

/** Gives undefined where the pods can't be seen. */
export type PodFinder = (binding: ConfigBinding) => Promise<Pod[] | undefined>;

/** Fills in each group's `pods` and `bindings`. Where pods can't be seen, it names every binding of the stream. */
export async function addPods(
  groups: Group[],
  { objects }: Fleet,
  snapshot: Snapshot,
  podsOf?: PodFinder,
): Promise<void> {
  const bindings = ofKind<ConfigBinding>(objects, CONFIG_BINDINGS);
  const restarting = groupBy(
    groups.filter(({ restarts }) => restarts),
    ({ stream }) => stream,
  );
  for (const [stream, peers] of restarting) {
    for (const binding of bindings.filter((one) =>
      restartsOn(one, stream, snapshot.configStreams.get(stream)),
    )) {
      const pods = await podsOf?.(binding);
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
