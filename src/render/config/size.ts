import type { Json } from '../../api/json.ts';
import { MAX_BUNDLE_BYTES, MAX_NESTING } from '../../api/limits.ts';

export const TOO_LARGE = `larger than the limit of ${MAX_BUNDLE_BYTES / 2 ** 20} MiB for a node's files in one stream`;
export const TOO_DEEP = `nests deeper than the limit of ${MAX_NESTING} levels`;

/**
 * One value can be put in thousands of places, so a small input can stand for gigabytes. Work stops at this
 * weight, long before the exact size is known, and well above any config whose files would fit.
 */
export const MAX_WEIGHT = 16 * MAX_BUNDLE_BYTES;

/** Roughly the length of a value when written. The caller has bounded its nesting. */
export function weightOf(value: Json): number {
  if (typeof value === 'string') return value.length + 1;
  if (typeof value !== 'object' || value === null) return 1;
  if (Array.isArray(value)) return value.reduce<number>((sum, item) => sum + weightOf(item), 1);
  return Object.entries(value).reduce((sum, [key, member]) => sum + key.length + weightOf(member), 1);
}
