/** Evaluates a config's templates for a node, and puts the values in. */
import { nestsDeeperThan, weightOf, type Json, type JsonObject } from '../../api/json.ts';
import { MAX_NESTING, MAX_WEIGHT, TOO_DEEP, TOO_LARGE } from '../../api/limits.ts';
import type { NodeFacts } from '../../api/node.ts';
import { ok } from '../../api/result.ts';
import type { Steps } from '../../api/steps.ts';
import { kindOf, quoted } from '../../api/wording.ts';
import { MAX_COST, MAX_COST_PER_NODE, Meter } from '../../cel/cost.ts';
import { describePath } from '../../schema/problem.ts';
import { setField, type Copies } from '../config/field-path.ts';
import { held, type FaultReason, type Outcome } from '../fault.ts';
import type { Hole, Template } from './compile.ts';
import { syntaxFromNode } from './node-text.ts';
import { describeExpression } from './syntax.ts';

/** The value of each expression, by its source. */
export type Values = Map<string, Json>;

const TOO_COSTLY = `together the node's template expressions cost more than the limit of ${MAX_COST}: simplify them`;

function problemOf(
  value: Json,
  { expression }: Hole,
  template: Template,
  node: NodeFacts,
): string | undefined {
  if (typeof value === 'object') {
    if (!template.whole) return `${kindOf(value)} can't stand in text`;
    if (nestsDeeperThan(value, MAX_NESTING - template.path.length)) return `the result ${TOO_DEEP}`;
  }
  const syntax = template.unquoted ? syntaxFromNode(value, expression, node) : undefined;
  if (syntax === undefined) return undefined;
  const way = 'use data in JSON, YAML or TOML, where it is quoted';
  return `the node's text holds ${quoted(syntax)}, which could change the file's structure: ${way}`;
}

export function* evaluateTemplates(templates: readonly Template[], node: NodeFacts): Steps<Outcome<Values>> {
  const values: Values = new Map();
  let [weight, cost] = [0, 0];
  for (const template of templates) {
    const refuse = (reason: FaultReason, why: string): Outcome<Values> =>
      held(template.by, reason, `${describePath(template.path)}: ${why}`);
    for (const hole of template.parts) {
      if (typeof hole === 'string') continue;
      yield;
      const meter = new Meter(MAX_COST_PER_NODE);
      const known = values.get(hole.source);
      const result = known === undefined ? hole.expression.evaluate(node, meter) : ok(known);
      const problem = result.ok ? problemOf(result.value, hole, template, node) : result.error;
      if (!result.ok || problem !== undefined)
        return refuse('TemplateFailed', `${describeExpression(hole.source)}: ${problem}`);
      values.set(hole.source, result.value);
      cost += meter.spent;
      weight += weightOf(result.value);
      if (cost > MAX_COST) return refuse('LimitExceeded', TOO_COSTLY);
      if (weight > MAX_WEIGHT) return refuse('LimitExceeded', `the result is ${TOO_LARGE}`);
    }
  }
  return ok(values);
}

export function valueOfTemplate({ parts, whole }: Template, values: Values): Json {
  const filled = parts.map((part) => (typeof part === 'string' ? part : (values.get(part.source) ?? null)));
  return whole ? (filled[0] ?? null) : filled.map(String).join('');
}

export function fillTemplates(
  config: JsonObject,
  templates: readonly Template[],
  values: Values,
): JsonObject {
  const copies: Copies = new Set();
  return templates.reduce((filled, template) => {
    const next = setField(filled, template.path, valueOfTemplate(template, values), copies);
    if (!next.ok) throw new Error(`a template was found where no value can go: ${next.error}`);
    return next.value;
  }, config);
}
