/** Puts a target's releases together: a revision, with the policies, input values and handling that apply. */
import { digest, digestOf } from '../../api/go-json.ts';
import type { JsonObject } from '../../api/json.ts';
import type { ConfigStreamSpec, Unsatisfied } from '../../api/kinds/config-stream.ts';
import { byIdentity } from '../../api/maps.ts';
import type { NodeFacts } from '../../api/node.ts';
import { describeRef } from '../../api/object.ts';
import { streamRef } from '../../render/fault.ts';
import { resolveOutputs } from '../../render/inputs/outputs.ts';
import { fetchSchemas, withSchemas } from '../../render/inputs/schemas.ts';
import { policiesFor } from '../../render/policies/select.ts';
import type { AppliedPolicy, Fault, ReleaseContext, Rendered, StreamSettings } from '../../render/release.ts';
import { createRenderer, type Renderer } from '../../render/renderer.ts';
import { streamProblems } from '../../render/stream-problems.ts';
import { budgetOf } from '../../rollout/budget.ts';
import type { Memo } from '../memo.ts';
import type { StreamInput } from '../stream-input.ts';
import type { ReleasePlan, TargetPlan } from '../types.ts';
import type { RecordedRelease } from './record.ts';

/** What the ConfigStream gives to each of the stream's releases. */
export interface StreamShare {
  settings?: StreamSettings;
  inputs: JsonObject;
  problems: string[];
  warnings: string[];
  unsatisfied: Unsatisfied[];
}

const NO_SPEC: ConfigStreamSpec = {};

const settingsOf = byIdentity((spec: ConfigStreamSpec): StreamSettings => {
  const { rollout, consumerNamespaces, dataOutputs, ...settings } = spec;
  return settings;
});

export function streamShareOf(
  { configStream, typed, schema, snapshot }: StreamInput,
  memo: Memo,
): StreamShare {
  const overridable = configStream !== undefined || (typed && snapshot.policies.length > 0);
  if (!overridable) return { inputs: {}, problems: [], warnings: [], unsatisfied: [] };
  const given = configStream?.spec ?? NO_SPEC;
  const { fetched, unsatisfied: missing } = fetchSchemas(given, snapshot.lookup);
  const versions = [...fetched].map(([file, one]) => `${file} ${digestOf(one)}`);
  const spec = memo.get(`spec ${digestOf(given)} ${versions.join()}`, () => withSchemas(given, fetched));
  const key = `problems ${digestOf(spec)} ${schema && digestOf(schema)}`;
  const { problems, warnings } = memo.get(key, () => streamProblems(spec, { typed, schema }));
  const movable = budgetOf(spec)?.movable;
  const unmovable = movable && !movable.ok ? [`spec.rollout.nodeLabelSelector: ${movable.error}`] : [];
  const { values, unsatisfied } = resolveOutputs(spec, snapshot.lookup);
  const all = [...new Set([...problems, ...unmovable])];
  return {
    settings: configStream && settingsOf(spec),
    inputs: values,
    problems: all,
    warnings,
    unsatisfied: [...unsatisfied, ...missing],
  };
}

/** What keeps the stream's releases from being worked out. An ephemeral target needs no inputs. */
export function streamFault(
  stream: string,
  share: Pick<StreamShare, 'problems' | 'unsatisfied'>,
  ephemeral = false,
): Fault | undefined {
  const by = streamRef(stream);
  if (share.problems.length > 0) return { by, reason: 'InvalidStream', message: share.problems.join('; ') };
  if (ephemeral || share.unsatisfied.length === 0) return undefined;
  return {
    by,
    reason: 'DependencyUnsatisfied',
    message: share.unsatisfied.map(({ reason }) => reason).join('; '),
  };
}

export function contextOf(
  { object }: TargetPlan,
  ephemeral: boolean,
  input: StreamInput,
  share: StreamShare,
): ReleaseContext {
  const { settings, inputs } = share;
  if (ephemeral) return { settings, policies: [], inputs: {}, ephemeral };
  return {
    settings,
    policies: policiesFor({ ...object, stream: input.name }, input.snapshot.policies),
    inputs,
  };
}

export function identify(uid: string, configHash: string, context: ReleaseContext): RecordedRelease {
  const { settings, policies, inputs, ephemeral = false } = context;
  // A policy's labels matter only to another's conflictsWith, and GitOps tools change labels freely.
  const labelled = policies.some(({ spec }) => spec.conflictsWith?.length);
  const applied = policies.map(({ name, labels, spec }) => [name, digestOf(spec), labelled && labels]);
  const base = digest([uid, configHash, settings && digestOf(settings), applied, ephemeral], 16);
  return { id: digest([base, inputs], 16), base, configHash };
}

export function failing(fault: Fault): () => Rendered {
  const rendered: Rendered = { ok: false, fault, policies: [] };
  return () => rendered;
}

/** It outlives the plan, so it must not close over one. */
function renderWith(
  renderer: Renderer,
  policies: readonly AppliedPolicy[],
  memo: Memo,
): ReleasePlan['render'] {
  return memo.resumable((node: NodeFacts) => renderer(node, policies));
}

export interface ReleaseParts {
  identity: RecordedRelease;
  context?: ReleaseContext;
  /** Why there is no context. */
  fault?: Fault;
  ephemeral: boolean;
}

export function releasePlanOf(
  target: TargetPlan,
  parts: ReleaseParts,
  input: StreamInput,
  memo: Memo,
): ReleasePlan {
  const { identity, context, fault, ephemeral } = parts;
  const { id, base, configHash, partsId } = identity;
  const revision = target.revisions.find((candidate) => candidate.configHash === configHash);
  const source = {
    ...target.ref,
    uid: target.uid,
    revision: revision?.number ?? 0,
    configHash,
    ephemeral: ephemeral || undefined,
  };
  if (!context || !revision) {
    const message = `revision ${configHash} of ${describeRef(target.ref)} was deleted: apply a valid spec`;
    const render = failing(fault ?? { by: target.ref, reason: 'RevisionMissing', message });
    return { id, base, configHash, partsId, source, render };
  }
  const { name: stream, typed, schema } = input;
  const { settings, inputs, policies } = context;
  const digests = [settings, inputs, schema].map((part) => part && digestOf(part));
  const key = `renderer ${target.uid} ${configHash} ${context.ephemeral} ${digests.join()}`;
  const renderer = memo.get(key, () => {
    memo.checkpoint();
    const config = revision.config();
    return createRenderer({ ...context, policies: [], stream, target: target.ref, typed, schema, config });
  });
  const render = memo.get(`${key} ${partsId ?? id}`, () => renderWith(renderer, policies, memo));
  return { id, base, configHash, partsId, source, context, render };
}
