/** Builds and writes the ephemeral target that overrides one node in one stream. */
import { formatDuration } from '../../api/duration.ts';
import { digest } from '../../api/go-json.ts';
import { isJsonObject, type JsonObject } from '../../api/json.ts';
import type { TargetObject } from '../../api/kinds/target.ts';
import { GROUP } from '../../api/names.ts';
import { apiVersionOf, createdAt, describeRef, timestamp } from '../../api/object.ts';
import { hashedName } from '../../api/packed.ts';
import type { TargetPlan } from '../../desired/types.ts';
import { typeOf } from '../../fleet/model/fleet.ts';
import type { KubeClient } from '../../kube/client.ts';
import { hasCode, isAlreadyExists } from '../../kube/errors.ts';
import type { NodePlan, StreamPlan } from '../../plan/types.ts';
import { expiryOf, readSpec } from '../../resolve/target-spec.ts';

/** Marks the targets that `kcc override` made, and so may edit and delete. */
const OVERRIDE_LABEL = `${GROUP}/override`;
const DEFAULT_DURATION_MS = 30 * 60_000;

export interface Draft {
  node: string;
  object: TargetObject;
  /** Whether it stands in the cluster already. */
  exists: boolean;
}

/** The live target that names the node. Another one would make both invalid, so one that isn't ours is refused. */
export function overrideOf(stream: StreamPlan, node: string): TargetPlan | undefined {
  const naming = stream.targets.filter(({ object, expired, deleted }) => {
    const spec = readSpec(object.spec ?? {});
    const placement = spec.ok ? spec.value.placement : undefined;
    return !expired && !deleted && placement?.kind === 'named' && placement.nodeNames.has(node);
  });
  const foreign = naming.find(({ object }) => !object.metadata.labels?.[OVERRIDE_LABEL]);
  if (!foreign) return naming[0];
  throw new Error(
    `${describeRef(foreign.ref)} names ${node}, and kcc override didn't make it: edit or delete that`,
  );
}

/** The same on every run, so that of two runs at once the second fails. An ended one may linger under it. */
function freeName({ name: stream, targets }: StreamPlan, node: string): string {
  for (let turn = 0; ; turn++) {
    const name = hashedName(`override-${node}`, digest([stream, node, turn], 6));
    if (!targets.some(({ ref }) => ref.name === name)) return name;
  }
}

function newTarget(stream: StreamPlan, { winner, state }: NodePlan, now: number): TargetObject {
  const { resource } = typeOf(stream);
  const kcc = stream.input.snapshot.kccs.find(
    ({ spec }) => spec?.targetType.resource === resource.plural && spec.targetType.group === resource.group,
  );
  const namespace = resource.namespaced ? (winner?.ref.namespace ?? kcc?.metadata.namespace) : undefined;
  return {
    apiVersion: apiVersionOf(resource),
    kind: resource.kind,
    metadata: {
      name: freeName(stream, state.name),
      ...(namespace && { namespace }),
      labels: { [OVERRIDE_LABEL]: 'true' },
      creationTimestamp: timestamp(now),
    },
    spec: stream.input.typed ? {} : { stream: stream.name },
  };
}

/** It lasts `forMs` from now. Without that, it lasts the default, or as long as it would have. */
export function draftOf(
  stream: StreamPlan,
  plan: NodePlan,
  config: JsonObject,
  now: number,
  forMs?: number,
): Draft {
  const node = plan.state.name;
  const existing = overrideOf(stream, node);
  const object = existing?.object ?? newTarget(stream, plan, now);
  const created = createdAt(object) ?? now;
  const start = now - (now % 1000);
  const expiresAt = forMs ? start + forMs : Math.max(start + DEFAULT_DURATION_MS, existing?.expiresAt ?? 0);
  const lastDuration = formatDuration(Math.ceil((expiresAt - created) / 1000) * 1000);
  const selector = isJsonObject(object.spec?.ephemeralSelector)
    ? object.spec.ephemeralSelector
    : { nodeNames: [node] };
  const spec = { ...object.spec, ephemeralSelector: { ...selector, lastDuration }, config };
  return { node, object: { ...object, spec }, exists: existing !== undefined };
}

/** What a person would write to get the same. */
export function manifestOf({ object: { apiVersion, kind, metadata, spec } }: Draft): TargetObject {
  const { name, namespace, labels } = metadata;
  return { apiVersion, kind, metadata: { name, ...(namespace && { namespace }), labels }, spec };
}

function send(client: KubeClient, stream: StreamPlan, draft: Draft): Promise<TargetObject> {
  const { resource } = typeOf(stream);
  const { metadata, spec } = draft.object;
  if (!draft.exists) return client.create(resource, manifestOf(draft), { strict: true });
  // The controller's status writes change the resource version all the time, so the generation is the precondition.
  const patch = [
    { op: 'test', path: '/metadata/uid', value: metadata.uid },
    { op: 'test', path: '/metadata/generation', value: metadata.generation },
    { op: 'replace', path: '/spec', value: spec },
  ];
  return client.patch(resource, metadata, patch, { type: 'json', strict: true });
}

export function writeOverride(client: KubeClient, stream: StreamPlan, draft: Draft): Promise<TargetObject> {
  return send(client, stream, draft).catch((error: unknown) => {
    const failedTest = hasCode(error, 422) && !error.details?.causes?.length;
    if (!isAlreadyExists(error) && !failedTest) throw error;
    throw new Error(`the override of ${draft.node} changed meanwhile: run this again`, { cause: error });
  });
}

export async function deleteOverride(
  client: KubeClient,
  stream: StreamPlan,
  { ref, uid }: TargetPlan,
): Promise<void> {
  await client.delete(typeOf(stream).resource, ref, { uid });
}

/** When a target that was written as an override ends, by the server's time of its creation. */
export function endOf(object: TargetObject, now: number): number {
  const spec = readSpec(object.spec ?? {});
  return spec.ok ? expiryOf(spec.value.placement, createdAt(object) ?? now) : now;
}
