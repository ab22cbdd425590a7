/** The last stage of a plan: which nodes move now, in all streams. */
import { digest } from '../../api/go-json.ts';
import type { StreamEntry } from '../../api/kinds/node-config-state.ts';
import { byIdentity } from '../../api/maps.ts';
import type { NodeFacts } from '../../api/node.ts';
import { firstGate } from '../gates.ts';
import { isEphemeral, pendingMoveOf } from '../goals/pending.ts';
import { asStored, hasDiverged, hasFailed, holdsSlot, whyDown, type NodeState } from '../node/states.ts';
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

/** Going by a hash of the name spreads each wave over the zones. Nodes that missed a turn go in the order they did so. */
function orderOf({ node, state: { entry } }: QueuedNode): number {
  return entry?.missed ? Date.parse(entry.missed.at) : nameHashOf(node.facts);
}

/** Overrides and repairs go first. A node whose last move was taken back goes last, as that may happen again. */
function urgency(queued: QueuedNode): number {
  const { state, pending } = queued;
  const isDown = !state.ready && !pending.goesBack && !isEphemeral(queued);
  if (state.entry?.missed) return isDown ? 5 : 4;
  if (isDown) return 3;
  if (isEphemeral(queued)) return 0;
  return pending.cause === 'rollback' || hasFailed(state) || !state.ready ? 1 : 2;
}

/** Whether the entry has nothing more to say: its removal is done, or it asks nothing and nothing is due. */
function canDropEntry({ entry, progress }: NodeState, pending: PendingMove | undefined): boolean {
  return entry?.remove ? progress === 'loaded' : pending?.to === 'nothing';
}

class StreamScheduler {
  readonly schedule: StreamSchedule = { moves: new Map(), gates: new Map(), overdue: [] };
  /** The nodes that need a slot. */
  readonly queue: QueuedNode[] = [];
  readonly grants?: Grants;
  readonly #rollout: Rollout;
  readonly #context: EntryContext;
  readonly #nodes: readonly GoalNode[];

  constructor(rollout: Rollout) {
    [this.#rollout, this.#context] = [rollout, entryContextOf(rollout)];
    this.#nodes = rollout.nodes.filter(({ winner, state }) => winner ?? state.entry);
    this.grants = rollout.budget && new Grants(this.schedule, rollout, rollout.budget, this.#nodes);
    for (const node of this.#nodes) if (!this.schedule.moves.has(node.state.name)) this.#moveOrQueue(node);
  }

  /** Makes the node's move if that needs no new slot. */
  #moveOrQueue(plan: GoalNode): void {
    const { node, state } = plan;
    const { name, entry } = state;
    const { moves, gates } = this.schedule;
    const { stream } = this.#context;
    const move = (next: StreamEntry | undefined): void => void moves.set(name, { entry: next });
    if (hasDiverged(state)) {
      // Asked for nothing, the agent reports what the node really has. From there the node moves like any other.
      gates.set(name, { reason: 'Down', message: whyDown(state) ?? '' });
      return state.files === 'applying' ? move({ name: stream }) : undefined;
    }
    const pending = pendingMoveOf(plan, this.#rollout);
    if (!pending || asksFor(state, pending.to, this.#context)) {
      const to = pending?.to;
      const renamed =
        entry && to && to !== 'nothing' ? withNewSource(entry, to, hasFailed(state)) : undefined;
      return renamed || (entry && canDropEntry(state, pending)) ? move(renamed) : undefined;
    }
    const adoption = adopted(stream, state, pending.to);
    if (adoption) return move(adoption);

    const queued = { node, state, pending };
    const joining = pending.cause === 'join' || undefined;
    const gate = firstGate('move', queued, this.#rollout);
    if (gate) {
      gates.set(name, gate);
      // The entry remembers that the node is joining, for when its agent has said what it can do.
      if (joining && !entry) move({ name: stream, joining });
    } else if (!this.grants || joining || pending.cause === 'retraction') {
      move(entryFor(this.#context, state, pending.to, { joining, undo: this.grants && undoes(pending) }));
    } else if (entry?.slot && holdsSlot(state)) this.grants.redirect(queued, entry.slot);
    else this.queue.push(queued);
  }

  /** Adds the writes that only store the notes of a node's watch. */
  finish(): StreamSchedule {
    const { moves } = this.schedule;
    this.grants?.freeStuckSlots();
    for (const { state } of this.#nodes) {
      if (!state.noted || moves.has(state.name)) continue;
      const isNote = state.entry && asStored(state.entry).bundle === state.stored?.bundle;
      moves.set(state.name, { entry: state.entry, isNote });
    }
    for (const move of moves.values()) move.entry &&= asStored(move.entry);
    return this.schedule;
  }
}

/**
 * Gives one schedule for each of `streams`. It counts the slots that are held in all of them before it grants any,
 * and then serves the nodes that wait in one queue, so a limit may span streams.
 */
export function schedule(streams: readonly Rollout[]): [Rollout, StreamSchedule][] {
  const schedulers = new Map(streams.map((rollout) => [rollout, new StreamScheduler(rollout)]));
  const turns = [...schedulers.values()].flatMap(({ queue, grants }) =>
    queue.map((queued) => ({ queued, grants, urgency: urgency(queued), order: orderOf(queued) })),
  );
  turns.sort((a, b) => a.urgency - b.urgency || a.order - b.order);
  for (const { queued, grants } of turns) grants?.grant(queued);
  return [...schedulers].map(([rollout, scheduler]) => [rollout, scheduler.finish()]);
}
