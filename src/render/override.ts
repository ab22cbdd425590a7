/** The steps before templates: data inputs, then the policies that match a node. */
import { nestsDeeperThan } from '../api/json.ts';
import { MAX_NESTING, TOO_DEEP } from '../api/limits.ts';
import { ok } from '../api/result.ts';
import type { Steps } from '../api/steps.ts';
import { Draft } from './config/draft.ts';
import { held, policyRef, streamRef, type Outcome } from './fault.ts';
import { applyInputs } from './inputs/inputs.ts';
import { ParsedFiles } from './parse/parsed-files.ts';
import { checkConflicts } from './policies/conflicts.ts';
import { applyOverriders } from './policies/overriders.ts';
import { applyParameters, missingParameter } from './policies/parameters.ts';
import { policyProblems } from './policies/select.ts';
import type { AppliedPolicy, Release } from './release.ts';

function* applyPolicies(
  draft: Draft,
  release: Release,
  policies: readonly AppliedPolicy[],
): Steps<Outcome<void>> {
  for (const policy of policies) {
    yield;
    const problems = policyProblems(policy);
    if (problems.length > 0) return held(policyRef(policy.name), 'PolicyInvalid', problems.join('; '));
  }
  const conflicts = yield* checkConflicts(policies);
  if (!conflicts.ok) return conflicts;
  for (const policy of policies) {
    const parameters = yield* applyParameters(draft, policy, release);
    if (!parameters.ok) return parameters;
    const by = policyRef(policy.name);
    const problem = yield* applyOverriders(draft, policy.spec, by);
    if (problem !== undefined) return held(by, 'PolicyFailed', problem);
  }
  const missing = missingParameter(release, policies);
  if (!missing) return ok(undefined);
  const message = `the parameter ${missing.name} is required: set it in a NodeOverridePolicy that matches the node`;
  return held(streamRef(release.stream), 'ParameterMissing', message);
}

export function* override(release: Release, policies: readonly AppliedPolicy[]): Steps<Outcome<Draft>> {
  if (nestsDeeperThan(release.config, MAX_NESTING)) {
    return held(release.target, 'LimitExceeded', `spec.config ${TOO_DEEP}`);
  }
  const draft = new Draft(release.config, release.typed ? undefined : new ParsedFiles());
  if (release.ephemeral) return ok(draft.close());
  const inputs = yield* applyInputs(draft, release);
  const outcome = inputs.ok ? yield* applyPolicies(draft, release, policies) : inputs;
  return outcome.ok ? ok(draft.close()) : outcome;
}
