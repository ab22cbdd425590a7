/** Puts a target's releases together: a revision, with the policies, input values and handling that apply. */
import { digest, digestOf, digestText, goJson } from '../../api/go-json.ts';
import type { JsonObject } from '../../api/json.ts';
import type { ConfigStreamSpec, Unsatisfied } from '../../api/kinds/config-stream.ts';
import type { NodeOverridePolicy } from '../../api/kinds/node-override-policy.ts';
import { byIdentity } from '../../api/maps.ts';
import type { NodeFacts } from '../../api/node.ts';
import { describeRef, type ObjectRef } from '../../api/object.ts';
import { streamRef } from '../../render/fault.ts';
import { resolveOutputs } from '../../render/inputs/outputs.ts';
import { fetchSchemas, withSchemas } from '../../render/inputs/schemas.ts';
import { appliedOf, isForStream, keyOfPolicy, policySelector } from '../../render/policies/select.ts';
import type {
  AppliedPolicy,
  Fault,
  ReleaseContext,
  Rendered,
  Selection,
  StreamSettings,
} from '../../render/release.ts';
import { createRenderer, type Renderer } from '../../render/renderer.ts';
import { streamProblems } from '../../render/stream-problems.ts';
import { configIn } from '../../resolve/katalyst-status.ts';
import type { Memo } from '../memo.ts';
import { orderProblems } from '../order-problems.ts';
import type { StreamInput } from '../stream-input.ts';
import type { ReleasePlan, TargetPlan } from '../types.ts';
import type { RecordedRelease } from './record.ts';

/** What the ConfigStream and the policies give to each of the stream's releases. */
export interface StreamShare {
  settings?: StreamSettings;
  inputs: JsonObject;
  policiesFor: (target: ObjectRef, selection: Selection) => AppliedPolicy[];
  problems: string[];
  warnings: string[];
  unsatisfied: Unsatisfied[];
}

const NO_SPEC: ConfigStreamSpec = {};
const NO_POLICIES: AppliedPolicy[] = [];

const settingsOf = byIdentity((spec: ConfigStreamSpec): StreamSettings => {
  const { rollout, dependsOn, consumerNamespaces, dataOutputs, ...settings } = spec;
  return settings;
});

export function streamShareOf(input: StreamInput, memo: Memo): StreamShare {
  const { configStream, typed, schema, snapshot } = input;
  const policiesFor = policiesOf(input, memo);
  const overridable = configStream !== undefined || (typed && snapshot.policies.length > 0);
  if (!overridable) return { inputs: {}, policiesFor, problems: [], warnings: [], unsatisfied: [] };
  const given = configStream?.spec ?? NO_SPEC;
  const { fetched, unsatisfied: missing } = fetchSchemas(given, snapshot.lookup);
  const versions = [...fetched].map(([file, one]) => `${file} ${digestOf(one)}`);
  const spec = memo.get(`spec ${digestOf(given)} ${versions.join()}`, () => withSchemas(given, fetched));
  const key = `problems ${digestOf(spec)} ${schema && digestOf(schema)}`;
  const { problems, warnings } = memo.step(key, () => streamProblems(spec, { typed, schema }));
  const { values, unsatisfied } = resolveOutputs(spec, snapshot.lookup);
  const all = [...new Set([...problems, ...orderProblems(input)])];
  return {
    settings: configStream && settingsOf(spec),
    inputs: values,
    policiesFor,
    problems: all,
    warnings,
    unsatisfied: [...unsatisfied, ...missing],
  };
}

/** What keeps the stream's releases from being worked out. An ephemeral target needs no inputs, and nor does a pinned release. */
export function streamFault(
  stream: string,
  share: Pick<StreamShare, 'problems' | 'unsatisfied'>,
  needsNoInputs = false,
): Fault | undefined {
  const by = streamRef(stream);
  if (share.problems.length > 0) return { by, reason: 'InvalidStream', message: share.problems.join('; ') };
  if (needsNoInputs || share.unsatisfied.length === 0) return undefined;
  return {
    by,
    reason: 'DependencyUnsatisfied',
    message: share.unsatisfied.map(({ reason }) => reason).join('; '),
  };
}

function policiesOf({ name, snapshot }: StreamInput, memo: Memo): StreamShare['policiesFor'] {
  const own = snapshot.policies
    .filter((policy) => isForStream(policy, name))
    .map(
      memo.stepEach('policy', (object: NodeOverridePolicy) => {
        const policy = appliedOf(object);
        return { policy, key: keyOfPolicy(policy) };
      }),
    );
  const key = `policies ${digestText(own.map((one) => one.key).join(), 16)}`;
  const select = memo.get(key, () => policySelector(own.map(({ policy }) => policy)));
  return (ref, selection) => {
    const target = { ...ref, ...selection };
    return own.length === 0 ? NO_POLICIES : memo.step(`${key} ${goJson(target)}`, () => select(target));
  };
}

export function contextOf(
  { object, ref }: TargetPlan,
  ephemeral: boolean,
  share: StreamShare,
): ReleaseContext {
  const { settings, inputs } = share;
  if (ephemeral) return { settings, policies: [], inputs: {}, ephemeral };
  const selection = { apiVersion: object.apiVersion, labels: object.metadata.labels };
  return { settings, policies: share.policiesFor(ref, selection), selection, inputs };
}

/** Most targets have the same list as the one before. A stream may have thousands of lists, so only one is kept. */
let latest = { policies: NO_POLICIES, text: '[]' };

function textOf(policies: AppliedPolicy[]): string {
  if (latest.policies === policies) return latest.text;
  // A policy's labels matter only to another's conflictsWith, and GitOps tools change labels freely.
  const labelled = policies.some(({ spec }) => spec.conflictsWith?.length);
  const text = goJson(policies.map(({ name, labels, spec }) => [name, digestOf(spec), labelled && labels]));
  return (latest = { policies, text }).text;
}

/** `base` is the digest of a list, as version 0.1.0 computed it. Its text is put together here only to save time. */
export function identify(uid: string, configHash: string, context: ReleaseContext): RecordedRelease {
  const { settings, policies, inputs, secrets, ephemeral = false } = context;
  // Unlike an input, a secret is part of `base`: a corrected password must end the halt that it caused.
  const head = [uid, configHash, settings && digestOf(settings), ...(secrets ? [secrets] : [])].map(goJson);
  const base = digestText(`[${head.join()},${textOf(policies)},${ephemeral}]`, 16);
  return { id: digest([base, inputs], 16), base, configHash };
}

const policiesKey = byIdentity((policies: AppliedPolicy[]) =>
  digestText(policies.map(keyOfPolicy).join(), 16),
);

/** Stands for all of a release but its policies. */
export function keyOfParts(
  uid: string,
  configHash: string,
  { settings, inputs, secrets, ephemeral }: ReleaseContext,
): string {
  return `${uid} ${configHash} ${settings && digestOf(settings)} ${digestOf(inputs)} ${secrets && digestOf(secrets)} ${ephemeral}`;
}

export function identifyOnce(
  uid: string,
  configHash: string,
  context: ReleaseContext,
  memo: Memo,
): RecordedRelease {
  const key = `identity ${keyOfParts(uid, configHash, context)} ${policiesKey(context.policies)}`;
  return memo.step(key, () => identify(uid, configHash, context));
}

/** The identity that `parts` have when they continue the release `id`. */
export function continuing(id: string, parts: RecordedRelease): RecordedRelease {
  return { ...parts, id, partsId: parts.id === id ? undefined : parts.id };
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
  const key = `renderer ${keyOfParts(target.uid, configHash, context)} ${schema && digestOf(schema)}`;
  const renderer = memo.step(key, () =>
    createRenderer({
      ...context,
      policies: [],
      stream,
      target: target.ref,
      typed,
      schema,
      config: configIn(revision.config(), target.object),
    }),
  );
  const render = memo.get(`${key} ${partsId ?? id}`, () => renderWith(renderer, context.policies, memo));
  return { id, base, configHash, partsId, source, context, render };
}
