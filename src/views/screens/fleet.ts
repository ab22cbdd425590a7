/** Is anything wrong? The problems, how each stream stands, and a map of one stream's nodes. */
import { getKey } from '../../api/json.ts';
import { byIdentity, groupBy } from '../../api/maps.ts';
import type { NodeFacts } from '../../api/node.ts';
import { keyOf } from '../../api/object.ts';
import { wonBy } from '../../desired/desired.ts';
import type { Fleet, FleetPlan } from '../../fleet/model/fleet.ts';
import type { NodePlan, Phase, StreamPlan } from '../../plan/types.ts';
import { matches, parseSelector } from '../../resolve/selector.ts';
import { compareWaves } from '../../rollout/order/waves.ts';
import { overridesIn, type OverrideRow, type StreamRow } from '../status.ts';
import { problemsOf, type Problem } from './problems.ts';
import { rowOf } from './rows.ts';

export interface Cell {
  node: string;
  phase: Phase;
  /** An index into the map's `targets`. */
  winner?: number;
  /** The reason of its gate. */
  gate?: string;
}

export interface NodeMap {
  stream: string;
  /** The targets that win a node, the one with most nodes first. */
  targets: string[];
  /** The label by which the nodes are grouped, or `''`. */
  groupBy: string;
  groups: { title: string; cells: Cell[] }[];
}

export interface FleetScreen {
  screen: 'fleet';
  nodes: number;
  labelKeys: string[];
  problems: Problem[];
  streams: Omit<StreamRow, 'targets'>[];
  overrides: Omit<OverrideRow, 'secondsLeft'>[];
  /** Absent if there is no stream. */
  map?: NodeMap;
}

export interface MapOptions {
  groupBy?: string;
  search?: string;
}

const USUAL_GROUPS = ['topology.kubernetes.io/zone', 'topology.kubernetes.io/region'];
/** The smaller groups beyond these are shown as one, since a label may have a value for each node. */
const MAX_GROUPS = 100;

const inOrder = new Intl.Collator('en', { numeric: true }).compare;
const textsOf = byIdentity(({ name, labels }: NodeFacts) =>
  [name, ...Object.values(labels)].join('\n').toLowerCase(),
);

/**
 * Text with an operator is a label selector. Other text finds the nodes that have it in their name or in a label's
 * value, those with a label of that key, and those that a target with it in its name wins, in any stream.
 */
function searchFor(search: string, streams: readonly StreamPlan[]): (node: NodeFacts) => boolean {
  if (search === '') return () => true;
  const selector = /[=!(<>]/.test(search) ? parseSelector(search) : undefined;
  if (selector?.ok) return ({ labels }) => matches(selector.value, labels);
  const text = search.toLowerCase();
  const won = streams.flatMap((stream) =>
    stream.targets.filter(({ ref }) => keyOf(ref).includes(text)).flatMap((target) => wonBy(stream, target)),
  );
  const names = new Set(won.map(({ state }) => state.name));
  return (node) => textsOf(node).includes(text) || Object.hasOwn(node.labels, search) || names.has(node.name);
}

function groupsOf(
  plans: NodePlan[],
  key: string,
  order: (a: string, b: string) => number,
): [title: string, plans: NodePlan[]][] {
  if (key === '') return plans.length > 0 ? [['All nodes', plans]] : [];
  const byValue = groupBy(plans, ({ node }) => getKey(node.facts.labels, key));
  const valued = [...byValue]
    .flatMap(([value, group]) =>
      value === undefined ? [] : [[value || '(empty)', group] as [string, NodePlan[]]],
    )
    .sort((a, b) => b[1].length - a[1].length);
  const rest: [string, NodePlan[]][] = [
    [`${valued.length - MAX_GROUPS} more values`, valued.slice(MAX_GROUPS).flatMap(([, group]) => group)],
    ['(no such label)', byValue.get(undefined) ?? []],
  ];
  return [
    ...valued.slice(0, MAX_GROUPS).sort(([a], [b]) => order(a, b)),
    ...rest.filter(([, group]) => group.length > 0),
  ];
}

function mapOf(stream: StreamPlan, key: string, isFound: (node: NodeFacts) => boolean): NodeMap {
  const targets = rowOf(stream)
    .targets.filter(({ nodes }) => nodes > 0)
    .sort((a, b) => b.nodes - a.nodes)
    .map(keyOf);
  const indexes = new Map(targets.map((target, i) => [target, i]));
  const cellOf = ({ state, phase, winner, gate }: NodePlan): Cell => ({
    node: state.name,
    phase,
    winner: winner && indexes.get(keyOf(winner.ref)),
    gate: phase === 'waiting' ? gate?.reason : undefined,
  });
  const plans = [...stream.nodes.values()].filter(({ node }) => isFound(node.facts));
  plans.sort((a, b) => inOrder(a.state.name, b.state.name));
  const { waves } = stream.budget ?? {};
  const order = waves?.byLabel === key ? (a: string, b: string) => compareWaves(waves, a, b) : inOrder;
  const groups = groupsOf(plans, key, order).map(([title, group]) => ({ title, cells: group.map(cellOf) }));
  return { stream: stream.name, targets, groupBy: key, groups };
}

const keysOf = byIdentity(({ labels }: NodeFacts) => Object.keys(labels));

export function fleetScreen(
  fleet: Fleet,
  plan: FleetPlan,
  shown: StreamPlan | undefined,
  options: MapOptions,
): FleetScreen {
  const { snapshot, streams } = plan;
  const keys = new Set<string>();
  for (const { facts } of snapshot.nodes.values()) for (const key of keysOf(facts)) keys.add(key);
  const {
    groupBy = shown?.budget?.waves?.byLabel ?? USUAL_GROUPS.find((key) => keys.has(key)) ?? '',
    search = '',
  } = options;
  return {
    screen: 'fleet',
    nodes: snapshot.nodes.size,
    labelKeys: [...keys].sort(),
    problems: problemsOf(fleet, plan),
    streams: streams.map(rowOf).map(({ targets, ...row }) => row),
    overrides: streams
      .flatMap((stream) => overridesIn(stream, fleet.now))
      .map(({ secondsLeft, ...row }) => row),
    map: shown && mapOf(shown, groupBy, searchFor(search.trim(), streams)),
  };
}
