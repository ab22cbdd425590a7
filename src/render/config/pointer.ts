/** JSON Pointers (RFC 6901), such as `/files/config.toml/data/version`. */
import { getKey, isJsonObject, type Json } from '../../api/json.ts';
import { fail, ok, type Result } from '../../api/result.ts';
import { kindOf, quoted } from '../../api/wording.ts';
import type { Path } from '../../schema/problem.ts';
import { whyUnparsed } from '../parse/read.ts';
import { getField } from './field-path.ts';

export function parsePointer(text: string): Result<string[]> {
  const refuse = (why: string): Result<string[]> => fail(`${quoted(text)} is not a JSON Pointer: ${why}`);
  if (text !== '' && !text.startsWith('/')) return refuse('write it like /files/config.toml/data/version');
  if (/~(?![01])/.test(text)) return refuse('in a key, write "~" as ~0 and "/" as ~1');
  const tokens = text.split('/').slice(1);
  return ok(tokens.map((token) => token.replaceAll('~1', '/').replaceAll('~0', '~')));
}

export function toPointer(path: Path): string {
  return path.map((step) => `/${String(step).replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
}

export interface Location {
  path: Path;
  /** Absent for a key that its map lacks, and for the place just past a list's end. */
  value: Json | undefined;
}

function stepInto({ path, value }: Location, token: string): Result<Location> {
  if (value === undefined) return fail(`${toPointer(path)} doesn't exist`);
  if (isJsonObject(value)) return ok({ path: [...path, token], value: getKey(value, token) });
  if (!Array.isArray(value)) return fail(`${toPointer(path)} is ${kindOf(value)}, which has no fields`);
  const index = token === '-' ? value.length : /^(0|[1-9]\d*)$/.test(token) ? Number(token) : Infinity;
  return index <= value.length
    ? ok({ path: [...path, index], value: value[index] })
    : fail(`${toPointer(path)} is a list of ${value.length}, which has no index ${quoted(token)}`);
}

/** Follows a pointer to a place whose parent exists. */
export function locate(root: Json, pointer: string): Result<Location> {
  const tokens = parsePointer(pointer);
  if (!tokens.ok) return tokens;
  let location: Result<Location> = ok({ path: [], value: root });
  for (const token of tokens.value) {
    if (location.ok) location = stepInto(location.value, token);
  }
  const why = location.ok ? undefined : whyUnparsed(root, tokens.value);
  return why !== undefined && getField(root, tokens.value.slice(0, 3)) === undefined ? fail(why) : location;
}

/** Follows a pointer to a value. */
export function locateValue(root: Json, pointer: string): Result<{ path: Path; value: Json }> {
  const location = locate(root, pointer);
  if (!location.ok) return location;
  const { path, value } = location.value;
  return value === undefined ? fail(`${toPointer(path)} doesn't exist`) : ok({ path, value });
}
