/** The paths and keys that two streams would both claim on one node, where the agent would refuse the second. */
import type { Bundle, BundleFile } from '../../api/bundle.ts';
import { append, byIdentity, groupBy } from '../../api/maps.ts';
import type { NodePlan, StreamPlan } from '../../plan/types.ts';
import { contestedKey } from '../../render/bundle/fragment.ts';
import { describeNodes, type Finding } from '../findings.ts';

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

/** What both do, and the way out. Nothing, if they can share the file. */
function conflictOf(a: BundleFile, b: BundleFile): { deed: string; way: string } | undefined {
  if (!a.merge || !b.merge) {
    const way = (a.merge ?? b.merge) ? 'set merge: true in both, or ' : '';
    return { deed: `deliver to ${a.path}`, way: `${way}drop the path from one of the two` };
  }
  const formats = [a.merge.format, b.merge.format];
  if (formats[0] !== formats[1])
    return {
      deed: `merge into ${a.path}, as ${formats.join(' and as ')},`,
      way: 'give both the same format',
    };
  if (!a.defaultMode && !b.defaultMode && a.mode !== b.mode)
    return { deed: `set the mode of ${a.path}`, way: 'give both the same mode' };
  if (a.owner && b.owner && a.owner !== b.owner)
    return { deed: `set the owner of ${a.path}`, way: 'give both the same owner' };
  const key = contestedKey(a, b);
  if (key === undefined) return undefined;
  return { deed: `claim the key ${key} of ${a.path}`, way: 'drop the key from one of the two' };
}

function clashesOn(path: string, first: StreamPlan, second: StreamPlan): Finding[] {
  const fileOn = (plan: NodePlan | undefined): BundleFile | undefined => {
    const bundle = bundleOf(plan);
    return bundle && pathsOf(bundle).includes(path)
      ? bundle.files.find((file) => file.path === path)
      : undefined;
  };
  const conflictOnce = byIdentity((a: BundleFile) => byIdentity((b: BundleFile) => conflictOf(a, b)));
  const clashes = [...second.nodes.values()].flatMap((plan) => {
    const [a, b] = [fileOn(first.nodes.get(plan.state.name)), fileOn(plan)];
    const conflict = a && b && conflictOnce(a)(b);
    if (!conflict || plan.goal.kind !== 'bundle') return [];
    return { ...conflict, node: plan.state.name, object: plan.goal.target.ref };
  });
  return [...groupBy(clashes, ({ deed }) => deed).values()].flatMap((group) => {
    const nodes = describeNodes(group.map(({ node }) => node).sort());
    return group.slice(0, 1).map(({ object, deed, way }) => ({
      object,
      message: `the streams ${first.name} and ${second.name} both ${deed} on ${nodes}: ${way}`,
    }));
  });
}

export function pathClashes(streams: readonly StreamPlan[]): Finding[] {
  if (streams.length < 2) return [];
  return [...streamsByPath(streams)].flatMap(([path, peers]) =>
    peers.flatMap((second, i) => peers.slice(0, i).flatMap((first) => clashesOn(path, first, second))),
  );
}
