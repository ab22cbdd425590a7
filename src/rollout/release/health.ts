/** What the nodes that took a release say of it: whether it may spread, stalls or halts. */
import { isRestart, type StreamEntry } from '../../api/kinds/node-config-state.ts';
import { abridge, MAX_EXAMPLE_NODES } from '../../api/limits.ts';
import { timestamp } from '../../api/object.ts';
import type { Halt } from '../../desired/releases/halt.ts';
import { amountOf, FIRST_NODE_MS, type Budget } from '../budget.ts';
import type { Clock } from '../clock.ts';
import { failureOf, hasFailed, wentDown, type NodeState } from '../node/states.ts';
import { isWatchOver } from '../node/watch.ts';

/** Once this many nodes have passed `watchFor`, one that goes down is taken for chance. */
const ENOUGH_NODES = 10;
/** Up to this share of the changed nodes may also go down by chance. */
const CHANCE_SHARE = 0.01;

export interface ReleaseHealth {
  /** How many nodes have proved it. It has no more nodes in flight than that, and at least one. */
  proofs: number;
  /** Whether a first node has shown that the restart leaves a node alive. */
  survived: boolean;
  /** The first node that has yet to show that. */
  firstNode?: string;
  /** How many nodes have passed `watchFor`. */
  passed: number;
  /** Whether so few nodes went down that they neither halt nor stall it. */
  downByChance: boolean;
  /** The nodes whose failure counts against it. */
  failed: NodeState[];
  /** Set if its suspects keep being deleted. */
  whyStalled?: string;
  /** Set if it is stable, and too many of the nodes that got it late have failed. */
  whyStopped?: string;
}

export interface Cohort {
  /** The nodes that the release has changed. */
  changed: readonly NodeState[];
  /** Failures of earlier attempts are forgiven. */
  attempt: number;
}

/** Names the nodes that are judged together. Those that get a release once it is stable are a cohort of their own. */
export function cohortOf(release: string | undefined, late: boolean | undefined): string {
  return late ? `${release} late` : `${release}`;
}

/** The cohort of the move that an entry makes. */
export function cohortOfMove(entry: StreamEntry): string {
  return isRestart(entry) ? cohortOf(entry.restart?.id, false) : cohortOf(entry.release, entry.slot?.late);
}

export function isProof({ progress, ready, entry }: NodeState): boolean {
  return progress === 'loaded' && ready && entry?.watch?.result !== 'Inconclusive';
}

function hasSurvived({ progress, ready, entry }: NodeState, clock: Clock): boolean {
  const { first, loadedAt, recoveredAt = loadedAt } = entry?.watch ?? {};
  if (progress !== 'loaded' || !ready || recoveredAt === undefined) return false;
  const restarted = first ?? entry?.hash !== entry?.previous?.hash;
  return first === false || (restarted && clock.hasLasted(recoveredAt, FIRST_NODE_MS));
}

export function healthOf({ changed, attempt }: Cohort, budget: Budget, clock: Clock): ReleaseHealth {
  let [passed, proofs, down] = [0, 0, 0];
  const failed: NodeState[] = [];
  for (const node of changed) {
    const { entry } = node;
    if (entry?.watch && isWatchOver(entry.watch, budget, clock)) passed++;
    if (isProof(node)) proofs++;
    if (hasFailed(node) && (entry?.attempt ?? 1) < attempt) continue;
    if (hasFailed(node)) failed.push(node);
    if (wentDown(node)) down++;
  }
  const isChance = (count: number): boolean =>
    count <= changed.length * CHANCE_SHARE || (count < 2 && passed >= ENOUGH_NODES);
  const survived = !budget.awaitsFirstNode || changed.some((node) => hasSurvived(node, clock));
  const awaited = survived
    ? undefined
    : changed.find(
        (node) =>
          node.entry?.watch?.first && !['given', 'retrying', 'reverted', 'crashed'].includes(node.progress),
      );
  return {
    proofs,
    survived,
    firstNode: awaited?.name,
    passed,
    downByChance: isChance(down),
    failed: isChance(failed.filter(wentDown).length) ? failed.filter((node) => !wentDown(node)) : failed,
  };
}

/** A node whose pod crashes can't revert by itself, so it halts the release whatever the threshold. */
export function hasTooManyFailed({ failed }: ReleaseHealth, budget: Budget, nodes: number): boolean {
  const crashed = failed.some(({ progress }) => progress === 'crashed');
  return crashed || failed.length >= amountOf(budget.failureThreshold, nodes);
}

export function haltOn({ failed }: ReleaseHealth, inputsOnly: boolean, now: number): Halt {
  const isNewRevision = ({ entry }: NodeState): boolean =>
    entry?.source?.configHash !== entry?.previous?.source?.configHash;
  return {
    at: timestamp(now),
    inputsOnly,
    blamesRevision: failed.some(isNewRevision),
    failedNodes: failed.length,
    examples: failed.slice(0, MAX_EXAMPLE_NODES).map((node) => ({
      node: node.name,
      bundle: node.entry?.bundle,
      message: abridge(failureOf(node), 1024),
    })),
  };
}
