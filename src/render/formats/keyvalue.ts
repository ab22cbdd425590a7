/** One `key=value` line per scalar, for sysctl and environment files. The keys of nested maps are joined by dots. */
import { compareUtf8 } from '../../api/go-json.ts';
import { isJsonObject, type Json } from '../../api/json.ts';
import { MAX_BUNDLE_BYTES, TOO_LARGE } from '../../api/limits.ts';
import { ok } from '../../api/result.ts';
import { kindOf, quoted } from '../../api/wording.ts';
import type { Path } from '../../schema/problem.ts';
import { sortedEntries, unfit, type Written } from './written.ts';

function* leaves(value: Json, path: Path): Generator<[Path, Json]> {
  if (!isJsonObject(value)) yield [path, value];
  else for (const [key, member] of sortedEntries(value)) yield* leaves(member, [...path, key]);
}

function problemOf(key: string, text: string): string | undefined {
  if (!/^[^#;=\s\p{Cc}][^=\s\p{Cc}]*$/u.test(key)) {
    return `a keyvalue key can't be empty, hold "=", a space or a control character, or start with "#" or ";"`;
  }
  if (/[^\P{Cc}\t]|[\u2028\u2029]/u.test(text))
    return "a keyvalue value can't hold a newline or control character";
  if (text.endsWith('\\'))
    return "a keyvalue value can't end in a backslash, which would join the next line to it";
  return undefined;
}

export function writeKeyValue(data: Json): Written {
  if (!isJsonObject(data)) return unfit([], `keyvalue needs a map at the top, not ${kindOf(data)}`);
  const lines = new Map<string, string>();
  let length = 0;
  for (const [path, value] of leaves(data, [])) {
    if (typeof value === 'object')
      return unfit(path, `keyvalue can't hold ${kindOf(value)}: write it as a string`);
    const [key, text] = [path.join('.'), String(value)];
    const problem = lines.has(key) ? `the key ${quoted(key)} is set twice` : problemOf(key, text);
    if (problem !== undefined) return unfit(path, problem);
    lines.set(key, `${key}=${text}\n`);
    // Each line repeats all the keys above it, so the text can be far larger than the data.
    length += key.length;
    if (length > MAX_BUNDLE_BYTES) return unfit([], `as keyvalue it is ${TOO_LARGE}`);
  }
  const sorted = [...lines].sort(([a], [b]) => compareUtf8(a, b));
  return ok(sorted.map(([, line]) => line).join(''));
}
