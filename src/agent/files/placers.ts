/**
 * The ways of placing a file at its `path`. Writing, drift, `check`, the rescue and the decision to restart all ask a
 * placer, through HostFiles, and never take a bundle's bytes for the disk's.
 */
import type { BundleFile } from '../../api/bundle.ts';
import { entryAt, holds, imageOf, type FileImage } from '../disk/durable.ts';
import type { MergeRecords } from './merge-records.ts';
import { merging } from './merging.ts';
import type { Original, Originals } from './originals.ts';

/** One path of one stream. */
export interface Site {
  /** As the node sees it, and as the agent does. */
  path: string;
  onHost: string;
  originals: Originals;
  merges: MergeRecords;
  /** Whether the file may hold a secret, of this stream or another. */
  isSecret(): boolean;
}

/** A path at which something else stands than should. */
export interface Difference {
  path: string;
  /** Of a merged file: the names of the keys that differ. */
  keys?: string[];
  /** Why a write can't put it right. */
  problem?: string;
}

export interface Placer {
  /** Works out what must stand at the path. `undefined` is no file. */
  image(site: Site, file: BundleFile): FileImage | undefined;
  /** Gives nothing if what stands there is right. */
  compare(site: Site, file: BundleFile): Difference | undefined;
  /** What must stand there once the stream has left. */
  undo(site: Site): Original;
}

/** The stream owns the whole file. */
const replacing = {
  /** A file that names no owner keeps that of the file that it replaces. One that names no mode is no more open. */
  image({ path, onHost, originals }, file): FileImage {
    const isTaken = originals.paths.has(path);
    const before = isTaken ? originals.statsOf(path) : entryAt(onHost);
    const isLimited = before && file.defaultMode && (!isTaken || originals.limitsMode(path));
    return imageOf({ ...file, mode: isLimited ? file.mode & before.mode : file.mode }, before);
  },
  compare: (site, file): Difference | undefined =>
    holds(site.onHost, replacing.image(site, file)) ? undefined : { path: site.path },
  undo: ({ path, originals }): Original => originals.read(path),
} satisfies Placer;

/** Nothing may stand at the path. What did is saved like any original. */
const absent: Placer = {
  image: () => undefined,
  compare({ path, onHost }) {
    const stats = entryAt(onHost);
    return (
      stats && { path, problem: stats.isDirectory() ? `${path} is a folder, and is not deleted` : undefined }
    );
  },
  undo: replacing.undo,
};

export function placerOf(file: BundleFile): Placer {
  if (file.merge) return merging;
  return file.absent ? absent : replacing;
}

/** The placer that can undo what the stream has done at a path. */
export function placerAt({ path, originals, merges }: Site): Placer {
  return originals.paths.has(path) && !merges.current(path) ? replacing : merging;
}
