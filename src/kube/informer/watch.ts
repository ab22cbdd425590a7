import { parseJson } from '../../api/json-text.ts';
import type { Resource } from '../../api/object.ts';
import type { Selection } from '../call-options.ts';
import { type KubeClient, withType } from '../client.ts';
import { ApiError, type Status } from '../errors.ts';
import { collectionPath } from '../paths.ts';

export interface WatchEvent<Raw> {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  object: Raw;
}

export interface WatchOptions<Raw> extends Selection {
  resourceVersion: string;
  signal: AbortSignal;
  onOpen: () => void;
  onEvent: (event: WatchEvent<Raw>) => void;
}

/**
 * Runs one watch. It resolves when the server ends it, and rejects for any fault.
 *
 * A quiet resource sends nothing, not even bookmarks, so silence proves nothing. We ask the server to end the
 * watch after a while: a connection that is still silent past that time is dead.
 */
export function watch<Raw>(
  client: KubeClient,
  resource: Resource,
  options: WatchOptions<Raw>,
): Promise<void> {
  const { labelSelector, fieldSelector, resourceVersion, metadataOnly, signal, onOpen, onEvent } = options;
  const timeoutSeconds = Math.ceil((client.watchTimeoutMs / 1000) * (1 - Math.random() / 4));
  const timeoutMs = timeoutSeconds * 1000 + Math.min(10_000, Math.max(2000, client.watchTimeoutMs / 4));
  const query = {
    watch: true,
    allowWatchBookmarks: true,
    resourceVersion,
    timeoutSeconds,
    labelSelector,
    fieldSelector,
  };
  let unfinished = '';
  const onText = (text: string): void => {
    const lines = text.split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? '';
    for (const line of lines) {
      const event = parseJson(line) as WatchEvent<Raw> | { type: 'ERROR'; object: Status };
      if (event.type === 'ERROR') throw new ApiError(event.object);
      onEvent({ type: event.type, object: withType(resource, event.object) });
    }
  };
  const path = collectionPath(resource, options.namespace);
  return client.stream(path, { query, metadataOnly, signal, timeoutMs }, { onOpen, onText });
}
