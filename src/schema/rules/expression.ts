import type { Json } from '../../api/json.ts';
import type { NodeFacts } from '../../api/node.ts';
import { ok, type Result } from '../../api/result.ts';
import { MAX_COST_PER_NODE, Meter } from '../../cel/cost.ts';
import { attempt, compileProgram } from '../../cel/program.ts';
import { toJson } from '../../cel/text.ts';
import { NODE_TYPE, nodeReadsOf, nodeVariable, type NodeReads } from './node-reads.ts';

export interface NodeExpression {
  reads: NodeReads;
  evaluate(node: NodeFacts, meter?: Meter): Result<Json>;
}

/** Type-checks a template's expression: the text between `${{` and `}}`. */
export function compileExpression(text: string): Result<NodeExpression> {
  const program = compileProgram(text, { node: NODE_TYPE });
  if (!program.ok) return program;
  return ok({
    reads: nodeReadsOf(program.value),
    evaluate(node, meter = new Meter(MAX_COST_PER_NODE)) {
      const result = program.value.run({ node: nodeVariable(node) }, { meter });
      return result.ok ? attempt(() => toJson(result.value, meter)) : result;
    },
  });
}
