/** Reads where each node of the fleet stands in a stream, and takes a look at those that were changed lately. */
import type { FleetNode } from '../../api/node.ts';
import { budgetFrom, type Budget } from '../budget.ts';
import { nodeStateOf, wentDown, type NodeState } from './states.ts';
import type { PodTest } from '../pod-test.ts';
import type { Clock } from '../types.ts';
import { isWatched, watchNode, type WatchSetting } from './watch.ts';
import type { StreamInput } from '../../desired/stream-input.ts';

/** A Node that went down this long before the first suspect is no sign of a common cause. */
const UNRELATED_MS = 300_000;

export interface WatchedNode {
  node: FleetNode;
  state: NodeState;
  watched: boolean;
}

/** Whether most of the nodes that don't have the suspects' releases aren't Ready either. */
function isOutage(fleet: readonly WatchedNode[], now: number): boolean {
  const suspects = fleet.filter(({ state, watched }) => watched && (!state.ready || wentDown(state)));
  const releases = new Set(suspects.map(({ state }) => state.entry?.release));
  const began = suspects.reduce(
    (first, { state }) => Math.min(first, Date.parse(state.entry?.watch?.notReadySince ?? '') || now),
    now,
  );
  const unchanged = fleet.filter(
    ({ node, state }) =>
      !(releases.has(state.entry?.release) && state.entry?.watch && state.progress !== 'given') &&
      (node.notReadySince ?? now) > began - UNRELATED_MS,
  );
  return unchanged.filter(({ node }) => !node.ready).length > unchanged.length / 2;
}

/** The watches that are under way when a stream loses its budget end by the default one. */
export function watchNodes(
  { name, snapshot }: StreamInput,
  budget: Budget = budgetFrom(),
  clock: Clock,
): { fleet: WatchedNode[]; podTests: PodTest[] } {
  const { history, verifyPods } = snapshot;
  const podsOn = history?.podsOn?.bind(undefined, name);
  const fleet = [...snapshot.nodes].map(([nodeName, node]): WatchedNode => {
    const { ready, leaving } = node;
    const state = nodeStateOf({ name: nodeName, ready, leaving }, name, history?.stateOf(nodeName), podsOn);
    return { node, state, watched: isWatched(state, budget, clock) };
  });

  const podTests: PodTest[] = [];
  const runPod: WatchSetting['runPod'] = (test) => {
    podTests.push(test);
    return history?.podTestResult?.(test.id);
  };
  let outage: boolean | undefined;
  const setting: WatchSetting = {
    budget,
    clock,
    isOutage: () => (outage ??= isOutage(fleet, clock.now)),
    hasBundle: (bundle) => history?.hasBundle(bundle) ?? false,
    hasKubelet: (node) => history?.hasKubelet?.(node),
    runPod: verifyPods ? runPod : undefined,
  };
  const looked = fleet.map((one): WatchedNode => {
    if (!one.watched) return one;
    const state = watchNode(one.node, one.state, setting);
    return { node: one.node, state, watched: isWatched(state, budget, clock) };
  });
  return { fleet: looked, podTests };
}
