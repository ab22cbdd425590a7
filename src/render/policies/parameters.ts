/** Parameters: the fields that a stream's owner has named for policies to set. */
import { parseFieldPath } from '../../api/field-path.ts';
import type { Json } from '../../api/json.ts';
import { parseJson } from '../../api/json-text.ts';
import type { Parameter } from '../../api/kinds/config-stream.ts';
import { listExamples } from '../../api/limits.ts';
import { fail, ok, type Result } from '../../api/result.ts';
import type { Steps } from '../../api/steps.ts';
import { kindOf, quoted } from '../../api/wording.ts';
import type { Draft } from '../config/draft.ts';
import { getField } from '../config/field-path.ts';
import { held, policyRef, streamRef, type Outcome } from '../fault.ts';
import type { AppliedPolicy, Release } from '../release.ts';
import { isTemplated } from '../templates/compile.ts';
import { isWholeExpression } from '../templates/syntax.ts';

/**
 * Converts a value to the type of the field that it replaces, if nothing can be lost. A fraction doesn't become text,
 * because YAML has already read a version such as 1.10 as the number 1.1.
 */
function asTypeOf(existing: Json, value: Json): Result<Json> {
  const wanted = kindOf(existing);
  if (existing === null || kindOf(value) === wanted) return ok(value);
  if (typeof value === 'string') {
    if (wanted === 'a boolean' && /^(true|false)$/.test(value)) return ok(value === 'true');
    if (wanted === 'a number' && /^-?(0|[1-9]\d{0,18})(\.\d+)?$/.test(value))
      return ok(parseJson(value) as Json);
  } else if (wanted === 'a string' && typeof value !== 'object') {
    if (typeof value !== 'number' || Number.isSafeInteger(value)) return ok(String(value));
  }
  return fail(`it is ${wanted}, and the value is ${kindOf(value)}`);
}

function unknownParameter(name: string, { stream, settings }: Release): string {
  const known = (settings?.parameters ?? []).map((parameter) => parameter.name);
  const hint = known.length > 0 ? `it has ${listExamples(known)}` : "declare it in the stream's ConfigStream";
  return `the stream ${stream} has no parameter ${quoted(name)}: ${hint}`;
}

export function* applyParameters(
  draft: Draft,
  policy: AppliedPolicy,
  release: Release,
): Steps<Outcome<void>> {
  const by = policyRef(policy.name);
  for (const [i, { name, value }] of (policy.spec.parameterValues ?? []).entries()) {
    const refuse = (why: string): Outcome<void> => held(by, 'PolicyFailed', `parameterValues[${i}]: ${why}`);
    const parameter = release.settings?.parameters?.find((candidate) => candidate.name === name);
    if (!parameter) return refuse(unknownParameter(name, release));
    for (const text of parameter.fieldPaths) {
      yield;
      const path = parseFieldPath(text);
      if (!path.ok)
        return held(streamRef(release.stream), 'ConfigInvalid', `parameter ${name}: ${path.error}`);
      const existing = getField(draft.config, path.value) ?? null;
      // An expression's type is known only once it is evaluated for a node.
      const untyped =
        isTemplated(release, draft.config, path.value) && [existing, value].some(isWholeExpression);
      const typed = untyped ? ok(value) : asTypeOf(existing, value);
      const problem = typed.ok
        ? draft.set(path.value, typed.value, { by, via: `parameter ${name}` })
        : typed.error;
      if (problem !== undefined) return refuse(`${name} can't set ${text}: ${problem}`);
    }
  }
  return ok(undefined);
}

/** The first required parameter that none of a node's policies sets. */
export function missingParameter(
  release: Release,
  policies: readonly AppliedPolicy[],
): Parameter | undefined {
  const given = new Set(policies.flatMap(({ spec }) => spec.parameterValues ?? []).map(({ name }) => name));
  return release.settings?.parameters?.find(({ name, required }) => required && !given.has(name));
}
