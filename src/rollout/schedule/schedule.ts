/** The last stage of a plan: which nodes move now, in all streams. */
import { digest } from '../../api/go-json.ts';
import { isRestart, type StreamEntry } from '../../api/kinds/node-config-state.ts';
import { byIdentity } from '../../api/maps.ts';
import type { NodeFacts } from '../../api/node.ts';
import { answerClearance, isWayBack } from '../disruption/clearance.ts';
import { FleetLimits } from '../disruption/limits.ts';
import { firstGate, type Gate, type MoveFacts } from '../gates.ts';
import { isEphemeral, pendingMoveOf } from '../goals/pending.ts';
import { asStored, hasDiverged, hasFailed, holdsSlot, whyDown, type NodeState } from '../node/states.ts';
import type { OtherStreams } from '../order/dependencies.ts';
import { gateOfWatch, pendingRestartOf } from '../restart/moves.ts';
import { withRestartNote } from '../restart/request.ts';
import type { GoalNode, PendingMove, QueuedNode, Rollout, StreamSchedule } from '../types.ts';
import {
  adopted,
  asksFor,
  entryFor,
  entryContextOf,
  withNewSource,
  undoes,
  type EntryContext,
} from './entries.ts';
import { Grants } from './grants.ts';

const nameHashOf = byIdentity(({ name }: NodeFacts): number => parseInt(digest(name, 12), 16));

/** Going by a hash of the name spreads the moves over the zones. Nodes that missed a turn go in the order they did so. */
function orderOf({ node, state: { entry } }: Pick<QueuedNode, 'node' | 'state'>): number {
  return entry?.missed ? Date.parse(entry.missed.at) : nameHashOf(node.facts);
}

/**
 * Overrides and repairs go first, and then the nodes that are drained already. A node whose last move was taken back
 * goes last, as that may happen again.
 */
function urgency(queued: QueuedNode): number {
  const { node, state, pending } = queued;
  const isDown = !state.ready && !pending.goesBack && !isEphemeral(queued);
  if (state.entry?.missed) return isDown ? 6 : 5;
  if (isDown) return 4;
  if (isEphemeral(queued)) return 0;
  if (pending.cause === 'rollback' || hasFailed(state) || !state.ready) return 1;
  return node.drained ? 2 : 3;
}

/** The gate of a move that needs no slot yet, and the move that the node makes in its place, if any. */
function gateBeforeSlot(queued: QueuedNode, facts: MoveFacts): { gate?: Gate; pending?: PendingMove } {
  const { to, cause, goesBack, stable } = queued.pending;
  const gate = firstGate('move', queued, facts);
  if (gate || goesBack || cause === 'retraction' || (to !== 'nothing' && to.source?.ephemeral))
    return { gate };
  const wait =
    (cause === 'join' ? undefined : firstGate('begin', queued, facts)) ?? firstGate('order', queued, facts);
  if (!wait || !isEphemeral(queued)) return { gate: wait };
  return { pending: stable && { to: stable, late: true } };
}

/** Whether the entry has nothing more to say: its removal is done, or it asks nothing and nothing is due. */
function canDropEntry({ entry, progress }: NodeState, pending: PendingMove | undefined): boolean {
  return entry?.remove ? progress === 'loaded' : pending?.to === 'nothing';
}

class StreamScheduler {
  readonly schedule: StreamSchedule = {
    moves: new Map(),
    gates: new Map(),
    overdue: [],
    waitsForOthers: false,
  };
  /** The nodes that need a slot. */
  readonly queue: QueuedNode[] = [];
  readonly grants?: Grants;
  readonly #facts: MoveFacts;
  readonly #context: EntryContext;
  readonly #nodes: readonly GoalNode[];

  /** The nodes that have a new goal while they hold a slot. */
  readonly #redirected: [QueuedNode, NonNullable<StreamEntry['slot']>][] = [];
  readonly #gated: QueuedNode[] = [];
  /** The nodes whose next move is a restart. */
  readonly #restarting: string[] = [];

  constructor(facts: MoveFacts) {
    const { rollout } = facts;
    [this.#facts, this.#context] = [facts, entryContextOf(rollout)];
    this.#nodes = rollout.nodes.filter(({ winner, state }) => winner ?? state.entry);
    this.grants = rollout.budget && new Grants(this.schedule, facts, rollout.budget, this.#nodes);
    for (const node of this.#nodes) if (!this.schedule.moves.has(node.state.name)) this.#moveOrQueue(node);
    if (rollout.budget?.waves) {
      const all = [...this.queue, ...this.#gated, ...this.#redirected.map(([queued]) => queued)];
      this.grants?.orderWaves(this.#nodes, all, this.schedule.gates);
    }
    for (const [queued, slot] of this.#redirected) this.grants?.redirect(queued, slot);
  }

  #move(node: string, entry: StreamEntry | undefined): void {
    this.schedule.moves.set(node, { entry });
  }

  /** Makes the node's move if that needs no new slot. */
  #moveOrQueue(plan: GoalNode): void {
    const { node, state } = plan;
    const { name, entry } = state;
    const { gates } = this.schedule;
    const { stream } = this.#context;
    if (hasDiverged(state)) {
      // Asked for nothing, the agent reports what the node really has. From there the node moves like any other.
      gates.set(name, { reason: 'Down', message: whyDown(state) ?? '' });
      return state.files === 'applying' ? this.#move(name, { name: stream }) : undefined;
    }
    const pending = pendingMoveOf(plan, this.#facts.rollout);
    // A retry of a failed restart is a restart again, and no change.
    const stays = isRestart(entry) && pending?.to !== 'nothing' && pending?.to.bundle === entry?.bundle;
    if (stays && this.#queueRestart(plan)) return;
    if (!pending || asksFor(state, pending.to, this.#context)) {
      const to = pending?.to;
      const renamed =
        entry && to && to !== 'nothing' ? withNewSource(entry, to, hasFailed(state)) : undefined;
      return renamed || (entry && canDropEntry(state, pending))
        ? this.#move(name, renamed)
        : void this.#queueRestart(plan);
    }
    const adoption = adopted(stream, state, pending.to);
    if (adoption) return this.#move(name, adoption);

    const queued = { node, state, pending };
    const joining = pending.cause === 'join' || undefined;
    const { gate, pending: instead } = gateBeforeSlot(queued, this.#facts);
    queued.pending = instead ?? pending;
    if (gate) {
      gates.set(name, gate);
      this.#gated.push(queued);
      // The entry remembers that the node is joining, for when it has passed the gate.
      if (joining && !entry) this.#move(name, { name: stream, joining });
    } else if (!this.grants || joining || pending.cause === 'retraction') {
      this.#move(
        name,
        entryFor(this.#context, state, queued.pending.to, { joining, undo: this.grants && undoes(pending) }),
      );
    } else if (entry?.slot && holdsSlot(state)) this.#redirected.push([queued, entry.slot]);
    else this.queue.push(queued);
  }

  /** Tells whether the node's next move is a restart. */
  #queueRestart(plan: GoalNode): boolean {
    const { node, state } = plan;
    const pending = pendingRestartOf(plan, this.#facts.rollout);
    if (!pending) return false;
    const queued = { node, state, pending };
    const gate = gateBeforeSlot(queued, this.#facts).gate ?? gateOfWatch(plan, this.#facts.rollout);
    if (gate) this.schedule.gates.set(state.name, gate);
    (gate ? this.#gated : this.queue).push(queued);
    this.#restarting.push(state.name);
    return true;
  }

  /** Marks the gates at which a restart waits, and notes in each new entry whether its node still owes one. */
  #noteRestart(): void {
    const [{ moves, gates }, { restart }] = [this.schedule, this.#facts.rollout];
    if (!restart) return;
    for (const name of this.#restarting) {
      const gate = gates.get(name);
      if (gate) gates.set(name, { reason: gate.reason, message: gate.message, restart: true });
    }
    for (const { state } of this.#nodes) {
      const move = moves.get(state.name);
      if (move?.entry) move.entry = withRestartNote(restart, state, move.entry);
    }
  }

  /** The agents that wait for clearance, unless they have just been given another move. */
  requests(): { isWayBack: boolean; order: number; answer: () => void }[] {
    const { moves, gates } = this.schedule;
    return this.#nodes
      .filter(({ state }) => state.files === 'draining' && !moves.has(state.name))
      .flatMap((plan) => {
        const { name, entry } = plan.state;
        if (!entry) return [];
        const answer = (): void => {
          const { move, gate } = answerClearance(plan, entry, this.#facts, () =>
            this.grants?.stopGate(plan, entry),
          );
          if (move) moves.set(name, move);
          if (gate) gates.set(name, gate);
        };
        return { isWayBack: isWayBack(entry), order: orderOf(plan), answer };
      });
  }

  /** Adds the writes that only store the notes of a node's watch. */
  finish(): StreamSchedule {
    const { moves, gates } = this.schedule;
    const { rollout, limits } = this.#facts;
    this.grants?.freeStuckSlots();
    for (const { reason } of gates.values())
      this.schedule.waitsForOthers ||= reason === 'DisruptionBudget' || reason === 'DependsOn';
    if (this.schedule.waitsForOthers) rollout.clock.hasCome(limits.clock.wakeAt);
    for (const { state } of this.#nodes) {
      if (!state.noted || moves.has(state.name)) continue;
      const isNote = state.entry && asStored(state.entry).bundle === state.stored?.bundle;
      moves.set(state.name, { entry: state.entry, isNote });
    }
    this.#noteRestart();
    for (const move of moves.values()) move.entry &&= asStored(move.entry);
    return this.schedule;
  }
}

/**
 * Gives one schedule for each of `streams`. It counts the slots that are held in all of them before it grants any,
 * and then serves the nodes that wait in one queue. Other streams count by what their nodes' entries say.
 */
export function schedule(streams: readonly Rollout[], others: OtherStreams): [Rollout, StreamSchedule][] {
  const [first] = streams;
  if (!first) return [];
  const limits = new FleetLimits(first.input.snapshot, first.clock.now);
  const schedulers = new Map(
    streams.map((rollout) => [rollout, new StreamScheduler({ rollout, limits, others })]),
  );
  const requests = [...schedulers.values()].flatMap((scheduler) => scheduler.requests());
  requests.sort((a, b) => Number(b.isWayBack) - Number(a.isWayBack) || a.order - b.order);
  for (const { answer } of requests) answer();

  const turns = [...schedulers.values()].flatMap(({ queue, grants }) =>
    queue.map((queued) => ({ queued, grants, urgency: urgency(queued), order: orderOf(queued) })),
  );
  turns.sort((a, b) => a.urgency - b.urgency || a.order - b.order);
  for (const { queued, grants } of turns) grants?.grant(queued);
  return [...schedulers].map(([rollout, scheduler]) => [rollout, scheduler.finish()]);
}
