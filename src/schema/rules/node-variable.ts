/** The CEL variable `node`, which templates and a stream's rules share. */
import type { NodeFacts } from '../../api/node.ts';
import type { Program } from '../../cel/program.ts';
import { celTypeOf, celValueOf } from './cel-types.ts';
import { DYN, type Type } from '../../cel/types.ts';
import type { Value } from '../../cel/values.ts';
import { nodeValue, type NodeReads } from './node-reads.ts';
import { each, INTEGER, mapOf, object, TEXT } from '../shapes.ts';

const NODE = object({
  ...each('name internalIP providerID', TEXT),
  ...each('labels annotations nodeInfo capacity', mapOf(TEXT)),
  ...each('cpu memory', INTEGER),
});

export const NODE_TYPE: Type = celTypeOf(NODE) ?? DYN;

export function nodeVariable(node: NodeFacts): Value {
  return celValueOf(nodeValue(node), NODE);
}

export function nodeReadsOf({ reads }: Program): NodeReads {
  return reads.filter(([variable]) => variable === 'node').map((path) => path.slice(1));
}
