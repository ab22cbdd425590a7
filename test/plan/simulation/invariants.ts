/** What must hold at each step of a history. It is counted from the API's objects, with none of the planner's rules. */
import { wonBy } from '../../../src/desired/desired.ts';

export function must(condition, message) {
  if (!condition) throw new Error(message);
}

/** How often the histories reached each case that a check guards. */
export const newTally = () => ({
  grants: 0,
  canaries: 0,
  halts: 0,
  rollbacks: 0,
  takenBack: 0,
  sentBack: 0,
  blamed: 0,
  acquitted: 0,
  late: 0,
  refusedJoins: 0,
  undone: 0,
});

function nodesIn(states) {
  return [...states].map(([name, { spec, status }]) => {
    const [[entry], [report]] = [spec.streams, status?.streams ?? []];
    const answered = report && report.bundle === entry?.bundle && report.attempt === entry?.attempt;
    const done = answered && report.phase !== 'Applying' && !report.retrying;
    return { name, entry, done, failed: done && report.phase === 'Failed' };
  });
}

export class Invariants {
  constructor(world, rollout, seen) {
    Object.assign(this, { world, rollout, seen });
  }

  /** A node that has files restarts only with a slot, or to undo a move that it began just as that was taken back. */
  restart(name, entry, agent) {
    must(entry.slot || entry.missed || !agent.loaded, `${name} restarted without a slot`);
  }

  /** The way back doesn't wait for nodes that are down, so a plan's grants for it may come on top of its others. */
  #budget({ name }, entry, isWayBack, plan) {
    if (plan !== this.lastPlan) [this.lastPlan, this.goingBack] = [plan, new Set()];
    if (isWayBack) this.goingBack.add(name);
    const { nodes, states } = this.world;
    const { maxUnavailable } = this.rollout;
    const limit = maxUnavailable === '30%' ? Math.max(1, Math.floor(nodes.size * 0.3)) : maxUnavailable;
    const peers = nodesIn(states).filter((peer) => {
      const { ready } = nodes.get(peer.name);
      const { slot, watch, sentBack } = peer.entry ?? {};
      const suspect = watch?.notReadySince && !ready && !peer.failed && !sentBack?.failed;
      const counts = isWayBack ? ready : !this.goingBack.has(peer.name);
      return slot && slot.ephemeral === entry.slot.ephemeral && counts && (!peer.done || suspect);
    });
    must(
      peers.length <= limit,
      `with ${name}, ${peers.length} nodes hold a slot, and the budget is ${limit}`,
    );
    this.seen.grants++;
  }

  /** As far as the controller could see, which is its cache. */
  #threshold({ name }, { release, attempt, slot }) {
    const failed = nodesIn(this.world.cached).filter(
      ({ entry, failed }) =>
        failed && entry.release === release && entry.attempt === attempt && entry.slot?.late && !entry.undo,
    );
    must(
      !slot.late || failed.length < this.rollout.failureThreshold,
      `a stable release went on to ${name}, after it had failed on ${failed.length} late nodes`,
    );
    if (slot.late) this.seen.late++;
  }

  #canary(node, entry, target, plan) {
    const { state, winner } = node;
    const { lastValid, stable } = this.world.record(target.ref.name);
    const { paused, updateStrategy } = lastValid.spec;
    const canary = paused ? 0 : updateStrategy?.rollingUpdate.canary;
    const has = ({ source } = {}) =>
      source?.uid === target.uid && source.configHash === entry.source.configHash;
    if (canary === undefined || has(state.entry) || entry.source.configHash === stable?.configHash) return;
    const won = wonBy(plan, target);
    const holders = won.filter(({ state: { name } }) => has(this.world.entry(name)));
    const size = canary === '50%' ? Math.floor(won.length / 2) : canary;
    must(winner === target && holders.length <= size, `the canary grew to ${state.name}`);
    this.seen.canaries++;
  }

  /** Called after each write of a node's entry. */
  move(node, plan) {
    const { state, move, goal } = node;
    const [before, entry] = [state.stored, move.entry];
    const { seen } = this;
    if (entry?.missed && !before?.missed) seen.takenBack++;
    if (entry?.sentBack && !before?.sentBack) seen.sentBack++;
    if (entry?.sentBack?.failed && !before?.sentBack?.failed) seen.blamed++;
    if (before?.joining && state.report?.reason === 'Diverged') seen.refusedJoins++;
    const acquitted =
      before?.sentBack && !before.sentBack.failed && entry?.bundle === before.sentBack.from.bundle;
    if (acquitted) seen.acquitted++;
    const isSame = entry?.bundle === before?.bundle && entry?.attempt === before?.attempt;
    if (!entry || entry.missed || entry.sentBack || isSame) return;

    const target = plan.targets.find(({ uid }) => uid === entry.source?.uid);
    const record = target?.record && this.world.record(target.ref.name);
    const isWayBack =
      entry.undo ||
      record?.current?.restores ||
      [entry.hash, goal.rendered?.bundle.hash].some((hash) => hash && hash === state.entry?.previous?.hash) ||
      goal.kind === 'previous';
    const held = before?.slot && !['loaded', 'reverted'].includes(state.progress);
    if (entry.slot && !held) this.#budget(state, entry, isWayBack, plan);
    if (!entry.source || entry.bundle === before?.bundle || entry.bundle === state.report?.bundle) return;
    if (goal.kind === 'previous') return void seen.rollbacks++;
    must(!record?.halt || entry.release !== record.current.id, `a halted release spread to ${state.name}`);
    if (acquitted) return;
    if (entry.slot && !held && !entry.slot.ephemeral && state.ready) this.#threshold(state, entry);
    this.#canary(node, entry, target, plan);
  }

  plan({ targets, nodes }) {
    for (const { record, serving } of targets) {
      if (!serving) continue;
      must(!record.halt || record.current.id !== record.stable?.id, 'a stable release halted');
      if (record.halt) this.seen.halts++;
    }
    for (const { goal, winner } of nodes.values()) {
      const stable = winner && winner.serving.current === winner.serving.stable;
      must(!stable || goal.kind !== 'previous', 'a stable release rolled back');
    }
  }

  /** Once all has come to rest, a revision that a halt blames is on no node that could be taken off it. */
  atRest({ targets, nodes }) {
    if (!this.rollout.autoRollback) return;
    for (const { uid, record, serving } of targets) {
      const { halt, current, stable } = record ?? {};
      if (!serving || !halt?.blamesRevision || !stable || stable.configHash === current.configHash) continue;
      for (const { name, entry, done, failed } of nodesIn(this.world.states)) {
        const has =
          done && !failed && entry.source?.uid === uid && entry.source.configHash === current.configHash;
        must(!has || nodes.get(name).winner?.uid !== uid, `${name} was left on a halted revision`);
      }
      this.seen.undone++;
    }
  }
}
