/** How do these two nodes differ, and because of which target or policy? */
import { getKey, jsonEqual } from '../../api/json.ts';
import { keyOf } from '../../api/object.ts';
import type { FindBundle, FleetPlan } from '../../fleet/model/fleet.ts';
import { due } from '../../plan/delivery.ts';
import type { NodePlan, StreamPlan } from '../../plan/types.ts';
import type { Change } from '../../render/release.ts';
import { changeText } from '../authors.ts';
import { bundleChange } from '../diff/bundle-change.ts';
import { explanationOf, type Explanation } from '../explain.ts';
import { describeFault } from '../findings.ts';

type Both<T> = [T, T];

/** One thing that is not the same on the two nodes. A side is absent where the node has no such thing. */
export interface Difference {
  subject: string;
  sides: Both<{ value?: string; because?: string }>;
}

export interface StreamComparison {
  name: string;
  causes: Difference[];
  /** From the first node's files to the second's. It is empty if they are the same. */
  diff: string;
}

export interface CompareScreen {
  screen: 'compare';
  /** Absent until two nodes are named. */
  comparison?: { nodes: Both<string>; labels: Difference[]; streams: StreamComparison[] };
}

const MAX_FIELDS = 100;

const both = <T, R>([a, b]: Both<T>, map: (side: T) => R): Both<R> => [map(a), map(b)];

function targetSide({ winner, candidates }: Explanation): Difference['sides'][0] {
  return winner
    ? { value: keyOf(winner), because: candidates[0]?.reason }
    : { because: 'no target serves this node' };
}

/** Two nodes of one target differ like this in the middle of a rollout. */
function versionSide({
  source,
  revision,
  configHash,
  held,
  halt,
  gate,
  down,
}: Explanation): Difference['sides'][0] {
  const version = revision ? `revision ${revision}` : `config ${configHash}`;
  return {
    value: source ? `${version} of ${keyOf(source)}` : undefined,
    because:
      (held && describeFault(held)) ??
      halt ??
      (gate && `${gate.reason}: ${gate.message}`) ??
      down ??
      undefined,
  };
}

function fieldDifferences(sides: Both<Explanation>): Difference[] {
  const byPath = both(sides, ({ changes }) => new Map(changes.map((change) => [change.path, change])));
  const sameBase = sides[0].configHash === sides[1].configHash;
  return [...new Set(byPath.flatMap((changes) => [...changes.keys()]))].flatMap((path) => {
    const changes = both(byPath, (map) => map.get(path));
    if (jsonEqual(changes[0]?.to, changes[1]?.to)) return [];
    const first = sides.flatMap((side) => side.changes).find((change) => change.path === path) as Change;
    const side = (change: Change | undefined): Difference['sides'][0] =>
      change
        ? { value: changeText(change).to, because: `by ${change.by}${change.via ? ` (${change.via})` : ''}` }
        : { value: sameBase ? changeText(first).from : undefined, because: 'as its target has it' };
    return { subject: path, sides: both(changes, side) };
  });
}

async function compareIn(
  stream: StreamPlan,
  nodes: Both<string>,
  find: FindBundle,
): Promise<StreamComparison> {
  const plans = both(nodes, (node) => stream.nodes.get(node) as NodePlan);
  const sides = both(plans, (plan) => explanationOf(stream, plan, false));
  const [a, b] = sides;
  const bundles = await Promise.all(both(plans, (plan) => find(due(plan, stream))));
  const sameWinner = jsonEqual(a.winner, b.winner);
  const lags = sides.some(({ next, held, source, winner }) => next ?? held ?? !jsonEqual(source, winner));
  const differ = bundles[0]?.name !== bundles[1]?.name;
  const causes = [
    ...(sameWinner ? [] : [{ subject: 'Target', sides: both(sides, targetSide) }]),
    ...(differ && (lags || (sameWinner && a.configHash !== b.configHash))
      ? [{ subject: 'Rollout', sides: both(sides, versionSide) }]
      : []),
    ...fieldDifferences(sides).slice(0, MAX_FIELDS),
  ];
  return { name: stream.name, causes, diff: differ ? bundleChange(...bundles).diff : '' };
}

/** Both nodes must exist. */
export async function compareScreen(
  { snapshot, streams }: FleetPlan,
  nodes: Both<string>,
  find: FindBundle,
): Promise<CompareScreen> {
  const labels = both(nodes, (node) => snapshot.nodes.get(node)?.facts.labels ?? {});
  const keys = [...new Set(labels.flatMap((one) => Object.keys(one)))].sort();
  return {
    screen: 'compare',
    comparison: {
      nodes,
      labels: keys
        .filter((key) => getKey(labels[0], key) !== getKey(labels[1], key))
        .map((key) => ({ subject: key, sides: both(labels, (one) => ({ value: getKey(one, key) })) })),
      streams: await Promise.all(streams.map((stream) => compareIn(stream, nodes, find))),
    },
  };
}
