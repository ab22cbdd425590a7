/** The first stage of a plan: what each node of a stream should have, if no rollout held it back. */
import { byIdentity, groupBy } from '../api/maps.ts';
import type { Rendered } from '../render/release.ts';
import type { Memo } from './memo.ts';
import { streamShareOf } from './releases/releases.ts';
import { openTargets, type Placed } from './secrets/exposure.ts';
import type { Snapshot } from './snapshot.ts';
import { streamInputOf } from './stream-input.ts';
import { judgeTargets } from './targets/judge.ts';
import { rankNodes } from './targets/rank.ts';
import { admitTarget } from './targets/serve.ts';
import type { DesiredNode, DesiredStream, ReleasePlan, ServingTarget, TargetPlan } from './types.ts';

/** Pass the same `memo` for each plan of one stream, and only what changed is resolved and rendered again. */
export function desired(snapshot: Snapshot, name: string, now: number, memo: Memo): DesiredStream {
  const input = streamInputOf(snapshot, name, memo);
  const share = streamShareOf(input, memo);
  const judged = judgeTargets(input, now, memo);
  const admitted = judged.map((one) => admitTarget(one, input, now));
  let open: Placed[] | undefined;
  const setting = { input, share, now, memo, openTargets: () => (open ??= openTargets(judged, admitted)) };
  const { nodes, served } = rankNodes(
    admitted.filter((one) => 'offer' in one),
    setting,
  );
  const targets = admitted.map(({ target }) => served.get(target.uid) ?? target);
  const { problems, warnings, unsatisfied } = share;
  return { name, input, targets, nodes, problems, warnings, unsatisfied };
}

export function isServing(target: TargetPlan): target is ServingTarget {
  return target.serving !== undefined && target.record !== undefined;
}

/** What a release renders for a node. For its winner's current release, the plan has that at hand. */
export function renderedBy(release: ReleasePlan, { node, winner, rendered }: DesiredNode): Rendered {
  return rendered && release === winner?.serving.current ? rendered : release.render(node.facts);
}

export interface Nodes<Node> {
  values(): Iterable<Node>;
}

const byWinner = byIdentity((nodes: Nodes<DesiredNode>) =>
  groupBy(nodes.values(), ({ winner }) => winner?.uid),
);

/** The nodes that a target wins, as any stage of the plan has them. */
export function wonBy<Node extends DesiredNode>(
  { nodes }: { nodes: Nodes<Node> },
  { uid }: TargetPlan,
): Node[] {
  return (byWinner(nodes).get(uid) ?? []) as Node[];
}

const byOverridden = byIdentity((nodes: Nodes<DesiredNode>) =>
  groupBy(
    [...nodes.values()].filter(({ winner }) => winner?.serving.placement.kind === 'named'),
    ({ candidates }) => candidates[1]?.uid,
  ),
);

/** The nodes that a target will win again once their overrides have ended. */
export function overriddenAbove<Node extends DesiredNode>(
  { nodes }: { nodes: Nodes<Node> },
  { uid }: TargetPlan,
): Node[] {
  return (byOverridden(nodes).get(uid) ?? []) as Node[];
}

/** The stream, with `changed` in place of the targets of the same UID. */
export function withTargets<Node extends DesiredNode>(
  stream: DesiredStream<Node>,
  changed: readonly ServingTarget[],
): DesiredStream<Node> {
  if (changed.length === 0) return stream;
  const byUid = new Map(changed.map((target) => [target.uid, target]));
  const replaced = byIdentity((targets: readonly ServingTarget[]) =>
    targets.map((target) => byUid.get(target.uid) ?? target),
  );
  const nodes = stream.nodes.map((node) => {
    const candidates = replaced(node.candidates);
    return { ...node, candidates, winner: candidates[0] };
  });
  return { ...stream, nodes, targets: stream.targets.map((target) => byUid.get(target.uid) ?? target) };
}
