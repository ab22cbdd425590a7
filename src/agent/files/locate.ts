/** Decides where on the node a stream's files may go: `--allow-path`, and one stream to a path. */
import { dirname } from 'node:path';
import type { BundleFile } from '../../api/bundle.ts';
import { ok } from '../../api/result.ts';
import type { AgentContext } from '../context.ts';
import type { HostFiles, Placements } from './host-files.ts';
import { isWithin, resolveOnHost } from '../disk/host-path.ts';
import { failed, type Failure, type Outcome } from '../failure.ts';

/** Resolves the files' paths, and refuses any that the agent may not touch. */
export function locate(
  context: AgentContext,
  host: HostFiles,
  files: readonly BundleFile[],
): Outcome<Placements> {
  const placements = new Map<string, BundleFile>();
  for (const file of files) {
    if (file.path === undefined) continue;
    // A link that has replaced one of our files is drift, and not the way to another file.
    const path = resolveOnHost(context.hostRoot, file.path, (last) => host.taken.has(last));
    if (path === undefined)
      return failed({ reason: 'WriteFailed', message: `${file.path} is a loop of symlinks` });
    const refusal = refuse(context, path, path === file.path ? path : `${file.path} leads to ${path}, which`);
    if (refusal) return failed(refusal);
    const twin = placements.get(path);
    if (twin)
      return failed({ reason: 'PathConflict', message: `${twin.name} and ${file.name} both go to ${path}` });
    placements.set(path, file);
  }
  return ok(placements);
}

/** Like `locate`, for a write: it also covers the originals that would go back, and claims the paths. */
export function reserve(
  context: AgentContext,
  { name, host }: { name: string; host: HostFiles },
  files: readonly BundleFile[],
): Outcome<Placements> {
  const located = locate(context, host, files);
  if (!located.ok) return located;
  for (const path of host.dropped(located.value)) {
    const refusal = refuse(context, path, `${path}, whose original is to go back,`);
    if (refusal) return failed(refusal);
  }
  const taken = context.claims.claim(name, [...located.value.keys()]);
  if (!taken) return located;
  const message = `the stream ${taken.owner} delivers to ${taken.path} already: drop the path from one of the two`;
  return failed({ reason: 'PathConflict', message });
}

function refuse(
  { hostRoot, allowPaths, ownFolders }: AgentContext,
  path: string,
  subject: string,
): Failure | undefined {
  if (ownFolders.some((folder) => isWithin(folder, path))) {
    return {
      reason: 'NotAllowed',
      message: `${subject} is among the agent's own files: choose another path`,
    };
  }
  for (const prefix of allowPaths) {
    if (isWithin(prefix, path) || isWithin(resolveOnHost(hostRoot, prefix) ?? prefix, path)) return undefined;
  }
  const flag = `--allow-path ${dirname(path) === '/' ? path : dirname(path)}`;
  return {
    reason: 'NotAllowed',
    message: `${subject} is outside the allowed paths: the agent needs ${flag}`,
  };
}
