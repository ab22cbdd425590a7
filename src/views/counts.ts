import { byPhase } from '../plan/standing.ts';
import type { NodePlan } from '../plan/types.ts';

export interface Counts {
  nodes: number;
  ready: number;
  moving: number;
  /** At a gate. */
  waiting: number;
  down: number;
  held: number;
  failed: number;
}

export function countsOf(plans: Iterable<NodePlan>): Counts {
  const nodesIn = byPhase(plans);
  const counts = {
    ready: nodesIn('ready').length,
    moving: nodesIn('moving').length,
    waiting: nodesIn('waiting').length,
    down: nodesIn('down').length,
    held: nodesIn('held').length,
    failed: nodesIn('failed').length,
  };
  return { nodes: Object.values(counts).reduce((sum, count) => sum + count), ...counts };
}
