/** A merged file's fragment: how it goes into the node's file, and which keys it claims there. */
import type { BundleFile, Merge } from '../../api/bundle.ts';
import { parseFieldPath } from '../../api/field-path.ts';
import { compareUtf8 } from '../../api/go-json.ts';
import type { Json } from '../../api/json.ts';
import type { FileSettings } from '../../api/kinds/node-file-set.ts';
import { byIdentity } from '../../api/maps.ts';
import { ok } from '../../api/result.ts';
import type { Claim, Edited } from '../../edit/editor.ts';
import { EDITORS } from '../../edit/editors.ts';
import { blockMerger } from '../../edit/formats/block.ts';
import { clashOf, keyName, toJson, valueAt } from '../../edit/value.ts';

/** In one order and spelling, since the content hash covers them. `settingsProblem` has checked the texts. */
function keyPaths(texts: readonly string[]): string[][] {
  const paths = texts.map(parseFieldPath).flatMap((path) => (path.ok ? JSON.stringify(path.value) : []));
  return [...new Set(paths)].sort(compareUtf8).map((path) => JSON.parse(path) as string[]);
}

export function mergeOf({ append = [], remove = [] }: FileSettings, format: Merge['format']): Merge {
  return {
    format,
    ...(append.length > 0 && { append: keyPaths(append) }),
    ...(remove.length > 0 && { remove: keyPaths(remove) }),
  };
}

/** Or why no node could merge the fragment. Neither a whole file nor a marked block claims a key, and a secret's are unknown. */
export function claimsOf({
  merge,
  content,
  secret,
}: Pick<BundleFile, 'merge' | 'content' | 'secret'>): Edited<Claim[]> {
  if (!merge || secret) return ok([]);
  const fragment = { ...merge, text: content.toString() };
  if (merge.format !== 'block') return EDITORS[merge.format].claims(fragment);
  const block = blockMerger('').claims(fragment);
  return block.ok ? ok([]) : block;
}

const claimsOnce = byIdentity((file: BundleFile) => claimsOf(file));

/** The first key that two fragments of one file both claim. */
export function contestedKey(a: BundleFile, b: BundleFile): string | undefined {
  const [ours, theirs] = [claimsOnce(a), claimsOnce(b)];
  const key = ours.ok && theirs.ok ? clashOf(ours.value, theirs.value) : undefined;
  return key && keyName(key);
}

export interface MergedKey {
  /** A field path within the file. */
  key: string;
  how: Claim['how'];
  /** Absent for a key that is removed. */
  value?: Json;
}

/** Sorted by key. Undefined for a whole file, a marked block and a secret. */
export function mergedKeys(file: BundleFile): MergedKey[] | undefined {
  if (!file.merge || file.merge.format === 'block' || file.secret) return undefined;
  const [claims, fragment] = [claimsOf(file), EDITORS[file.merge.format].read(file.content.toString())];
  if (!claims.ok || !fragment.ok) return undefined;
  const keys = claims.value.flatMap(({ path, how }): MergedKey[] => {
    const [key, value] = [keyName(path), valueAt(fragment.value, path)];
    if (how === 'remove' || value === undefined) return [{ key, how }];
    // A map with keys is there for their sake.
    return how === 'map' && Object.keys(value ?? {}).length > 0 ? [] : [{ key, how, value: toJson(value) }];
  });
  return keys.sort((a, b) => compareUtf8(a.key, b.key));
}
