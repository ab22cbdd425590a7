/**
 * Keeps a node's text from changing the structure of a file that no serialiser quotes. We don't know such a file's
 * syntax, so we can't escape for it: only characters that end no string, line, comment or block get in.
 */
import { isJsonObject, type Json } from '../../api/json.ts';
import type { NodeFacts } from '../../api/node.ts';
import type { NodeExpression } from '../../schema/rules/expression.ts';

/** With ": ", which would start a map in YAML. */
const SYNTAX = /[^\p{L}\p{M}\p{N} _.:/@+=,%~()-]|: /gu;

function syntaxIn(value: Json): string[] {
  if (typeof value === 'object' && value !== null) return Object.values(value).flatMap(syntaxIn);
  return typeof value === 'string' ? (value.match(SYNTAX) ?? []) : [];
}

function withoutSyntax(value: unknown): unknown {
  if (typeof value === 'string') return value.replace(SYNTAX, '_');
  if (Array.isArray(value)) return value.map(withoutSyntax);
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, withoutSyntax(member)]));
}

/**
 * The first piece of syntax in an expression's result that came from the node. Syntax that the template's author wrote
 * is allowed. To tell the two apart, the expression is evaluated again for a copy of the node that has no syntax.
 */
export function syntaxFromNode(
  result: Json,
  expression: NodeExpression,
  node: NodeFacts,
): string | undefined {
  const found = syntaxIn(result);
  if (found.length === 0) return undefined;
  const harmless = expression.reads.length === 0 ? node : (withoutSyntax(node) as NodeFacts);
  const again = expression.evaluate(harmless);
  const own = again.ok ? syntaxIn(again.value) : [];
  return found.find((piece, i) => piece !== own[i]);
}
