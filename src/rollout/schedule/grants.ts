/** Hands out the slots of a stream that has a budget, and takes back those that go unused. */
import { isRestart, type StreamEntry, type Watch } from '../../api/kinds/node-config-state.ts';
import { timestamp } from '../../api/object.ts';
import { ACKNOWLEDGE_MS, OFFER_AGAIN_MS, STUCK_MS, type Budget } from '../budget.ts';
import { isWayBack } from '../disruption/clearance.ts';
import { firstGate, type Gate, type MoveFacts, type SlotFacts } from '../gates.ts';
import { isEphemeral } from '../goals/pending.ts';
import {
  hasFailed,
  hasFailedRemoval,
  hasOldFiles,
  holdsSlot,
  isUnderWay,
  lastWorking,
  wentDown,
  type NodeState,
} from '../node/states.ts';
import { unmetConditions } from '../node/verify.ts';
import { Waves } from '../order/waves.ts';
import { cohortOf, cohortOfMove } from '../release/health.ts';
import { restartEntry } from '../restart/moves.ts';
import type { GoalNode, QueuedNode, StreamSchedule } from '../types.ts';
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

/** A node's deadline starts anew with each stage of its watch, and doesn't run during a drain or `minReady`. */
function isPastDeadline(
  { entry, files }: NodeState,
  slot: Slot,
  { budget, rollout: { clock } }: SlotFacts,
): boolean {
  // Any other drain that times out is given up, and its move taken back.
  if (files === 'draining')
    return entry?.sentBack !== undefined && clock.hasLasted(entry.sentBack.at, budget.drain.timeoutMs);
  const { loadedAt, notReadySince, recoveredAt, unmetSince } = entry?.watch ?? {};
  const clearedAt = entry?.clearance?.grantedAt;
  const since = entry?.sentBack
    ? (clearedAt ?? entry.sentBack.at)
    : loadedAt && (notReadySince ?? unmetSince ?? recoveredAt ?? loadedAt);
  if (!since) return clock.hasSurelyLasted(clearedAt ?? slot.since, budget.progressDeadlineMs);
  return clock.hasLasted(since, budget.progressDeadlineMs + (notReadySince ? 0 : budget.minReadyMs));
}

/** The gates at which a node only waits for its turn. */
const TURNS = new Set<Gate['reason'] | undefined>(['Budget', 'SlowStart', 'DisruptionBudget', 'Wave']);

export class Grants {
  readonly #schedule: StreamSchedule;
  readonly #context: EntryContext;
  readonly #facts: SlotFacts;
  /** The nodes that have been unable to begin their move for `STUCK_MS`. */
  readonly #stuck: NodeState[] = [];
  #hasQueue = false;

  /** Moves and gates go into `schedule`. `nodes` are those that the stream concerns. */
  constructor(schedule: StreamSchedule, facts: MoveFacts, budget: Budget, nodes: readonly GoalNode[]) {
    const { rollout } = facts;
    [this.#schedule, this.#context] = [schedule, entryContextOf(rollout)];
    const fleet = countFleet(nodes);
    this.#facts = {
      ...facts,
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
    for (const node of nodes) this.#count(node);
  }

  /** Works out which wave's turn it is. `queued` are all the nodes that have a move to make, and `gated` some of them. */
  orderWaves(
    nodes: readonly GoalNode[],
    queued: readonly QueuedNode[],
    gated: ReadonlyMap<string, Gate>,
  ): void {
    const facts = this.#facts;
    if (!facts.budget.waves) return;
    const isFree = (one: QueuedNode): boolean => {
      if (gated.has(one.state.name) || !one.state.ready || holdsSlot(one.state)) return false;
      const gate = firstGate('node', one, facts) ?? this.#releaseGate(one);
      return !gate || TURNS.has(gate.reason);
    };
    const waiting = queued
      .filter(
        (one) => !one.pending.goesBack && !isEphemeral(one) && (one.pending.cause ?? 'restart') === 'restart',
      )
      .map((one) => ({ queued: one, isFree: isFree(one) }));
    const stalled = new Set(this.#schedule.overdue);
    facts.waves = new Waves(facts.budget.waves, nodes, { waiting, stalled, clock: facts.rollout.clock });
  }

  #takeBack(state: NodeState): void {
    const { name, clock } = this.#facts.rollout;
    this.#schedule.moves.set(state.name, { entry: takenBack(name, state, clock.now) });
  }

  /** Counts a held slot, and takes it back or finds it overdue when its time is up. */
  #count({ node, state }: GoalNode): void {
    const facts = this.#facts;
    const { clock, health } = facts.rollout;
    const { entry, progress, files } = state;
    if (hasFailedRemoval(state) && !isRetried(state, this.#context)) facts.failedRemovals++;
    if (!entry?.slot) return;
    if (!holdsSlot(state)) {
      // A drained node is out of service until it is uncordoned. That also keeps streams that share a drain in step.
      if (entry.clearance && facts.limits.isStillDrained(node)) facts.taken.take(entry, false);
      return;
    }
    const since = entry.sentBack?.at ?? entry.slot.since;
    const lapsed = files === 'given' && clock.hasSurelyLasted(since, ACKNOWLEDGE_MS);
    const cohort = cohortOfMove(entry);
    const byChance = wentDown(state) && health.get(cohort)?.downByChance;
    const isStuck = progress === 'retrying' && clock.hasSurelyLasted(since, STUCK_MS);
    const givesWay = isStuck && hasOldFiles(state);
    // Slow start doesn't wait for a silent agent, a node that died by chance, or a stuck node that has to keep its slot.
    const inFlight = (!lapsed || progress === 'suspect') && !byChance && (!isStuck || givesWay);
    facts.taken.take(entry, inFlight);
    if (state.ready || (files !== 'loaded' && !lapsed)) facts.changing.take(entry);
    if (state.ready && !lapsed && progress !== 'retrying') facts.readyNodesLeft = true;

    if (lapsed && isUntouched(state)) return this.#takeBack(state);
    // The agent goes ahead as soon as it can, which must not be in a freeze or after the window.
    if (givesWay && !isWayBack(entry) && firstGate('begin', { node }, facts)) return this.#takeBack(state);
    if (givesWay) this.#stuck.push(state);
    // On a Ready node, bound pods have a deadline of their own, which doesn't run while an eviction is refused.
    if ((state.pods && state.ready) || !isPastDeadline(state, entry.slot, facts)) return;
    if (byChance)
      return state.ready
        ? undefined
        : void this.#schedule.moves.set(state.name, { entry: withoutSlot(state, entry) });
    this.#schedule.overdue.push(state);
    if ((entry.release ?? isRestart(entry)) && isUnderWay(state)) facts.stalled.set(cohort, state.name);
  }

  #watchOf({ node, state, pending }: QueuedNode, to: Destination, late?: boolean): Watch | undefined {
    const had = lastWorking(state);
    if (!state.ready || to === 'nothing' || pending.cause === 'rollback') return undefined;
    if (to.bundle === had.bundle && pending.cause !== 'restart') return undefined;
    const restarts =
      to.hash !== had.hash || pending.cause === 'restart' || state.report?.reason === 'Observing';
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

  /** For a move that has its slot and hasn't begun: the gate at which it would now get none, other than its turn. */
  stopGate({ node, state }: GoalNode, entry: StreamEntry): Gate | undefined {
    const pending: QueuedNode['pending'] = isRestart(entry)
      ? { to: { release: entry.restart?.id }, cause: 'restart' }
      : { to: entry.remove ? 'nothing' : entry, late: entry.slot?.late };
    const gate = this.#releaseGate({ node, state, pending });
    return TURNS.has(gate?.reason) ? undefined : gate;
  }

  /** A node that leaves an override can't wait at a gate, so it goes to the stable release if it is `gated`. */
  #give(queued: QueuedNode, gated: boolean, slot: Slot): StreamEntry {
    const { state, pending } = queued;
    const to = (gated && pending.stable) || pending.to;
    const late = (to !== pending.to || pending.late) && !undoes(pending);
    const [watch, { restart }] = [this.#watchOf(queued, to, late), this.#facts.rollout];
    const back = (to === pending.to && pending.goesBack) || undefined;
    const entry =
      pending.cause === 'restart' && restart && state.entry && to !== 'nothing'
        ? restartEntry(restart, state.entry, { attempt: to.attempt, since: slot.since, watch })
        : entryFor(this.#context, state, to, {
            slot: { ...slot, late: late || undefined, back },
            undo: undoes(pending),
            watch,
          });
    if (watch?.first) this.#facts.firstNodes.set(cohortOfMove(entry), state.name);
    this.#schedule.moves.set(state.name, { entry });
    return entry;
  }

  /**
   * Gives a node that holds a slot its new goal at once. A slot that it got for an override came from another budget,
   * so that one serves only for another override or a repair. Nor does a slot let a node pass the waves before its own,
   * and that of a restart doesn't let it skip a release's slow start.
   */
  redirect(queued: QueuedNode, slot: Slot): void {
    const { state, pending } = queued;
    const isRepair = pending.cause === 'rollback' || hasFailed(state) || state.progress === 'suspect';
    const gate = this.#releaseGate(queued);
    if (!isEphemeral(queued) && !isRepair && !this.#schedule.overdue.includes(state)) {
      const leaving: Gate = { reason: 'Budget', message: 'it is still leaving an override' };
      const restarting: Gate = { reason: 'Budget', message: 'it is still restarting' };
      const wait = slot.ephemeral
        ? leaving
        : isRestart(state.entry) && !pending.goesBack
          ? restarting
          : gate?.reason === 'Wave' && gate;
      if (wait) return void this.#schedule.gates.set(state.name, wait);
    }
    const since = isUntouched(state) ? slot.since : timestamp(this.#facts.rollout.clock.now);
    const entry = this.#give(queued, gate !== undefined && gate.reason !== 'SlowStart', { ...slot, since });
    if (entry.release !== state.entry?.release || isRestart(state.entry))
      this.#facts.taken.countInFlight(entry);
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
    const isNext = TURNS.has(gate?.reason);
    // A shared budget or a wave may be waiting for the very node that isn't Ready, so that one doesn't wait for them.
    if (state.ready && (!gate || gate.reason === 'Budget' || gate.reason === 'SlowStart'))
      facts.readyNodesLeft = true;
    const { missed } = state.entry ?? {};
    if (isNext && (!missed || facts.rollout.clock.hasSurelyLasted(missed.at, OFFER_AGAIN_MS)))
      this.#hasQueue = true;
    if (gate) return void this.#schedule.gates.set(state.name, gate);
    const entry = this.#give(queued, releaseGate !== undefined, {
      since: timestamp(facts.rollout.clock.now),
      ephemeral,
    });
    for (const slots of [facts.taken, facts.changing]) slots.take(entry);
    facts.limits.take(facts.rollout.name, queued.node);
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
