/**
 * Renders a release for one node after another: inputs, policies, templates, defaults, rules and serialisation.
 *
 * Work is shared at two levels. The nodes that match the same policies form a group, whose config is overridden
 * once. Those of a group whose expressions have the same values form a variant, which is serialised once.
 */
import { makeBundle } from '../api/bundle.ts';
import { digest } from '../api/go-json.ts';
import type { JsonObject } from '../api/json.ts';
import { WeakMemo } from '../api/maps.ts';
import type { NodeFacts } from '../api/node.ts';
import { describeRef } from '../api/object.ts';
import { ok, type Result } from '../api/result.ts';
import { compileExpression, type NodeExpression } from '../schema/rules/expression.ts';
import { nodeKey } from '../schema/rules/node-reads.ts';
import { compileStreamRules, type StreamRules } from '../schema/rules/stream-rules.ts';
import { conform, schemaOf } from './config/conform.ts';
import { editOf, type Draft } from './config/draft.ts';
import { held, streamRef, type Outcome } from './fault.ts';
import { filesOf } from './bundle/files.ts';
import { evaluateSlots, fillSlots, valueOfSlot, type Values } from './templates/fill.ts';
import { handlingOf } from './bundle/handling.ts';
import { override, type CheckedPolicy } from './override.ts';
import { policyProblems } from './policies/select.ts';
import type { Fault, Release, Rendered } from './release.ts';
import { compileTargetNodes } from './policies/target-nodes.ts';
import { findSlots, type Compile, type Slot } from './templates/compile.ts';

interface Overridden {
  draft: Draft;
  slots: Slot[];
}

interface Group {
  policies: readonly string[];
  overridden: Outcome<Overridden>;
  variants: WeakMemo<Outcome<Variant>>;
  refusals: WeakMemo<Rendered>;
}

interface Variant {
  /** What a node gets if it passes the stream's rules. */
  rendered: Rendered;
  /** What those rules see. */
  config: JsonObject;
  /** The failed rules' messages, by what the rules read of a node. */
  verdicts: WeakMemo<string[]>;
}

function groupOf(release: Release, policies: readonly CheckedPolicy[], compile: Compile): Group {
  const prepare = (): Outcome<Overridden> => {
    const draft = override(release, policies);
    if (!draft.ok) return draft;
    const slots = findSlots(release, draft.value, compile);
    return slots.ok ? ok({ draft: draft.value, slots: slots.value }) : slots;
  };
  const names = policies.map(({ name }) => name);
  return { policies: names, overridden: prepare(), variants: new WeakMemo(), refusals: new WeakMemo() };
}

function variantOf(
  release: Release,
  group: Group,
  { draft, slots }: Overridden,
  values: Values,
): Outcome<Variant> {
  const filled = slots.map((slot) =>
    editOf({ by: slot.by, via: 'template' }, slot.path, slot.text, valueOfSlot(slot, values)),
  );
  const { edits } = draft;
  const conformed = conform(release, fillSlots(draft.config, slots, values), edits);
  if (!conformed.ok) return conformed;
  const { config, defaults } = conformed.value;
  const files = filesOf(release, config, edits);
  if (!files.ok) return files;
  const rendered: Rendered = {
    ok: true,
    policies: group.policies,
    bundle: makeBundle(release.stream, files.value, handlingOf(release.settings)),
    overridden: draft.config,
    changes: [...edits, ...filled, ...defaults].map(({ change }) => change),
  };
  return ok({ rendered, config, verdicts: new WeakMemo() });
}

/** `keep` is given each memoised value that the node relies on. */
type Keep = <T extends object>(value: T) => T;

function renderNode(
  release: Release,
  rules: Result<StreamRules>,
  group: Group,
  node: NodeFacts,
  keep: Keep,
): Outcome<Rendered> {
  if (!rules.ok) return held(streamRef(release.stream), 'RuleInvalid', rules.error);
  if (!group.overridden.ok) return group.overridden;
  const overridden = group.overridden.value;
  const values = evaluateSlots(overridden.slots, node);
  if (!values.ok) return values;
  const key = values.value.size === 0 ? '' : digest([...values.value.values()], 64);
  const variant = keep(group.variants.get(key, () => variantOf(release, group, overridden, values.value)));
  if (!variant.ok) return variant;
  const { rendered, config, verdicts } = variant.value;
  const failed = keep(verdicts.get(nodeKey(rules.value.reads, node), () => rules.value.check(config, node)));
  if (failed.length === 0) return ok(rendered);
  const after = group.policies.length > 0 ? ` with ${group.policies.join(', ')}` : '';
  const message = `${describeRef(release.target)}${after} fails validations: ${failed.join('; ')}`;
  return held(streamRef(release.stream), 'RuleFailed', message);
}

function refusalOf({ policies, refusals }: Group, fault: Fault): Rendered {
  return refusals.get(`${describeRef(fault.by)} ${fault.message}`, () => ({ ok: false, policies, fault }));
}

/** Nodes with equal inputs get the very same object, which shares structure with the release: it is read-only. */
export function createRenderer(release: Release): (node: NodeFacts) => Rendered {
  const policies = (release.ephemeral ? [] : release.policies).map((policy, index) => ({
    ...policy,
    index,
    problems: policyProblems(policy),
    selects: compileTargetNodes(policy.spec.targetNodes).selects,
  }));
  const rules = compileStreamRules(release.settings?.validations ?? [], schemaOf(release));
  const expressions = new Map<string, Result<NodeExpression>>();
  const compile: Compile = (source) => {
    const compiled = expressions.get(source) ?? compileExpression(source);
    expressions.set(source, compiled);
    return compiled;
  };
  const groups = new WeakMemo<Group>();
  // The memos hold nothing alive: a node's facts do, and so does a result. When a node changes or leaves, what only
  // it used is collected.
  const inUse = new WeakMap<NodeFacts | Rendered, object[]>();

  return (node) => {
    const used: object[] = [];
    const keep: Keep = (value) => (used.push(value), value);
    const matching = policies.filter(({ selects }) => selects(node));
    const key = matching.map(({ index }) => index).join();
    const group = keep(groups.get(key, () => groupOf(release, matching, compile)));
    const outcome = renderNode(release, rules, group, node, keep);
    const rendered = keep(outcome.ok ? outcome.value : refusalOf(group, outcome.fault));
    inUse.set(node, used).set(rendered, used);
    return rendered;
  };
}
