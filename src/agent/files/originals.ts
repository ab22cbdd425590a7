/**
 * What stood at a stream's paths before it did. Five trees mirror the node's paths:
 *
 *     files/etc/app.conf            a copy of the original, with its mode and owner
 *     sums/etc/app.conf/<SHA-256>   empty: its name vouches for the copy
 *     sums/etc/app.conf/limit       empty: a file with no mode of its own allows no more than the copy does
 *     links/etc/app.conf            in place of the copy: the target of an original that is a symlink
 *     absent/etc/app.conf           empty: there was no file
 *     in-place/etc/app.conf         empty: the original must go back into the same inode
 *
 * A tree can't hold both /etc/app and /etc/app/main.conf. The later of two such paths goes into `nested/`, a further
 * layer with the same five trees.
 *
 * There is no index that could be damaged, and a person can copy an original back by hand.
 */
import fs, { type Stats } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { DEFAULT_MODE } from '../../api/bundle.ts';
import {
  entryAt,
  ifPresent,
  makeFolder,
  makeFreshFolder,
  readImage,
  removeFile,
  removeTree,
  replaceFile,
  sha256,
  syncFolder,
  textImage,
  type FileImage,
} from '../disk/durable.ts';
import { areNested } from '../disk/host-path.ts';

type Tree = 'files' | 'links' | 'sums' | 'absent' | 'in-place';

const NESTED = 'nested';
/** Version 0.1.0 wrote no such mark, so the files that it delivered keep their modes. */
const LIMIT = 'limit';

export type Original = { was: 'file'; image: FileImage } | { was: 'absent' | 'lost'; image?: undefined };

export const asOriginal = (image?: FileImage): Original =>
  image ? { was: 'file', image } : { was: 'absent' };

export class Originals {
  /** The paths whose original is saved, or known to be absent. */
  readonly paths = new Set<string>();
  /** The folder of each path's layer. */
  private readonly layers = new Map<string, string>();

  constructor(
    private readonly folder: string,
    private readonly setAsideIn: string,
  ) {
    for (let layer = folder; entryAt(layer); layer = join(layer, NESTED))
      for (const path of ['files', 'links', 'absent'].flatMap((tree) => list(join(layer, tree))))
        this.add(path, layer);
  }

  async save(path: string, original: FileImage | undefined): Promise<void> {
    const crowded = [...this.layers].flatMap(([other, layer]) => (areNested(path, other) ? layer : []));
    let layer = this.folder;
    while (crowded.includes(layer)) layer = join(layer, NESTED);
    if (original) {
      await this.put(join(layer, 'sums', path, sha256(original.content)));
      if (DEFAULT_MODE & ~original.mode) await this.put(join(layer, 'sums', path, LIMIT));
    }
    const tree = original?.link ? 'links' : original ? 'files' : 'absent';
    await this.put(join(layer, tree, path), original && { ...original, link: undefined });
    this.add(path, layer);
  }

  read(path: string): Original {
    const link = readImage(this.at('links', path));
    const image = link ? { ...link, link: true as const } : readImage(this.at('files', path));
    if (image)
      return entryAt(join(this.at('sums', path), sha256(image.content)))
        ? { was: 'file', image }
        : { was: 'lost' };
    return { was: this.has('absent', path) ? 'absent' : 'lost' };
  }

  /** The original's owner and mode, if there was one. */
  statsOf(path: string): Stats | undefined {
    return entryAt(this.at('files', path));
  }

  limitsMode(path: string): boolean {
    return entryAt(join(this.at('sums', path), LIMIT)) !== undefined;
  }

  isInPlace(path: string): boolean {
    return this.has('in-place', path);
  }

  async markInPlace(path: string): Promise<void> {
    if (!this.isInPlace(path)) await this.put(this.at('in-place', path));
  }

  /** For a path whose original is back. */
  async drop(path: string): Promise<void> {
    for (const tree of ['in-place', 'absent', 'links', 'files'] as const) {
      await removeFile(this.at(tree, path));
      this.removeEmptyParents(this.at(tree, path));
    }
    removeTree(this.at('sums', path));
    this.removeEmptyParents(this.at('sums', path));
    this.layers.delete(path);
    this.paths.delete(path);
  }

  /** For a path whose original won't be put back: the copy is kept where a person can find it. */
  async setAside(path: string): Promise<void> {
    const tree = this.has('links', path) ? 'links' : 'files';
    if (this.has(tree, path)) {
      const destination = join(await makeFreshFolder(this.setAsideIn, 'original-'), path);
      await makeFolder(dirname(destination));
      fs.renameSync(this.at(tree, path), destination);
      await syncFolder(dirname(destination));
    }
    await this.drop(path);
  }

  /** Clears what a kill may have left, once no path is saved. */
  tidy(): void {
    if (this.paths.size === 0) removeTree(this.folder);
  }

  private add(path: string, layer: string): void {
    this.paths.add(path);
    this.layers.set(path, layer);
  }

  private has(tree: Tree, path: string): boolean {
    return entryAt(this.at(tree, path)) !== undefined;
  }

  private at(tree: Tree, path: string): string {
    return join(this.layers.get(path) ?? this.folder, tree, path);
  }

  private async put(copy: string, image?: FileImage): Promise<void> {
    await makeFolder(dirname(copy));
    // No saved path lies beneath this one, so a folder here is one that a kill left empty.
    if (entryAt(copy)?.isDirectory()) removeTree(copy);
    await replaceFile(copy, image ?? textImage('', 0o600), join(this.folder, 'incoming'));
  }

  private removeEmptyParents(path: string): void {
    for (let parent = dirname(path); parent !== this.folder; parent = dirname(parent)) {
      if (ifPresent(() => fs.readdirSync(parent))?.length !== 0) return;
      fs.rmdirSync(parent);
    }
  }
}

function list(tree: string): string[] {
  const entries = ifPresent(() => fs.readdirSync(tree, { recursive: true, withFileTypes: true })) ?? [];
  return entries
    .filter((entry) => entry.isFile())
    .map((entry) => `/${relative(tree, join(entry.parentPath, entry.name))}`);
}
