/** Lists, then watches, and starts over after any fault. */
import type { KubeObject, Resource } from '../../api/object.ts';
import { backoffMs, pause } from '../backoff.ts';
import type { Page, Selection } from '../call-options.ts';
import type { KubeClient } from '../client.ts';
import { hasCode, retryAfterMs } from '../errors.ts';
import { watch, type WatchEvent } from './watch.ts';

export interface ReflectorOptions extends Selection {
  pageSize?: number;
  /** After a fault, first wait a random part of this. For clients that run on every node. */
  spreadMs?: number;
}

export interface Sink<Raw> {
  replace(pages: AsyncIterable<Page<Raw>>): Promise<string>;
  onEvent(event: WatchEvent<Raw>): void;
  onConnected(): void;
  onError(error: Error): void;
}

const FIRST_RETRY_MS = 200;
const MAX_RETRY_MS = 10_000;
/** A watch that ends sooner than this didn't really work. */
const STEADY_MS = 1000;

/**
 * A watch resumes only when the one before it ended in good order. After a fault the server may be running on a
 * restored etcd, where a watch from our resource version would be accepted, and silently miss changes.
 */
export async function reflect<Raw extends KubeObject>(
  client: KubeClient,
  resource: Resource,
  options: ReflectorOptions,
  sink: Sink<Raw>,
  signal: AbortSignal,
): Promise<void> {
  const { namespace, labelSelector, fieldSelector, metadataOnly, pageSize, spreadMs = 0 } = options;
  const selection = { namespace, labelSelector, fieldSelector, metadataOnly, signal };
  let version: string | undefined;
  let justListed = false;
  let failures = 0;
  const onEvent = (event: WatchEvent<Raw>): void => {
    version = event.object.metadata.resourceVersion;
    if (event.type !== 'BOOKMARK' && !signal.aborted) sink.onEvent(event);
  };
  while (!signal.aborted) {
    let openedAt = Infinity;
    const onOpen = (): void => {
      openedAt = performance.now();
      sink.onConnected();
    };
    const wasSteady = (): boolean => performance.now() - openedAt >= STEADY_MS * 0.9;
    try {
      if (version === undefined) {
        version = await sink.replace(client.pages<Raw>(resource, { ...selection, pageSize, urgent: true }));
        justListed = true;
      }
      await watch(client, resource, { ...selection, resourceVersion: version, onOpen, onEvent });
      justListed = false;
      if (wasSteady()) failures = 0;
      else await pause(backoffMs(++failures, FIRST_RETRY_MS, STEADY_MS), signal);
    } catch (error) {
      if (signal.aborted) return;
      failures = wasSteady() ? 1 : failures + 1;
      // A server that is only too busy for the watch doesn't need another list.
      if (!(justListed && !wasSteady() && hasCode(error, 429))) version = undefined;
      sink.onError(error as Error);
      const waitMs = Math.max(backoffMs(failures, FIRST_RETRY_MS, MAX_RETRY_MS), Math.random() * spreadMs);
      const askedMs = (retryAfterMs(error) ?? 0) * (1 + Math.random() / 4);
      await pause(Math.min(MAX_RETRY_MS, Math.max(waitMs, askedMs)), signal);
    }
  }
}
