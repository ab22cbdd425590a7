/** Why each of a stream's targets won or lost one node. */
import { timestamp, type ObjectRef } from '../../api/object.ts';
import { whyLost, whyUnmatched, whyWon } from '../../resolve/winner.ts';
import type { DesiredNode, TargetPlan } from '../types.ts';

const OUTCOMES = ['won', 'lost', 'invalid', 'expired', 'unmatched'] as const;

export interface Candidate extends ObjectRef {
  outcome: (typeof OUTCOMES)[number];
  reason: string;
}

function verdictOn(target: TargetPlan, { node, winner }: DesiredNode): Pick<Candidate, 'outcome' | 'reason'> {
  const { serving, invalidity } = target;
  if (target.deleted) return { outcome: 'unmatched', reason: 'is being deleted' };
  if (target.expired) return { outcome: 'expired', reason: `expired at ${timestamp(target.expiresAt)}` };
  if (!serving) return { outcome: 'invalid', reason: invalidity?.message ?? 'serves no node' };

  const unmatched = whyUnmatched(serving.placement, node.facts);
  const won = target === winner;
  const reason = unmatched ?? (winner && !won ? whyLost(serving, winner.serving) : whyWon(serving));
  if (!invalidity) return { outcome: won ? 'won' : unmatched ? 'unmatched' : 'lost', reason };
  return {
    outcome: won ? 'won' : 'invalid',
    reason: `${reason}, as it last was when valid; it is invalid now: ${invalidity.message}`,
  };
}

/** The winner first, then those that lost in order of strength, then the rest. */
export function candidatesOf(stream: { targets: readonly TargetPlan[] }, node: DesiredNode): Candidate[] {
  const ordered = new Set([...node.candidates, ...stream.targets]);
  return [...ordered]
    .map((target) => ({ ...target.ref, ...verdictOn(target, node) }))
    .sort((a, b) => OUTCOMES.indexOf(a.outcome) - OUTCOMES.indexOf(b.outcome));
}
