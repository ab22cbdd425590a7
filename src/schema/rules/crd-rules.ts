/** A schema's `x-kubernetes-validations`, run as the API server runs them on a new object. */
import type { StructuralSchema, ValidationRule } from '../../api/crd.ts';
import type { Json } from '../../api/json.ts';
import { clip } from '../../api/limits.ts';
import { byIdentity } from '../../api/maps.ts';
import { ok, type Result } from '../../api/result.ts';
import type { Steps } from '../../api/steps.ts';
import { MAX_COST, Meter } from '../../cel/cost.ts';
import { compileProgram, type Program } from '../../cel/program.ts';
import { BOOL, DYN, optionalOf, STRING, type Type } from '../../cel/types.ts';
import { NONE, type Value } from '../../cel/values.ts';
import { children, valuesSchema } from '../fields.ts';
import type { FieldProblem, Path } from '../problem.ts';
import { celTypeOf, celValueOf } from './cel-types.ts';

/** What all the rules of one object may cost together. */
const MAX_TOTAL_COST = 10 * MAX_COST;

export interface CompiledRule {
  source: ValidationRule;
  /** Or why it can't be run. */
  test: Result<Program>;
  message?: Result<Program>;
}

export const compiledRules = byIdentity((schema: StructuralSchema): CompiledRule[] =>
  (schema['x-kubernetes-validations'] ?? []).map((source) => {
    const self = celTypeOf(schema) ?? DYN;
    const variables: Record<string, Type> = {
      self,
      oldSelf: source.optionalOldSelf ? optionalOf(self) : self,
    };
    const { rule, messageExpression } = source;
    return {
      source,
      test: compileProgram(rule, variables, BOOL),
      message: messageExpression ? compileProgram(messageExpression, variables, STRING) : undefined,
    };
  }),
);

const hasRules: (schema: StructuralSchema) => boolean = byIdentity(
  (schema) =>
    schema['x-kubernetes-validations'] !== undefined ||
    [schema.items, valuesSchema(schema), ...Object.values(schema.properties ?? {})].some(
      (inner) => inner !== undefined && hasRules(inner),
    ),
);

export function describeRule(rule: string): string {
  return clip(rule.trim().replace(/\s+/g, ' '), 200);
}

/** The steps of a rule's `fieldPath`, such as `.limits['a.b']`. */
export function stepsOf(fieldPath = ''): string[] {
  const steps = fieldPath.matchAll(/\.([^.[]+)|\['((?:[^'\\]|\\.)*)'\]/g);
  return [...steps].map(([, plain, quoted = '']) => plain ?? quoted.replace(/\\(.)/g, '$1'));
}

export function readsOldSelf({ reads }: Program): boolean {
  return reads.some(([name]) => name === 'oldSelf');
}

/** A rule's program, or why the rule is skipped. */
export function runnable({ source, test }: CompiledRule): Result<Program> {
  const needsOld = test.ok && !source.optionalOldSelf && readsOldSelf(test.value);
  return needsOld ? { ok: false, error: 'it needs oldSelf, the stored object' } : test;
}

export function* checkRules(
  root: Json,
  rootSchema: StructuralSchema,
): Steps<{ problems: FieldProblem[]; warnings: FieldProblem[] }> {
  const problems: FieldProblem[] = [];
  const skipped = new Map<CompiledRule, FieldProblem>();
  let remaining = MAX_TOTAL_COST;

  function evaluate(program: Program, self: Value): Result<Value> {
    const meter = new Meter(Math.min(MAX_COST, remaining));
    const result = program.run({ self, oldSelf: NONE }, { meter, asServer: true });
    // As on the server, the first rule that is cut off ends the checks.
    remaining = meter.exhausted ? -1 : remaining - meter.spent;
    return result;
  }

  function apply(rule: CompiledRule, self: Value, path: Path): void {
    const name = describeRule(rule.source.rule);
    const test = runnable(rule);
    if (!test.ok) {
      if (!skipped.has(rule)) skipped.set(rule, { path, message: `skipped the rule ${name}: ${test.error}` });
      return;
    }
    const verdict = evaluate(test.value, self);
    if (!verdict.ok) problems.push({ path, message: `the rule ${name} failed: ${verdict.error}` });
    else if (verdict.value !== true) {
      const computed = rule.message?.ok ? evaluate(rule.message.value, self) : ok('');
      const text = computed.ok && typeof computed.value === 'string' ? computed.value.trim() : '';
      const message = (!text.includes('\n') && text) || rule.source.message?.trim() || `failed rule: ${name}`;
      problems.push({ path: [...path, ...stepsOf(rule.source.fieldPath)], message: clip(message) });
    }
  }

  function* visit(value: Json, schema: StructuralSchema, path: Path): Steps<void> {
    if (value === null || !hasRules(schema)) return;
    for (const rule of compiledRules(schema)) {
      if (remaining >= 0) apply(rule, celValueOf(value, schema), path);
      yield;
    }
    for (const [step, child, inner] of children(value, schema)) yield* visit(child, inner, [...path, step]);
  }

  yield* visit(root, rootSchema, []);
  return { problems, warnings: [...skipped.values()] };
}
