/** Finds each node's candidates, and renders its winner's current release. */
import type { Bundle } from '../../api/bundle.ts';
import { digestOf } from '../../api/go-json.ts';
import { MAX_RELEASE_BYTES } from '../../api/limits.ts';
import { byIdentity, groupBy } from '../../api/maps.ts';
import type { FleetNode, NodeFacts } from '../../api/node.ts';
import { NodeIndex } from '../../resolve/node-index.ts';
import { allowedIn, compareContenders, covers } from '../../resolve/winner.ts';
import type { Memo } from '../memo.ts';
import { failing } from '../releases/releases.ts';
import type { DesiredNode, ReleasePlan, ServingTarget } from '../types.ts';
import { serveTarget, type AdmittedTarget, type Setting } from './serve.ts';

/** Matches a node against the targets once for as long as neither changes. Equal outcomes share one list. */
function rankerOf(
  contenders: readonly AdmittedTarget[],
  memo: Memo,
): (node: NodeFacts) => readonly AdmittedTarget[] {
  const sorted = contenders.toSorted((a, b) => compareContenders(a.offer, b.offer));
  const placements = sorted.map(({ offer }) => offer.placement);
  const index = new NodeIndex([...placements.entries()], ([, placement]) => allowedIn(placement));
  const key = `ranks ${sorted.map(({ offer }) => digestOf(offer.spec)).join()}`;
  const ranksOf = memo.stepEach(key, (node: NodeFacts) => {
    memo.resolved++;
    return index
      .forNode(node)
      .flatMap(([rank, placement]) => (covers(placement, node) ? rank : []))
      .join();
  });
  const lists = new Map<string, AdmittedTarget[]>([['', []]]);
  return (node) => {
    const ranks = ranksOf(node);
    if (!lists.has(ranks))
      lists.set(
        ranks,
        ranks.split(',').flatMap((rank) => sorted[Number(rank)] ?? []),
      );
    return lists.get(ranks) ?? [];
  };
}

/** Whether the release would fit even if no two nodes shared a bundle, as most do. */
function fitsUnshared({ render }: ReleasePlan, won: readonly FleetNode[]): boolean {
  let bytes = 0;
  return won.every(({ facts }) => {
    const rendered = render(facts);
    return !rendered.ok || (bytes += rendered.bytes) <= MAX_RELEASE_BYTES;
  });
}

/** Rendering stops at the limit, so a release that is too large costs no more memory than one that fits. */
function withinSizeLimit(target: ServingTarget, won: readonly FleetNode[]): ServingTarget {
  const { current, stable } = target.serving;
  if (fitsUnshared(current, won)) return target;
  const bundles = new Set<Bundle['name']>();
  let bytes = 0;
  for (const { facts } of won) {
    const rendered = current.render(facts);
    if (!rendered.ok || bundles.has(rendered.bundle.name)) continue;
    bundles.add(rendered.bundle.name);
    bytes += rendered.bytes;
    if (bytes <= MAX_RELEASE_BYTES) continue;
    const message =
      `its distinct bundles exceed the limit of ${MAX_RELEASE_BYTES / 2 ** 20} MiB for a release: ` +
      'move what is large and equal on all nodes to a stream of its own';
    const failed = { ...current, render: failing({ by: target.ref, reason: 'ReleaseTooLarge', message }) };
    return {
      ...target,
      serving: { ...target.serving, current: failed, stable: stable === current ? failed : stable },
    };
  }
  return target;
}

/** Finds each node's candidates, and has each target serve the nodes that it wins. `served` is by UID. */
export function rankNodes(
  contenders: readonly AdmittedTarget[],
  setting: Setting,
): { nodes: DesiredNode[]; served: Map<string, ServingTarget> } {
  const rank = rankerOf(contenders, setting.memo);
  const fleet = [...setting.input.snapshot.nodes.values()];
  const byWinner = groupBy(fleet, ({ facts }) => rank(facts)[0]);
  const served = new Map(
    contenders.map((one) => {
      const won = byWinner.get(one) ?? [];
      return [one.target.uid, withinSizeLimit(serveTarget(one, won, setting), won)];
    }),
  );
  const targetsOf = byIdentity((ranked: readonly AdmittedTarget[]) =>
    ranked.flatMap(({ target }) => served.get(target.uid) ?? []),
  );
  const nodes = fleet.map((node): DesiredNode => {
    const candidates = targetsOf(rank(node.facts));
    const [winner] = candidates;
    return { node, candidates, winner, rendered: winner?.serving.current.render(node.facts) };
  });
  return { nodes, served };
}
