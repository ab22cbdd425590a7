/** The validity rules that look beyond one target: its KCC's key list, and the other targets of its stream. */
import type { KccSpec } from '../api/kinds/katalyst.ts';
import { listExamples, MAX_EXAMPLE_NODES } from '../api/limits.ts';
import { append, groupBy } from '../api/maps.ts';
import type { Steps } from '../api/steps.ts';
import { allowedBy, NodeIndex } from './node-index.ts';
import { overlap } from './overlap.ts';
import type { Placement } from './target-spec.ts';

/** The label keys that a KCC allows, by priority. */
export interface KeyList {
  /** The KCC, as messages name it. */
  owner: string;
  allowed: NonNullable<KccSpec['nodeLabelSelectorAllowedKeyList']>;
}

export function keyListProblem(placement: Placement, { owner, allowed }: KeyList): string | undefined {
  if (placement.kind !== 'selector') return undefined;
  const field = `nodeLabelSelectorAllowedKeyList of ${owner}`;
  const keys = allowed.find(({ priority }) => priority === placement.priority)?.keyList;
  if (!keys) {
    const others = allowed.map(({ priority }) => String(priority));
    const alternative = others.length > 0 ? `, or use one that is listed (${listExamples(others)})` : '';
    return `priority ${placement.priority} is not in ${field}: add it there${alternative}`;
  }
  const stray = placement.selector.find(({ key }) => !keys.includes(key));
  if (!stray) return undefined;
  const alternative = keys.length > 0 ? `, or select by ${listExamples(keys)}` : '';
  return `label key "${stray.key}" is not allowed at priority ${placement.priority} by ${field}: add it there${alternative}`;
}

/** An unexpired target that is sound by itself. */
export interface Claim {
  /** The target, as messages name it. */
  name: string;
  placement: Placement;
}

/** Each rule reports through this. A target's first conflict is the one that it shows. */
type Mark = (claim: Claim, message: () => string) => void;

function* markOverlaps(claims: readonly Claim[], mark: Mark): Steps<void> {
  const selecting = claims.flatMap((claim) =>
    claim.placement.kind === 'selector' ? [{ claim, ...claim.placement }] : [],
  );
  for (const [priority, peers] of groupBy(selecting, (peer) => peer.priority)) {
    const index = new NodeIndex(peers, ({ selector }) => allowedBy(selector));
    for (const one of peers) {
      for (const other of index.near(one)) {
        yield;
        const labels = one === other ? undefined : overlap(one.selector, other.selector);
        if (!labels) continue;
        const pairs = [...labels].map(([key, value]) => `${key}=${value}`).join(',');
        const node = pairs === '' ? 'a node with no labels' : `a node labelled ${pairs}`;
        mark(
          one.claim,
          () =>
            `its selector overlaps with that of ${other.claim.name} at priority ${priority}, since ${node} ` +
            'would match both: give one another priority, or narrow a selector',
        );
        break;
      }
    }
  }
}

function markRivals(rivals: readonly Claim[], mark: Mark, message: (others: string) => string): void {
  if (rivals.length < 2) return;
  for (const claim of rivals) {
    mark(claim, () => {
      const others = rivals.slice(0, MAX_EXAMPLE_NODES + 1).flatMap((one) => (one === claim ? [] : one.name));
      return message(listExamples(others, rivals.length - 1));
    });
  }
}

/** The targets that conflict with another, by name, each with its message. Both sides are marked. */
export function* conflictsAmong(claims: readonly Claim[]): Steps<Map<string, string>> {
  const conflicts = new Map<string, string>();
  const mark: Mark = ({ name }, message) => {
    if (!conflicts.has(name)) conflicts.set(name, message());
  };
  yield* markOverlaps(claims, mark);

  const byNode = new Map<string, Claim[]>();
  for (const claim of claims) {
    yield;
    if (claim.placement.kind === 'named')
      for (const node of claim.placement.nodeNames) append(byNode, node, claim);
  }
  for (const [node, rivals] of byNode) {
    yield;
    markRivals(
      rivals,
      mark,
      (others) => `node ${node} is also named by ${others}: name it in one target only`,
    );
  }

  markRivals(
    claims.filter(({ placement }) => placement.kind === 'global'),
    mark,
    (others) =>
      `a stream has at most one global target, and this one conflicts with ${others}: ` +
      'give one a nodeLabelSelector, or delete it',
  );
  return conflicts;
}
