import { areNested } from '../disk/host-path.ts';
import type { LocalStream } from '../stream/local-stream.ts';

/** A refused stream that hasn't asked again within this time no longer counts as waiting. */
const WAITING_MS = 30 * 60_000;
type Waiting = { stream: LocalStream; paths: readonly string[]; since: number };

/**
 * Which stream delivers to which path. The saved originals are its record on disk.
 *
 * Two streams that trade paths would wait for each other for ever. So we remember the paths that a refused stream asked
 * for, even if its entry is withdrawn meanwhile. The stream whose request would complete the deadlock takes its path over.
 */
export class Claims {
  private readonly owners = new Map<string, string>();
  private readonly waiting = new Map<string, Waiting>();

  constructor(private readonly onRelease: () => void) {}

  /** At the start: the stream has these paths already. */
  restore(stream: string, paths: Iterable<string>): void {
    for (const path of paths) if (!this.owners.has(path)) this.owners.set(path, stream);
  }

  /** Claims every path that isn't part of a trade. If another stream's path is in the way, it claims none and gives that. */
  claim(stream: string, paths: readonly string[]): { path: string; owner: string } | undefined {
    const untraded = paths.filter((path) => !this.traderOf(path, stream, paths));
    for (const path of untraded) {
      if (this.owners.get(path) === stream) continue;
      for (const [other, owner] of this.owners)
        if (owner !== stream && (other === path || areNested(other, path))) return { path: other, owner };
    }
    for (const path of untraded) this.owners.set(path, stream);
    return undefined;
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

  keepOnly(stream: string, paths: ReadonlySet<string>): void {
    const before = this.owners.size;
    for (const [path, owner] of this.owners)
      if (owner === stream && !paths.has(path)) this.owners.delete(path);
    if (this.owners.size < before) this.onRelease();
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
