/** Hands out the slots of a stream that has a budget, and takes back those that go unused. */
import type { StreamEntry, Watch } from '../../api/kinds/node-config-state.ts';
import { timestamp } from '../../api/object.ts';
import { ACKNOWLEDGE_MS, OFFER_AGAIN_MS, STUCK_MS, type Budget } from '../budget.ts';
import { firstGate, type Gate, type SlotFacts } from '../gates.ts';
import { isEphemeral } from '../goals/pending.ts';
import {
  hasFailed,
  hasFailedRemoval,
  holdsSlot,
  isUnderWay,
  lastWorking,
  wentDown,
  type NodeState,
} from '../node/states.ts';
import { unmetConditions } from '../node/verify.ts';
import { cohortOf } from '../release/health.ts';
import type { GoalNode, QueuedNode, Rollout, StreamSchedule } from '../types.ts';
import {
  entryFor,
  withoutSlot,
  isRetried,
  entryContextOf,
  takenBack,
  undoes,
  type Destination,
  type EntryContext,
} from './entries.ts';
import { countFleet, Slots } from './slots.ts';

type Slot = NonNullable<StreamEntry['slot']>;

/** Whether the node still has the files that it had before it got its slot. */
function hasOldFiles({ entry, report }: NodeState): boolean {
  return (report?.writtenHash || undefined) === entry?.previous?.hash;
}

/** Whether the agent's report shows that it hasn't begun anything since the node got its slot. */
function isUntouched(state: NodeState): boolean {
  const { progress, hasAgent, report } = state;
  return (
    progress === 'given' &&
    hasAgent &&
    !state.unwritable &&
    report?.phase !== 'Applying' &&
    !report?.retrying &&
    hasOldFiles(state)
  );
}

/** A node's deadline starts anew with each stage of its watch, and doesn't run during `minReady`. */
function isPastDeadline(
  { entry }: NodeState,
  slot: Slot,
  { budget, rollout: { clock } }: SlotFacts,
): boolean {
  const { loadedAt, notReadySince, recoveredAt, unmetSince } = entry?.watch ?? {};
  const since = entry?.sentBack?.at ?? (loadedAt && (notReadySince ?? unmetSince ?? recoveredAt ?? loadedAt));
  if (!since) return clock.hasSurelyLasted(slot.since, budget.progressDeadlineMs);
  return clock.hasLasted(since, budget.progressDeadlineMs + (notReadySince ? 0 : budget.minReadyMs));
}

export class Grants {
  readonly #schedule: StreamSchedule;
  readonly #context: EntryContext;
  readonly #facts: SlotFacts;
  /** The nodes that have been unable to begin their move for `STUCK_MS`. */
  readonly #stuck: NodeState[] = [];
  #hasQueue = false;

  /** Moves and gates go into `schedule`. `nodes` are those that the stream concerns. */
  constructor(schedule: StreamSchedule, rollout: Rollout, budget: Budget, nodes: readonly GoalNode[]) {
    [this.#schedule, this.#context] = [schedule, entryContextOf(rollout)];
    const fleet = countFleet(nodes);
    this.#facts = {
      rollout,
      budget,
      taken: new Slots(budget, fleet),
      changing: new Slots(budget, fleet),
      stalled: new Map(),
      firstNodes: new Map(
        [...rollout.health].flatMap(([cohort, { firstNode }]) => (firstNode ? [[cohort, firstNode]] : [])),
      ),
      failedRemovals: 0,
      readyNodesLeft: false,
    };
    for (const { state } of nodes) this.#count(state);
  }

  #takeBack(state: NodeState): void {
    const { name, clock } = this.#facts.rollout;
    this.#schedule.moves.set(state.name, { entry: takenBack(name, state, clock.now) });
  }

  /** Counts a held slot, and takes it back or finds it overdue when its time is up. */
  #count(state: NodeState): void {
    const facts = this.#facts;
    const { clock, health } = facts.rollout;
    const { entry, progress, files } = state;
    if (hasFailedRemoval(state) && !isRetried(state, this.#context)) facts.failedRemovals++;
    if (!entry?.slot || !holdsSlot(state)) return;
    const since = entry.sentBack?.at ?? entry.slot.since;
    const lapsed = files === 'given' && clock.hasSurelyLasted(since, ACKNOWLEDGE_MS);
    const cohort = cohortOf(entry.release, entry.slot.late);
    const byChance = wentDown(state) && health.get(cohort)?.downByChance;
    const isStuck = progress === 'retrying' && clock.hasSurelyLasted(since, STUCK_MS);
    const givesWay = isStuck && hasOldFiles(state);
    // Slow start doesn't wait for a silent agent, a node that died by chance, or a stuck node that has to keep its slot.
    const inFlight = (!lapsed || progress === 'suspect') && !byChance && (!isStuck || givesWay);
    facts.taken.take(entry, inFlight);
    if (state.ready || (files !== 'loaded' && !lapsed)) facts.changing.take(entry);
    if (state.ready && !lapsed && progress !== 'retrying') facts.readyNodesLeft = true;

    if (lapsed && isUntouched(state)) return this.#takeBack(state);
    if (givesWay) this.#stuck.push(state);
    // On a Ready node, bound pods have a deadline of their own, which doesn't run while an eviction is refused.
    if ((state.pods && state.ready) || !isPastDeadline(state, entry.slot, facts)) return;
    if (byChance)
      return state.ready
        ? undefined
        : void this.#schedule.moves.set(state.name, { entry: withoutSlot(state, entry) });
    this.#schedule.overdue.push(state);
    if (entry.release && isUnderWay(state)) facts.stalled.set(cohort, state.name);
  }

  #watchOf({ node, state, pending }: QueuedNode, to: Destination, late?: boolean): Watch | undefined {
    const had = lastWorking(state);
    if (!state.ready || to === 'nothing' || pending.cause === 'rollback' || to.bundle === had.bundle)
      return undefined;
    const restarts = to.hash !== had.hash || state.report?.reason === 'Observing';
    const survived = this.#facts.rollout.health.get(cohortOf(to.release, late))?.survived;
    const unmet = unmetConditions(this.#facts.budget.verify, node);
    return {
      first: (restarts && survived === false) || undefined,
      failedBefore: unmet.length > 0 ? unmet : undefined,
    };
  }

  #releaseGate(queued: QueuedNode): Gate | undefined {
    const { to, cause } = queued.pending;
    const skips = cause === 'rollback' || (to !== 'nothing' && to.source?.ephemeral);
    return skips ? undefined : firstGate('release', queued, this.#facts);
  }

  /** A node that leaves an override can't wait at a gate, so it goes to the stable release if it is `gated`. */
  #give(queued: QueuedNode, gated: boolean, slot: Slot): StreamEntry {
    const { state, pending } = queued;
    const to = (gated && pending.stable) || pending.to;
    const late = (to !== pending.to || pending.late) && !undoes(pending);
    const entry = entryFor(this.#context, state, to, {
      slot: { ...slot, late: late || undefined },
      undo: undoes(pending),
      watch: this.#watchOf(queued, to, late),
    });
    if (entry.watch?.first) this.#facts.firstNodes.set(cohortOf(entry.release, late), state.name);
    this.#schedule.moves.set(state.name, { entry });
    return entry;
  }

  /**
   * Gives a node that holds a slot its new goal at once. A slot that it got for an override came from another budget,
   * so that one serves only for another override or a repair.
   */
  redirect(queued: QueuedNode, slot: Slot): void {
    const { state, pending } = queued;
    const isRepair = pending.cause === 'rollback' || hasFailed(state) || state.progress === 'suspect';
    if (slot.ephemeral && !isEphemeral(queued) && !isRepair && !this.#schedule.overdue.includes(state)) {
      const gate: Gate = { reason: 'Budget', message: 'it is still leaving an override' };
      return void this.#schedule.gates.set(state.name, gate);
    }
    const since = isUntouched(state) ? slot.since : timestamp(this.#facts.rollout.clock.now);
    const gate = this.#releaseGate(queued);
    const entry = this.#give(queued, gate !== undefined && gate.reason !== 'SlowStart', { ...slot, since });
    if (entry.release !== state.entry?.release) this.#facts.taken.countInFlight(entry);
  }

  /** Gives the node a slot, or the gate at which it waits for one. */
  grant(queued: QueuedNode): void {
    const facts = this.#facts;
    const { state } = queued;
    const ephemeral = isEphemeral(queued) || undefined;
    const releaseGate = this.#releaseGate(queued);
    const gate =
      firstGate('node', queued, facts) ??
      (ephemeral ? undefined : releaseGate) ??
      firstGate('slot', queued, facts);
    const isNext = gate?.reason === 'Budget' || gate?.reason === 'SlowStart';
    if (state.ready && (!gate || isNext)) facts.readyNodesLeft = true;
    const { missed } = state.entry ?? {};
    if (isNext && (!missed || facts.rollout.clock.hasSurelyLasted(missed.at, OFFER_AGAIN_MS)))
      this.#hasQueue = true;
    if (gate) return void this.#schedule.gates.set(state.name, gate);
    const entry = this.#give(queued, releaseGate !== undefined, {
      since: timestamp(facts.rollout.clock.now),
      ephemeral,
    });
    for (const slots of [facts.taken, facts.changing]) slots.take(entry);
  }

  /**
   * Takes back the moves of stuck nodes if others wait for a slot. Only freeing the slot wouldn't do, since the agent
   * goes ahead as soon as it can.
   */
  freeStuckSlots(): void {
    if (!this.#hasQueue) return;
    for (const state of this.#stuck) if (!this.#schedule.moves.has(state.name)) this.#takeBack(state);
  }
}
