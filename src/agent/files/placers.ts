/**
 * The ways of placing a file at its `path`. Writing, drift, `check`, the rescue and the decision to restart all ask a
 * placer, through HostFiles, and never take a bundle's bytes for the disk's.
 */
import type { BundleFile } from '../../api/bundle.ts';
import { entryAt, holds, imageOf, type FileImage } from '../disk/durable.ts';
import type { Original, Originals } from './originals.ts';

/** One path of one stream. */
export interface Site {
  /** As the node sees it, and as the agent does. */
  path: string;
  onHost: string;
  originals: Originals;
}

export interface Placer {
  /** Works out what must stand at the path. `undefined` is no file. */
  image(site: Site, file: BundleFile): FileImage | undefined;
  /** Whether what stands there is right. */
  matches(site: Site, file: BundleFile): boolean;
  /** What must stand there once the stream has left. */
  undo(site: Site): Original;
}

/** The stream owns the whole file. */
export const replacing = {
  /** A file that names no owner keeps that of the file that it replaces. One that names no mode is no more open. */
  image({ path, onHost, originals }, file): FileImage {
    const isTaken = originals.paths.has(path);
    const before = isTaken ? originals.statsOf(path) : entryAt(onHost);
    const isLimited = before && file.defaultMode && (!isTaken || originals.limitsMode(path));
    return imageOf({ ...file, mode: isLimited ? file.mode & before.mode : file.mode }, before);
  },
  matches: (site, file): boolean => holds(site.onHost, replacing.image(site, file)),
  undo: ({ path, originals }): Original => originals.read(path),
} satisfies Placer;
