/**
 * A stream's folder, laid out as the kubelet lays out a ConfigMap:
 *
 *     config.toml -> ..data/config.toml
 *     .hash       -> ..data/.hash
 *     ..data      -> ..<hash>-<random>/
 *
 * 1. `stage` writes a new version beside the live one, and syncs it.
 * 2. `swap` points `..data` at it, by one rename.
 * 3. It then links the new names, and deletes dropped names and other versions. A program that watches a file
 *    through its link learns of the change from that deletion.
 *
 * The folder itself is never replaced, since pods bind-mount it.
 */
import fs from 'node:fs';
import { basename, join } from 'node:path';
import type { BundleFile } from '../../api/bundle.ts';
import {
  allFinished,
  createFile,
  entryAt,
  fileOf,
  holds,
  ifPresent,
  imageOf,
  makeFreshFolder,
  namesIn,
  readImage,
  removeTree,
  syncFolder,
} from '../disk/durable.ts';

export interface Version {
  hash: string;
  files: BundleFile[];
}

const DATA = '..data';
const HASH = '.hash';

/** What the folder holds. Of a merged file, that is the fragment. */
export function filesOf({ hash, files }: Version): BundleFile[] {
  return [
    ...files.filter(({ absent }) => !absent),
    { name: HASH, content: Buffer.from(`${hash}\n`), mode: 0o644, inPlace: false },
  ];
}

export class StreamFolder {
  constructor(readonly path: string) {}

  /** Gives the path of the new version. */
  async stage(version: Version, mode = 0o755): Promise<string> {
    const stage = await makeFreshFolder(this.path, `..${version.hash}-`);
    try {
      fs.chmodSync(stage, mode);
      const writes = filesOf(version).map((file) => createFile(join(stage, file.name), imageOf(file)));
      // Each file has its name by now, so the folder needn't wait for their contents to reach the disk.
      await allFinished([...writes, syncFolder(stage)]);
      return stage;
    } catch (error) {
      this.discard(stage);
      throw error;
    }
  }

  discard(stage: string): void {
    removeTree(stage);
  }

  /** Makes the folder hold `version`, or nothing. Files that are right already aren't touched. */
  async write(version: Version | undefined, stage?: string): Promise<void> {
    if (!entryAt(this.path) && !version) return;
    const files = version ? filesOf(version) : [];
    if (!version) this.discard(join(this.path, DATA));
    else if (!this.isLive(version)) this.swap(stage ?? (await this.stage(version)));
    for (const { name } of files) this.link(name, `${DATA}/${name}`);
    // The swap must be on disk before the version that it replaces goes.
    await syncFolder(this.path);
    this.sweep(files);
  }

  /** The paths of the files that aren't as in `version`. */
  differences(version: Version): string[] {
    return filesOf(version)
      .filter((file) => !this.isLinked(file.name) || !this.has(file))
      .map(({ name }) => join(this.path, name));
  }

  /** The file that one of those paths leads to, or else what stands in the link's place. */
  behind(path: string): string {
    const name = basename(path);
    return this.isLinked(name) ? join(this.path, DATA, name) : path;
  }

  livePath(): string | undefined {
    const target = this.targetOf(DATA);
    return target === undefined ? undefined : join(this.path, target);
  }

  /** What is live, for when the agent's state doesn't say. */
  read(): Version | undefined {
    const live = this.livePath();
    const hash = /^\.\.([0-9a-f]{16})-/.exec(basename(live ?? ''))?.[1];
    if (live === undefined || hash === undefined) return undefined;
    const files: BundleFile[] = [];
    for (const entry of ifPresent(() => fs.readdirSync(live, { withFileTypes: true })) ?? []) {
      const image = entry.isFile() && entry.name !== HASH && readImage(join(live, entry.name));
      if (image) files.push(fileOf(entry.name, image));
    }
    return { hash, files };
  }

  /** Deletes the versions that aren't live and, given the files to keep, the links to any others. */
  sweep(keep?: readonly BundleFile[]): void {
    const live = this.targetOf(DATA);
    const kept = new Set([DATA, live, ...(keep ?? []).map(({ name }) => name)]);
    for (const name of namesIn(this.path)) {
      if (kept.has(name)) continue;
      const ours = name.startsWith('..') || (keep && this.isLinked(name));
      if (ours) this.discard(join(this.path, name));
    }
  }

  private isLive(version: Version): boolean {
    if (!this.targetOf(DATA)?.startsWith(`..${version.hash}-`)) return false;
    return filesOf(version).every((file) => this.has(file));
  }

  private isLinked(name: string): boolean {
    return this.targetOf(name) === `${DATA}/${name}`;
  }

  private has(file: BundleFile): boolean {
    return holds(join(this.path, DATA, file.name), imageOf(file));
  }

  private swap(stage: string): void {
    this.link(DATA, basename(stage));
  }

  private link(name: string, target: string): void {
    const path = join(this.path, name);
    const before = entryAt(path);
    if (!before && name !== DATA) return fs.symlinkSync(target, path);
    if (before?.isSymbolicLink() && fs.readlinkSync(path) === target) return;
    if (before?.isDirectory()) this.discard(path);
    const temporary = join(this.path, `${DATA}_tmp`);
    this.discard(temporary);
    fs.symlinkSync(target, temporary);
    fs.renameSync(temporary, path);
  }

  private targetOf(name: string): string | undefined {
    const path = join(this.path, name);
    return entryAt(path)?.isSymbolicLink() ? ifPresent(() => fs.readlinkSync(path)) : undefined;
  }
}
