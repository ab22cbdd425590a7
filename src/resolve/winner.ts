/** Which of a stream's serving targets wins a node, and why the others don't. */
import { compareUtf8 } from '../api/go-json.ts';
import { getKey } from '../api/json.ts';
import { listExamples } from '../api/limits.ts';
import type { NodeFacts } from '../api/node.ts';
import { allowedBy, NODE_NAME, type Allowed } from './node-index.ts';
import { describeRequirement, firstUnmet, matches } from './selector.ts';
import type { Placement } from './target-spec.ts';

export interface Contender {
  name: string;
  namespace?: string;
  placement: Placement;
  /** False when it serves as it last was when valid. */
  valid: boolean;
  createdAt: number;
}

const TIER = { named: 0, selector: 1, global: 2 };
const priorityIn = (placement: Placement): number => (placement.kind === 'selector' ? placement.priority : 0);
const priorityOf = ({ placement }: Contender): number => priorityIn(placement);

function comparePlacements(a: Placement, b: Placement): number {
  return TIER[a.kind] - TIER[b.kind] || priorityIn(b) - priorityIn(a);
}

/** Whether `a` is the stronger, with no tie to break. */
export function outranks(a: Placement, b: Placement): boolean {
  return comparePlacements(a, b) < 0;
}

/** Sorts the stronger contender first. */
export function compareContenders(a: Contender, b: Contender): number {
  return (
    comparePlacements(a.placement, b.placement) ||
    Number(b.valid) - Number(a.valid) ||
    a.createdAt - b.createdAt ||
    compareUtf8(a.name, b.name) ||
    compareUtf8(a.namespace ?? '', b.namespace ?? '')
  );
}

export function covers(placement: Placement, node: NodeFacts): boolean {
  if (placement.kind === 'named') return placement.nodeNames.has(node.name);
  return placement.kind === 'global' || matches(placement.selector, node.labels);
}

export function allowedIn(placement: Placement): Allowed[] {
  if (placement.kind === 'named') return [{ key: NODE_NAME, values: placement.nodeNames }];
  return placement.kind === 'selector' ? allowedBy(placement.selector) : [];
}

export function whyUnmatched(placement: Placement, node: NodeFacts): string | undefined {
  if (covers(placement, node)) return undefined;
  if (placement.kind === 'named') return `names only ${listExamples([...placement.nodeNames])}`;
  const unmet = placement.kind === 'selector' ? firstUnmet(placement.selector, node.labels) : undefined;
  if (!unmet) return undefined;
  const value = getKey(node.labels, unmet.key);
  const has = value === undefined ? `no label ${unmet.key}` : `${unmet.key}=${value}`;
  return `needs ${describeRequirement(unmet)}, and the node has ${has}`;
}

export function whyWon({ placement }: Contender): string {
  if (placement.kind === 'named') return 'names this node';
  if (placement.kind === 'selector') return `matches ${placement.text} at priority ${placement.priority}`;
  return 'is the global target, and no other matches';
}

export function whyLost(loser: Contender, winner: Contender): string {
  if (loser.placement.kind !== winner.placement.kind) {
    if (winner.placement.kind === 'named') return `${winner.name} names this node, which comes first`;
    return `is the global target, and the selector of ${winner.name} comes first`;
  }
  if (priorityOf(loser) !== priorityOf(winner)) {
    return `matches, but its priority ${priorityOf(loser)} is below the ${priorityOf(winner)} of ${winner.name}`;
  }
  if (loser.valid !== winner.valid) return `ties with ${winner.name}, which is valid`;
  return `ties with ${winner.name}, which ${loser.createdAt === winner.createdAt ? 'is first by name' : 'is older'}`;
}
