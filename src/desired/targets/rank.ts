/** Finds each node's candidates, and renders its winner's current release. */
import { bundleBytes, type Bundle } from '../../api/bundle.ts';
import { MAX_RELEASE_BYTES } from '../../api/limits.ts';
import { byIdentity, groupBy } from '../../api/maps.ts';
import type { NodeFacts } from '../../api/node.ts';
import type { Placement } from '../../resolve/target-spec.ts';
import { compareContenders, covers } from '../../resolve/winner.ts';
import { digestOf } from './judge.ts';
import type { Memo } from '../memo.ts';
import { failing } from '../releases/releases.ts';
import { serveTarget, type Contending, type Setting } from './serve.ts';
import type { Goal, NodePlan, ServingTarget, TargetPlan } from '../../plan/types.ts';
import type { WatchedNode } from '../../rollout/node/observe.ts';

const UNDECIDED: Goal = { kind: 'keep' };

export function isServing(target: TargetPlan): target is ServingTarget {
  return target.serving !== undefined && target.record !== undefined;
}

/** Matches a node against the targets once for as long as neither changes. Equal outcomes share one list. */
function rankerOf(contenders: readonly Contending[], memo: Memo): (node: NodeFacts) => readonly Contending[] {
  const sorted = contenders.toSorted((a, b) => compareContenders(a.offer, b.offer));
  const key = `ranks ${sorted.map(({ offer }) => digestOf(offer.spec)).join()}`;
  const ranksOf = memo.get(key, () =>
    rankingBy(
      sorted.map(({ offer }) => offer.placement),
      memo,
    ),
  );
  const lists = new Map<string, Contending[]>();
  return (node) => {
    const ranks = ranksOf(node);
    let list = lists.get(ranks);
    if (!list)
      lists.set(
        ranks,
        (list = ranks === '' ? [] : ranks.split(',').flatMap((rank) => sorted[Number(rank)] ?? [])),
      );
    return list;
  };
}

/** It outlives the plan, so it must not close over one. */
function rankingBy(placements: readonly Placement[], memo: Memo): (node: NodeFacts) => string {
  return byIdentity((node: NodeFacts) => {
    memo.resolved++;
    const ranks: number[] = [];
    placements.forEach((placement, rank) => covers(placement, node) && ranks.push(rank));
    return ranks.join();
  });
}

/** Rendering stops at the limit, so a release that is too large costs no more memory than one that fits. */
function renderWon(target: ServingTarget): void {
  const { current } = target.serving;
  const bundles = new Set<Bundle['name']>();
  let bytes = 0;
  for (const plan of target.won) {
    plan.rendered = current.render(plan.node.facts);
    if (!plan.rendered.ok || bundles.has(plan.rendered.bundle.name)) continue;
    bundles.add(plan.rendered.bundle.name);
    bytes += bundleBytes(plan.rendered.bundle);
    if (bytes <= MAX_RELEASE_BYTES) continue;
    const message =
      `its distinct bundles exceed the limit of ${MAX_RELEASE_BYTES / 2 ** 20} MiB for a release: ` +
      'move what is large and equal on all nodes to a stream of its own';
    current.render = failing({ by: target.ref, reason: 'ReleaseTooLarge', message });
    return renderWon(target);
  }
}

/** Finds each node's candidates, has each target serve the nodes that it wins, and renders them. */
export function rankNodes(
  contenders: readonly Contending[],
  fleet: readonly WatchedNode[],
  setting: Setting,
): Map<string, NodePlan> {
  const rank = rankerOf(contenders, setting.memo);
  const won = groupBy(fleet, ({ node }) => rank(node.facts)[0]);
  const served = new Map(contenders.map((one) => [one, serveTarget(one, won.get(one) ?? [], setting)]));
  const targetsOf = byIdentity((ranked: readonly Contending[]) =>
    ranked.flatMap((one) => served.get(one) ?? []),
  );
  const plans = new Map<string, NodePlan>();
  for (const { node, state, watched } of fleet) {
    const candidates = targetsOf(rank(node.facts));
    const [winner] = candidates;
    // With every field named here, V8 keeps them all within the object.
    const plan: NodePlan = {
      node,
      state,
      watched,
      candidates,
      winner,
      rendered: undefined,
      goal: UNDECIDED,
      gate: undefined,
      move: undefined,
      phase: 'none',
    };
    winner?.won.push(plan);
    plans.set(state.name, plan);
  }
  served.forEach(renderWon);
  return plans;
}
