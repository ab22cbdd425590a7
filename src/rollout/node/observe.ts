/** Works out each node's state in a stream, and advances the watch of those that were changed lately. */
import { isRestart } from '../../api/kinds/node-config-state.ts';
import type { DesiredStream } from '../../desired/types.ts';
import { budgetFrom, type Budget } from '../budget.ts';
import type { Clock } from '../clock.ts';
import { byWave, lastLoadOf } from '../order/waves.ts';
import type { ObservedNode } from '../types.ts';
import type { Query } from './queries.ts';
import { nodeStateOf, wentDown, type NodeState } from './states.ts';
import type { PodTest } from './verify.ts';
import { isWatched, watchNode, type WatchContext } from './watch.ts';

/**
 * Whether most of the nodes that don't have the suspects' releases aren't Ready either. Those that the rollout passed
 * over, because they were down already, are no sign of a common cause.
 */
function isOutage(fleet: readonly ObservedNode[]): boolean {
  const suspects = fleet.filter(({ state, watched }) => watched && (!state.ready || wentDown(state)));
  const releases = new Set(suspects.map(({ state }) => state.entry?.release));
  const isChanged = ({ entry, progress }: NodeState): boolean =>
    releases.has(entry?.release) && entry?.watch !== undefined && progress !== 'given';
  const states = fleet.map(({ state }) => state);
  const lastGrant = states
    .filter(isChanged)
    .reduce((last, { entry }) => Math.max(last, Date.parse(entry?.slot?.since ?? '') || 0), 0);
  const unchanged = states.filter(
    (state) => !isChanged(state) && (state.notReadySince ?? Infinity) >= lastGrant,
  );
  return unchanged.filter(({ ready }) => !ready).length > unchanged.length / 2;
}

/** The nodes of the waves that are soaking. They stay watched for that time, however early in their wave they loaded. */
function soakingNodes(fleet: readonly ObservedNode[], { waves }: Budget, clock: Clock): Set<string> {
  if (!waves?.soakMs) return new Set();
  const isOnTrial = ({ winner, state: { entry, progress } }: ObservedNode): boolean =>
    progress === 'loaded' &&
    entry?.watch !== undefined &&
    (isRestart(entry) || entry.release !== winner?.serving.stable?.id);
  const soaking = byWave(waves, fleet).flatMap(([, nodes]) => {
    const since = lastLoadOf(nodes);
    if (clock.hasCome(since + waves.soakMs)) return [];
    return nodes.filter((one) => isOnTrial(one) && (one.state.notReadySince ?? Infinity) > since - 1000);
  });
  return new Set(soaking.map(({ state }) => state.name));
}

/** Gives the stream with its nodes' states, and the test pods and queries that they wait for. */
export function observeNodes(
  stream: DesiredStream,
  // If a stream loses its budget, the watches that are under way finish with the default settings.
  budget: Budget = budgetFrom(),
  clock: Clock,
): { observed: DesiredStream<ObservedNode>; podTests: PodTest[]; queries: Query[] } {
  const { history, verifyPods, hasPrometheus } = stream.input.snapshot;
  const podsOn = history?.podsOn?.bind(undefined, stream.name);
  const fleet = stream.nodes.map(({ node, candidates, winner, rendered }): ObservedNode => {
    const [{ name }, { ready, notReadySince, leaving }] = [node.facts, node];
    const own = { name, ready, notReadySince, leaving, unwritable: history?.whyUnwritable?.(name) };
    const state = nodeStateOf(own, stream.name, history?.stateOf(name), podsOn);
    return { node, candidates, winner, rendered, state, watched: isWatched(state, budget, clock) };
  });

  const soaking = soakingNodes(fleet, budget, clock);
  if (soaking.size > 0) for (const one of fleet) one.watched ||= soaking.has(one.state.name);

  const podTests: PodTest[] = [];
  const runPod: WatchContext['runPod'] = (test) => {
    podTests.push(test);
    return history?.podTestResult?.(test.id);
  };
  const queries: Query[] = [];
  const ask: WatchContext['askPrometheus'] = (query) => {
    queries.push(query);
    return history?.queryResult?.(query.id);
  };
  let outage: boolean | undefined;
  const context: WatchContext = {
    budget,
    clock,
    isOutage: () => (outage ??= isOutage(fleet)),
    hasBundle: (bundle) => history?.hasBundle(bundle) ?? false,
    hasKubelet: (node) => history?.hasKubelet?.(node),
    runPod: verifyPods ? runPod : undefined,
    askPrometheus: hasPrometheus ? ask : undefined,
  };
  const nodes = fleet.map((one): ObservedNode => {
    const state = one.watched ? watchNode(one.node, one.state, context) : one.state;
    return state === one.state
      ? one
      : { ...one, state, watched: soaking.has(state.name) || isWatched(state, budget, clock) };
  });
  return { observed: { ...stream, nodes }, podTests, queries };
}
