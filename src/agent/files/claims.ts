import type { BundleFile } from '../../api/bundle.ts';
import { areNested } from '../disk/host-path.ts';
import type { LocalStream } from '../stream/local-stream.ts';
import { isMerged, type MergedFile } from './fragments.ts';
import type { Placements } from './host-files.ts';

/** A refused stream that hasn't asked again within this time no longer counts as waiting. */
const WAITING_MS = 30 * 60_000;
type Waiting = { stream: LocalStream; paths: readonly string[]; since: number };

/**
 * Which stream delivers to which path, and which streams share one by merging. The saved originals and the merge
 * records are its record on disk.
 *
 * Two streams that trade paths would wait for each other for ever. So we remember the paths that a refused stream asked
 * for, even if its entry is withdrawn meanwhile. The stream whose request would complete the deadlock takes its path over.
 */
export class Claims {
  private readonly owners = new Map<string, string>();
  /** By stream and then by path: the fragments that it has there, or may go to or back to. */
  private readonly shares = new Map<string, Map<string, MergedFile[]>>();
  private readonly waiting = new Map<string, Waiting>();

  constructor(private readonly onRelease: () => void) {}

  /** At the start: the stream has these paths already. */
  restore({ name, originals, merges }: LocalStream): void {
    for (const path of originals.paths) if (!this.owners.has(path)) this.owners.set(path, name);
    this.shares.set(name, merges.claimed());
  }

  /** Claims every path that isn't part of a trade. If another stream is in the way, it claims none and says why. */
  claim(stream: LocalStream, placements: Placements): string | undefined {
    const { name } = stream;
    const paths = [...placements.keys()];
    const untraded = [...placements].filter(
      ([path, file]) => file.merge ?? !this.traderOf(path, name, paths),
    );
    for (const [path, file] of untraded) {
      const conflict = this.owners.get(path) === name ? undefined : this.conflictAt(stream, path, file);
      if (conflict) return conflict;
    }
    const shares = this.shares.get(name) ?? new Map<string, MergedFile[]>();
    this.shares.set(name, shares);
    for (const [path, file] of untraded) {
      if (isMerged(file)) shares.set(path, [...new Set([...(shares.get(path) ?? []), file])]);
      else this.owners.set(path, name);
    }
    return undefined;
  }

  /** Whether another stream merges into one of the files that this one does. */
  isSharing(stream: string): boolean {
    const paths = [...(this.shares.get(stream)?.keys() ?? [])];
    return [...this.shares].some(
      ([other, shares]) => other !== stream && paths.some((path) => shares.has(path)),
    );
  }

  /** Whether a secret is, or may come to be, in a file that this stream merges into. */
  sharesSecret(stream: string): boolean {
    const paths = [...(this.shares.get(stream)?.keys() ?? [])];
    return [...this.shares.values()].some((shares) =>
      paths.some((path) => shares.get(path)?.some(({ secret }) => secret)),
    );
  }

  /** Notes that the stream was refused these paths or, without them, that it no longer waits. */
  waitFor(stream: LocalStream, paths?: readonly string[]): void {
    if (paths) this.waiting.set(stream.name, { stream, paths, since: performance.now() });
    else this.waiting.delete(stream.name);
  }

  /** Passes the path to `stream` if it is part of a trade, and gives the stream that had it. */
  takeOver(stream: string, path: string, paths: readonly string[]): LocalStream | undefined {
    const trader = this.traderOf(path, stream, paths);
    if (trader) this.owners.set(path, stream);
    return trader;
  }

  /** Gives up the claims for which the stream has nothing on disk. */
  trim({ name, originals, merges }: LocalStream): void {
    const before = this.owners.size;
    for (const [path, owner] of this.owners)
      if (owner === name && !originals.paths.has(path)) this.owners.delete(path);
    const kept = merges.claimed();
    const isReleased = ([path, files]: [string, MergedFile[]]): boolean =>
      files.some((file) => !kept.get(path)?.includes(file));
    const releasesKeys = [...(this.shares.get(name) ?? [])].some(isReleased);
    if (kept.size > 0) this.shares.set(name, kept);
    else this.shares.delete(name);
    if (this.owners.size < before || releasesKeys) this.onRelease();
  }

  private conflictAt({ name, merges }: LocalStream, path: string, file: BundleFile): string | undefined {
    const overlaps = (other: string): boolean => other === path || areNested(other, path);
    const advice = 'drop the path from one of the two';
    for (const [other, owner] of this.owners)
      if (owner !== name && overlaps(other))
        return `the stream ${owner} delivers to ${other} already: ${advice}`;
    for (const [owner, shares] of this.shares) {
      for (const [other, files] of shares) {
        if (owner === name || !overlaps(other)) continue;
        if (other !== path || !isMerged(file))
          return `the stream ${owner} merges into ${other} already: ${advice}`;
        const clash = files.map((theirs) => merges.fragments.clash(file, theirs)).find(Boolean);
        if (clash) return `the stream ${owner} ${clash} ${path} already: change one of the two`;
      }
    }
    return undefined;
  }

  /** The path's owner, if it means to give the path up, and waits for one that `stream` leaves out of `paths`. */
  private traderOf(path: string, stream: string, paths: readonly string[]): LocalStream | undefined {
    const owner = this.waiting.get(this.owners.get(path) ?? '');
    if (!owner || owner.stream.name === stream || owner.stream.state.tx) return undefined;
    if (owner.paths.includes(path) || performance.now() - owner.since > WAITING_MS) return undefined;
    // The wait may lead through other streams.
    const awaited = new Set([owner.stream.name]);
    for (const name of awaited) {
      for (const wanted of this.waiting.get(name)?.paths ?? []) {
        const holder = this.owners.get(wanted) ?? name;
        if (holder !== stream) awaited.add(holder);
        else if (!paths.includes(wanted)) return owner.stream;
      }
    }
    return undefined;
  }
}
