/**
 * Which of a node's bound pods have yet to restart on its new files, for each stream.
 *
 * This is stored as an annotation on the node's NodeConfigState. It must outlive the pods that it is about, and a
 * binding's status has no room for 5,000 nodes. It lists the stale pods by UID, so that we never have to compare a
 * pod's start with a time from the node's clock.
 */
import * as z from 'zod';
import type { NodeConfigState } from '../api/kinds/node-config-state.ts';
import { byIdentity } from '../api/maps.ts';
import { GROUP } from '../api/names.ts';
import { readAnnotation } from '../api/object.ts';

const RESTARTS_ANNOTATION = `${GROUP}/restarts`;

const stalePod = z.object({ namespace: z.string(), uid: z.string() });

const awaitedDaemon = z.object({
  namespace: z.string(),
  name: z.string(),
  uid: z.string(),
  /** Set once the node's files have changed. Until then this only notes that the pod was Ready. */
  due: z.boolean().optional(),
  /** When its stale pod began to go, by the controller's clock. The deadline runs from here. */
  since: z.string().optional(),
  failure: z.string().optional(),
});

const pendingRestarts = z.object({
  stream: z.string(),
  /** The content hash that the node's pods run on, except the stale ones. Empty for no files. */
  hash: z.string(),
  /** The pods that may have started before those files were written. */
  stale: z.array(stalePod).optional(),
  /** The DaemonSets whose pod was Ready before the change, and isn't yet again. */
  awaited: z.array(awaitedDaemon).optional(),
});

const annotation = z.object({ version: z.literal(1), streams: z.array(pendingRestarts) });

export type AwaitedDaemon = z.infer<typeof awaitedDaemon>;
export type PendingRestarts = z.infer<typeof pendingRestarts>;

export const storedRestarts = byIdentity(
  (state: NodeConfigState): PendingRestarts[] =>
    readAnnotation(state, RESTARTS_ANNOTATION, annotation)?.streams ?? [],
);

export function storedRestartsOf(state: NodeConfigState, stream: string): PendingRestarts | undefined {
  return storedRestarts(state).find((stored) => stored.stream === stream);
}

/** The merge patch that stores the pending restarts of all the node's streams. */
export function restartsPatch(
  { metadata: { uid } }: NodeConfigState,
  streams: readonly PendingRestarts[],
): object {
  const text = streams.length > 0 ? JSON.stringify({ version: 1, streams }) : null;
  return { metadata: { uid, annotations: { [RESTARTS_ANNOTATION]: text } } };
}
