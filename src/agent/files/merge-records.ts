/**
 * What a stream has merged into each file, and what its keys held before. There is one record for each path, in
 * state/merges/<stream>/<SHA-256 of the path>.
 *
 * A record and its file can't change in one step. If they disagreed, our own values would pass for another tool's, and
 * the originals would be lost. So:
 *
 * 1. Before the file changes, `push` adds the new version to the record, and keeps the earlier ones.
 * 2. After a kill or a rescue, the file may be in any of them. `current` then takes the one that fits the file best.
 * 3. When the change has been committed or reverted, `settle` drops the others.
 */
import fs from 'node:fs';
import { join } from 'node:path';
import { MAX_EDITED_BYTES } from '../../api/limits.ts';
import type { AgentContext } from '../context.ts';
import {
  entryAt,
  makeFolder,
  makeFreshFolder,
  namesIn,
  overwriteFile,
  readImage,
  removeFile,
  removeTree,
  sha256,
  type FileImage,
} from '../disk/durable.ts';
import { isDirect } from '../disk/host-path.ts';
import { readRecord, stringify, writeRecord } from '../disk/state-file.ts';
import { MergeError } from '../failure.ts';
import { Fragments, type Merged, type MergedFile } from './fragments.ts';

const FORMAT = 1;

export interface Applied extends Merged {
  /** The file's mode and owner, but for those that a stream has given it. */
  was: Omit<FileImage, 'content'>;
  /** There was no file before the first stream merged into it. */
  created: boolean;
  /** The file wasn't left empty, so if it is now, that is someone else's doing. */
  hasText: boolean;
}

interface Version {
  /** Absent while none of the stream's keys are in the file. */
  applied?: Applied;
  /** Of the file in this version. */
  fingerprint: string;
}

interface MergeRecord {
  path: string;
  /** The newest first. */
  versions: Version[];
  /** While a file is overwritten in place: its two sides. A kill can leave a mix of them, and no other copy. */
  overwrite?: [before: FileImage, after: FileImage];
}

/** Empty for no file. */
export function fingerprintOf(image: FileImage | undefined): string {
  return image ? `${sha256(image.content)} ${image.mode} ${image.uid}:${image.gid}` : '';
}

/** Whether each byte comes from one side or the other, or is a hole that a power cut left. */
function isTorn(content: Buffer, before: Buffer, after: Buffer): boolean {
  if (content.equals(before) || content.equals(after)) return false;
  if (content.length < Math.min(before.length, after.length)) return false;
  return content.every((byte, i) => byte === after[i] || byte === (before[i] ?? 0));
}

export class MergeRecords {
  readonly fragments: Fragments;
  private readonly folder: string;
  private readonly records = new Map<string, MergeRecord>();
  /** The paths whose file may be in any of its versions. */
  private readonly unsure = new Set<string>();

  constructor(
    private readonly context: Pick<AgentContext, 'places' | 'hostRoot' | 'merges'>,
    private readonly stream: string,
  ) {
    this.fragments = new Fragments(stream);
    this.folder = join(context.places.merges, stream);
    context.merges.set(stream, this);
  }

  /** Takes up the records, and writes nothing. Gives the reason for each one that is damaged, by its name. */
  async read(): Promise<Map<string, string>> {
    const errors = new Map<string, string>();
    for (const name of namesIn(this.folder).filter((each) => !each.startsWith('.'))) {
      const read = readRecord<MergeRecord>(join(this.folder, name), [FORMAT]);
      if (!read.ok) errors.set(name, read.error);
      else if (read.value) this.records.set(read.value.path, read.value);
    }
    await this.fragments.load([...this.claimed().values()].flat());
    return errors;
  }

  /** At the agent's start. Gives the reason for each record that is damaged, and sets those aside. */
  async load(): Promise<string[]> {
    const errors = await this.read();
    for (const name of errors.keys()) await this.setAside(name);
    // A file that can't be written just now mustn't keep the agent from starting.
    for (const path of this.paths) await this.doubt(path).catch(() => undefined);
    return [...errors.values()];
  }

  get paths(): string[] {
    return [...this.records.keys()];
  }

  has(path: string): boolean {
    return this.records.has(path);
  }

  /** By path, the fragments that are in the file or that a revert may put back. */
  claimed(): Map<string, MergedFile[]> {
    const filesOf = (versions: Version[]): MergedFile[] =>
      versions.flatMap(({ applied }) => applied?.file ?? []);
    return new Map([...this.records].map(([path, { versions }]) => [path, filesOf(versions)]));
  }

  /** What the stream has in the file now. */
  current(path: string): Applied | undefined {
    const record = this.records.get(path);
    const fitting = record && this.unsure.has(path) ? this.bestFit(record) : undefined;
    if (record && fitting) {
      record.versions = [fitting, ...record.versions.filter((version) => version !== fitting)];
      this.unsure.delete(path);
    }
    return record?.versions[0]?.applied;
  }

  /** What the other streams have in the file. */
  others(path: string): Applied[] {
    return [...this.context.merges.values()].flatMap((each) =>
      each === this ? [] : (each.current(path) ?? []),
    );
  }

  /** Records that the file is about to go from `before` to `after`. False if there is nothing new to record. */
  async push(
    path: string,
    applied: Applied | undefined,
    [before, after]: (FileImage | undefined)[],
    inPlace: boolean,
  ): Promise<boolean> {
    const [from, to] = [fingerprintOf(before), fingerprintOf(after)];
    const current = this.current(path);
    if (from === to && stringify(current) === stringify(applied)) return false;
    const older = this.records.get(path)?.versions.slice(1) ?? [];
    const versions = [{ applied, fingerprint: to }, { applied: current, fingerprint: from }, ...older];
    await this.save({
      path,
      versions,
      overwrite: inPlace && before && after && from !== to ? [before, after] : undefined,
    });
    this.unsure.delete(path);
    return true;
  }

  /** Takes back the last `push`, since the file was never touched. */
  retract(path: string): void {
    const record = this.records.get(path);
    if (record) this.records.set(path, { path, versions: record.versions.slice(1) });
  }

  /** The file has been written whole. */
  async confirm(path: string): Promise<void> {
    const record = this.records.get(path);
    if (record?.overwrite) await this.save({ ...record, overwrite: undefined });
  }

  /** The file may be in any of its versions. One that is half overwritten gets its earlier bytes back. */
  async doubt(path: string): Promise<void> {
    this.unsure.add(path);
    const [before, after] = this.records.get(path)?.overwrite ?? [];
    const content = before && this.fileAt(path)?.content;
    if (before && after && content && isTorn(content, before.content, after.content))
      await overwriteFile(join(this.context.hostRoot, path), before);
  }

  /** Keeps only the current version, and no record if that is without the stream's keys. */
  async settle(path: string): Promise<void> {
    const applied = this.current(path);
    const { versions = [] } = this.records.get(path) ?? {};
    if (this.unsure.has(path)) return;
    if (!applied) return this.drop(path);
    // A full disk mustn't stop a revert, and the earlier versions do no harm.
    if (versions.length > 1) await this.save({ path, versions: versions.slice(0, 1) }).catch(() => undefined);
  }

  /** For keys that won't be taken out again: the record is kept where a person can find it. */
  async abandon(path: string): Promise<void> {
    if (this.current(path)) await this.setAside(sha256(path));
    await this.drop(path);
  }

  private async drop(path: string): Promise<void> {
    await removeFile(join(this.folder, sha256(path)));
    this.records.delete(path);
    this.unsure.delete(path);
    if (this.records.size === 0) removeTree(this.folder);
  }

  private async save(record: MergeRecord): Promise<void> {
    await makeFolder(this.folder);
    await writeRecord(join(this.folder, sha256(record.path)), FORMAT, record);
    this.records.set(record.path, record);
  }

  private async setAside(name: string): Promise<void> {
    const { setAside } = this.context.places;
    if (!entryAt(join(this.folder, name))) return;
    fs.renameSync(join(this.folder, name), join(await makeFreshFolder(setAside, 'merge-'), this.stream));
  }

  /** The very file or, if someone has edited it since, the version that the fewest keys differ from. Nothing if it can't be read. */
  private bestFit({ path, versions }: MergeRecord): Version | undefined {
    if (versions.length === 1) return versions[0];
    const image = this.fileAt(path);
    const fingerprint = fingerprintOf(image);
    const exact = versions.find((version) => version.fingerprint === fingerprint);
    if (exact || !image?.content.length) return exact;
    const text = image.content.toString();
    const distanceTo = ({ applied }: Version): number =>
      versions.flatMap((from) => this.fragments.rewrite(text, from.applied, applied?.file).keys).length;
    try {
      const distances = versions.map(distanceTo);
      return versions[distances.indexOf(Math.min(...distances))];
    } catch (error) {
      if (error instanceof MergeError) return undefined;
      throw error;
    }
  }

  private fileAt(path: string): FileImage | undefined {
    const onHost = join(this.context.hostRoot, path);
    const stats = isDirect(this.context.hostRoot, path) ? entryAt(onHost) : undefined;
    return stats?.isFile() && stats.size <= MAX_EDITED_BYTES ? readImage(onHost) : undefined;
  }
}
