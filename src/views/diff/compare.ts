/** Compares two plans, node by node. This is the shape of `kcc diff -o json`. */
import { compareUtf8 } from '../../api/go-json.ts';
import { jsonEqual } from '../../api/json.ts';
import { groupBy } from '../../api/maps.ts';
import { describeRef, type ObjectRef } from '../../api/object.ts';
import { wonBy } from '../../desired/desired.ts';
import { keepsFiles } from '../../desired/stream-input.ts';
import { bundleFinder, type FindBundle, type Fleet, type FleetPlan } from '../../fleet/model/fleet.ts';
import { locate } from '../../fleet/model/problems.ts';
import { atRest, given, type Delivery } from '../../plan/delivery.ts';
import { faultOf } from '../../plan/status/readiness.ts';
import type { NodePlan, StreamPlan } from '../../plan/types.ts';
import type { Fault } from '../../render/release.ts';
import type { Gate } from '../../rollout/gates.ts';
import { heldNodes, invalidObjects, type Finding, type Held } from '../findings.ts';
import { nodesByName } from '../render.ts';
import { bundleChange, type BundleChange } from './bundle-change.ts';
import { delaysOf, type Delay } from './delays.ts';

/** Its diff is that of its first node. On the others, the same lines change in the same places. */
export interface Group extends BundleChange {
  stream: string;
  nodes: string[];
  /** The bound pods that restart, as `namespace/name`, and the bindings that say so. */
  pods: string[];
  bindings: string[];
}

/** Nodes that the change is for, and that a gate keeps it from. The diff is that which awaits the first of them. */
export interface Waiting extends BundleChange {
  stream: string;
  nodes: string[];
  reason: Gate['reason'];
}

/** Counts of nodes. A node counts once, however many of its streams change. */
export interface Cost {
  changed: number;
  /** It runs an action, or a bound pod on it restarts. */
  restarted: number;
  drained: number;
  rebooted: number;
}

export interface Comparison {
  groups: Group[];
  held: Held[];
  waiting: Waiting[];
  delays: Delay[];
  /** The new and changed targets that win no node. */
  unmatched: (ObjectRef & { reason: string })[];
}

interface Pair {
  before?: StreamPlan;
  after?: StreamPlan;
}

function restingOn(node: string, stream: StreamPlan | undefined): Delivery {
  const plan = stream?.nodes.get(node);
  return plan && stream ? atRest(plan, stream) : {};
}

/** A node changes if it would come to rest elsewhere than without the change, and isn't there already. */
function moveOf(node: string, { before, after }: Pair): { from: Delivery; to: Delivery } | undefined {
  const [earlier, later] = [before?.nodes.get(node), after?.nodes.get(node)];
  if (later?.goal.kind === 'held') return undefined;
  const [from, to] = [restingOn(node, before), restingOn(node, after)];
  if (from.bundle === to.bundle) return undefined;
  const has = earlier ? given(earlier) : {};
  if (has.bundle === undefined)
    return to.bundle === undefined && earlier?.state.hasAgent ? undefined : { from, to };
  return has.bundle === to.bundle ? undefined : { from: has, to };
}

async function groupsOf(stream: string, pair: Pair, find: FindBundle): Promise<Group[]> {
  const names = new Set([...(pair.before?.nodes.keys() ?? []), ...(pair.after?.nodes.keys() ?? [])]);
  const keep = pair.after && keepsFiles(pair.after.input);
  const byBundles = new Map<string, Group>();
  const byChange = new Map<string, Group>();
  for (const node of [...names].sort(compareUtf8)) {
    const move = moveOf(node, pair);
    if (!move) continue;
    const key = `${move.from.bundle} ${move.to.bundle}`;
    let group = byBundles.get(key);
    if (!group) {
      const change = bundleChange(await find(move.from), await find(move.to), keep);
      // Templates make the lines around a change differ from node to node, and it is one change all the same.
      const changeKey = JSON.stringify({ ...change, diff: change.diff.replace(/(^|\n) [^\n]*/g, '$1') });
      group = byChange.get(changeKey) ?? { stream, nodes: [], ...change, pods: [], bindings: [] };
      byChange.set(changeKey, group);
      byBundles.set(key, group);
    }
    group.nodes.push(node);
  }
  return [...byChange.values()].sort((a, b) => b.nodes.length - a.nodes.length);
}

const renderedName = (plan?: NodePlan): string | undefined =>
  plan?.rendered?.ok ? plan.rendered.bundle.name : undefined;

async function waitingIn(
  after: StreamPlan,
  before: StreamPlan | undefined,
  find: FindBundle,
): Promise<Waiting[]> {
  const waiting = nodesByName(after).filter((plan) => {
    const wanted = renderedName(plan);
    const changes = wanted !== renderedName(before?.nodes.get(plan.state.name));
    return plan.gate && changes && !faultOf(plan) && wanted !== atRest(plan, after).bundle;
  });
  const groups: Waiting[] = [];
  for (const [reason, plans] of groupBy(waiting, ({ gate }) => gate?.reason)) {
    const [first] = plans;
    if (!reason || !first?.rendered?.ok) continue;
    const change = bundleChange(await find(atRest(first, after)), first.rendered.bundle);
    groups.push({ stream: after.name, nodes: plans.map(({ state }) => state.name), reason, ...change });
  }
  return groups;
}

/** Those that the change holds: a hold that stands already is no news. */
function heldIn(after: StreamPlan, before: StreamPlan | undefined): Held[] {
  const newFault = (plan: NodePlan): Fault | undefined => {
    const [fault, earlier] = [faultOf(plan), before?.nodes.get(plan.state.name)];
    return fault && earlier && jsonEqual(fault, faultOf(earlier)) ? undefined : fault;
  };
  return heldNodes(after.name, after.nodes.values(), newFault);
}

function unmatchedIn(after: StreamPlan, before: StreamPlan | undefined): Comparison['unmatched'] {
  const specs = new Map(before?.targets.map(({ ref, object }) => [describeRef(ref), object.spec]));
  const idle = after.targets.filter(
    (target) =>
      target.serving &&
      wonBy(after, target).length === 0 &&
      !jsonEqual(target.object.spec, specs.get(describeRef(target.ref))),
  );
  const covering = new Set(
    idle.length > 0 ? [...after.nodes.values()].flatMap(({ candidates }) => candidates) : [],
  );
  return idle.map((target) => {
    const outranked = (covering as Set<unknown>).has(target);
    return { ...target.ref, reason: outranked ? 'wins no node, since others come first' : 'matches no node' };
  });
}

export async function compare(before: FleetPlan, after: FleetPlan, fleet: Fleet): Promise<Comparison> {
  const pairs = new Map<string, Pair>(before.streams.map((stream) => [stream.name, { before: stream }]));
  for (const stream of after.streams) pairs.set(stream.name, { ...pairs.get(stream.name), after: stream });
  const sorted = [...pairs].sort(([a], [b]) => compareUtf8(a, b));
  const each = <T>(find: (after: StreamPlan, before: StreamPlan | undefined) => T[]): T[] =>
    sorted.flatMap(([, pair]) => (pair.after ? find(pair.after, pair.before) : []));
  const findBundle = bundleFinder(fleet);
  const groups = await Promise.all(sorted.map(([name, pair]) => groupsOf(name, pair, findBundle)));
  const waiting = await Promise.all(each((later, earlier) => [waitingIn(later, earlier, findBundle)]));
  return {
    groups: groups.flat(),
    held: each(heldIn),
    waiting: waiting.flat(),
    delays: delaysOf(groups.flat(), after, fleet.now),
    unmatched: each(unmatchedIn),
  };
}

export function costOf(groups: readonly Group[]): Cost {
  const count = (counts: (group: Group) => boolean): number =>
    new Set(groups.filter(counts).flatMap(({ nodes }) => nodes)).size;
  return {
    changed: count(() => true),
    restarted: count(({ actions, bindings }) => actions.length + bindings.length > 0),
    drained: count(({ drains }) => drains),
    rebooted: count(({ reboots }) => reboots),
  };
}

/** What makes the change invalid. An object that is invalid in the cluster already counts only if the files have it. */
export function newlyInvalid(before: FleetPlan, after: FleetPlan, fleet: Fleet): Finding[] {
  const keyOf = ({ object, message }: Finding): string => `${describeRef(object)} ${message}`;
  const known = new Set(invalidObjects(before).map(keyOf));
  return invalidObjects(after).filter((one) => !known.has(keyOf(one)) || locate(fleet, one.object, ''));
}

/** Nodes that wait for a label count too: they move as soon as they get it, with no further edit to review. */
export function hasEffect({ groups, held, waiting }: Comparison): boolean {
  return groups.length + held.length > 0 || waiting.some(({ reason }) => reason === 'NotSelected');
}
