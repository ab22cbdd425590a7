import { stringify } from 'smol-toml';
import { isJsonObject, type Json } from '../../api/json.ts';
import { MAX_WEIGHT, TOO_LARGE } from '../../api/limits.ts';
import { ok } from '../../api/result.ts';
import { kindOf } from '../../api/wording.ts';
import { findUnfit, sortedEntries, unfit, type Written } from './written.ts';

/** An object lists keys such as "9" first, whatever their order of insertion. Only a proxy can say otherwise. */
function sorted(value: Json): Json {
  if (Array.isArray(value)) return value.map(sorted);
  if (!isJsonObject(value)) return value;
  const entries = sortedEntries(value).map(([key, member]) => [key, sorted(member)] as const);
  return new Proxy(Object.fromEntries(entries), { ownKeys: () => entries.map(([key]) => key) });
}

/** Each table's header repeats all the keys above it, so the text can be far larger than the data. */
function headerLength(value: Json, prefix: number): number {
  if (Array.isArray(value)) return value.reduce<number>((sum, item) => sum + headerLength(item, prefix), 0);
  if (!isJsonObject(value)) return 0;
  const below = Object.entries(value).reduce(
    (sum, [key, v]) => sum + headerLength(v, prefix + key.length),
    0,
  );
  return Math.max(prefix, below);
}

export function writeToml(data: Json): Written {
  if (!isJsonObject(data)) return unfit([], `TOML needs a map at the top, not ${kindOf(data)}`);
  if (headerLength(data, 0) > MAX_WEIGHT) return unfit([], `as TOML it is ${TOO_LARGE}`);
  // The library would drop a null without a word.
  const nulls = findUnfit(data, (value) =>
    value === null ? 'TOML has no null: leave the field out' : undefined,
  );
  return nulls ?? ok(stringify(sorted(data)));
}
