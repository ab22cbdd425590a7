/** How `explain`, `diff` and `render` speak of merged and absent files. */
import { stringify } from 'lossless-json';
import type { BundleFile } from '../api/bundle.ts';
import { describeSecretKey, UNKNOWN_VERSION } from '../api/secret.ts';
import type { MergedKey } from '../render/bundle/fragment.ts';
import { describePath } from '../schema/problem.ts';

export function describeKey({ key, how, value }: MergedKey): string {
  if (how === 'remove') return `${key} is removed`;
  return how === 'map' ? `${key} is a map` : `${key} ${how === 'set' ? '=' : '+='} ${stringify(value)}`;
}

/** What a file does at its path, if that is not to replace what is there. */
export function describePlacing({
  path,
  merge,
  absent,
}: Pick<BundleFile, 'path' | 'merge' | 'absent'>): string | undefined {
  if (absent) return `nothing may stand at ${path}`;
  return merge && `merged into ${path}${merge.format === 'block' ? ' as a marked block' : ''}`;
}

/** What a fragment's text doesn't show. */
export function describeKeyLists({ merge }: BundleFile): string[] {
  return (['append', 'remove'] as const).flatMap((field) =>
    (merge?.[field] ?? []).map((path) => `${field} ${describePath(path)}`),
  );
}

/** What stands in for a secret's value. */
export function describeSecretFile({ from, version }: NonNullable<BundleFile['secret']>): string {
  return describeSecretKey(from) + (version === UNKNOWN_VERSION ? '' : `, version ${version}`);
}
