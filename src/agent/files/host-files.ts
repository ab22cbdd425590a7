/**
 * A stream's files at their `path`s. `write` can be repeated after a kill at any point:
 *
 * 1. Save the original of each path that is new to the stream.
 * 2. Write each file that must change beside its path: the stream's own, and the originals of the paths that it no
 *    longer delivers to. A full disk shows here, before anything live changes.
 * 3. Clear the way where a file becomes a folder, or a folder a file, as from /etc/app to /etc/app/main.conf.
 * 4. Rename the files into place, or overwrite those that are `inPlace`.
 * 5. Delete the dropped files that had no original, and the folders that were made for them.
 *
 * The saved originals stay until `release`, so a revert can take those paths again. One that is displaced, since it
 * can't stand beside a path that the stream now delivers to, stays until that path goes too.
 */
import fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { BundleFile } from '../../api/bundle.ts';
import {
  createFile,
  entryAt,
  fileOf,
  holds,
  overwriteFile,
  readImage,
  removeFile,
  syncFolder,
  temporaryFor,
  type FileImage,
} from '../disk/durable.ts';
import { areNested, isWithin, resolveOnHost } from '../disk/host-path.ts';
import { codedError } from '../failure.ts';
import type { HostFolders } from './host-folders.ts';
import { asOriginal, type Original, type Originals } from './originals.ts';
import { replacing, type Site } from './placers.ts';

/** Files by their path on the node, with `..` and symlinks resolved. */
export type Placements = ReadonlyMap<string, BundleFile>;

interface Change {
  path: string;
  image: FileImage;
  inPlace: boolean;
}

export class HostFiles {
  /** Where the last `write` put the stream's files. A link on the way to one may have changed since. */
  private delivered: ReadonlySet<string> = new Set();

  constructor(
    private readonly hostRoot: string,
    private readonly originals: Originals,
    private readonly folders: HostFolders,
  ) {}

  /** The paths that the stream has taken. */
  get taken(): ReadonlySet<string> {
    return this.originals.paths;
  }

  /** The `spared` paths stay as they are. If one is dropped, its original is kept where a person can find it. */
  async write(placements: Placements, spared: readonly string[] = []): Promise<void> {
    const changes: Change[] = [];
    const gone: string[] = [];
    this.delivered = new Set(placements.keys());
    for (const path of this.dropped(placements))
      if (spared.includes(path)) await this.originals.setAside(path);
    const placed = [...placements].filter(([path]) => !spared.includes(path));
    for (const [path, file] of placed) await this.take(path, file);
    for (const path of [...placed.map(([path]) => path), ...this.dropped(placements)]) {
      const target = this.targetAt(path, placements);
      const inPlace = placements.get(path)?.inPlace ?? this.originals.isInPlace(path);
      if (target.was === 'file') changes.push({ path, image: target.image, inPlace });
      else if (target.was === 'absent') gone.push(path);
    }
    await this.apply(changes, gone);
    for (const path of gone) await this.delete(path);
    for (const path of gone) await this.folders.prune(dirname(path));
  }

  /** Gives up the paths that `write` has dropped, and lists those whose originals it couldn't put back. */
  async release(placements: Placements): Promise<string[]> {
    const unrestored: string[] = [];
    for (const path of this.dropped(placements)) {
      if (this.delivered.has(path)) continue;
      const { was } = this.originalOf(path);
      if (was === 'file' && isDisplaced(path, placements)) continue;
      const lost = was === 'lost';
      await (lost ? this.originals.setAside(path) : this.originals.drop(path));
      if (lost) unrestored.push(path);
    }
    return unrestored;
  }

  /** Gives up every path as it stands. */
  async abandon(): Promise<void> {
    for (const path of [...this.taken]) await this.originals.setAside(path);
    this.originals.tidy();
  }

  differences(placements: Placements): string[] {
    return [...placements]
      .filter(([path, file]) => !replacing.matches(this.siteAt(path), file))
      .map(([path]) => path);
  }

  /** What must stand at a path when the stream has these placements, whether or not the path is among them. */
  targetAt(path: string, placements: Placements): Original {
    const file = placements.get(path);
    const target = file ? asOriginal(replacing.image(this.siteAt(path), file)) : this.originalOf(path);
    return !file && target.was === 'file' && isDisplaced(path, placements) ? { was: 'absent' } : target;
  }

  /** The regular file that stands at a path now. */
  currentAt(path: string): FileImage | undefined {
    return this.isFile(path) ? readImage(this.onHost(path)) : undefined;
  }

  /** What stands at the taken paths, for when the agent's state doesn't say. */
  read(): BundleFile[] {
    const files: BundleFile[] = [];
    for (const path of this.taken) {
      const image = this.isReachable(path) && this.currentAt(path);
      if (!image) continue;
      files.push({ ...fileOf(basename(path), image), path, inPlace: this.originals.isInPlace(path) });
    }
    return files;
  }

  dropped(placements: Placements): string[] {
    return [...this.taken].filter((path) => !placements.has(path));
  }

  onHost(path: string): string {
    return join(this.hostRoot, path);
  }

  private async take(path: string, file: BundleFile): Promise<void> {
    if (!this.taken.has(path))
      await this.originals.save(path, this.isOwnFolder(path) ? undefined : readImage(this.onHost(path)));
    if (file.inPlace) await this.originals.markInPlace(path);
  }

  private async apply(changes: readonly Change[], gone: readonly string[]): Promise<void> {
    const renames: string[] = [];
    const overwrites: Change[] = [];
    try {
      for (const change of changes) {
        const { path, image, inPlace } = change;
        const temporary = this.temporaryOf(path);
        await removeFile(this.onHost(temporary));
        if (holds(this.onHost(path), image)) continue;
        if (inPlace && this.isFile(path)) {
          overwrites.push(change);
          continue;
        }
        if (this.isOwnFolder(path)) this.requireOnly(gone, path);
        await this.folders.make(dirname(temporary));
        renames.push(path);
        await createFile(this.onHost(temporary), image);
      }
      for (const path of renames) await this.clearWay(path, gone);
      for (const { path, image } of overwrites) await overwriteFile(this.onHost(path), image);
      for (const path of renames) fs.renameSync(this.onHost(this.temporaryOf(path)), this.onHost(path));
    } catch (error) {
      for (const path of renames) await removeFile(this.onHost(this.temporaryOf(path)));
      throw error;
    }
    for (const folder of new Set(renames.map((path) => dirname(path)))) await syncFolder(this.onHost(folder));
  }

  /** Beside the path or, if another of the stream's files may stand where its folder must go, beside that file. */
  private temporaryOf(path: string): string {
    let highest = path;
    for (let parent = dirname(path); parent !== '/'; parent = dirname(parent))
      if (this.taken.has(parent)) highest = parent;
    return temporaryFor(path, dirname(highest));
  }

  /** A folder gives way to a file only if nothing is lost with it. */
  private requireOnly(gone: readonly string[], folder: string): void {
    const ours = new Set(gone.flatMap((path) => [path, temporaryFor(path)]));
    for (const path of this.folders.filesIn(folder)) {
      if (!ours.has(path)) throw codedError('EISDIR', `${folder} is a folder that also holds ${path}`);
    }
  }

  private async clearWay(path: string, gone: readonly string[]): Promise<void> {
    const obstacles = gone.filter((other) => areNested(path, other));
    if (obstacles.length === 0) return;
    for (const obstacle of obstacles) await this.delete(obstacle);
    if (this.isOwnFolder(path)) await this.folders.remove(path);
    await this.folders.make(dirname(path));
  }

  private async delete(path: string): Promise<void> {
    for (const temporary of [temporaryFor(path), this.temporaryOf(path)])
      await removeFile(this.onHost(temporary));
    if (!entryAt(this.onHost(path))?.isDirectory()) await removeFile(this.onHost(path));
    await this.folders.restore(path);
  }

  private siteAt(path: string): Site {
    return { path, onHost: this.onHost(path), originals: this.originals };
  }

  /** Whether a folder stands here into which the stream has delivered. */
  private isOwnFolder(path: string): boolean {
    if (!entryAt(this.onHost(path))?.isDirectory()) return false;
    return [...this.taken].some((other) => other !== path && isWithin(path, other));
  }

  private originalOf(path: string): Original {
    if (!this.taken.has(path)) return asOriginal(this.currentAt(path));
    return this.isReachable(path) ? replacing.undo(this.siteAt(path)) : { was: 'lost' };
  }

  private isFile(path: string): boolean {
    return entryAt(this.onHost(path))?.isFile() ?? false;
  }

  /** False once a parent has become a symlink: a write would then land somewhere else. */
  private isReachable(path: string): boolean {
    return resolveOnHost(this.hostRoot, path, () => true) === path;
  }
}

function isDisplaced(path: string, placements: Placements): boolean {
  return [...placements.keys()].some((placed) => areNested(path, placed));
}
