/** Finds the paths that two streams would deliver to on one node, where the agent would refuse the second. */
import type { Bundle } from '../api/bundle.ts';
import { append, byIdentity } from '../api/maps.ts';
import type { NodePlan, StreamPlan } from '../plan/types.ts';
import { describeNodes, type Finding } from './findings.ts';

const pathsOf = byIdentity(({ files, handling }: Bundle): string[] =>
  handling.mode === 'Observe' ? [] : files.flatMap(({ path }) => path ?? []),
);

const bundleOf = (plan: NodePlan | undefined): Bundle | undefined =>
  plan?.goal.kind === 'bundle' ? plan.goal.rendered.bundle : undefined;

/** Each path of each stream, once. Few fleets have a path in two streams, which spares the rest a walk of their nodes. */
function streamsByPath(streams: readonly StreamPlan[]): Map<string, StreamPlan[]> {
  const byPath = new Map<string, StreamPlan[]>();
  for (const stream of streams) {
    const bundles = new Set([...stream.nodes.values()].flatMap((plan) => bundleOf(plan) ?? []));
    for (const path of new Set([...bundles].flatMap(pathsOf))) append(byPath, path, stream);
  }
  return byPath;
}

function clashOn(path: string, first: StreamPlan, second: StreamPlan): Finding[] {
  const delivers = (plan: NodePlan | undefined): boolean => {
    const bundle = bundleOf(plan);
    return bundle !== undefined && pathsOf(bundle).includes(path);
  };
  const both = [...second.nodes.values()].filter(
    (plan) => delivers(plan) && delivers(first.nodes.get(plan.state.name)),
  );
  const goal = both[0]?.goal;
  if (goal?.kind !== 'bundle') return [];
  const nodes = describeNodes(both.map(({ state }) => state.name).sort());
  const message = `the streams ${first.name} and ${second.name} both deliver to ${path} on ${nodes}: drop the path from one of the two`;
  return [{ object: goal.target.ref, message }];
}

export function pathClashes(streams: readonly StreamPlan[]): Finding[] {
  return [...streamsByPath(streams)].flatMap(([path, peers]) =>
    peers.flatMap((second, i) => peers.slice(0, i).flatMap((first) => clashOn(path, first, second))),
  );
}
