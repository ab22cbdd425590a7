/** What the writers of all formats share. */
import { compareUtf8 } from '../../api/go-json.ts';
import { isJsonObject, type Json, type JsonObject } from '../../api/json.ts';
import type { FieldProblem, Path } from '../../schema/problem.ts';

export type Unfit = { ok: false } & FieldProblem;

/** The text, or the field that the format can't hold. */
export type Written = { ok: true; value: string } | Unfit;

export function unfit(path: Path, message: string): Unfit {
  return { ok: false, path, message };
}

export function sortedEntries(object: JsonObject): [string, Json][] {
  return Object.entries(object).sort(([a], [b]) => compareUtf8(a, b));
}

export function withSortedKeys(value: Json): Json {
  if (Array.isArray(value)) return value.map(withSortedKeys);
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(sortedEntries(value).map(([key, member]) => [key, withSortedKeys(member)]));
}

/** The first value, in the order of writing, that `why` objects to. */
export function findUnfit(
  value: Json,
  why: (value: Json, key: string | number | undefined) => string | undefined,
  path: Path = [],
): Unfit | undefined {
  const message = why(value, path.at(-1));
  if (message !== undefined) return unfit(path, message);
  if (typeof value !== 'object' || value === null) return undefined;
  for (const [key, child] of Array.isArray(value) ? value.entries() : sortedEntries(value)) {
    const found = findUnfit(child, why, [...path, key]);
    if (found) return found;
  }
  return undefined;
}
