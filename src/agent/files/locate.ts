/** Decides where on the node a stream's files may go: `--allow-path`, and no other stream's path or key. */
import { dirname } from 'node:path';
import type { BundleFile } from '../../api/bundle.ts';
import { ok } from '../../api/result.ts';
import type { AgentContext } from '../context.ts';
import { isWithin, resolveOnHost } from '../disk/host-path.ts';
import { failed, type Fallible } from '../failure.ts';
import type { LocalStream } from '../stream/local-stream.ts';
import type { Placements } from './host-files.ts';

/** Resolves the files' paths, and refuses any that the agent may not touch. */
export function locate({ context, host }: LocalStream, files: readonly BundleFile[]): Fallible<Placements> {
  const placements = new Map<string, BundleFile>();
  for (const file of files) {
    if (file.path === undefined) continue;
    // A link that has replaced one of our files is drift, and not the way to another file.
    // Nor is one that must be absent.
    const path = resolveOnHost(context.hostRoot, file.path, (last) => file.absent ?? host.isTaken(last));
    if (path === undefined) return failed('WriteFailed', `${file.path} is a loop of symlinks`);
    const refusal = refuse(context, path, path === file.path ? path : `${file.path} leads to ${path}, which`);
    if (refusal) return failed('NotAllowed', refusal);
    const twin = placements.get(path);
    if (twin) return failed('PathConflict', `${twin.name} and ${file.name} both go to ${path}`);
    placements.set(path, file);
  }
  return ok(placements);
}

/** Like `locate`, for a write: it also covers the originals that would go back, and claims the paths. */
export function reserve(stream: LocalStream, files: readonly BundleFile[]): Fallible<Placements> {
  const { context, host } = stream;
  const located = locate(stream, files);
  if (!located.ok) return located;
  for (const path of host.dropped(located.value)) {
    const refusal = refuse(context, path, `${path}, whose original is to go back,`);
    if (refusal) return failed('NotAllowed', refusal);
  }
  const conflict = context.claims.claim(stream, located.value);
  return conflict ? failed('PathConflict', conflict) : located;
}

/** Why the agent may not touch the path. */
function refuse(context: AgentContext, path: string, subject: string): string | undefined {
  const { hostRoot, allowPaths, ownFolders } = context;
  if (ownFolders.some((folder) => isWithin(folder, path)))
    return `${subject} is among the agent's own files: choose another path`;
  for (const prefix of allowPaths)
    if (isWithin(prefix, path) || isWithin(resolveOnHost(hostRoot, prefix) ?? prefix, path)) return undefined;
  const prefix = dirname(path) === '/' ? path : dirname(path);
  return `${subject} is outside the allowed paths: the agent needs --allow-path ${prefix}`;
}
