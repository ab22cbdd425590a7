/** Decides which nodes move now. It is a pure function of the entries and reports that the API holds. */
import type { StreamEntry, Watch } from '../../api/kinds/node-config-state.ts';
import { timestamp } from '../../api/object.ts';
import { ACKNOWLEDGE_MS, STUCK_MS, type Budget } from '../budget.ts';
import { adopted, asksFor, entryFor, isRetried, resourced, takenBack, type Destination } from './entries.ts';
import type { Gate } from '../gate.ts';
import { Gatekeeper } from '../gates.ts';
import {
  hasDiverged,
  hasFailed,
  hasFailedRemoval,
  holdsSlot,
  isUnderWay,
  lastWorking,
  wentDown,
  whyDown,
  type NodeState,
} from '../node/states.ts';
import { trialId } from '../release/health.ts';
import { isEphemeral, type Mover, type Queued, type Rollout, type Round, type Want } from '../types.ts';
import { asStored } from '../sent-back.ts';
import { Slots } from './slots.ts';
import { unmetConditions } from '../node/verify.ts';

type Slot = NonNullable<StreamEntry['slot']>;

const undoes = ({ cause }: Want): true | undefined =>
  cause === 'rollback' || cause === 'retraction' || undefined;

/** Repairs go first. A node whose last move was taken back goes late, as that may happen again. */
function urgency(mover: Queued): number {
  const { state, want } = mover;
  if (!state.ready && !want.goesBack && !isEphemeral(mover)) return 4;
  if (state.entry?.missed) return 3;
  if (isEphemeral(mover)) return 0;
  return want.cause === 'rollback' || hasFailed(state) || !state.ready ? 1 : 2;
}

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
    report?.phase !== 'Applying' &&
    !report?.retrying &&
    hasOldFiles(state)
  );
}

/** Whether the entry has nothing more to say: its removal is done, or it asks nothing and nothing is due. */
function isSpent({ entry, progress }: NodeState, want: Want | undefined): boolean {
  return entry?.remove ? progress === 'loaded' : want?.to === 'nothing';
}

/** A node's deadline starts anew with each stage of its watch, and doesn't run during `minReady`. */
function isPastDeadline({ entry }: NodeState, slot: Slot, budget: Budget, { clock }: Rollout): boolean {
  const { loadedAt, notReadySince, recoveredAt, unmetSince } = entry?.watch ?? {};
  const since = entry?.sentBack?.at ?? (loadedAt && (notReadySince ?? unmetSince ?? recoveredAt ?? loadedAt));
  if (!since) return clock.hasPassed(slot.since, budget.progressDeadlineMs);
  return clock.hasLasted(since, budget.progressDeadlineMs + (notReadySince ? 0 : budget.minReadyMs));
}

/** Hands out the slots of a stream that has a budget. */
class Grants {
  readonly #round: Round;
  readonly #rollout: Rollout;
  readonly #budget: Budget;
  readonly #keeper: Gatekeeper;
  readonly #held: Slots;
  /** Leaves out the down nodes that nothing is being done to, so that dead nodes can't block the way back. */
  readonly #changing: Slots;
  /** The nodes that can't begin their move, and have had their time. */
  readonly #stuck: NodeState[] = [];
  #hasQueue = false;

  constructor(round: Round, rollout: Rollout, budget: Budget) {
    [this.#round, this.#rollout, this.#budget] = [round, rollout, budget];
    this.#keeper = new Gatekeeper(rollout);
    this.#held = new Slots(budget, rollout.fleet);
    this.#changing = new Slots(budget, rollout.fleet);
  }

  #takeBack(state: NodeState): void {
    const { stream, clock } = this.#rollout;
    this.#round.moves.set(state.name, { entry: takenBack(stream, state, clock.now) });
  }

  /** Counts a held slot, and takes it back or finds it overdue when its time is up. */
  account(state: NodeState): void {
    const { clock, health } = this.#rollout;
    const { entry, progress, files } = state;
    if (hasFailedRemoval(state) && !isRetried(state, this.#rollout)) this.#keeper.failedRemovals++;
    if (!entry?.slot || !holdsSlot(state)) return;
    const since = entry.sentBack?.at ?? entry.slot.since;
    const lapsed = files === 'given' && clock.hasPassed(since, ACKNOWLEDGE_MS);
    const trial = trialId(entry.release, entry.slot.late);
    const byChance = wentDown(state) && health.get(trial)?.tolerant;
    this.#held.take(entry, (!lapsed || progress === 'suspect') && !byChance);
    if (state.ready || (files !== 'loaded' && !lapsed)) this.#changing.take(entry);
    if (state.ready && !lapsed && progress !== 'retrying') this.#keeper.readyNodesLeft = true;

    if (lapsed && isUntouched(state)) return this.#takeBack(state);
    if (progress === 'retrying' && hasOldFiles(state) && clock.hasPassed(since, STUCK_MS))
      this.#stuck.push(state);
    // On a Ready node, bound pods have a deadline of their own, which doesn't run while an eviction is refused.
    if (
      byChance ||
      (state.pods && state.ready) ||
      !isPastDeadline(state, entry.slot, this.#budget, this.#rollout)
    )
      return;
    this.#round.overdue.push(state);
    if (entry.release && isUnderWay(state)) this.#keeper.stalled.set(trial, state.name);
  }

  #watchOf({ node, state, want }: Queued, to: Destination, late?: boolean): Watch | undefined {
    const had = lastWorking(state);
    if (!state.ready || to === 'nothing' || want.cause === 'rollback' || to.bundle === had.bundle)
      return undefined;
    const restarts = to.hash !== had.hash || state.report?.reason === 'Observing';
    const survived = this.#rollout.health.get(trialId(to.release, late))?.survived;
    const unmet = unmetConditions(this.#budget.verify, node);
    return {
      first: (restarts && survived === false) || undefined,
      failedBefore: unmet.length > 0 ? unmet : undefined,
    };
  }

  #entry(mover: Queued, gate: Gate | undefined, slot: Slot): StreamEntry {
    const { state, want } = mover;
    const to = (gate && want.stable) || want.to;
    const late = (to !== want.to || want.late) && !undoes(want);
    return entryFor(this.#rollout, state, to, {
      slot: { ...slot, late: late || undefined },
      undo: undoes(want),
      watch: this.#watchOf(mover, to, late),
    });
  }

  #give(state: NodeState, entry: StreamEntry): void {
    if (entry.watch?.first) this.#keeper.firstNodes.set(trialId(entry.release, entry.slot?.late), state.name);
    this.#round.moves.set(state.name, { entry });
  }

  /** A node that holds a slot may take any other bundle. But an override's slot is no way around the budget. */
  redirect(mover: Queued, slot: Slot): void {
    const { state, want } = mover;
    if (slot.ephemeral && !isEphemeral(mover) && want.cause !== 'rollback' && !hasFailed(state)) {
      const gate: Gate = { reason: 'Budget', message: 'it is still leaving an override' };
      return void this.#round.gates.set(state.name, gate);
    }
    const since = isUntouched(state) ? slot.since : timestamp(this.#rollout.clock.now);
    const gate = this.#keeper.releaseGate(mover, this.#budget, this.#held);
    const entry = this.#entry(mover, gate?.reason === 'SlowStart' ? undefined : gate, { ...slot, since });
    if (entry.release !== state.entry?.release) this.#held.try(entry);
    this.#give(state, entry);
  }

  #tryToGrant(mover: Queued): Gate | undefined {
    const ephemeral = isEphemeral(mover);
    const releaseGate = this.#keeper.releaseGate(mover, this.#budget, this.#held);
    const gate = this.#keeper.nodeGate(mover, this.#budget) ?? (ephemeral ? undefined : releaseGate);
    if (gate) return gate;

    const slots = mover.want.goesBack ? this.#changing : this.#held;
    const slot = { since: timestamp(this.#rollout.clock.now), ephemeral: ephemeral || undefined };
    const entry = ephemeral || !slots.full ? this.#entry(mover, releaseGate, slot) : undefined;
    if (!entry || !slots.hasRoomFor(entry))
      return { reason: 'Budget', message: 'maxUnavailable nodes are changing already' };
    for (const counted of [this.#held, this.#changing]) counted.take(entry);
    this.#give(mover.state, entry);
    return undefined;
  }

  grant(mover: Queued): void {
    const { state } = mover;
    const gate = this.#tryToGrant(mover);
    if (gate) this.#round.gates.set(state.name, gate);
    const isNext = gate?.reason === 'Budget' || gate?.reason === 'SlowStart';
    if (state.ready && (!gate || isNext)) this.#keeper.readyNodesLeft = true;
    if (isNext && !state.entry?.missed) this.#hasQueue = true;
  }

  /** A stuck node goes ahead as soon as it can, so it needs its slot. It gives way to nodes that have had no turn. */
  freeStuckSlots(): void {
    if (!this.#hasQueue) return;
    for (const state of this.#stuck) if (!this.#round.moves.has(state.name)) this.#takeBack(state);
  }
}

/** Why the node can't be given `want` just now, whatever the budget. */
function gateBeforeBudget({ entry, progress }: NodeState, want: Want, { clock }: Rollout): Gate | undefined {
  if (want.lacks) {
    const message = `its agent lacks ${want.lacks.join(', ')}: upgrade the agent`;
    return { reason: 'AgentTooOld', message };
  }
  if (!clock.hasCome(want.notBefore ?? clock.now))
    return {
      reason: 'Delayed',
      message: 'its target was just deleted, and may be about to return under another name',
    };
  // An agent skips bundles in between, and would then find no change to act on.
  if (entry?.undo && !entry.slot && entry.bundle && (progress === 'given' || progress === 'applying'))
    return { reason: 'Down', message: 'its agent has yet to put the earlier files back' };
  return undefined;
}

/** Makes the move if it needs no new slot. Returns whether the node has to queue for one. */
function moveFreely(mover: Mover, rollout: Rollout, { moves, gates }: Round, grants?: Grants): boolean {
  const { state, want } = mover;
  const { name, entry } = state;
  const move = (next: StreamEntry | undefined): false => {
    moves.set(name, { entry: next });
    return false;
  };
  if (moves.has(name)) return false;
  if (hasDiverged(state)) {
    // Asked for nothing, the agent reports what the node really has. From there the node moves like any other.
    gates.set(name, { reason: 'Down', message: whyDown(state) ?? '' });
    return state.files === 'applying' && move({ name: rollout.stream });
  }
  if (!want || asksFor(state, want.to, rollout)) {
    const renamed =
      entry && want && want.to !== 'nothing' ? resourced(entry, want.to, hasFailed(state)) : undefined;
    return renamed ? move(renamed) : entry !== undefined && isSpent(state, want) && move(undefined);
  }
  const adoption = adopted(rollout.stream, state, want.to);
  if (adoption) return move(adoption);

  const joining = want.cause === 'join' || undefined;
  const gate = gateBeforeBudget(state, want, rollout);
  if (gate) {
    gates.set(name, gate);
    // The entry remembers that the node is joining, for when its agent has said what it can do.
    return joining === true && !entry && move({ name: rollout.stream, joining });
  }
  if (!grants || joining || want.cause === 'retraction')
    return move(entryFor(rollout, state, want.to, { joining, undo: grants && undoes(want) }));
  if (!entry?.slot || !holdsSlot(state)) return true;
  grants.redirect({ ...mover, want }, entry.slot);
  return false;
}

export function planRound(movers: readonly Mover[], rollout: Rollout): Round {
  const round: Round = { moves: new Map(), gates: new Map(), overdue: [] };
  const grants = rollout.budget && new Grants(round, rollout, rollout.budget);
  for (const { state } of movers) grants?.account(state);
  const queue = movers.filter((mover): mover is Queued => moveFreely(mover, rollout, round, grants));
  queue.sort((a, b) => urgency(a) - urgency(b) || a.order - b.order);
  for (const mover of queue) grants?.grant(mover);
  grants?.freeStuckSlots();

  for (const { state } of movers) {
    if (!state.noted || round.moves.has(state.name)) continue;
    const isNote = state.entry && asStored(state.entry).bundle === state.stored?.bundle;
    round.moves.set(state.name, { entry: state.entry, isNote });
  }
  for (const move of round.moves.values()) move.entry &&= asStored(move.entry);
  return round;
}
