/** A ConfigStream's own `validations`, over the final config and the node. */
import type { StructuralSchema } from '../../api/crd.ts';
import type { Json } from '../../api/json.ts';
import type { NodeFacts } from '../../api/node.ts';
import { fail, ok, type Result } from '../../api/result.ts';
import { MAX_COST, MAX_COST_PER_NODE, Meter } from '../../cel/cost.ts';
import { compileProgram, type Program } from '../../cel/program.ts';
import { celTypeOf, celValueOf } from './cel-types.ts';
import { BOOL, DYN } from '../../cel/types.ts';
import { describeRule } from './crd-rules.ts';
import { byIdentity } from '../../api/maps.ts';
import { NODE_TYPE, nodeReadsOf, nodeVariable, type NodeReads } from './node-reads.ts';

export interface StreamRule {
  rule: string;
  message?: string;
}

export interface StreamRules {
  reads: NodeReads;
  readsNode: boolean;
  /** One message for each rule that fails. The config has its defaults already. */
  check(config: Json, node: NodeFacts): string[];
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
): Result<StreamRules> {
  const schema = configSchema?.properties || configSchema?.additionalProperties ? configSchema : undefined;
  const self = (schema && celTypeOf(schema)) ?? DYN;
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
    readsNode: reads.flat().length > 0,
    check: (config, node) => checks.flatMap((check) => check(config, node) ?? []),
  });
}
