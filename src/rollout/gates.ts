/** Says why a node may not be granted a slot, though the budget may have room. */
import { formatDuration } from '../api/duration.ts';
import { matches } from '../resolve/selector.ts';
import { amountOf, FIRST_NODE_MS, OFFER_AGAIN_MS, type Budget } from './budget.ts';
import type { Gate } from './gate.ts';
import { isMissing, isOnHold, whyDown } from './node/states.ts';
import { trialId } from './release/health.ts';
import { isEphemeral, type Queued, type Rollout } from './types.ts';
import type { Slots } from './schedule/slots.ts';

export class Gatekeeper {
  /** The node that each stalled release waits for. */
  readonly stalled = new Map<string, string>();
  /** The first node of each release, which has to stay Ready before a second one moves. */
  readonly firstNodes = new Map<string, string>();
  failedRemovals = 0;
  /** Whether a Ready node is changing, or is next in line. */
  readyNodesLeft = false;
  readonly #rollout: Rollout;

  constructor(rollout: Rollout) {
    this.#rollout = rollout;
    for (const [trial, { firstNode }] of rollout.health) if (firstNode) this.firstNodes.set(trial, firstNode);
  }

  nodeGate(mover: Queued, budget: Budget): Gate | undefined {
    const { node, state, want } = mover;
    // The change being undone or debugged may be the very reason that the Node isn't Ready.
    const urgent = state.ready || want.goesBack || isEphemeral(mover);
    const missed = state.entry?.missed;
    const offerAgain =
      urgent &&
      missed &&
      isMissing(state) &&
      !isOnHold(state) &&
      this.#rollout.clock.hasPassed(missed.at, OFFER_AGAIN_MS);
    const mayGo = urgent || (!this.readyNodesLeft && !state.leaving);
    const down = offerAgain || (mayGo && !whyDown({ ...state, ready: true })) ? undefined : whyDown(state);
    if (down) return { reason: 'Down', message: down };
    if (budget.movable.ok && matches(budget.movable.value, node.facts.labels)) return undefined;
    return { reason: 'NotSelected', message: "it doesn't match the stream's rollout.nodeLabelSelector" };
  }

  /** A removal has no record to store a halt in, so we count the nodes that failed on it instead. */
  #removalGate({ failureThreshold }: Budget): Gate | undefined {
    const { keep, fleet } = this.#rollout;
    if (keep || this.failedRemovals < amountOf(failureThreshold, fleet.nodes)) return undefined;
    const message =
      'the removal failed on other nodes: retry it, set deletionPolicy: Keep, or raise failureThreshold';
    return { reason: 'Halted', message };
  }

  #slowStartGate(trial: string, slots: Slots): Gate | undefined {
    const first = this.firstNodes.get(trial);
    if (slots.inFlight(trial) >= Math.max(1, this.#rollout.health.get(trial)?.proofs ?? 0))
      return { reason: 'SlowStart', message: 'more nodes must load the release first' };
    if (first === undefined) return undefined;
    const message =
      `${first}, the first node, must stay Ready for ${formatDuration(FIRST_NODE_MS)}: ` +
      'rollout.minReady or a pod test in rollout.verify shortens that';
    return { reason: 'SlowStart', message };
  }

  releaseGate({ state, want }: Queued, budget: Budget, slots: Slots): Gate | undefined {
    const { to, cause, goesBack } = want;
    if (cause === 'rollback' || (to !== 'nothing' && to.source?.ephemeral)) return undefined;
    if (budget.paused) return { reason: 'Paused', message: "the stream's rollout is paused" };
    if (to === 'nothing') return this.#removalGate(budget);
    if (to.release === undefined || (goesBack && !state.ready)) return undefined;
    if (!this.#rollout.verifyPods && !goesBack && budget.verify.some(({ pod }) => pod)) {
      const message =
        'rollout.verify has a pod test, which needs an install from `kcc manifests --verify-pods`';
      return { reason: 'VerifyNotAllowed', message };
    }
    const trial = trialId(to.release, want.late);
    const silent = this.stalled.get(trial);
    if (silent !== undefined) {
      const message = `${silent} has not finished within ${formatDuration(budget.progressDeadlineMs)}`;
      return { reason: 'Stalled', message };
    }
    return this.#rollout.health.get(trial)?.gate ?? this.#slowStartGate(trial, slots);
  }
}
