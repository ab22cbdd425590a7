/** How rendering says what is wrong, and which object is to be fixed. */
import { clip } from '../api/limits.ts';
import { CONFIG_STREAMS, POLICIES } from '../api/names.ts';
import type { ObjectRef } from '../api/object.ts';
import type { Result } from '../api/result.ts';
import type { Fault } from './release.ts';

export type FaultReason =
  | 'InputFailed'
  | 'DependencyUnsatisfied'
  | 'PolicyInvalid'
  | 'PolicyFailed'
  | 'PolicyConflict'
  | 'ParameterMissing'
  | 'TemplateFailed'
  | 'ConfigInvalid'
  | 'RuleInvalid'
  | 'RuleFailed'
  | 'FileInvalid'
  | 'SecretUnavailable'
  | 'SecretExposed'
  | 'StreamMissing'
  | 'LimitExceeded';

/** What a step of rendering gives: its result, or why the node is held. */
export type Outcome<T> = { ok: true; value: T } | { ok: false; fault: Fault };

export function held(by: ObjectRef, reason: FaultReason, message: string): { ok: false; fault: Fault } {
  return { ok: false, fault: { by, reason, message: clip(message) } };
}

export function streamRef(name: string): ObjectRef {
  return { kind: CONFIG_STREAMS.kind, name };
}

export function policyRef(name: string): ObjectRef {
  return { kind: POLICIES.kind, name };
}

export function errorOf(result: Result<unknown> | undefined): string | undefined {
  return result?.ok === false ? result.error : undefined;
}

/** The problems of a list in a spec, each under its field and index. */
export function problemsIn<T>(
  field: string,
  list: readonly T[] = [],
  check: (item: T) => string | undefined,
): string[] {
  return list.flatMap((item, i) => {
    const problem = check(item);
    return problem === undefined ? [] : [`${field}[${i}]: ${problem}`];
  });
}
