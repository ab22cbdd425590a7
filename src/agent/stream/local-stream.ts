/** One stream as the node has it: its state, its folder and its paths. */
import fs from 'node:fs';
import { join } from 'node:path';
import type { Logger } from 'pino';
import { listExamples } from '../../api/limits.ts';
import { messageOf, ok } from '../../api/result.ts';
import type { AgentContext } from '../context.ts';
import {
  entryAt,
  ifPresent,
  makeFolder,
  makeFreshFolder,
  removeFile,
  replaceFile,
  temporaryFor,
  textImage,
} from '../disk/durable.ts';
import { readState, writeState } from '../disk/state-file.ts';
import { failedWrite, type Fallible } from '../failure.ts';
import { HostFiles } from '../files/host-files.ts';
import { locate, reserve } from '../files/locate.ts';
import { MergeRecords } from '../files/merge-records.ts';
import { Originals } from '../files/originals.ts';
import { StreamFolder } from '../files/stream-folder.ts';
import { Journal } from '../journal/journal.ts';
import { Rescue } from '../rescue/rescue.ts';
import type { AgentEvent } from '../source/source.ts';
import { noteKeptSecrets } from './secrecy.ts';
import { filesIn, type Layout, type StreamState } from './state.ts';

type WriteOptions = { stage?: string; spared?: readonly string[] };

export class LocalStream {
  state: StreamState = {};
  readonly folder: StreamFolder;
  readonly privateStages: StreamFolder;
  readonly host: HostFiles;
  readonly originals: Originals;
  readonly merges: MergeRecords;
  readonly rescue: Rescue;
  readonly journal: Journal;
  /** Whether the source is a folder of manifests. */
  fromFolder = false;
  readonly log: Logger;
  readonly holdPath: string;
  private readonly statePath: string;
  private readonly markerPath: string;
  private unsaved = false;

  constructor(
    readonly context: AgentContext,
    readonly name: string,
  ) {
    const { places, log } = context;
    this.folder = new StreamFolder(join(places.config, name));
    this.privateStages = new StreamFolder(join(places.stages, name));
    this.originals = new Originals(join(places.originals, name), places.setAside);
    this.merges = new MergeRecords(context, name);
    this.host = new HostFiles(context, this.originals, this.merges, (path) => noteKeptSecrets(this, [path]));
    this.log = log.child({ stream: name });
    this.rescue = new Rescue(context, name, this.log);
    this.journal = new Journal(context, name, this.log);
    this.holdPath = join(places.hold, name);
    this.statePath = join(places.records, name);
    this.markerPath = join(places.loaded, name);
    context.streams.set(name, this);
  }

  /** At the agent's start: takes up the stream's paths and state. A state that is damaged is set aside. */
  async load(): Promise<void> {
    const { claims, places } = this.context;
    for (const error of await this.merges.load())
      this.announce(
        'Warning',
        'StateDamaged',
        `the record of a merge is unusable (${error}), so its keys can't be put back`,
      );
    claims.restore(this);
    this.privateStages.sweep();
    await removeFile(temporaryFor(this.statePath));
    const read = readState(this.statePath);
    if (read.ok) {
      this.state = read.value;
      return this.merges.fragments.load(filesIn(this.state));
    }
    this.announce(
      'Warning',
      'StateDamaged',
      `its state is unusable (${read.error}), so its files stay as they are`,
    );
    try {
      fs.renameSync(this.statePath, join(await makeFreshFolder(places.setAside, 'state-'), this.name));
    } catch (error) {
      this.log.warn(`cannot set the state aside: ${messageOf(error)}`);
    }
  }

  /** Whether the agent has no state and no path for this stream. */
  get isBlank(): boolean {
    const { loaded, tx, failed } = this.state;
    return !loaded && !tx && !failed && !this.unsaved && this.host.taken.length === 0;
  }

  get stopping(): AbortSignal {
    return this.context.stopping.signal;
  }

  /** Records an intent. If that throws, nothing has changed. */
  async commit(state: StreamState): Promise<void> {
    const { loaded, tx, failed } = state;
    await makeFolder(this.context.places.state, 0o700);
    await makeFolder(this.context.places.records);
    await (loaded || tx || failed ? writeState(this.statePath, state) : removeFile(this.statePath));
    this.state = state;
    this.unsaved = false;
  }

  /** Records progress. A full disk mustn't stop a revert, so a failed write is left for `catchUp`. */
  note(change: Partial<StreamState>): Promise<void> {
    return this.reset({ ...this.state, ...change });
  }

  /** Like `note`, but forgets all else that the state had to say of earlier changes. */
  reset(state: StreamState): Promise<void> {
    this.state = { fromFolder: this.state.fromFolder, ...state };
    this.unsaved = true;
    return this.catchUp();
  }

  /** Brings the state and the marker on disk up to date, if the disk allows. */
  async catchUp(): Promise<void> {
    const { loaded, tx } = this.state;
    try {
      if (this.unsaved) await this.commit(this.state);
      if (loaded && !tx) await this.mark(loaded.bundle.hash);
    } catch (error) {
      this.log.warn(`cannot save the state yet: ${messageOf(error)}`);
    }
  }

  /**
   * Paths go first: they fail more often, and then the folder's readers see no change at all. The `spared` paths stay
   * as they are, and so does the folder if it is among them.
   */
  async write({ version, placed }: Layout, { stage, spared = [] }: WriteOptions = {}): Promise<Fallible> {
    try {
      if (placed) {
        const placements = reserve(this, placed);
        if (!placements.ok) return placements;
        const paths = [...placements.value.keys()];
        for (const [path, file] of placements.value) if (!file.merge) await this.takeOver(path, paths);
        await this.host.write(placements.value, spared);
      }
      if (!spared.includes(this.folder.path)) await this.folder.write(version, stage);
      return ok(undefined);
    } catch (error) {
      return failedWrite(error);
    }
  }

  /** Gives up the paths that `layout`, which has been written for good, doesn't use. */
  async release({ placed }: Layout): Promise<void> {
    const placements = placed && locate(this, placed);
    const unrestored = placements?.ok ? await this.host.release(placements.value) : [];
    this.trimClaims();
    if (unrestored.length === 0) return;
    const cause = 'the saved copy is damaged, or a symlink or a folder has come in the way';
    const message = `left ${listExamples(unrestored)} without its original: ${cause}`;
    this.announce('Warning', 'NotRestored', message);
  }

  trimClaims(): void {
    this.context.claims.trim(this);
  }

  /** Stops managing the stream, and leaves its files as they are. */
  async unmanage(): Promise<void> {
    await this.rescue.clear();
    await this.host.abandon();
    await this.commit({});
    this.trimClaims();
  }

  read(): Layout {
    return { version: this.folder.read(), placed: this.host.read() };
  }

  isHeld(): boolean {
    return entryAt(this.holdPath) !== undefined;
  }

  /** The hash that `kcc wait` sees. It outlives the state, so it also tells what a damaged state had loaded. */
  marker(): string | undefined {
    return ifPresent(() => fs.readFileSync(this.markerPath, 'utf8'))?.trimEnd();
  }

  async mark(hash: string | undefined): Promise<void> {
    if (hash === undefined) return removeFile(this.markerPath);
    if (this.marker() === hash) return;
    await makeFolder(this.context.places.loaded);
    await replaceFile(this.markerPath, textImage(`${hash}\n`));
  }

  /** `detail` is for the event alone, since logs never hold what may quote a file. */
  announce(type: AgentEvent['type'], reason: string, message: string, detail?: string): void {
    this.log[type === 'Normal' ? 'info' : 'warn']({ reason }, message);
    const full = `stream ${this.name}: ${message}${detail ? `: ${detail}` : ''}`;
    this.context.source.event?.({ type, reason, message: full });
  }

  /** When two streams trade paths, the saved original comes along with the path. */
  private async takeOver(path: string, paths: readonly string[]): Promise<void> {
    const from = this.context.claims.takeOver(this.name, path, paths)?.originals;
    if (!from) return;
    const original = from.read(path);
    if (original.was === 'lost') return from.setAside(path);
    await this.originals.save(path, original.image);
    if (from.isInPlace(path)) await this.originals.markInPlace(path);
    await from.drop(path);
  }
}
