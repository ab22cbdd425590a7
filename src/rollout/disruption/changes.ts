/** What all streams together are doing to one node. It is read from the node's NodeConfigState, and needs no plan. */
import { reportOf, type NodeConfigState, type StreamEntry } from '../../api/kinds/node-config-state.ts';
import type { FleetNode } from '../../api/node.ts';
import type { History, Snapshot } from '../../desired/snapshot.ts';
import { ACKNOWLEDGE_MS, budgetFrom } from '../budget.ts';
import type { Clock } from '../clock.ts';
import { filesProgress, isSettled, progressOf, type Progress } from '../node/states.ts';

/** A move under a budget, or one that drains or reboots the node, which has yet to end. */
export interface Change {
  entry: StreamEntry;
  files: Progress;
}

/** The part of a snapshot that tells of changes. */
export interface Fleet {
  history?: Pick<History, 'stateOf' | 'entriesUnderWay' | 'podsOn'>;
  configStreams: Pick<Snapshot['configStreams'], 'get'>;
}

const NONE: readonly Change[] = [];

/** An entry that is being written counts beside the stored one, since either may be the one that the agent has. */
export function changesOn({ history }: Fleet, node: string): readonly Change[] {
  const state = history?.stateOf(node);
  let changes = NONE;
  for (const entries of [state?.spec?.streams, history?.entriesUnderWay?.(node)]) {
    for (const entry of entries ?? []) {
      if (!entry.slot && !entry.clearance) continue;
      const files = filesProgress(entry, reportOf(state, entry.name));
      const pods = files === 'loaded' && entry.bundle ? history?.podsOn?.(entry.name, node) : undefined;
      if (!isSettled(progressOf({ entry, files, pods }))) changes = [...changes, { entry, files }];
    }
  }
  return changes;
}

/**
 * Whether something is being done to the node just now. A way back waits only for such changes, which end by themselves.
 * It never waits for one that is overdue, or that has left its node down.
 */
export function isGoingOn({ entry, files }: Change, node: FleetNode, fleet: Fleet, clock: Clock): boolean {
  const { slot, sentBack, clearance, name } = entry;
  const since = clearance?.grantedAt ?? clearance?.since ?? sentBack?.at ?? slot?.since;
  if (since === undefined || (files === 'loaded' && !node.ready)) return false;
  const { progressDeadlineMs, minReadyMs, drain } = budgetFrom(fleet.configStreams.get(name)?.spec);
  const limits: Partial<Record<Progress, number>> = { given: ACKNOWLEDGE_MS, draining: drain.timeoutMs };
  return !clock.hasSurelyLasted(since, limits[files] ?? progressDeadlineMs + minReadyMs);
}

/** Whether the cluster has yet to deliver to a new Node, which is then no loss to the fleet while it isn't Ready. */
export function isJoining(state: NodeConfigState | undefined): boolean {
  if (state?.status?.streams?.some(({ loadedHash }) => loadedHash)) return false;
  return !state?.status?.agent || (state.spec?.streams ?? []).some(({ joining }) => joining);
}

/** Whether pods may return to the node. */
export function isHealthy(node: FleetNode, state: NodeConfigState | undefined): boolean {
  return (
    node.ready &&
    !state?.status?.streams?.some(({ reason, revertFailed }) => revertFailed ?? reason === 'RevertFailed')
  );
}

/** Whether kcc's cordon is to stay: the node isn't well, or a stream that drains is changing it. */
export function keepsCordon(fleet: Fleet, node: FleetNode): boolean {
  const { name } = node.facts;
  const drains = ({ entry }: Change): boolean =>
    entry.clearance !== undefined || fleet.configStreams.get(entry.name)?.spec?.drain !== undefined;
  return !isHealthy(node, fleet.history?.stateOf(name)) || changesOn(fleet, name).some(drains);
}

/** The entries whose turn has come, and whose agent waits for the node to be emptied. */
export function drainsAskedOf(state: NodeConfigState | undefined): StreamEntry[] {
  return (state?.spec?.streams ?? []).filter((entry) => {
    const report = entry.clearance && reportOf(state, entry.name);
    return report?.disruption?.includes('Drain') && filesProgress(entry, report) === 'draining';
  });
}
