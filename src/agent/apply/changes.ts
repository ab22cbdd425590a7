/** What a transaction does to each path. The rescue, the units and the search for manual edits all start from this. */
import type { FileImage } from '../disk/durable.ts';
import { MergeError } from '../failure.ts';
import type { HostFiles, Placements } from '../files/host-files.ts';
import { locate } from '../files/locate.ts';
import type { Original } from '../files/originals.ts';
import type { LocalStream } from '../stream/local-stream.ts';
import { layoutOf, type Layout, type Transaction } from '../stream/state.ts';

/** `undefined` stands for no regular file. */
export interface PathChange {
  path: string;
  inPlace: boolean;
  /** What a revert puts there. */
  previous?: FileImage;
  /** What the transaction puts there. */
  next?: Buffer;
  /** What is there now. */
  current?: Buffer;
}

export function isSameContent(a: Buffer | undefined, b: Buffer | undefined): boolean {
  return a && b ? a.equals(b) : a === b;
}

/** What a revert of the transaction goes back to. */
export function previousLayout({ state }: LocalStream, tx: Transaction): Layout {
  const loaded = state.loaded?.bundle;
  return tx.found ?? layoutOf({ bundle: loaded, handling: loaded?.handling ?? {} });
}

function targetAt(host: HostFiles, path: string, placements: Placements): Original {
  try {
    return host.targetAt(path, placements);
  } catch (error) {
    if (error instanceof MergeError) return { was: 'lost' };
    throw error;
  }
}

/** Lists every path of the stream, before the transaction or after it, for which both sides can be worked out. */
export function changesOf(stream: LocalStream, tx: Transaction): PathChange[] {
  const { host } = stream;
  const { placed } = layoutOf(tx);
  if (!placed || tx.keepsDrift) return [];
  const before = locate(stream, previousLayout(stream, tx).placed ?? []);
  const after = locate(stream, placed);
  if (!before.ok || !after.ok) return [];
  return [...new Set([...host.taken, ...before.value.keys(), ...after.value.keys()])].flatMap((path) => {
    const [previous, next] = [targetAt(host, path, before.value), targetAt(host, path, after.value)];
    if (previous.was === 'lost' || next.was === 'lost') return [];
    return {
      path,
      inPlace: (before.value.get(path) ?? after.value.get(path))?.inPlace ?? host.isInPlace(path),
      previous: previous.image,
      next: next.image?.content,
      current: host.currentAt(path)?.content,
    };
  });
}

export function alters({ previous, next }: PathChange): boolean {
  return !isSameContent(previous?.content, next);
}
