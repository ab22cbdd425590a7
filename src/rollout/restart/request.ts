/**
 * `kcc rollout restart`: a stream's actions run again on unchanged files. Annotations of the ConfigStream ask for it.
 *
 * A node owes the restart until its entry names the request, and its agent has loaded that entry. So each later entry
 * has to name the request too, or the node would owe it anew: see `withRestartNote`.
 */
import { digest } from '../../api/go-json.ts';
import type { ConfigStream } from '../../api/kinds/config-stream.ts';
import type { StreamEntry } from '../../api/kinds/node-config-state.ts';
import { byIdentity } from '../../api/maps.ts';
import { RESTART_ANNOTATIONS } from '../../api/names.ts';
import { hasFailed, type NodeState } from '../node/states.ts';

export interface RestartRequest {
  /** It also names the cohort of the restarted nodes. */
  id: string;
  /** Absent for all. */
  nodes?: ReadonlySet<string>;
  ignoresWhen?: true;
}

export const restartRequestOf = byIdentity(({ metadata }: ConfigStream): RestartRequest | undefined => {
  const { token, nodes, ignoresWhen } = RESTART_ANNOTATIONS;
  const [asked, names, ignores] = [token, nodes, ignoresWhen].map((key) => metadata.annotations?.[key]);
  if (!asked) return undefined;
  return {
    id: `restart-${digest([asked, names, ignores], 12)}`,
    nodes: names === undefined ? undefined : new Set(names.split(',').map((name) => name.trim())),
    ignoresWhen: ignores === 'true' || undefined,
  };
});

export function isAskedOf({ nodes }: RestartRequest, { name }: NodeState): boolean {
  return nodes?.has(name) ?? true;
}

export function owesRestart(request: RestartRequest, state: NodeState): boolean {
  const { entry, files, progress } = state;
  if (entry?.bundle === undefined || !isAskedOf(request, state)) return false;
  const { id, how } = entry.restart ?? {};
  if (id !== request.id) return true;
  return how === 'Alone' ? progress !== 'loaded' : how === 'WithChange' && files !== 'loaded';
}

/**
 * Adds to a node's next entry how it stands with the request. A node that gets its first files needs no restart. Nor
 * does one whose files change, since its actions run anyway, unless the request is for those with a `when` too.
 */
export function withRestartNote(request: RestartRequest, state: NodeState, next: StreamEntry): StreamEntry {
  const { id, ignoresWhen } = request;
  if (next.bundle === undefined || next.restart?.id === id || !isAskedOf(request, state)) return next;
  // A move may come between a restart and the end of its tests.
  const hasRun = state.entry?.restart?.id === id && state.files === 'loaded' && !hasFailed(state);
  if (hasRun || !owesRestart(request, state)) return { ...next, restart: { id, how: 'NotNeeded' } };
  const changes = next.slot && next.bundle !== state.entry?.bundle && next.hash !== state.report?.writtenHash;
  return changes && !ignoresWhen ? { ...next, restart: { id, how: 'WithChange' } } : next;
}
