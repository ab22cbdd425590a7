/**
 * Answers the agents that ask for a drain or a reboot. An agent asks once its `check` has passed, and touches nothing
 * until it is cleared. So until then its move can be taken back at no cost.
 *
 * 1. The node waits for its turn, which `clearance.since` records. If its move may no longer begin, it is taken back.
 * 2. The controller drains each node whose entry has that note, and says how that stands.
 * 3. Once the node is empty, `clearance.grantedAt` lets the agent go on. After the timeout, the move is taken back.
 */
import { formatDuration } from '../../api/duration.ts';
import { isRestart, type Clearance, type StreamEntry } from '../../api/kinds/node-config-state.ts';
import { clip } from '../../api/limits.ts';
import { exactTime, timestamp } from '../../api/object.ts';
import { budgetFrom } from '../budget.ts';
import { DRAIN_NOT_ALLOWED, drainKeyOf, firstGate, type Gate, type MoveFacts } from '../gates.ts';
import { isLimited } from '../goals/canary.ts';
import { hasOldFiles } from '../node/states.ts';
import { whyDependencyHalted } from '../order/dependencies.ts';
import { takenBack } from '../schedule/entries.ts';
import type { GoalNode, Move } from '../types.ts';

/** By this time Kubernetes has given up the pods of a Node that isn't Ready. */
const PODS_LOST_MS = 300_000;
const MAX_MESSAGE_LENGTH = 1024;

export interface Answer {
  move?: Move;
  gate?: Gate;
}

/** Gives the gate at which the move's release or removal has stopped spreading, if it has. */
type StopGate = () => Gate | undefined;

/** Whether the entry is a rollback, an undo, a pin or an override. */
export function isWayBack(entry: StreamEntry): boolean {
  const { slot, undo, sentBack } = entry;
  return !isRestart(entry) && Boolean(slot?.back ?? slot?.ephemeral ?? undo ?? sentBack);
}

class Request {
  constructor(
    readonly plan: GoalNode,
    readonly entry: StreamEntry,
    readonly facts: MoveFacts,
    readonly stopGate: StopGate,
  ) {}

  #noting(clearance: Clearance, gate?: Gate): Answer {
    const { clearance: before } = this.entry;
    const isNew = !before || clearance.grantedAt !== undefined || clearance.blockedBy !== before.blockedBy;
    return { move: isNew ? { entry: { ...this.entry, clearance }, isNote: true } : undefined, gate };
  }

  #takeBack(gate: Gate, why: Partial<StreamEntry['missed']> = {}): Answer {
    const { name, clock } = this.facts.rollout;
    return { move: { entry: takenBack(name, this.plan.state, clock.now, why) }, gate };
  }

  /** A Node that isn't Ready can't end its pods. It goes back undrained, and takes other changes once they are lost. */
  get #needsDrain(): boolean {
    const [{ state }, { entry }, { clock, input }] = [this.plan, this, this.facts.rollout];
    if (!state.report?.disruption?.includes('Drain')) return false;
    if (entry.joining) return state.ready && input.snapshot.allowDrain === true;
    if (state.ready) return true;
    return (
      !isWayBack(entry) &&
      (entry.watch !== undefined || !clock.hasCome((state.notReadySince ?? 0) + PODS_LOST_MS))
    );
  }

  /** A node that is being sent back, or has another change half done, has nothing to be taken back to. */
  get #canWait(): boolean {
    return !this.entry.sentBack && !this.entry.joining && hasOldFiles(this.plan.state);
  }

  /** A release that has halted, or a restart that has stopped or was cancelled, spreads to no node that hasn't begun it. */
  get #isHalted(): boolean {
    const { source, release, restart } = this.entry;
    if (isRestart(this.entry)) {
      const health = this.facts.rollout.health.get(restart?.id ?? '');
      return !health || health.whyStopped !== undefined;
    }
    const { halt, current } = this.facts.rollout.targets.find(({ uid }) => uid === source?.uid)?.record ?? {};
    return halt !== undefined && release === current?.id && !source?.ephemeral;
  }

  /** A target's pause stops neither its stable release nor a restart. */
  get #isPaused(): boolean {
    const [{ winner }, { entry }] = [this.plan, this];
    if (!winner?.serving.spec.paused || !isLimited(winner) || isRestart(entry)) return false;
    return entry.source?.uid === winner.uid && entry.release !== winner.serving.stable?.id;
  }

  /** Why the move, though it was granted, may not begin. */
  #lateGate(): Gate | undefined {
    const { entry, plan, facts } = this;
    const { rollout, limits } = facts;
    if (isWayBack(entry)) {
      const message = entry.undo && plan.state.ready && limits.whyFrozen(rollout.name, plan.node);
      return message ? { reason: 'Frozen', message } : undefined;
    }
    if (this.#isPaused) return { reason: 'Paused', message: 'the target is paused' };
    const message = whyDependencyHalted(plan.node, rollout, facts.others);
    if (message) return { reason: 'DependsOn', message };
    return this.stopGate() ?? firstGate('begin', plan, facts);
  }

  #drain(clearance: Clearance): Answer {
    const { clock, input } = this.facts.rollout;
    const result = input.snapshot.history?.drainOf?.(this.plan.state.name, this.entry);
    if (!this.#needsDrain || result?.empty)
      return this.#noting({ since: clearance.since, grantedAt: exactTime(clock.now) });
    const { drain } = budgetFrom(input.configStream?.spec);
    const { timeoutMs } = drain;
    const blockedBy = result
      ? result.blockedBy && clip(result.blockedBy, MAX_MESSAGE_LENGTH)
      : clearance.blockedBy;
    const cause = blockedBy ?? result?.ending;
    const givesUp = this.#canWait;
    if (givesUp && clock.hasLasted(clearance.since, timeoutMs)) {
      const drainBlockedBy = cause ?? 'its pods have yet to end';
      const message = `its drain gave up after ${formatDuration(timeoutMs)}: ${drainBlockedBy}`;
      return this.#takeBack(
        { reason: 'DrainBlocked', message },
        { drainBlockedBy, drainFor: drainKeyOf(this.entry, { drain }) },
      );
    }
    const until = givesUp
      ? `, until ${timestamp(Date.parse(clearance.since) + timeoutMs)} at the latest`
      : '';
    const message = `it is being drained${until}${blockedBy ? `: ${blockedBy}` : ''}`;
    return this.#noting({ since: clearance.since, blockedBy }, { reason: 'Draining', message });
  }

  answer(): Answer {
    const { entry, plan, facts } = this;
    const { rollout, limits } = facts;
    if (this.#canWait && this.#isHalted)
      return this.#takeBack({
        reason: 'Halted',
        message: `the ${isRestart(entry) ? 'restart' : 'release'} is halted`,
      });
    if (entry.clearance) return this.#drain(entry.clearance);
    const late = this.#canWait && this.#lateGate();
    if (late) return this.#takeBack(late, { frozen: entry.undo });
    if (this.#needsDrain && !rollout.input.snapshot.allowDrain)
      return { gate: { reason: 'DrainNotAllowed', message: DRAIN_NOT_ALLOWED } };
    const clearance = { since: exactTime(rollout.clock.now) };
    if (entry.joining) return this.#drain(clearance);
    const goesBack = isWayBack(entry);
    const full = limits.whyFull(rollout.name, plan.node, goesBack, true);
    // Its slot would count against the budget that it waits for, and keep a way back waiting too.
    if (full && this.#canWait && !goesBack)
      return this.#takeBack({ reason: 'DisruptionBudget', message: full });
    const message = full ?? limits.whyTooManyDrains(rollout.name, plan.node, goesBack);
    if (message) return { gate: { reason: 'DisruptionBudget', message } };
    limits.takeDrain(rollout.name, plan.node);
    return this.#drain(clearance);
  }
}

export function answerClearance(
  plan: GoalNode,
  entry: StreamEntry,
  facts: MoveFacts,
  stopGate: StopGate,
): Answer {
  return new Request(plan, entry, facts, stopGate).answer();
}
