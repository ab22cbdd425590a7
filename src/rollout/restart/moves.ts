/** The move that restarts a node, and what the restarted nodes say of going on. */
import { isRestart, type StreamEntry } from '../../api/kinds/node-config-state.ts';
import { listExamples } from '../../api/limits.ts';
import { timestamp } from '../../api/object.ts';
import type { Budget } from '../budget.ts';
import type { Clock } from '../clock.ts';
import type { Gate } from '../gates.ts';
import { hasFailed, type NodeState } from '../node/states.ts';
import { hasTooManyFailed, healthOf, type ReleaseHealth } from '../release/health.ts';
import type { ObservedNode, PendingMove, Rollout } from '../types.ts';
import { isAskedOf, owesRestart, type RestartRequest } from './request.ts';

/** `kcc rollout retry` raises the target's attempt above that of each of its nodes. */
function isRetried({ state, winner }: ObservedNode): boolean {
  return hasFailed(state) && (state.entry?.attempt ?? 1) < (winner?.record.attempt ?? 1);
}

/** Gives nothing for a node that owes no restart, is changing, or has failed and is not to try again. */
export function pendingRestartOf(plan: ObservedNode, { restart }: Rollout): PendingMove | undefined {
  const { state, winner } = plan;
  const { entry, progress } = state;
  if (!restart || !entry || !owesRestart(restart, state)) return undefined;
  const triesAgain =
    isRestart(entry) && hasFailed(state) && (entry.restart?.id !== restart.id || isRetried(plan));
  if (progress !== 'loaded' && !triesAgain) return undefined;
  const { hash, bundle, source } = entry;
  const attempt = Math.max(entry.attempt ?? 1, winner?.record.attempt ?? 1) + 1;
  return {
    // A restart is no override, even of a node that has one. The gates judge it as they would a release of its own.
    to: { hash, bundle, attempt, source: source && { ...source, ephemeral: undefined }, release: restart.id },
    cause: 'restart',
    lacks: state.features?.includes('restart') ? undefined : ['restart'],
  };
}

/** A restart would take the blame for what the node's last change does, and then that change wouldn't be undone. */
export function gateOfWatch(
  { state: { entry }, watched }: ObservedNode,
  { budget, clock }: Rollout,
): Gate | undefined {
  if (!watched || isRestart(entry)) return undefined;
  const end = Date.parse(entry?.watch?.loadedAt ?? '') + (budget?.watchForMs ?? 0);
  const until = end > clock.now ? `, until ${timestamp(end + 999)}` : '';
  return { reason: 'Delayed', message: `its last change is still being watched${until}` };
}

/** It keeps all that the entry says of the last change, which a rollback of that change needs. */
export function restartEntry(
  { id, ignoresWhen }: RestartRequest,
  { name, hash, bundle, source, release, previous, undo, slot }: StreamEntry,
  { attempt, since, watch }: Pick<StreamEntry, 'attempt' | 'watch'> & { since: string },
): StreamEntry {
  const restart = { id, how: 'Alone', ignoresWhen } as const;
  return {
    name,
    hash,
    bundle,
    attempt,
    source,
    release,
    previous,
    undo,
    slot: { since, late: slot?.late },
    watch,
    restart,
  };
}

/** A restart has nothing to roll back, so failures only stop its spread. */
export function healthOfRestart(
  request: RestartRequest,
  nodes: readonly ObservedNode[],
  budget: Budget,
  clock: Clock,
): ReleaseHealth {
  const asked = nodes.filter(({ state }) => state.entry?.bundle !== undefined && isAskedOf(request, state));
  const isOfRequest = ({ entry }: NodeState): boolean =>
    isRestart(entry) && entry?.restart?.id === request.id;
  const changed = asked
    .filter((plan) => isOfRequest(plan.state) && !isRetried(plan))
    .map(({ state }) => state);
  const health = healthOf({ changed, attempt: 1 }, budget, clock);
  if (!hasTooManyFailed(health, budget, asked.length)) return health;
  const names = listExamples(health.failed.map(({ name }) => name).sort());
  return {
    ...health,
    whyStopped: `it failed on ${names}: mend that, and run \`kcc rollout retry\` on its target`,
  };
}
