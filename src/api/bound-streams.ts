/**
 * The streams that some pod mounts beneath SERVICE_BINDING_ROOT, whose folders need a file `type`. The controller
 * names them in an annotation of each NodeConfigState. That is apart from every release, so nothing rolls out or
 * restarts for it, and older agents pass over it.
 */
import { GROUP } from './names.ts';
import type { KubeObject } from './object.ts';

export const BOUND_STREAMS_ANNOTATION = `${GROUP}/bound-streams`;

export function boundStreamsOf({ metadata }: KubeObject): string[] {
  return metadata.annotations?.[BOUND_STREAMS_ANNOTATION]?.split(',') ?? [];
}
