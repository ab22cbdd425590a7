/**
 * Renders a release for one node after another: inputs, policies, templates, defaults, serialisation and rules.
 *
 * Nodes share work at three levels:
 * 1. Those that match the same policies form a group, whose config is overridden once.
 * 2. Those of a group that agree in all that its templates and rules read get one result.
 * 3. Those of a group whose expressions have the same values form a variant, which is serialised once.
 */
import { bundleBytes, makeBundle, type BundleFile } from '../api/bundle.ts';
import { needsOf } from '../api/features.ts';
import { digest } from '../api/go-json.ts';
import type { JsonObject } from '../api/json.ts';
import type { Handling } from '../api/kinds/handling.ts';
import { WeakMemo } from '../api/maps.ts';
import type { NodeFacts } from '../api/node.ts';
import { describeRef } from '../api/object.ts';
import { ok, type Result } from '../api/result.ts';
import type { Steps } from '../api/steps.ts';
import {
  compileExpression,
  nodeKey,
  type NodeExpression,
  type NodeReads,
} from '../schema/rules/expression.ts';
import type { StreamRules } from '../schema/rules/stream-rules.ts';
import { filesOf } from './bundle/files.ts';
import { handlingOf } from './bundle/handling.ts';
import { checkConfig, defaultEdits, withDefaults } from './config/conform.ts';
import { editOf, type Draft } from './config/draft.ts';
import { checkFileSchemas } from './config/file-schemas.ts';
import { held, streamRef, type Outcome } from './fault.ts';
import { override } from './override.ts';
import { withFields } from './parse/parsed-files.ts';
import { keyOfPolicy } from './policies/select.ts';
import { policiesOn } from './policies/target-nodes.ts';
import type { AppliedPolicy, Change, Fault, Release, Rendered } from './release.ts';
import { rulesOf } from './stream-problems.ts';
import { findTemplates, type Compile, type Template } from './templates/compile.ts';
import { evaluateTemplates, fillTemplates, valueOfTemplate, type Values } from './templates/fill.ts';

/** A config after inputs and policies, ready for its templates. */
interface Prepared {
  release: Release;
  policies: readonly string[];
  handling: Handling;
  rules: StreamRules;
  draft: Draft;
  templates: Template[];
  /** What the templates and the rules read of a node. */
  reads: NodeReads;
}

interface Group {
  policies: readonly string[];
  prepared: Outcome<Prepared>;
  results: WeakMemo<NodeResult>;
  variants: WeakMemo<Outcome<Variant>>;
  refusals: WeakMemo<Rendered>;
}

/** The memos are weak. A result names what it was made from, which keeps that in them for as long as a node has it. */
interface NodeResult {
  rendered: Rendered;
  group: Group;
  variant?: Outcome<Variant>;
}

interface Contents {
  /** What the stream's schemas and rules see. */
  config: JsonObject;
  files: BundleFile[];
}

/** The config with its templates filled, and with the edits of parsed files written into their text. */
function fill({ release, draft, templates }: Prepared, values: Values): Outcome<JsonObject> {
  const filled = fillTemplates(draft.config, templates, values);
  return draft.parsed?.write(filled, draft.edits, release.target) ?? ok(filled);
}

function contentsOf({ release, draft }: Prepared, filled: JsonObject): Outcome<Contents> {
  const config = withDefaults(release, filled);
  const files = filesOf(release, config, draft.edits);
  if (!files.ok) return files;
  const { validations, schemas } = release.settings ?? {};
  return ok({
    config: draft.parsed && (validations ?? schemas) ? withFields(config, filled) : config,
    files: files.value,
  });
}

function again<T>(outcome: Outcome<T>): T {
  if (!outcome.ok) throw new Error(`rendering again gave another result: ${outcome.fault.message}`);
  return outcome.value;
}

/**
 * What a node gets if it passes the stream's rules. Thousands of nodes may each have a variant of their own, so one
 * keeps its files in memory only once a second node shares it. Until then, it renders them again when they are read.
 */
class Variant {
  readonly rendered: Rendered;
  readonly #prepared: Prepared;
  readonly #values: Values;
  #firstNode?: string;
  #kept?: Contents;

  constructor(prepared: Prepared, values: Values, { files }: Contents) {
    [this.#prepared, this.#values] = [prepared, values];
    const { release, policies, handling } = prepared;
    const { name, stream, hash } = makeBundle(release.stream, files, handling);
    const bundle = withGetters({ name, stream, hash, handling }, this, OF_BUNDLE);
    const [bytes, needs] = [bundleBytes({ files }), needsOf({ files, handling })];
    this.rendered = withGetters({ ok: true as const, policies, bundle, bytes, needs }, this, OF_RENDERED);
  }

  get contents(): Contents {
    return this.#kept ?? again(contentsOf(this.#prepared, this.#filled()));
  }

  usedBy({ name }: NodeFacts): void {
    if ((this.#firstNode ??= name) !== name) this.#kept = this.contents;
  }

  #filled(): JsonObject {
    return again(fill(this.#prepared, this.#values));
  }

  get overridden(): JsonObject {
    const { draft } = this.#prepared;
    return draft.parsed?.standalone(draft.config, this.#filled()) ?? draft.config;
  }

  get changes(): Change[] {
    const { release, draft, templates } = this.#prepared;
    const filled = templates.map((template) =>
      editOf(
        { by: template.by, via: 'template' },
        template.path,
        template.text,
        valueOfTemplate(template, this.#values),
      ),
    );
    return [...draft.edits, ...filled, ...defaultEdits(release, this.#filled())].map(({ change }) => change);
  }
}

const VARIANT = Symbol('variant');

type Getter<V> = { enumerable: true; get(): V };

/** All variants share each getter. With a closure of its own, V8 would store each of their objects as a hash table. */
function getter<V>(read: (variant: Variant) => V): Getter<V> {
  return {
    enumerable: true,
    get(this: { [VARIANT]: Variant }): V {
      return read(this[VARIANT]);
    },
  };
}

const OF_BUNDLE = { files: getter(({ contents }) => contents.files) };
const OF_RENDERED = {
  overridden: getter(({ overridden }) => overridden),
  changes: getter(({ changes }) => changes),
};

function withGetters<T extends object, Read>(
  object: T,
  variant: Variant,
  getters: { [Key in keyof Read]: Getter<Read[Key]> },
): T & Read {
  return Object.defineProperties(object, { [VARIANT]: { value: variant }, ...getters }) as T & Read;
}

function* variantOf(prepared: Prepared, values: Values): Steps<Outcome<Variant>> {
  const { release, draft } = prepared;
  const filled = fill(prepared, values);
  if (!filled.ok) return filled;
  yield;
  const checked = yield* checkConfig(release, filled.value, draft.edits);
  if (!checked.ok) return checked;
  yield;
  const contents = contentsOf(prepared, filled.value);
  if (!contents.ok) return contents;
  const fits = yield* checkFileSchemas(release, contents.value.config, draft.edits);
  return fits.ok ? ok(new Variant(prepared, values, contents.value)) : fits;
}

function* prepare(
  release: Release,
  policies: readonly AppliedPolicy[],
  compile: Compile,
): Steps<Outcome<Prepared>> {
  const rules = rulesOf(release.settings, release);
  if (!rules.ok) return held(streamRef(release.stream), 'RuleInvalid', rules.error);
  const draft = yield* override(release, policies);
  if (!draft.ok) return draft;
  const templates = yield* findTemplates(release, draft.value, compile);
  if (!templates.ok) return templates;
  const holes = templates.value.flatMap(({ parts }) => parts.filter((part) => typeof part !== 'string'));
  const reads = [
    ...rules.value.reads,
    ...[...new Set(holes.map(({ expression }) => expression))].flatMap(({ reads }) => reads),
  ];
  return ok({
    release,
    policies: policies.map(({ name }) => name),
    handling: handlingOf(release, draft.value.config),
    rules: rules.value,
    draft: draft.value,
    templates: templates.value,
    reads: [...new Map(reads.map((path) => [JSON.stringify(path), path])).values()],
  });
}

function* checkRules(
  { release, rules, policies }: Prepared,
  variant: Variant,
  node: NodeFacts,
): Steps<Outcome<Rendered>> {
  const failed = release.settings?.validations?.length
    ? yield* rules.check(variant.contents.config, node)
    : [];
  if (failed.length === 0) return ok(variant.rendered);
  const after = policies.length > 0 ? ` with ${policies.join(', ')}` : '';
  const message = `${describeRef(release.target)}${after} fails validations: ${failed.join('; ')}`;
  return held(streamRef(release.stream), 'RuleFailed', message);
}

function* resultOf(group: Group, node: NodeFacts): Steps<NodeResult> {
  const { policies, prepared, variants, refusals } = group;
  const refuse = ({ fault }: { fault: Fault }, variant?: Outcome<Variant>): NodeResult => {
    const key = `${describeRef(fault.by)} ${fault.message}`;
    return {
      rendered: refusals.get(key) ?? refusals.set(key, { ok: false, policies, fault }),
      group,
      variant,
    };
  };
  if (!prepared.ok) return refuse(prepared);
  const values = yield* evaluateTemplates(prepared.value.templates, node);
  if (!values.ok) return refuse(values);
  const key = digest([...values.value.values()], 64);
  const variant = variants.get(key) ?? variants.set(key, yield* variantOf(prepared.value, values.value));
  if (!variant.ok) return refuse(variant, variant);
  const passed = yield* checkRules(prepared.value, variant.value, node);
  return passed.ok ? { rendered: passed.value, group, variant } : refuse(passed, variant);
}

/** `policies` stand in for the release's own. So two releases that differ in a policy share the work for other nodes. */
export type Renderer = (node: NodeFacts, policies?: readonly AppliedPolicy[]) => Steps<Rendered>;

/** Nodes with equal inputs get the very same object, which shares structure with the release: it is read-only. */
export function createRenderer(release: Release): Renderer {
  const expressions = new Map<string, Result<NodeExpression>>();
  const compile: Compile = (source) => {
    const compiled = expressions.get(source) ?? compileExpression(source);
    expressions.set(source, compiled);
    return compiled;
  };
  function* groupOf(policies: readonly AppliedPolicy[]): Steps<Group> {
    return {
      policies: policies.map(({ name }) => name),
      prepared: yield* prepare(release, policies, compile),
      results: new WeakMemo(),
      variants: new WeakMemo(),
      refusals: new WeakMemo(),
    };
  }
  const groups = new WeakMemo<Group>();
  const inUse = new WeakMap<NodeFacts | Rendered, NodeResult>();

  return function* (node, policies = release.policies) {
    const matching = release.ephemeral ? [] : policiesOn(node, policies);
    const groupKey = matching.map(keyOfPolicy).join();
    const group = groups.get(groupKey) ?? groups.set(groupKey, yield* groupOf(matching));
    const key = group.prepared.ok ? nodeKey(group.prepared.value.reads, node) : '';
    const result = group.results.get(key) ?? group.results.set(key, yield* resultOf(group, node));
    if (result.variant?.ok) result.variant.value.usedBy(node);
    inUse.set(node, result).set(result.rendered, result);
    return result.rendered;
  };
}
