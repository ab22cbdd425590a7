/** Paths as the node sees them, which the agent reaches beneath `--host-root`. */
import fs from 'node:fs';
import { join, posix } from 'node:path';
import { codeOf } from '../failure.ts';

/** As in Linux. */
const MAX_LINKS = 40;
const NO_LINK = new Set(['EINVAL', 'ENOENT', 'ENOTDIR', 'EACCES', 'ENAMETOOLONG']);

/**
 * Resolves `..` and symlinks as the node's kernel would if `hostRoot` were `/`, so the result never leaves it.
 * Parts that don't exist are taken as they are written, and so is a last part for which `isFinal` holds.
 * Gives `undefined` for a loop of links.
 */
export function resolveOnHost(
  hostRoot: string,
  path: string,
  isFinal: (path: string) => boolean = () => false,
): string | undefined {
  const ahead = path.split('/').reverse();
  let resolved = '/';
  let links = 0;
  for (let part = ahead.pop(); part !== undefined; part = ahead.pop()) {
    const next = posix.join(resolved, part);
    const plain = part === '' || part === '.' || part === '..' || (ahead.length === 0 && isFinal(next));
    const target = plain ? undefined : targetOf(join(hostRoot, next));
    if (target === undefined) {
      resolved = next;
      continue;
    }
    if (++links > MAX_LINKS) return undefined;
    if (target.startsWith('/')) resolved = '/';
    ahead.push(...target.split('/').reverse());
  }
  return resolved;
}

function targetOf(path: string): string | undefined {
  try {
    return fs.lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()
      ? fs.readlinkSync(path)
      : undefined;
  } catch (error) {
    if (NO_LINK.has(codeOf(error) ?? '')) return undefined;
    throw error;
  }
}

/** Whether `path` is `folder`, or lies beneath it. */
export function isWithin(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith('/') ? folder : `${folder}/`);
}

/** Whether one path lies beneath the other, so that they can't both be files. */
export function areNested(a: string, b: string): boolean {
  return a !== b && (isWithin(a, b) || isWithin(b, a));
}

/** False once a parent of a resolved path has become a symlink: a write would then land somewhere else. */
export function isDirect(hostRoot: string, path: string): boolean {
  return resolveOnHost(hostRoot, path, () => true) === path;
}
