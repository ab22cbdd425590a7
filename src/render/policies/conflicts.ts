/** `conflictsWith`: policies that must not meet on a node. */
import { ok, type Result } from '../../api/result.ts';
import type { Steps } from '../../api/steps.ts';
import { matches, parseSelector } from '../../resolve/selector.ts';
import { held, policyRef, type Outcome } from '../fault.ts';
import type { AppliedPolicy } from '../release.ts';

const BY_LABELS = 'labelSelector:';

export function parseConflict(entry: string): Result<(other: AppliedPolicy) => boolean> {
  if (!entry.startsWith(BY_LABELS)) return ok(({ name }) => entry === '*' || entry === name);
  const selector = parseSelector(entry.slice(BY_LABELS.length));
  return selector.ok ? ok(({ labels = {} }) => matches(selector.value, labels)) : selector;
}

/** `policies` are those of one node and target. The one that declares a conflict is named as the one to fix. */
export function* checkConflicts(policies: readonly AppliedPolicy[]): Steps<Outcome<void>> {
  for (const policy of policies) {
    for (const [i, entry] of (policy.spec.conflictsWith ?? []).entries()) {
      yield;
      const rulesOut = parseConflict(entry);
      const other = rulesOut.ok && policies.find((each) => each !== policy && rulesOut.value(each));
      if (!other) continue;
      const message = `${policy.name} and ${other.name} both apply: narrow the targetNodes of one of them`;
      return held(policyRef(policy.name), 'PolicyConflict', `conflictsWith[${i}]: ${message}`);
    }
  }
  return ok(undefined);
}
