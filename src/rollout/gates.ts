/**
 * The gates: the reasons for which a node isn't given its winner's current release just now. A node waits at the first
 * gate of the list that stops it. docs/architecture.md says how to add one.
 *
 * The scheduler names a few more waits itself: for a node that has diverged, for one that is still leaving an override,
 * and, in disruption/clearance.ts, for one whose agent has asked for a drain or a reboot.
 */
import { formatDuration } from '../api/duration.ts';
import { digest } from '../api/go-json.ts';
import type { Assignment } from '../api/kinds/node-config-state.ts';
import type { FleetNode } from '../api/node.ts';
import { timestamp } from '../api/object.ts';
import { keepsFiles } from '../desired/stream-input.ts';
import type { ServingTarget } from '../desired/types.ts';
import { matches } from '../resolve/selector.ts';
import { amountOf, FIRST_NODE_MS, OFFER_AGAIN_MS, type Budget } from './budget.ts';
import type { FleetLimits } from './disruption/limits.ts';
import type { Canary } from './goals/canary.ts';
import { isEphemeral } from './goals/pending.ts';
import { isMissing, isOnHold, whyDown } from './node/states.ts';
import { whyDependent, type OtherStreams } from './order/dependencies.ts';
import type { Waves } from './order/waves.ts';
import { cohortOf } from './release/health.ts';
import type { Slots } from './schedule/slots.ts';
import type { ObservedNode, PendingMove, QueuedNode, Rollout } from './types.ts';

export interface Gate {
  reason:
    | 'Halted'
    | 'Paused'
    | 'Canary'
    | 'AgentTooOld'
    | 'Delayed'
    | 'Down'
    | 'NotSelected'
    | 'VerifyNotAllowed'
    | 'Stalled'
    | 'SlowStart'
    | 'Budget'
    | 'Frozen'
    | 'Window'
    | 'DependsOn'
    | 'Wave'
    | 'DisruptionBudget'
    | 'DrainNotAllowed'
    | 'Draining'
    | 'DrainBlocked';
  message: string;
  /** Set if what waits is a restart. */
  restart?: true;
}

export const DRAIN_NOT_ALLOWED =
  'the stream drains nodes, which needs an install from `kcc manifests --allow-drain`';

/** A stream, and what lies beyond it. */
export interface MoveFacts {
  rollout: Rollout;
  limits: FleetLimits;
  others: OtherStreams;
}

/** What the scheduler has found and done so far in a stream with a budget. */
export interface SlotFacts extends MoveFacts {
  budget: Budget;
  waves?: Waves;
  /** Every slot that a node holds. */
  taken: Slots;
  /** The same without the down nodes that nothing is being done to. Moves back count these, so dead nodes can't block them. */
  changing: Slots;
  /** By cohort, the node that is past its deadline. */
  stalled: Map<string, string>;
  /** By cohort, the first node, which has to stay Ready before a second one moves. */
  firstNodes: Map<string, string>;
  failedRemovals: number;
  /** Whether a Ready node is changing, or is next in line. */
  readyNodesLeft: boolean;
}

/** The points at which gates are checked, in order, with what a rule is told there. */
interface Checkpoints {
  /**
   * When the node's goal is chosen. A gate here changes the goal: the node keeps its files, or gets the stable release.
   * `canary` is absent if neither a pause nor a canary limits this node.
   */
  target: [node: ObservedNode, facts: { target: ServingTarget; canary?: Canary }];
  /** Before any move: also a rollback, an override or a joining node's, and also in a stream without a budget. */
  move: [node: QueuedNode, facts: MoveFacts];
  /**
   * Before a change begins, also in a stream without a budget, and once more before its drain or reboot does. It stops no
   * way back, no override and no joining node. A node that leaves an override gets the stable release rather than wait.
   */
  begin: [node: Pick<QueuedNode, 'node'>, facts: MoveFacts];
  /** Like `begin`, but checked only once, and for a joining node too. */
  order: [node: QueuedNode, facts: MoveFacts];
  /** Before the node gets a slot, for a rollback or an override too. This and the rest need a stream with a budget. */
  node: [node: QueuedNode, facts: SlotFacts];
  /**
   * Before a release or a removal spreads to one more node. It stops no rollback, no override, and no node that holds
   * a slot already. A node that leaves an override gets the stable release rather than wait here.
   */
  release: [node: QueuedNode, facts: SlotFacts];
  /** Last of all, for a node that needs a slot. */
  slot: [node: QueuedNode, facts: SlotFacts];
}

interface Rule<At extends keyof Checkpoints> {
  reason: Gate['reason'];
  /** Gives the message if the gate stops the node. */
  why: (...facts: Checkpoints[At]) => string | false | undefined;
}

/** A node that isn't Ready goes last, unless the move is urgent. An agent that missed a move is asked again later. */
function whyNotMovable(queued: QueuedNode, { rollout, readyNodesLeft }: SlotFacts): string | undefined {
  const { state, pending } = queued;
  // The change being undone or debugged may be the very reason that the Node isn't Ready.
  const urgent = state.ready || pending.goesBack || isEphemeral(queued);
  const missed = isMissing(state) && !isOnHold(state) && !state.unwritable ? state.entry?.missed : undefined;
  if (urgent && missed && rollout.clock.hasSurelyLasted(missed.at, OFFER_AGAIN_MS)) return undefined;
  if (state.ready) return whyDown(state);
  const mayGo = urgent || (!readyNodesLeft && !state.leaving);
  return mayGo && !whyDown({ ...state, ready: true }) ? undefined : whyDown(state);
}

/** Stands for a move and the settings of its drain. */
export function drainKeyOf({ bundle, attempt }: Assignment, { drain }: Pick<Budget, 'drain'>): string {
  return digest([bundle, bundle && attempt, drain], 10);
}

/** A node whose drain timed out leaves the others as much time as it took. An edit or a retry ends that wait. */
function whyDrainBlocked(
  { state, pending: { to } }: QueuedNode,
  { rollout, budget }: SlotFacts,
): string | undefined {
  const { at, drainBlockedBy, drainFor } = state.entry?.missed ?? {};
  if (at === undefined || drainBlockedBy === undefined || !state.ready) return undefined;
  if (drainFor !== drainKeyOf(to === 'nothing' ? {} : to, budget)) return undefined;
  const againAt = Date.parse(at) + 1000 + budget.drain.timeoutMs;
  return rollout.clock.hasCome(againAt)
    ? undefined
    : `its drain timed out, and will be tried again at ${timestamp(againAt)}: ${drainBlockedBy}`;
}

function isSelected({ facts }: FleetNode, { movable }: Budget): boolean {
  return movable.ok && matches(movable.value, facts.labels);
}

/** A removal has no record to store a halt in, so we count the nodes that failed on it instead. */
function whyRemovalHalted(
  { pending }: QueuedNode,
  { rollout, budget, taken, failedRemovals }: SlotFacts,
): string | false {
  return (
    pending.to === 'nothing' &&
    !keepsFiles(rollout.input) &&
    failedRemovals >= amountOf(budget.failureThreshold, taken.fleet.nodes) &&
    'the removal failed on other nodes: retry it, set deletionPolicy: Keep, or raise failureThreshold'
  );
}

/** Makes a rule about the cohort that the node would join. It lets removals pass, and a down node that goes back. */
function onCohort(
  why: (cohort: string, facts: SlotFacts, pending: PendingMove) => string | false | undefined,
): Rule<'release'>['why'] {
  return ({ state, pending }, facts) => {
    const { to, goesBack, late } = pending;
    if (to === 'nothing' || to.release === undefined || (goesBack && !state.ready)) return undefined;
    return why(cohortOf(to.release, late), facts, pending);
  };
}

const GATES: { [At in keyof Checkpoints]: Rule<At>[] } = {
  target: [
    { reason: 'Halted', why: (_, { target }) => target.record.halt && 'the release is halted' },
    {
      reason: 'Paused',
      why: (_, { target, canary }) => canary && target.serving.spec.paused && 'the target is paused',
    },
    {
      reason: 'Canary',
      why: ({ state }, { canary }) =>
        canary && !canary.admitted.has(state.name) && `the canary is ${canary.size} of ${canary.of} nodes`,
    },
  ],
  move: [
    {
      reason: 'AgentTooOld',
      why: ({ pending: { lacks } }) => lacks && `its agent lacks ${lacks.join(', ')}: upgrade the agent`,
    },
    {
      reason: 'Delayed',
      why: ({ pending }, { rollout: { clock } }) =>
        !clock.hasCome(pending.notBefore ?? clock.now) &&
        'its target was just deleted, and may be about to return under another name',
    },
    {
      // A retraction must reach the disk first. An agent reads only its newest entry, so otherwise it would see the files
      // that it has already, and run no action.
      reason: 'Down',
      why: ({ state: { entry, progress } }) =>
        entry?.undo === true &&
        !entry.slot &&
        entry.bundle !== undefined &&
        (progress === 'given' || progress === 'applying') &&
        'its agent has yet to put the earlier files back',
    },
    {
      reason: 'Frozen',
      why: ({ node, state, pending }, { rollout, limits }) =>
        pending.cause === 'rollback' &&
        state.entry?.missed?.frozen &&
        state.ready &&
        limits.whyFrozen(rollout.name, node),
    },
  ],
  begin: [
    { reason: 'Frozen', why: ({ node }, { rollout, limits }) => limits.whyFrozen(rollout.name, node) },
    {
      reason: 'DisruptionBudget',
      why: ({ node }, { rollout, limits }) => limits.whyInvalid(rollout.name, node),
    },
    {
      reason: 'Window',
      why: ({ node }, { rollout, limits }) => limits.whyClosed(rollout.name, node, rollout.clock),
    },
  ],
  order: [
    { reason: 'DependsOn', why: (queued, { rollout, others }) => whyDependent(queued, rollout, others) },
  ],
  node: [
    { reason: 'DrainBlocked', why: whyDrainBlocked },
    { reason: 'Down', why: whyNotMovable },
    {
      reason: 'NotSelected',
      why: ({ node }, { budget }) =>
        !isSelected(node, budget) && "it doesn't match the stream's rollout.nodeLabelSelector",
    },
  ],
  release: [
    { reason: 'Paused', why: (_, { budget }) => budget.paused && "the stream's rollout is paused" },
    { reason: 'Halted', why: whyRemovalHalted },
    {
      reason: 'VerifyNotAllowed',
      why: onCohort(
        (_, { rollout, budget }, { goesBack }) =>
          !rollout.input.snapshot.verifyPods &&
          !goesBack &&
          budget.verify.some(({ pod }) => pod) &&
          'rollout.verify has a pod test, which needs an install from `kcc manifests --verify-pods`',
      ),
    },
    {
      reason: 'VerifyNotAllowed',
      why: onCohort(
        (_, { rollout, budget }, { goesBack }) =>
          !rollout.input.snapshot.hasPrometheus &&
          !goesBack &&
          budget.verify.some(({ prometheus }) => prometheus) &&
          'rollout.verify has a prometheus test, which needs an install from `kcc manifests --prometheus-url URL`',
      ),
    },
    {
      reason: 'DrainNotAllowed',
      why: ({ pending }, { rollout: { input } }) =>
        !input.snapshot.allowDrain &&
        !pending.goesBack &&
        input.configStream?.spec?.drain !== undefined &&
        input.configStream.spec.mode !== 'Observe' &&
        DRAIN_NOT_ALLOWED,
    },
    {
      reason: 'Stalled',
      why: onCohort((cohort, { rollout, stalled, budget }) =>
        stalled.has(cohort)
          ? `${stalled.get(cohort)} has not finished within ${formatDuration(budget.progressDeadlineMs)}`
          : rollout.health.get(cohort)?.whyStalled,
      ),
    },
    { reason: 'Halted', why: onCohort((cohort, { rollout }) => rollout.health.get(cohort)?.whyStopped) },
    { reason: 'Wave', why: (queued, { waves }) => !queued.pending.goesBack && waves?.whyNotYet(queued) },
    {
      reason: 'SlowStart',
      why: onCohort(
        (cohort, { rollout, taken }, { cause }) =>
          taken.inFlight(cohort) >= Math.max(1, rollout.health.get(cohort)?.proofs ?? 0) &&
          `more nodes must ${cause === 'restart' ? 'restart' : 'load the release'} first`,
      ),
    },
    {
      reason: 'SlowStart',
      why: onCohort(
        (cohort, { firstNodes }) =>
          firstNodes.has(cohort) &&
          `${firstNodes.get(cohort)}, the first node, must stay Ready for ${formatDuration(FIRST_NODE_MS)}: ` +
            'rollout.minReady or a pod test in rollout.verify shortens that',
      ),
    },
  ],
  slot: [
    {
      reason: 'Budget',
      why: (queued, { taken, changing }) =>
        !(queued.pending.goesBack ? changing : taken).hasRoomFor(queued) &&
        'maxUnavailable nodes are changing already',
    },
    {
      reason: 'DisruptionBudget',
      why: (queued, { rollout, limits }) =>
        limits.whyFull(rollout.name, queued.node, queued.pending.goesBack === true || isEphemeral(queued)),
    },
  ],
};

export function firstGate<At extends keyof Checkpoints>(at: At, ...facts: Checkpoints[At]): Gate | undefined {
  for (const { reason, why } of GATES[at]) {
    const message = why(...facts);
    if (message) return { reason, message };
  }
  return undefined;
}

/** Whether the node waits for a person to change the stream's `rollout`, whichever gate it is at just now. */
export function needsStreamEdit(queued: QueuedNode, budget: Budget): boolean {
  const { node, pending } = queued;
  return !isSelected(node, budget) || (budget.paused && pending.cause !== 'rollback' && !isEphemeral(queued));
}
