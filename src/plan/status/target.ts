/** A target's status, as its stream's plan has it. */
import { readinessConditions, type Readiness } from '../../api/conditions.ts';
import type { NodeFileSetStatus } from '../../api/kinds/node-file-set.ts';
import { MAX_EXAMPLE_NODES } from '../../api/limits.ts';
import { groupBy } from '../../api/maps.ts';
import { timestamp, type Condition } from '../../api/object.ts';
import { wonBy } from '../../desired/desired.ts';
import type { TargetPlan } from '../../desired/types.ts';
import { canaryCutoff } from '../../resolve/count.ts';
import { canaryOf } from '../../rollout/goals/canary.ts';
import type { NodePlan, StreamPlan } from '../types.ts';
import { haltReadiness, readinessOf } from './readiness.ts';

export function targetReadiness(target: TargetPlan, stream: StreamPlan): Readiness {
  const { invalidity, serving } = target;
  const won = wonBy(stream, target);
  if (target.deleted)
    return { state: 'reconciling', reason: 'Terminating', message: 'its nodes are being reassigned' };
  if (target.expired) {
    return {
      state: 'ready',
      reason: 'Expired',
      message: `it expired at ${timestamp(target.expiresAt)}, and serves no node`,
    };
  }
  if (invalidity) {
    const meanwhile = serving ? '. It keeps serving as it last was when valid' : '';
    return { state: 'stalled', reason: invalidity.reason, message: invalidity.message + meanwhile };
  }
  const readiness = haltReadiness(target, stream) ?? readinessOf(won, stream);
  if (readiness.state !== 'ready') return readiness;
  if (won.length === 0) return { ...readiness, reason: 'NoNodes', message: 'it wins no node' };
  if (!serving?.pinned) return readiness;
  const pin = serving.pinnedRelease === undefined ? serving.pinned : `release ${serving.pinnedRelease}`;
  return { ...readiness, reason: 'Pinned', message: `pinned to ${pin}; ${readiness.message}` };
}

function validCondition({ invalidity }: TargetPlan): Condition {
  return invalidity
    ? { type: 'Valid', status: 'False', ...invalidity }
    : { type: 'Valid', status: 'True', reason: 'Normal' };
}

function statusOf(target: TargetPlan, given: readonly NodePlan[], stream: StreamPlan): NodeFileSetStatus {
  const { object, record, serving, revisions } = target;
  const won = wonBy(stream, target);
  const currentHash = record?.lastValid.configHash;
  const byHash = groupBy(given, ({ state }) => state.entry?.source?.configHash);
  const updated = (currentHash && byHash.get(currentHash)) || [];
  const numberOf = (hash: string | undefined): number | undefined =>
    revisions.find(({ configHash }) => configHash === hash)?.number;
  return {
    observedGeneration: object.metadata.generation,
    // A hash that Katalyst's controller wrote stays until there is one of ours.
    currentHash: currentHash ?? object.status?.currentHash,
    collisionCount: record?.collisionCount ?? 0,
    targetNodes: won.length,
    canaryNodes: serving ? canaryCutoff(canaryOf(serving.spec), won.length) : 0,
    updatedTargetNodes: updated.filter(({ winner }) => winner === target).length,
    updatedNodes: updated.length,
    readyNodes: won.filter(({ phase }) => phase === 'ready').length,
    latestRevision: numberOf(currentHash),
    revisions: [...byHash]
      .map(([configHash, nodes]) => ({ revision: numberOf(configHash), configHash, nodes: nodes.length }))
      .sort((a, b) => (b.revision ?? 0) - (a.revision ?? 0))
      .slice(0, MAX_EXAMPLE_NODES),
    conditions: [validCondition(target), ...readinessConditions(targetReadiness(target, stream))],
  };
}

/** The conditions have no times yet. A typed target's CRD may have room for only some of these fields. */
export function targetStatuses(stream: StreamPlan): Map<TargetPlan, NodeFileSetStatus> {
  const bySource = groupBy(stream.nodes.values(), ({ state }) => state.entry?.source?.uid);
  return new Map(
    stream.targets.map((target) => [target, statusOf(target, bySource.get(target.uid) ?? [], stream)]),
  );
}
