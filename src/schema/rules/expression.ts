/** Templates' expressions, and the CEL variable `node`, which they share with a stream's rules. */
import { digest } from '../../api/go-json.ts';
import { getKey, isJsonObject, type Json } from '../../api/json.ts';
import { byIdentity } from '../../api/maps.ts';
import type { NodeFacts } from '../../api/node.ts';
import { ok, type Result } from '../../api/result.ts';
import { NANOS, parseQuantity } from '../../api/values/quantity.ts';
import { MAX_COST_PER_NODE, Meter } from '../../cel/cost.ts';
import { attempt, compileProgram, type Program } from '../../cel/program.ts';
import { toJson } from '../../cel/text.ts';
import { DYN, type Type } from '../../cel/types.ts';
import type { Value } from '../../cel/values.ts';
import { each, INTEGER, listOf, mapOf, object, TEXT } from '../shapes.ts';
import { celTypeOf, celValueOf } from './cel-types.ts';

/** Paths beneath `node`, such as `['labels', 'region']`. The empty path is the whole node. */
export type NodeReads = readonly (readonly string[])[];

function wholeUnits(quantity: string | undefined): bigint | undefined {
  const parsed = parseQuantity(quantity ?? '');
  return parsed.ok ? parsed.value.nanos / NANOS : undefined;
}

/** The value of `node`. A fact that the node lacks is absent, so reading it is an error. */
const nodeValue = byIdentity((node: NodeFacts): Json => {
  const { addresses = [], capacity } = node;
  const [cpu, memory] = [wholeUnits(capacity.cpu), wholeUnits(capacity.memory)];
  const facts = { ...node, addresses, cpu, memory };
  return Object.fromEntries(Object.entries(facts).filter(([, fact]) => fact !== undefined)) as Json;
});

/** Nodes with equal keys give equal results for expressions with these reads. */
export function nodeKey(reads: NodeReads, node: NodeFacts): string {
  const step = (value: Json | undefined, key: string): Json | undefined =>
    isJsonObject(value) ? getKey(value, key) : value;
  const values = reads.map((path) => path.reduce(step, nodeValue(node)));
  return values.length === 0 ? '' : digest(values, 64);
}

const NODE = object({
  ...each('name internalIP providerID', TEXT),
  ...each('labels annotations nodeInfo capacity', mapOf(TEXT)),
  ...each('cpu memory', INTEGER),
  addresses: listOf(object(each('type address', TEXT))),
});

export const NODE_TYPE: Type = celTypeOf(NODE) ?? DYN;

export function nodeVariable(node: NodeFacts): Value {
  return celValueOf(nodeValue(node), NODE);
}

export function nodeReadsOf({ reads }: Program): NodeReads {
  return reads.filter(([variable]) => variable === 'node').map((path) => path.slice(1));
}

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
