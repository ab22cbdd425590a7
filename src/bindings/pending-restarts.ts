/**
 * What a node's bound pods owe to each stream. It is an annotation on the node's NodeConfigState, because it must
 * outlive the pod that it is about, and a binding's status has no room for 5,000 nodes.
 *
 * It names the stale pods, so no time from a node's clock is ever compared.
 */
import * as z from 'zod';
import type { NodeConfigState } from '../api/kinds/node-config-state.ts';
import { byIdentity } from '../api/maps.ts';
import { GROUP } from '../api/names.ts';
import { readAnnotation } from './annotation.ts';

const LEDGER_ANNOTATION = `${GROUP}/restarts`;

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

const account = z.object({
  stream: z.string(),
  /** The content hash that the node's pods run on, but for the stale ones. Empty for no files. */
  hash: z.string(),
  stale: z.array(stalePod).optional(),
  /** The DaemonSets whose pod was Ready before the change, and isn't yet again. */
  awaited: z.array(awaitedDaemon).optional(),
});

const ledger = z.object({ version: z.literal(1), streams: z.array(account) });

export type AwaitedDaemon = z.infer<typeof awaitedDaemon>;
export type Account = z.infer<typeof account>;

export const ledgerOf = byIdentity(
  (state: NodeConfigState): Account[] => readAnnotation(state, LEDGER_ANNOTATION, ledger)?.streams ?? [],
);

export function storedAccount(state: NodeConfigState, stream: string): Account | undefined {
  return ledgerOf(state).find((stored) => stored.stream === stream);
}

/** The merge patch that stores the accounts. */
export function ledgerPatch({ metadata: { uid } }: NodeConfigState, streams: readonly Account[]): object {
  const text = streams.length > 0 ? JSON.stringify({ version: 1, streams }) : null;
  return { metadata: { uid, annotations: { [LEDGER_ANNOTATION]: text } } };
}
