/**
 * The node's folders that the agent has made or removed for the sake of a file, so that it can undo that. All streams
 * share these records, since the stream that made a folder needn't be the last to leave it.
 *
 *     made/<SHA-256 of the path>      the agent made this folder
 *     removed/<SHA-256 of the path>   a file took this folder's place; the record has the folder's mode and owner
 *
 * Each record holds the path, and is written before the change that it tells of.
 */
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { Semaphore } from '../../kube/semaphore.ts';
import {
  entryAt,
  makeFolder,
  namesIn,
  readImage,
  removeFile,
  replaceFile,
  sha256,
  syncFolder,
  textImage,
  type FileImage,
} from '../disk/durable.ts';
import { isWithin } from '../disk/host-path.ts';
import { codeOf } from '../failure.ts';

type Kind = 'made' | 'removed';

/** The folder has other entries, is a mount point, or has given way to a file. */
const IN_USE = new Set(['ENOTEMPTY', 'EEXIST', 'EBUSY', 'ENOTDIR']);

export class HostFolders {
  /** Streams that work side by side may write the same record, so they take turns. */
  private static readonly turns = new Semaphore(1);

  constructor(
    private readonly hostRoot: string,
    private readonly records: string,
  ) {}

  /** Makes a folder and its missing parents. It looks again after each wait, in which another stream may prune one. */
  async make(path: string): Promise<void> {
    while (!entryAt(this.onHost(path))) {
      if (path !== '/') {
        await this.make(dirname(path));
        await this.record('made', path);
      }
      await makeFolder(this.onHost(path));
    }
  }

  /** Removes this folder and then its parents, for as long as they are empty and the agent made them. */
  async prune(path: string): Promise<void> {
    for (; path !== '/'; path = dirname(path)) {
      const exists = entryAt(this.onHost(path)) !== undefined;
      if (exists && !(this.isMade(path) && this.removeIfEmpty(path))) return;
      if (entryAt(this.onHost(dirname(path)))?.isDirectory()) await removeFile(this.recordOf('made', path));
    }
  }

  /** Every entry at any depth of a folder that isn't a folder itself. Links aren't followed. */
  *filesIn(path: string): Generator<string> {
    for (const entry of fs.readdirSync(this.onHost(path), { withFileTypes: true })) {
      if (entry.isDirectory()) yield* this.filesIn(join(path, entry.name));
      else yield join(path, entry.name);
    }
  }

  /** Makes room for a file where a folder stands that holds only folders. */
  async remove(path: string): Promise<void> {
    const stats = entryAt(this.onHost(path));
    if (!stats?.isDirectory()) return;
    for (const name of namesIn(this.onHost(path))) await this.remove(join(path, name));
    if (!this.isMade(path))
      await this.record('removed', path, { mode: stats.mode & 0o7777, uid: stats.uid, gid: stats.gid });
    // A `made` record stays until the file goes, since the rescue may bring the folder back.
    fs.rmdirSync(this.onHost(path));
  }

  /** Puts back the folders that `remove` took from this path, unless the agent had made them. */
  async restore(path: string): Promise<void> {
    for (const { folder } of this.recordsWithin('made', path))
      if (!entryAt(this.onHost(folder))) await removeFile(this.recordOf('made', folder));
    for (const { folder, mode, uid, gid } of this.recordsWithin('removed', path)) {
      const target = this.onHost(folder);
      if (!entryAt(dirname(target))?.isDirectory()) continue;
      await makeFolder(target, mode);
      if (!entryAt(target)?.isDirectory()) continue;
      fs.chownSync(target, uid, gid);
      fs.chmodSync(target, mode);
      await syncFolder(target);
      await removeFile(this.recordOf('removed', folder));
    }
  }

  /** Parents come first. */
  private recordsWithin(kind: Kind, path: string): (FileImage & { folder: string })[] {
    return namesIn(join(this.records, kind))
      .flatMap((name) => readImage(join(this.records, kind, name)) ?? [])
      .map((image) => ({ ...image, folder: image.content.toString() }))
      .filter(({ folder }) => isWithin(path, folder))
      .sort((a, b) => a.folder.length - b.folder.length);
  }

  private removeIfEmpty(path: string): boolean {
    try {
      fs.rmdirSync(this.onHost(path));
      return true;
    } catch (error) {
      if (IN_USE.has(codeOf(error) ?? '')) return false;
      throw error;
    }
  }

  private isMade(path: string): boolean {
    return entryAt(this.recordOf('made', path)) !== undefined;
  }

  private record(kind: Kind, path: string, attributes?: Omit<FileImage, 'content'>): Promise<void> {
    const image = { ...textImage(path, 0o600), ...attributes };
    return HostFolders.turns.run(async () => {
      await makeFolder(join(this.records, kind));
      await replaceFile(this.recordOf(kind, path), image, join(this.records, 'incoming'));
    });
  }

  private recordOf(kind: Kind, path: string): string {
    return join(this.records, kind, sha256(path));
  }

  private onHost(path: string): string {
    return join(this.hostRoot, path);
  }
}
