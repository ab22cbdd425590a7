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
  imageOf,
  makeFolder,
  removeFile,
  replaceFile,
  temporaryFor,
} from '../disk/durable.ts';
import { HostFiles } from '../files/host-files.ts';
import { HostFolders } from '../files/host-folders.ts';
import { Originals } from '../files/originals.ts';
import { readState, writeState } from '../disk/state-file.ts';
import { StreamFolder } from '../files/stream-folder.ts';
import type { Outcome } from '../failure.ts';
import { locate, reserve } from '../files/locate.ts';
import { Rescue } from '../rescue/rescue.ts';
import type { AgentEvent } from '../source/source.ts';
import type { Layout, StreamState } from './state.ts';

export class LocalStream {
  state: StreamState = {};
  readonly folder: StreamFolder;
  host: HostFiles;
  readonly originals: Originals;
  readonly rescue: Rescue;
  /** Whether the source is a folder of manifests. */
  fromFolder = false;
  readonly log: Logger;
  readonly holdPath: string;
  private readonly statePath: string;
  private readonly markerPath: string;
  private unsaved = false;

  /** Without `originals`, for a stream of which the node has nothing. */
  constructor(
    readonly context: AgentContext,
    readonly name: string,
    originals?: Originals,
  ) {
    const { places, log } = context;
    this.folder = new StreamFolder(join(places.config, name));
    this.originals = originals ?? new Originals(join(places.originals, name), places.setAside);
    this.host = this.hostFiles(this.originals);
    this.log = log.child({ stream: name });
    this.rescue = new Rescue(context, name, this.log);
    this.holdPath = join(places.hold, name);
    this.statePath = join(places.records, name);
    this.markerPath = join(places.loaded, name);
  }

  static async open(context: AgentContext, name: string): Promise<LocalStream> {
    const { places, claims } = context;
    const originals = Originals.open(join(places.originals, name), places.setAside);
    const stream = new LocalStream(context, name, originals);
    claims.claim(name, [...originals.paths]);
    await stream.load();
    return stream;
  }

  /** Whether the agent has nothing to answer for in this stream. */
  get isBlank(): boolean {
    const { loaded, move, failed } = this.state;
    return !loaded && !move && !failed && !this.unsaved && this.host.taken.size === 0;
  }

  /** Records an intent. If that throws, nothing has changed. */
  async commit(state: StreamState): Promise<void> {
    const { loaded, move, failed } = state;
    await makeFolder(this.context.places.state, 0o700);
    await makeFolder(this.context.places.records);
    await (loaded || move || failed ? writeState(this.statePath, state) : removeFile(this.statePath));
    this.state = state;
    this.unsaved = false;
  }

  /** Records progress. A full disk mustn't stop a revert, so a failed write is left for `catchUp`. */
  async note(change: Partial<StreamState>): Promise<void> {
    this.state = { ...this.state, ...change };
    this.unsaved = true;
    await this.catchUp();
  }

  /** Has a move make sure of its files again before it goes on. The actions that have run stay done. */
  rewind(): void {
    const { move } = this.state;
    if (move && move.step !== 'revert') this.state = { ...this.state, move: { ...move, step: 'write' } };
  }

  /** Brings the state and the marker on disk up to date, if the disk allows. */
  async catchUp(): Promise<void> {
    const { loaded, move } = this.state;
    try {
      if (this.unsaved) await this.commit(this.state);
      if (loaded && !move) await this.mark(loaded.bundle.hash);
    } catch (error) {
      this.log.warn(`cannot save the state yet: ${messageOf(error)}`);
    }
  }

  /** Paths go first: they fail more often, and then the folder's readers see no change at all. */
  async write({ version, placed }: Layout, stage?: string): Promise<Outcome> {
    if (placed) {
      const placements = reserve(this.context, this, placed);
      if (!placements.ok) return placements;
      const paths = [...placements.value.keys()];
      for (const path of paths) await this.takeOver(path, paths);
      await this.host.write(placements.value);
    }
    await this.folder.write(version, stage);
    return ok(undefined);
  }

  /** Like `write`, but leaves the `spared` paths as they are, and the folder if that is among them. */
  async writeAround({ version, placed = [] }: Layout, spared: readonly string[]): Promise<Outcome> {
    const { places } = this.context;
    const located = reserve(this.context, this, placed);
    if (!located.ok) return located;
    // An original that isn't put back is kept where a person can find it.
    for (const path of this.host.dropped(located.value))
      if (spared.includes(path)) await this.originals.setAside(path);
    const others = Originals.open(join(places.originals, this.name), places.setAside);
    for (const path of spared) others.paths.delete(path);
    await this.hostFiles(others).write(
      new Map([...located.value].filter(([path]) => others.paths.has(path))),
    );
    // The earlier one would still count the failed change's paths as delivered.
    this.host = this.hostFiles(this.originals);
    if (!spared.includes(this.folder.path)) await this.folder.write(version);
    return ok(undefined);
  }

  /** Gives up the paths that `layout`, which has been written for good, doesn't use. */
  async release({ placed }: Layout): Promise<void> {
    const placements = placed && locate(this.context, this.host, placed);
    const unrestored = placements?.ok ? await this.host.release(placements.value) : [];
    this.trimClaims();
    if (unrestored.length === 0) return;
    const cause = 'the saved copy is damaged, or a parent has become a symlink';
    this.announce(
      'Warning',
      'NotRestored',
      `left ${listExamples(unrestored)} without its original: ${cause}`,
    );
  }

  trimClaims(): void {
    this.context.claims.keepOnly(this.name, this.host.taken);
  }

  /** Stops managing the stream, and leaves its files as they are. */
  async letGo(): Promise<void> {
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
    await replaceFile(this.markerPath, imageOf({ content: Buffer.from(`${hash}\n`), mode: 0o644 }));
  }

  /** `detail` is for the event alone, since logs never hold what may quote a file. */
  announce(type: AgentEvent['type'], reason: string, message: string, detail?: string): void {
    this.log[type === 'Normal' ? 'info' : 'warn']({ reason }, message);
    const full = `stream ${this.name}: ${message}${detail ? `: ${detail}` : ''}`;
    this.context.source.event?.({ type, reason, message: full });
  }

  private hostFiles(originals: Originals): HostFiles {
    const { hostRoot, places } = this.context;
    return new HostFiles(hostRoot, originals, new HostFolders(hostRoot, places.folders));
  }

  /** In a trade of paths, the saved original comes along with the path. */
  private async takeOver(path: string, paths: readonly string[]): Promise<void> {
    const from = this.context.claims.takeOver(this.name, path, paths)?.originals;
    if (!from) return;
    const original = from.read(path);
    if (original.was === 'lost') return from.setAside(path);
    await this.originals.save(path, original.was === 'file' ? original.image : undefined);
    if (from.isInPlace(path)) await this.originals.markInPlace(path);
    await from.drop(path);
  }

  private async load(): Promise<void> {
    await removeFile(temporaryFor(this.statePath));
    const read = readState(this.statePath);
    if (read.ok) {
      this.state = read.value ?? {};
      return;
    }
    this.announce(
      'Warning',
      'StateDamaged',
      `its state is unusable (${read.error}), so its files stay as they are`,
    );
    try {
      await makeFolder(this.context.places.setAside);
      fs.renameSync(
        this.statePath,
        join(fs.mkdtempSync(join(this.context.places.setAside, 'state-')), this.name),
      );
    } catch (error) {
      this.log.warn(`cannot set the state aside: ${messageOf(error)}`);
    }
  }
}
