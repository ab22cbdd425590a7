/** What the API server asks of a rule when it is written, but for its estimate of the cost. */
import type { StructuralSchema } from '../../api/crd.ts';
import { schemaAt } from '../fields.ts';
import type { Objections, Path } from '../problem.ts';
import { celTypeOf } from '../rules/cel-types.ts';
import { compiledRules, readsOldSelf, stepsOf, type CompiledRule } from '../rules/crd-rules.ts';

/** A later Kubernetes may have such a function, and the limits are ours. The rule is skipped, not refused. */
const MAY_BE_OURS = /^(unknown function|unknown name "math"|it is (longer|nested))/;

function* programs(schema: StructuralSchema): Generator<[Path, CompiledRule['test']]> {
  for (const [index, { test, message }] of compiledRules(schema).entries()) {
    yield [['x-kubernetes-validations', index, 'rule'], test];
    if (message) yield [['x-kubernetes-validations', index, 'messageExpression'], message];
  }
}

function* settingObjections(
  { source, test }: CompiledRule,
  schema: StructuralSchema,
  inList: boolean,
): Objections {
  const { rule, message = '', fieldPath = '', optionalOldSelf } = source;
  if (message !== '' && !/^\s*\S[^\n\r]*$/.test(message.trimEnd()))
    yield [['message'], 'must be one line of text'];
  if (message === '' && /[\n\r]/.test(rule.trim()))
    yield [['message'], 'is required for a rule of several lines'];
  const field = schemaAt(schema, stepsOf(fieldPath));
  if (!field || /^[^.[]|\[\d+\]$/.test(fieldPath))
    yield [['fieldPath'], "must lead to a field, as in .a['b.c']"];
  if (!test.ok) return;
  if (!readsOldSelf(test.value)) {
    if (optionalOldSelf !== undefined) yield [['optionalOldSelf'], 'is only for a rule that uses oldSelf'];
  } else if (inList)
    yield [['rule'], "can't use oldSelf inside a list, unless its x-kubernetes-list-type is map"];
}

/** `inList` is for a schema beneath a list whose items have no keys, and so no earlier value. */
export function* ruleObjections(schema: StructuralSchema, inList: boolean): Objections {
  const rules = compiledRules(schema);
  if (rules.length > 0 && !celTypeOf(schema))
    return yield [['x-kubernetes-validations'], 'need a value with a type'];
  for (const [path, program] of programs(schema)) {
    if (program.ok) for (const objection of program.value.objections) yield [path, objection];
    else if (!MAY_BE_OURS.test(program.error)) yield [path, program.error];
  }
  for (const [index, rule] of rules.entries()) {
    for (const [path, message] of settingObjections(rule, schema, inList)) {
      yield [['x-kubernetes-validations', index, ...path], message];
    }
  }
}

/** What only a later Kubernetes might take. */
export function* ruleWarnings(schema: StructuralSchema): Objections {
  for (const [path, program] of programs(schema)) {
    if (!program.ok && MAY_BE_OURS.test(program.error)) yield [path, `it is skipped: ${program.error}`];
    for (const name of program.ok ? program.value.extensions : []) {
      yield [path, `Kubernetes 1.34 refuses "${name}" in a new CRD`];
    }
  }
}
