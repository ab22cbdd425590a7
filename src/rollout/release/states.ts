/**
 * The states of a release, which its target's record stores. docs/rollouts.md draws them.
 *
 * | from    | to      | when                                                                         | where             |
 * |---------|---------|------------------------------------------------------------------------------|-------------------|
 * |         | current | An edit changes what some node gets.                                         | `serveTarget`     |
 * | current | halted  | `failureThreshold` nodes have failed on it.                                  | `judgeCurrent`    |
 * | halted  | current | Someone retries it.                                                          | `serveTarget`     |
 * | current | watched | Its nodes have loaded it. It is stable now, but the last are still watched.  | `promoteReleases` |
 * | watched | halted  | Too many of them fail within `watchFor`. The release before is stable again. | `reviewStable`    |
 * | watched | stable  | The last watch has ended. From then on it never rolls back.                  | `reviewStable`    |
 */
import { jsonEqual } from '../../api/json.ts';
import { isRestart } from '../../api/kinds/node-config-state.ts';
import { listExamples, MAX_EXAMPLE_NODES } from '../../api/limits.ts';
import { groupBy } from '../../api/maps.ts';
import { isServing, renderedBy, wonBy } from '../../desired/desired.ts';
import type { CurrentRelease, TargetRecord } from '../../desired/releases/record.ts';
import type { DesiredStream, ReleasePlan, ServingTarget } from '../../desired/types.ts';
import type { Budget } from '../budget.ts';
import type { Clock } from '../clock.ts';
import { hasFailed, wentDown, type NodeState } from '../node/states.ts';
import type { ObservedNode } from '../types.ts';
import { cohortOf, haltOn, hasTooManyFailed, healthOf, type ReleaseHealth } from './health.ts';

/** Whether the node has been given what the release renders for it. */
export function hasRelease(plan: ObservedNode, release: ReleasePlan | undefined): boolean {
  const bundle = plan.state.entry?.bundle;
  const rendered = bundle === undefined ? undefined : release && renderedBy(release, plan);
  return rendered?.ok === true && rendered.bundle.name === bundle;
}

/**
 * Whether the node has the target's current release, or the same bundle from an earlier one. A node for which the
 * stable release renders that bundle too wasn't changed, so it counts neither for the release nor against it.
 */
export function tookCurrent(plan: ObservedNode, { uid, record, serving }: ServingTarget): boolean {
  const { entry } = plan.state;
  if (entry?.source?.uid !== uid || entry.release === undefined || hasRelease(plan, serving.stable))
    return false;
  return entry.release === record.current?.id || hasRelease(plan, serving.current);
}

const statesOf = (plans: readonly ObservedNode[]): NodeState[] => plans.map(({ state }) => state);

interface JudgeContext {
  stream: DesiredStream<ObservedNode>;
  budget: Budget;
  clock: Clock;
}

/**
 * A stable release can halt until the last node that it changed has passed its watch. Then the release before is
 * stable again. A suspect that stays down keeps the watch open for `progressDeadline` at most.
 */
function reviewStable(
  target: ServingTarget,
  own: readonly ObservedNode[],
  { stream, budget, clock }: JudgeContext,
): ServingTarget {
  const { record, serving, revisions } = target;
  const { stable, formerStable, attempt } = record;
  if (!stable?.watched) return target;
  const took = own.filter(({ state: { entry } }) => entry?.release === stable.id && !entry.slot?.late);
  const changed = statesOf(took).filter((state) => !hasFailed(state) || state.entry?.sentBack);
  if (hasTooManyFailed(healthOf({ changed, attempt }, budget, clock), budget, wonBy(stream, target).length)) {
    const isStored = revisions.some(({ configHash }) => configHash === formerStable?.configHash);
    const current =
      record.current?.id === stable.id ? { ...record.current, context: stable.context } : record.current;
    return {
      ...target,
      record: { ...record, current, stable: isStored ? formerStable : undefined, formerStable: undefined },
      serving: { ...serving, stable: isStored ? serving.formerStable : undefined },
    };
  }
  const isOpen = ({ watched, state: { entry } }: ObservedNode): boolean =>
    watched && !(entry?.sentBack && clock.hasLasted(entry.sentBack.at, budget.progressDeadlineMs));
  return took.some(isOpen)
    ? target
    : { ...target, record: { ...record, stable: { ...stable, watched: undefined } } };
}

/**
 * Nodes that get a stable release later, as when a selector is widened, may be unlike those that proved it. So they
 * start slowly too, and stop at the failure threshold. That halts nothing, so the nodes that have the release keep it.
 */
function healthOfLate(
  target: ServingTarget,
  late: readonly NodeState[],
  context: JudgeContext,
): ReleaseHealth {
  const { stream, budget, clock } = context;
  const changed = late.filter(
    ({ entry, progress }) =>
      progress !== 'loaded' || clock.now - Date.parse(entry?.slot?.since ?? '') < budget.progressDeadlineMs,
  );
  const health = healthOf({ changed, attempt: target.record.attempt }, budget, clock);
  if (!hasTooManyFailed(health, budget, wonBy(stream, target).length)) return health;
  const names = listExamples(health.failed.map(({ name }) => name).sort());
  const whyStopped = `the release failed on ${names}, which got it late: mend that and run \`kcc rollout retry\``;
  return { ...health, whyStopped };
}

/** Auto-repair deletes the nodes that a release kills, and their entries with them. So the record remembers suspects. */
function withLostNodes(
  current: CurrentRelease,
  took: readonly ObservedNode[],
  { stream }: JudgeContext,
): CurrentRelease {
  const isGone = ({ name, uid }: { name: string; uid?: string }): boolean => {
    const node = stream.input.snapshot.nodes.get(name);
    return node?.uid !== uid || (node?.leaving === true && !node.ready);
  };
  const lost = [...(current.lost ?? []), ...(current.suspects ?? []).filter(isGone).map(({ name }) => name)];
  const suspects = took
    .filter(({ state }) => state.progress === 'suspect' && wentDown(state))
    .map(({ node, state }) => ({ name: state.name, uid: node.uid }))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  const few = <T>(list: T[]): T[] | undefined =>
    list.length > 0 ? list.slice(0, MAX_EXAMPLE_NODES) : undefined;
  return { ...current, suspects: few(suspects), lost: few(lost) };
}

/** Why the current release is stalled, if its suspects keep being deleted. */
export function whyNodesLost({ current }: TargetRecord): string | undefined {
  if (!current?.lost || current.lost.length < 2) return undefined;
  return (
    `${listExamples(current.lost)} stopped being Ready on the release, and were then deleted: ` +
    'correct it, or run `kcc rollout retry`'
  );
}

function judgeCurrent(
  target: ServingTarget,
  release: CurrentRelease,
  own: readonly ObservedNode[],
  context: JudgeContext,
): { record: TargetRecord; health: ReleaseHealth } {
  const { stream, budget, clock } = context;
  const { record } = target;
  const took = own.filter((plan) => tookCurrent(plan, target));
  const health = healthOf({ changed: statesOf(took), attempt: record.attempt }, budget, clock);
  const halts = hasTooManyFailed(health, budget, wonBy(stream, target).length);
  const next = {
    ...record,
    current:
      health.passed > 0
        ? { ...release, suspects: undefined, lost: undefined }
        : withLostNodes(release, took, context),
    halt: halts ? haltOn(health, record.stable?.base === release.base, clock.now) : undefined,
  };
  return {
    record: jsonEqual(next, record) ? record : next,
    health: { ...health, whyStalled: whyNodesLost(next) },
  };
}

/**
 * Halts the releases that fail. Returns the targets that this changes, and the health of each release that may still
 * spread, by `cohortOf`. Without a budget nothing halts.
 */
export function judgeReleases(
  stream: DesiredStream<ObservedNode>,
  budget: Budget | undefined,
  clock: Clock,
): { changed: ServingTarget[]; health: Map<string, ReleaseHealth> } {
  const health = new Map<string, ReleaseHealth>();
  if (!budget) return { changed: [], health };
  const context = { stream, budget, clock };
  // Trouble with a restart isn't held against the release that the node had loaded before.
  const bySource = groupBy(stream.nodes, ({ state: { entry, progress } }) =>
    progress !== 'loaded' && isRestart(entry) ? undefined : entry?.source?.uid,
  );
  const changed = stream.targets.filter(isServing).flatMap((before) => {
    const own = bySource.get(before.uid) ?? [];
    const target = reviewStable(before, own, context);
    const { current, stable, halt, attempt } = target.record;
    if (stable) {
      const took = statesOf(own).filter(({ entry }) => entry?.release === stable.id);
      const byLateness = groupBy(took, ({ entry }) => entry?.slot?.late === true);
      health.set(stable.id, healthOf({ changed: byLateness.get(false) ?? [], attempt }, budget, clock));
      health.set(cohortOf(stable.id, true), healthOfLate(target, byLateness.get(true) ?? [], context));
    }
    const judged =
      current && current.id !== stable?.id && !halt && judgeCurrent(target, current, own, context);
    if (judged) health.set(current.id, judged.health);
    const record = judged ? judged.record : target.record;
    return record === before.record ? [] : { ...target, record };
  });
  return { changed, health };
}
