/** The `kcc rollout` commands that edit a target. Each is worked out here, and written by `applyEdit`. */
import { randomUUID } from 'node:crypto';
import { configHash } from '../api/go-json.ts';
import { jsonEqual } from '../api/json.ts';
import { CONFIG_STREAMS, PIN_ANNOTATION, RETRY_ANNOTATION } from '../api/names.ts';
import { describeRef } from '../api/object.ts';
import { typeOf, type Found } from '../fleet/model/fleet.ts';
import type { KubeClient } from '../kube/client.ts';
import type { StreamPlan } from '../plan/types.ts';
import { trackedBy } from '../resolve/gitops.ts';
import { configIn, hashedSpec } from '../resolve/katalyst-status.ts';
import { hasFailedRemoval } from '../rollout/node/states.ts';
import { rootSchemaOf } from '../schema/config-schema.ts';
import { prune } from '../schema/check/stored.ts';
import { revisionFor } from '../views/history.ts';

export interface Edit {
  /** A JSON Patch if it is a list, and otherwise a merge patch. Absent when there is nothing to do. */
  patch?: object[] | { metadata?: object; spec?: object };
  outcome: string;
  warnings?: (string | false | undefined)[];
}

export type Editor = (found: Found, toRevision?: string) => Edit;

const annotate = (key: string, value: string | null): Edit['patch'] => ({
  metadata: { annotations: { [key]: value } },
});
const pinOf = ({ target }: Found): string | undefined => target.object.metadata.annotations?.[PIN_ANNOTATION];
const isPaused = ({ target }: Found): boolean => target.object.spec?.paused === true;

function whilePaused({ stream }: Found): string | false {
  return (
    stream.budget?.paused === true && `ConfigStream/${stream.name} has rollout.paused, so no node moves yet`
  );
}

export const undo: Editor = (found, toRevision) => {
  const { object, uid, ref } = found.target;
  if (pinOf(found))
    throw new Error(`${describeRef(ref)} is pinned, so its spec.config doesn't count: unpin it first`);
  const revision = revisionFor(found, toRevision);
  if (revision.configHash === configHash(hashedSpec(object).config)) {
    return { outcome: `is at revision ${revision.number} already` };
  }
  const config = configIn(revision.config(), object);
  if (jsonEqual(config, object.spec?.config ?? {}))
    throw new Error(`revision ${revision.number} differs only in the status, which undo doesn't write`);
  const tool = trackedBy(object.metadata);
  const pin = `kcc rollout pin ${describeRef(ref)} --to-revision ${revision.configHash}`;
  return {
    // A merge patch would keep the fields that the revision lacks.
    patch: [
      { op: 'test', path: '/metadata/uid', value: uid },
      { op: 'add', path: '/spec/config', value: config },
    ],
    outcome: `rolled back to revision ${revision.number} (${revision.configHash})`,
    warnings: [
      tool && `${tool} tracks it, and will undo this edit. A pin lasts: ${pin}`,
      isPaused(found) && 'it is paused, so no node moves until kcc rollout resume',
      whilePaused(found),
    ],
  };
};

export const pin: Editor = (found, toRevision) => {
  const { number, configHash } = revisionFor(found, toRevision);
  return {
    patch: annotate(PIN_ANNOTATION, configHash),
    outcome: `pinned to revision ${number} (${configHash})`,
    warnings: [whilePaused(found)],
  };
};

export const unpin: Editor = (found) =>
  pinOf(found) === undefined
    ? { outcome: 'is not pinned' }
    : { patch: annotate(PIN_ANNOTATION, null), outcome: 'unpinned' };

/** The API server would drop the field in silence. */
function requirePausable({ stream }: Found): void {
  const { resource, crd } = typeOf(stream);
  const schema = crd && rootSchemaOf(crd, resource.version);
  const wanted = { spec: { paused: true } };
  if (!schema || jsonEqual(prune(wanted, schema), wanted)) return;
  const wayOut = `add it there, or set rollout.paused in ConfigStream/${stream.name}`;
  throw new Error(`the CRD of ${resource.kind} has no spec.paused: ${wayOut}`);
}

export const pause: Editor = (found) => {
  if (isPaused(found)) return { outcome: 'is paused already' };
  requirePausable(found);
  const tool = trackedBy(found.target.object.metadata);
  return {
    patch: { spec: { paused: true } },
    outcome: 'paused',
    warnings: [
      pinOf(found) && 'it is pinned, and a pause does not stop a pin',
      tool && `${tool} tracks it, and will undo this edit if its manifest sets paused`,
    ],
  };
};

export const resume: Editor = (found) => ({
  ...(isPaused(found)
    ? { patch: { spec: { paused: null } }, outcome: 'resumed' }
    : { outcome: 'is not paused' }),
  warnings: [whilePaused(found)],
});

export const retry: Editor = ({ target }) => ({
  patch: annotate(RETRY_ANNOTATION, randomUUID()),
  outcome: 'retried',
  warnings: [target.invalidity && `it is invalid, which no retry mends: ${target.invalidity.message}`],
});

export async function applyEdit(
  client: KubeClient,
  { stream, target }: Found,
  { patch }: Edit,
): Promise<void> {
  const type = Array.isArray(patch) ? 'json' : 'merge';
  if (patch) await client.patch(typeOf(stream).resource, target.ref, patch, { type });
}

export function hasFailedRemovals({ input, nodes }: StreamPlan): boolean {
  return input.configStream !== undefined && [...nodes.values()].some(({ state }) => hasFailedRemoval(state));
}

/** A removal belongs to no target, so its retry is written to the stream's ConfigStream. */
export async function retryRemovals(client: KubeClient, name: string): Promise<void> {
  await client.patch(CONFIG_STREAMS, { name }, annotate(RETRY_ANNOTATION, randomUUID()));
}
