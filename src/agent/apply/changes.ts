/** What a move does to each path, for those who must tell its work from other people's. */
import { imageOf, entryAt, readImage, type FileImage } from '../disk/durable.ts';
import type { Placements } from '../files/host-files.ts';
import { areNested } from '../disk/host-path.ts';
import type { LocalStream } from '../stream/local-stream.ts';
import { locate } from '../files/locate.ts';
import { layoutOf, type Layout, type Move } from '../stream/state.ts';

/** `undefined` stands for no regular file. */
export interface PathChange {
  path: string;
  inPlace: boolean;
  /** What a revert puts there. */
  previous?: FileImage;
  /** What the move puts there. */
  next?: Buffer;
  /** What is there now. */
  current?: Buffer;
}

export function isSameContent(a: Buffer | undefined, b: Buffer | undefined): boolean {
  return a && b ? a.equals(b) : a === b;
}

/** What a revert of the move goes back to. */
export function previousLayout({ state }: LocalStream, move: Move): Layout {
  const loaded = state.loaded?.bundle;
  return move.found ?? layoutOf({ bundle: loaded, handling: loaded?.handling ?? {} });
}

/** Lists every path of the stream, before the move or after it. */
export function changesOf(stream: LocalStream, move: Move): PathChange[] {
  const { context, host, originals } = stream;
  const { placed } = layoutOf(move);
  if (!placed || move.keepsDrift) return [];
  const before = locate(context, host, previousLayout(stream, move).placed ?? []);
  const after = locate(context, host, placed);
  if (!before.ok || !after.ok) return [];
  const changes: PathChange[] = [];
  for (const path of new Set([...host.taken, ...after.value.keys()])) {
    const [old, next] = [before.value.get(path), after.value.get(path)];
    const current = entryAt(host.onHost(path))?.isFile() ? readImage(host.onHost(path)) : undefined;
    const saved = host.taken.has(path) ? originals.read(path) : undefined;
    if (saved?.was === 'lost' && !(old && next)) continue;
    const original = saved ? (saved.was === 'file' ? saved.image : undefined) : current;
    // An original can't stand beside a file beneath it, or above it.
    const originalBeside = (placements: Placements): FileImage | undefined =>
      [...placements.keys()].some((other) => areNested(path, other)) ? undefined : original;
    const limit = old?.defaultMode && original && originals.limitsMode(path) ? original.mode : 0o7777;
    changes.push({
      path,
      inPlace: (old ?? next)?.inPlace ?? originals.isInPlace(path),
      previous: old ? imageOf({ ...old, mode: old.mode & limit }, original) : originalBeside(before.value),
      next: (next ?? originalBeside(after.value))?.content,
      current: current?.content,
    });
  }
  return changes;
}

export function alters({ previous, next }: PathChange): boolean {
  return !isSameContent(previous?.content, next);
}
