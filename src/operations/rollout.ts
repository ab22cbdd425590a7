/** The `kcc rollout` commands that edit a target or a ConfigStream. Each is worked out here, and written by `applyEdit`. */
import { randomUUID } from 'node:crypto';
import { configHash } from '../api/go-json.ts';
import { jsonEqual } from '../api/json.ts';
import { CONFIG_STREAMS, PIN_ANNOTATION, RETRY_ANNOTATION } from '../api/names.ts';
import { describeRef, timestamp } from '../api/object.ts';
import { messageOf } from '../api/result.ts';
import { releasePin } from '../desired/releases/log.ts';
import { typeOf, type Found } from '../fleet/model/fleet.ts';
import type { KubeClient } from '../kube/client.ts';
import type { StreamPlan } from '../plan/types.ts';
import { trackedBy } from '../resolve/gitops.ts';
import { configIn, hashedSpec } from '../resolve/katalyst-status.ts';
import { hasFailedRemoval } from '../rollout/node/states.ts';
import { prune } from '../schema/check/stored.ts';
import { rootSchemaOf } from '../schema/config-schema.ts';
import { revisionFor } from '../views/history.ts';
import { releaseAt, releaseNumbered, releasesOf, wholeRelease, type ReleaseRow } from '../views/releases.ts';

export interface Edit {
  /** A JSON Patch if it is a list, and otherwise a merge patch. Absent when there is nothing to do. */
  patch?: object[] | { metadata?: object; spec?: object };
  outcome: string;
  warnings?: (string | false | undefined)[];
}

/** What to go back to. At most one is set. */
export interface Destination {
  toRevision?: string;
  toRelease?: number;
  /** In milliseconds. */
  toTime?: number;
}

export type Editor = (found: Found, to: Destination) => Edit;
export type StreamEditor = (stream: StreamPlan) => Edit;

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

/** An undo takes back a revision. That is no help where the last release came from a policy, an input or the handling. */
function whyUndoMisses(found: Found): string | undefined {
  const [last, ...earlier] = releasesOf(found).reverse();
  if (!last || last.causes.length === 0 || last.causes.some(({ kind }) => kind === 'revision'))
    return undefined;
  const good = earlier.find(
    ({ id, outcome, release }) => id !== last.id && outcome === 'Complete' && wholeRelease(found, release),
  );
  const wayOut = good
    ? `To take that back: kcc rollout pin ${describeRef(found.target.ref)} --to-release ${good.release}`
    : 'Take that edit back';
  const causes = last.causes.map(({ text }) => text).join(', ');
  return `its last release, ${last.release}, changed no revision, so an undo leaves its cause in place: ${causes}. ${wayOut}`;
}

function revisionToUndo(
  found: Found,
  asked: string | undefined,
  miss: string | undefined,
): ReturnType<typeof revisionFor> {
  try {
    return revisionFor(found, asked);
  } catch (error) {
    throw miss ? new Error(`${messageOf(error)}. Also, ${miss}`, { cause: error }) : error;
  }
}

export const undo: Editor = (found, { toRevision }) => {
  const { object, uid, ref } = found.target;
  if (pinOf(found))
    throw new Error(`${describeRef(ref)} is pinned, so its spec.config doesn't count: unpin it first`);
  const miss = whyUndoMisses(found);
  const revision = revisionToUndo(found, toRevision, miss);
  if (revision.configHash === configHash(hashedSpec(object).config)) {
    return { outcome: `is at revision ${revision.number} already`, warnings: [miss] };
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
      miss,
      tool && `${tool} tracks it, and will undo this edit. A pin lasts: ${pin}`,
      isPaused(found) && 'it is paused, so no node moves until kcc rollout resume',
      whilePaused(found),
    ],
  };
};

function pinRelease(found: Found, { release, time, outcome }: ReleaseRow): Edit {
  const { stream, target } = found;
  const whole = wholeRelease(found, release);
  if (!whole) {
    const others = releasesOf(found).flatMap((row) => (wholeRelease(found, row.release) ? row.release : []));
    const wayOut = others.length > 0 ? `these are: ${others.join(', ')}` : 'pin a revision';
    throw new Error(
      `release ${release} of ${describeRef(target.ref)} is no longer stored in full: ${wayOut}`,
    );
  }
  const [then, now] = [whole.context.settings, stream.input.configStream?.spec].map(
    ({ mode, check, onChange, health } = {}) => ({ mode, check, onChange, health }),
  );
  return {
    patch: annotate(PIN_ANNOTATION, releasePin(release)),
    outcome: `pinned to release ${release} of ${time} (revision ${whole.revision.number})`,
    warnings: [
      outcome === 'Halted' && `release ${release} halted`,
      !jsonEqual(then, now) &&
        `release ${release} has another mode, check, actions or probe than ConfigStream/${stream.name} has now, and its nodes will use those`,
      whilePaused(found),
    ],
  };
}

export const pin: Editor = (found, { toRevision, toRelease, toTime }) => {
  if (toTime !== undefined && toTime > found.fleet.now)
    throw new Error(
      `${timestamp(toTime)} is yet to come: the cluster's time is ${timestamp(found.fleet.now)}`,
    );
  if (toTime !== undefined) return pinRelease(found, releaseAt(found, toTime));
  if (toRelease !== undefined) return pinRelease(found, releaseNumbered(found, toRelease));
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

export const pauseStream: StreamEditor = ({ name, budget }) =>
  budget?.paused
    ? { outcome: 'is paused already' }
    : {
        patch: { spec: { rollout: { paused: true } } },
        outcome: 'paused',
        warnings: [
          !budget &&
            `ConfigStream/${name} now has a rollout, and so a budget: remove spec.rollout to be rid of that`,
        ],
      };

export const resumeStream: StreamEditor = ({ budget }) =>
  budget?.paused
    ? { patch: { spec: { rollout: { paused: null } } }, outcome: 'resumed' }
    : { outcome: 'is not paused' };

/** A removal belongs to no target, so its retry is written to the stream's ConfigStream. */
export const retryRemovals: StreamEditor = () => ({
  patch: annotate(RETRY_ANNOTATION, randomUUID()),
  outcome: 'retried its failed removals',
});

export async function applyEdit(
  client: KubeClient,
  { stream, target }: Omit<Found, 'target'> & Partial<Found>,
  { patch }: Edit,
): Promise<void> {
  const type = Array.isArray(patch) ? 'json' : 'merge';
  const resource = target ? typeOf(stream).resource : CONFIG_STREAMS;
  if (patch) await client.patch(resource, target?.ref ?? { name: stream.name }, patch, { type });
}

export function hasFailedRemovals({ input, nodes }: StreamPlan): boolean {
  return input.configStream !== undefined && [...nodes.values()].some(({ state }) => hasFailedRemoval(state));
}
