/** A ConfigStream's own `validations`, over the final config and the node. */
import type { StructuralSchema } from '../../api/crd.ts';
import type { Json } from '../../api/json.ts';
import { byIdentity } from '../../api/maps.ts';
import type { NodeFacts } from '../../api/node.ts';
import { fail, ok, type Result } from '../../api/result.ts';
import type { Steps } from '../../api/steps.ts';
import { MAX_COST, MAX_COST_PER_NODE, Meter } from '../../cel/cost.ts';
import { compileProgram, type Program } from '../../cel/program.ts';
import { BOOL, DYN } from '../../cel/types.ts';
import { withFileTypes } from '../file-schema.ts';
import { celTypeOf, celValueOf } from './cel-types.ts';
import { describeRule } from './crd-rules.ts';
import { NODE_TYPE, nodeReadsOf, nodeVariable, type NodeReads } from './expression.ts';

/** They are compiled in one go, which must not hold the controller up. */
const MAX_RULES_LENGTH = 65_536;

export interface StreamRule {
  rule: string;
  message?: string;
}

export interface StreamRules {
  reads: NodeReads;
  /** One message for each rule that fails. The config has its defaults already. */
  check(config: Json, node: NodeFacts): Steps<string[]>;
}

type Check = (config: Json, node: NodeFacts) => string | undefined;

function checkOf({ rule, message }: StreamRule, program: Program, schema?: StructuralSchema): Check {
  const judge = (config: Json, node?: NodeFacts): string | undefined => {
    const variables = { self: celValueOf(config, schema), node: node ? nodeVariable(node) : null };
    const verdict = program.run(variables, { meter: new Meter(node ? MAX_COST_PER_NODE : MAX_COST) });
    if (!verdict.ok) return `the rule ${describeRule(rule)} failed: ${verdict.error}`;
    return verdict.value === true ? undefined : message?.trim() || `failed rule: ${describeRule(rule)}`;
  };
  if (nodeReadsOf(program).length > 0) return judge;
  const judgeOnce = byIdentity((config: object) => judge(config as Json));
  return (config) => (typeof config === 'object' && config !== null ? judgeOnce(config) : judge(config));
}

/** Type-checks the rules. Where the schema says nothing of the config's fields, `self` is `dyn`. */
export function compileStreamRules(
  validations: readonly StreamRule[],
  configSchema: StructuralSchema | undefined,
  fileSchemas: Readonly<Record<string, object>> = {},
): Result<StreamRules> {
  if (validations.reduce((sum, { rule }) => sum + rule.length, 0) > MAX_RULES_LENGTH)
    return fail(
      `validations: together the rules are longer than the limit of ${MAX_RULES_LENGTH} characters`,
    );
  const schema = configSchema?.properties || configSchema?.additionalProperties ? configSchema : undefined;
  const self = withFileTypes((schema && celTypeOf(schema)) ?? DYN, fileSchemas);
  const checks: Check[] = [];
  const reads: NodeReads[] = [];
  for (const [index, validation] of validations.entries()) {
    const program = compileProgram(validation.rule, { self, node: NODE_TYPE }, BOOL);
    if (!program.ok) return fail(`validations[${index}].rule: ${program.error}`);
    checks.push(checkOf(validation, program.value, schema));
    reads.push(nodeReadsOf(program.value));
  }
  return ok({
    reads: reads.flat(),
    *check(config, node) {
      const failures: string[] = [];
      for (const check of checks) {
        yield;
        const failure = check(config, node);
        if (failure !== undefined) failures.push(failure);
      }
      return failures;
    },
  });
}
