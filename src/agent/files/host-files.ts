/**
 * A stream's files at their `path`s. `write` can be repeated after a kill at any point:
 *
 * 1. Save the original of each path that the stream starts to replace, or to keep empty.
 * 2. Ask the placers what must stand at each path, the dropped ones too. Record what that does to merged files.
 * 3. Write each file that must change beside its path. A full disk shows here, before anything live changes.
 * 4. Clear the way where a file becomes a folder, or a folder a file, as from /etc/app to /etc/app/main.conf.
 * 5. Rename the files into place, or overwrite those that are `inPlace`. Just before that, read a merged file again.
 *    If someone has changed it since step 2, start over from there.
 * 6. Delete the files that must not be there, and the folders that were made for them.
 *
 * The saved originals stay until `release`, so a revert can take those paths again. One that is displaced, since it
 * can't stand beside a path that the stream now delivers to, stays until that path goes too.
 */
import fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { BundleFile } from '../../api/bundle.ts';
import type { AgentContext } from '../context.ts';
import {
  createFile,
  entryAt,
  fileOf,
  holds,
  overwriteFile,
  readFileOrLink,
  readImage,
  removeFile,
  syncFolder,
  temporaryFor,
  textImage,
  type FileImage,
} from '../disk/durable.ts';
import { areNested, isDirect, isWithin } from '../disk/host-path.ts';
import { codedError } from '../failure.ts';
import { secretPaths } from '../stream/secrecy.ts';
import { isMerged } from './fragments.ts';
import { HostFolders } from './host-folders.ts';
import { fingerprintOf, type Applied, type MergeRecords } from './merge-records.ts';
import { mergeAt } from './merging.ts';
import { asOriginal, type Original, type Originals } from './originals.ts';
import { placerAt, placerOf, type Difference, type Site } from './placers.ts';

/** Files by their path on the node, with `..` and symlinks resolved. */
export type Placements = ReadonlyMap<string, BundleFile>;

/** How often `write` starts over before it leaves a busy file for later. */
const MAX_TRIES = 5;

class ChangedMeanwhile extends Error {}

interface Change {
  path: string;
  /** `undefined` is no file. */
  image?: FileImage;
  inPlace: boolean;
  /** Where `image` was worked out from the file that stood there: that file, and what the stream then has in it. */
  merge?: { from?: FileImage; applied?: Applied; isStarted?: boolean };
}

export class HostFiles {
  /** Where the last `write` put the stream's files. A link on the way to one may have changed since. */
  private delivered: ReadonlySet<string> = new Set();
  private readonly folders: HostFolders;

  constructor(
    private readonly context: AgentContext,
    private readonly originals: Originals,
    private readonly merges: MergeRecords,
    /** Called before a path is given up as it stands. */
    private readonly onAbandon: (path: string) => Promise<void>,
  ) {
    this.folders = new HostFolders(context.hostRoot, context.places.folders);
  }

  /** The paths that the stream has taken, or has merged into. */
  get taken(): string[] {
    return [...new Set([...this.originals.paths, ...this.merges.paths])];
  }

  isTaken(path: string): boolean {
    return this.originals.paths.has(path) || this.merges.has(path);
  }

  /** The `spared` paths stay as they are. If one is dropped, its original is kept where a person can find it. */
  async write(placements: Placements, spared: readonly string[] = []): Promise<void> {
    this.delivered = new Set(placements.keys());
    for (const path of this.dropped(placements)) if (spared.includes(path)) await this.abandonPath(path);
    const paths = [...placements.keys(), ...this.dropped(placements)].filter(
      (path) => !spared.includes(path),
    );
    const writeAll = async (triesLeft = MAX_TRIES): Promise<void> => {
      for (const [path, file] of placements)
        if (!file.merge && !spared.includes(path)) await this.take(path, file);
      try {
        await this.applyRecorded(paths.flatMap((path) => this.changeAt(path, placements) ?? []));
      } catch (error) {
        if (!(error instanceof ChangedMeanwhile) || triesLeft === 1) throw error;
        await writeAll(triesLeft - 1);
      }
    };
    const merges = paths.some((path) => this.isMergedAt(path, placements));
    await (merges ? this.context.mergeTurns.run(writeAll) : writeAll());
  }

  /** Throws the MergeError that `write` would throw, and writes nothing. */
  tryMerges(placements: Placements): void {
    for (const path of new Set([...placements.keys(), ...this.merges.paths])) {
      if (placements.get(path)?.merge) this.targetAt(path, placements);
      else if (this.merges.has(path)) this.originalOf(path);
    }
  }

  /** Gives up the paths that `write` has dropped, and lists those whose originals it couldn't put back. */
  async release(placements: Placements): Promise<string[]> {
    const unrestored: string[] = [];
    for (const path of this.dropped(placements)) {
      if (this.delivered.has(path)) continue;
      const { was } = this.originals.paths.has(path) ? this.originalOf(path) : { was: 'absent' };
      if (was === 'file' && isDisplaced(path, placements)) continue;
      const lost = was === 'lost' || this.merges.current(path) !== undefined;
      await (lost ? this.abandonPath(path) : this.originals.drop(path));
      if (lost) unrestored.push(path);
    }
    for (const path of this.merges.paths) {
      // A file that was replaced until now has been merged into its original.
      if (placements.get(path)?.merge && this.merges.current(path)) await this.originals.drop(path);
      await this.merges.settle(path);
    }
    return unrestored;
  }

  /** Gives up every path as it stands. */
  async abandon(): Promise<void> {
    for (const path of this.taken) await this.abandonPath(path);
    this.originals.tidy();
  }

  differences(placements: Placements): Difference[] {
    return [...placements].flatMap(([path, file]) => placerOf(file).compare(this.siteAt(path), file) ?? []);
  }

  /** Whether `write` would leave every file as it is. */
  isUpToDate(placements: Placements): boolean {
    const isUndone = (path: string): boolean => {
      const { was, image } = this.targetAt(path, placements);
      return image ? holds(this.onHost(path), image) : was === 'lost' || !entryAt(this.onHost(path));
    };
    return this.differences(placements).length === 0 && this.dropped(placements).every(isUndone);
  }

  /** What must stand at a path when the stream has these placements, whether or not the path is among them. */
  targetAt(path: string, placements: Placements): Original {
    const file = placements.get(path);
    const target = file ? asOriginal(placerOf(file).image(this.siteAt(path), file)) : this.originalOf(path);
    const givesWay =
      !file && !this.merges.has(path) && target.was === 'file' && isDisplaced(path, placements);
    return givesWay ? { was: 'absent' } : target;
  }

  /** The regular file, or the symlink, that stands at a path now. */
  currentAt(path: string): FileImage | undefined {
    const stats = entryAt(this.onHost(path));
    return stats?.isFile() || stats?.isSymbolicLink() ? readFileOrLink(this.onHost(path)) : undefined;
  }

  /** What the stream has at its paths, for when the agent's state doesn't say. */
  read(): BundleFile[] {
    return this.taken.flatMap((path): BundleFile | [] => {
      const merged = this.merges.current(path)?.file;
      if (merged) return { ...merged, path };
      if (!this.originals.paths.has(path) || !isDirect(this.context.hostRoot, path)) return [];
      const isEmpty = !entryAt(this.onHost(path)) && this.originals.read(path).was === 'file';
      if (isEmpty && !this.taken.some((other) => areNested(path, other)))
        return { ...fileOf(basename(path), textImage('')), path, absent: true };
      const image = this.isFile(path) && this.currentAt(path);
      return image ? { ...fileOf(basename(path), image), path, inPlace: this.originals.isInPlace(path) } : [];
    });
  }

  isInPlace(path: string): boolean {
    return this.merges.current(path)?.file.inPlace ?? this.originals.isInPlace(path);
  }

  dropped(placements: Placements): string[] {
    return this.taken.filter((path) => !placements.has(path));
  }

  onHost(path: string): string {
    return join(this.context.hostRoot, path);
  }

  /** Saves the original of a whole file. Where the stream has merged until now, that is the file without its keys. */
  private async take(path: string, file: BundleFile): Promise<void> {
    const { originals } = this;
    if (this.merges.current(path)) {
      const { image } = this.originalOf(path);
      const isSaved =
        originals.paths.has(path) && fingerprintOf(originals.read(path).image) === fingerprintOf(image);
      if (!isSaved) await originals.drop(path).then(() => originals.save(path, image));
    } else if (!originals.paths.has(path)) {
      const read = file.absent ? readFileOrLink : readImage;
      await originals.save(path, this.isOwnFolder(path) ? undefined : read(this.onHost(path)));
    }
    if (file.inPlace) await originals.markInPlace(path);
  }

  private async abandonPath(path: string): Promise<void> {
    await this.onAbandon(path);
    if (this.originals.paths.has(path)) await this.originals.setAside(path);
    if (this.merges.has(path)) await this.merges.abandon(path);
  }

  private isMergedAt(path: string, placements: Placements): boolean {
    return this.merges.has(path) || isMerged(placements.get(path));
  }

  /** Gives nothing for a dropped path whose original is lost. */
  private changeAt(path: string, placements: Placements): Change | undefined {
    const file = placements.get(path);
    const inPlace = file?.inPlace ?? this.isInPlace(path);
    // Read before the placer does, so that an edit between the two counts as a change.
    const merge = this.isMergedAt(path, placements) ? { from: this.currentAt(path) } : undefined;
    if (isMerged(file)) {
      const { image, applied } = mergeAt(this.siteAt(path), file);
      return { path, image, inPlace, merge: { ...merge, applied } };
    }
    const { was, image } = this.targetAt(path, placements);
    return was === 'lost' ? undefined : { path, image, inPlace, merge };
  }

  /** Keeps the records of merged files in step with the files, however `apply` ends. */
  private async applyRecorded(changes: readonly Change[]): Promise<void> {
    const recorded: Change[] = [];
    try {
      for (const change of changes) {
        const { path, image, inPlace, merge } = change;
        if (merge && (await this.merges.push(path, merge.applied, [merge.from, image], inPlace)))
          recorded.push(change);
      }
      await this.apply(changes);
    } catch (error) {
      for (const { path, merge } of recorded) {
        if (merge?.isStarted) await this.merges.doubt(path);
        else this.merges.retract(path);
      }
      throw error;
    }
    for (const { path } of recorded) await this.merges.confirm(path);
  }

  private async apply(changes: readonly Change[]): Promise<void> {
    const deletions = changes.filter(({ image }) => !image);
    const gone = deletions.map(({ path }) => path);
    const renames: Change[] = [];
    const overwrites: [Change, FileImage][] = [];
    try {
      for (const change of changes) {
        const { path, image, inPlace } = change;
        if (!image) continue;
        const temporary = this.temporaryOf(path);
        await removeFile(this.onHost(temporary));
        if (holds(this.onHost(path), image)) continue;
        if (inPlace && this.isFile(path) && !image.link) {
          overwrites.push([change, image]);
          continue;
        }
        if (this.isOwnFolder(path)) this.requireOnly(gone, path);
        await this.folders.make(dirname(temporary));
        renames.push(change);
        await createFile(this.onHost(temporary), image);
      }
      for (const { path } of renames) await this.clearWay(path, deletions);
      for (const [change, image] of overwrites) await overwriteFile(this.start(change), image);
      for (const change of renames)
        fs.renameSync(this.onHost(this.temporaryOf(change.path)), this.start(change));
    } catch (error) {
      for (const { path } of renames) await removeFile(this.onHost(this.temporaryOf(path)));
      throw error;
    }
    for (const folder of new Set(renames.map(({ path }) => dirname(path))))
      await syncFolder(this.onHost(folder));
    for (const deletion of deletions) await this.delete(deletion);
    for (const path of gone) await this.folders.prune(dirname(path));
  }

  /** Gives the path to write to, at once. Throws if the change was worked out from a file that has changed since. */
  private start({ path, merge }: Change): string {
    if (merge && !merge.isStarted) {
      if (fingerprintOf(this.currentAt(path)) !== fingerprintOf(merge.from))
        throw new ChangedMeanwhile(`another program keeps changing ${path}`);
      merge.isStarted = true;
    }
    return this.onHost(path);
  }

  /** Beside the path or, if another of the stream's files may stand where its folder must go, beside that file. */
  private temporaryOf(path: string): string {
    let highest = path;
    for (let parent = dirname(path); parent !== '/'; parent = dirname(parent))
      if (this.isTaken(parent)) highest = parent;
    return temporaryFor(path, dirname(highest));
  }

  /** A folder gives way to a file only if nothing is lost with it. */
  private requireOnly(gone: readonly string[], folder: string): void {
    const ours = new Set(gone.flatMap((path) => [path, temporaryFor(path)]));
    for (const path of this.folders.filesIn(folder)) {
      if (!ours.has(path)) throw codedError('EISDIR', `${folder} is a folder that also holds ${path}`);
    }
  }

  private async clearWay(path: string, deletions: readonly Change[]): Promise<void> {
    const obstacles = deletions.filter((other) => areNested(path, other.path));
    if (obstacles.length === 0) return;
    for (const obstacle of obstacles) await this.delete(obstacle);
    if (this.isOwnFolder(path)) await this.folders.remove(path);
    await this.folders.make(dirname(path));
  }

  private async delete(change: Change): Promise<void> {
    const { path } = change;
    for (const temporary of [temporaryFor(path), this.temporaryOf(path)])
      await removeFile(this.onHost(temporary));
    if (!entryAt(this.onHost(path))?.isDirectory()) await removeFile(this.start(change));
    await this.folders.restore(path);
  }

  private siteAt(path: string): Site {
    const { context, originals, merges } = this;
    const isSecret = (): boolean => secretPaths(context).includes(path);
    return { path, onHost: this.onHost(path), originals, merges, isSecret };
  }

  /** Whether a folder stands here into which the stream has delivered. */
  private isOwnFolder(path: string): boolean {
    if (!entryAt(this.onHost(path))?.isDirectory()) return false;
    return this.taken.some((other) => other !== path && isWithin(path, other));
  }

  private originalOf(path: string): Original {
    if (!this.isTaken(path)) return asOriginal(this.currentAt(path));
    const site = this.siteAt(path);
    return isDirect(this.context.hostRoot, path) ? placerAt(site).undo(site) : { was: 'lost' };
  }

  private isFile(path: string): boolean {
    return entryAt(this.onHost(path))?.isFile() ?? false;
  }
}

function isDisplaced(path: string, placements: Placements): boolean {
  return [...placements.keys()].some((placed) => areNested(path, placed));
}
