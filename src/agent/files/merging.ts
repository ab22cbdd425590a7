/** The placer for a fragment. The stream owns some keys of the file, and the rest belongs to the node or to other streams. */
import { isUtf8 } from 'node:buffer';
import { MAX_EDITED_BYTES } from '../../api/limits.ts';
import { entryAt, holds, imageOf, readImage, textImage, type FileImage } from '../disk/durable.ts';
import { MergeError } from '../failure.ts';
import { isMerged, type MergedFile } from './fragments.ts';
import { fingerprintOf, type Applied } from './merge-records.ts';
import { asOriginal } from './originals.ts';
import type { Placer, Site } from './placers.ts';

export interface MergeResult {
  /** `undefined` is no file. */
  image?: FileImage;
  /** The names of the keys that change. */
  keys: string[];
  /** For the record. Absent after an undo. */
  applied?: Applied;
}

/**
 * One change asks for the same merge many times, and so does each look for drift. This keeps the last of each.
 * `from` is weak, or each merge would keep the one before it alive.
 */
const results = new WeakMap<object, { input: string; from?: WeakRef<Applied>; result: MergeResult }>();

/** The file to merge into. Where the stream has replaced the file until now, that is the saved original. */
function baseOf({ path, onHost, originals }: Site, from: Applied | undefined): FileImage | undefined {
  if (!from && originals.paths.has(path)) {
    const { was, image } = originals.read(path);
    if (was === 'lost' || image?.link) throw new MergeError('its saved original is damaged, or is a symlink');
    return image;
  }
  const stats = entryAt(onHost);
  if (stats && !stats.isFile()) throw new MergeError('it is not a regular file');
  if (stats && stats.size > MAX_EDITED_BYTES)
    throw new MergeError(`it is larger than the limit of ${MAX_EDITED_BYTES >> 20} MiB for a merged file`);
  return readImage(onHost);
}

/** Other bytes wouldn't survive the way through a string. */
function textOf(content: Buffer): string {
  if (isUtf8(content)) return content.toString();
  const line = content
    .toString('latin1')
    .split('\n')
    .findIndex((each) => !isUtf8(Buffer.from(each, 'latin1')));
  throw new MergeError(`line ${line + 1}: it is not UTF-8`);
}

/** The file's mode and owner, less what streams have given it. What someone else has set since counts as the file's own. */
function ownAttributes({ mode, uid, gid }: FileImage, merges: readonly Applied[]): Applied['was'] {
  const byMode = merges.find(({ file }) => !file.defaultMode && file.mode === mode)?.was;
  const byOwner = merges.find(({ file }) => file.owner === `${uid}:${gid}`)?.was;
  return { mode: byMode?.mode ?? mode, uid: byOwner?.uid ?? uid, gid: byOwner?.gid ?? gid };
}

function compute(site: Site, base: FileImage | undefined, from?: Applied, to?: MergedFile): MergeResult {
  const others = site.merges.others(site.path);
  const all = from ? [from, ...others] : others;
  const existing = base ?? textImage('');
  const before = textOf(existing.content);
  const { text, keys, undo } = site.merges.fragments.rewrite(before, from, to, others, site.isSecret());
  // The file is probably being made anew. A file with only our keys would keep that from happening, or be loaded as it is.
  if (before.trim() === '' && text !== before && all.some(({ hasText }) => hasText))
    throw new MergeError(
      `it ${base ? 'has become empty' : 'has gone'}, and is not made again from the fragment alone`,
    );

  const was = ownAttributes(existing, all);
  const created = all.length > 0 ? all.some((each) => each.created) : !base;
  const applied = to && undo && { file: to, undo, was, created, hasText: text.trim() !== '' };
  const isLeftOver = created && !to && others.length === 0 && /^[\s{}]*$/.test(text);
  if (isLeftOver || (!base && text === '')) return { keys, applied };
  const otherMode = others.some(({ file }) => !file.defaultMode) ? existing.mode : was.mode;
  const otherOwner = others.some(({ file }) => file.owner) ? existing : was;
  const mode = to && !to.defaultMode ? to.mode : otherMode;
  return {
    image: imageOf({ content: Buffer.from(text), mode, owner: to?.owner }, otherOwner),
    keys,
    applied,
  };
}

/** Works out the file with the fragment `to` in place of the stream's current one, or with none. Throws a MergeError. */
export function mergeAt(site: Site, to?: MergedFile): MergeResult {
  const from = site.merges.current(site.path);
  try {
    const base = baseOf(site, from);
    const others = `${site.merges.others(site.path).length} ${site.isSecret()}`;
    const inputOf = (image?: FileImage): string => `${site.onHost} ${fingerprintOf(image)} ${others}`;
    const [input, key] = [inputOf(base), to ?? from ?? site];
    const last = results.get(key);
    const isSameFrom = from ? last?.from?.deref() === from : !last?.from;
    if (last?.input === input && isSameFrom) return last.result;
    // The file is as this very merge left it.
    if (to && from && last?.result.applied === from && inputOf(last.result.image) === input)
      return { ...last.result, keys: [] };
    const result = compute(site, base, from, to);
    results.set(key, { input, from: from && new WeakRef(from), result });
    return result;
  } catch (error) {
    if (!(error instanceof MergeError)) throw error;
    throw new MergeError(
      `cannot ${to ? 'merge into' : 'take the keys out of'} ${site.path}: ${error.message}`,
    );
  }
}

export const merging: Placer = {
  image: (site, file) => mergeAt(site, isMerged(file) ? file : undefined).image,
  compare(site, file) {
    const { path, onHost } = site;
    try {
      const { image, keys } = mergeAt(site, isMerged(file) ? file : undefined);
      return (image ? holds(onHost, image) : !entryAt(onHost)) ? undefined : { path, keys };
    } catch (error) {
      if (error instanceof MergeError) return { path, problem: error.message };
      throw error;
    }
  },
  undo: (site) =>
    entryAt(site.onHost)?.isFile() === false ? { was: 'lost' } : asOriginal(mergeAt(site).image),
};
