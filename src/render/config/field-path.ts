/** Gets and sets the field of a config that a field path names. */
import { getKey, isJsonObject, setKey, type Json, type JsonObject } from '../../api/json.ts';
import { fail, ok, type Result } from '../../api/result.ts';
import { kindOf } from '../../api/wording.ts';
import { describePath, type Path } from '../../schema/problem.ts';

function childOf(parent: Json | undefined, step: string | number): Json | undefined {
  if (typeof step === 'number') return Array.isArray(parent) ? parent[step] : undefined;
  return isJsonObject(parent) ? getKey(parent, step) : undefined;
}

export function getField(root: Json, path: Path): Json | undefined {
  return path.reduce<Json | undefined>(childOf, root);
}

/**
 * The maps and lists that a run of edits has copied already, and may change in place. Without it, a thousand edits
 * of one map would copy it a thousand times.
 */
export type Copies = Set<Json>;

export function copyOnce<T extends JsonObject | Json[]>(value: T, copies: Copies): T {
  if (copies.has(value)) return value;
  const copy = (Array.isArray(value) ? [...value] : { ...value }) as T;
  copies.add(copy);
  return copy;
}

function whyUnreachable(root: JsonObject, path: Path): string | undefined {
  let current: Json | undefined = root;
  for (const [depth, step] of path.entries()) {
    const refuse = (why: string): string => `${describePath(path.slice(0, depth)) || 'the config'} ${why}`;
    const parent = current ?? (typeof step === 'string' ? {} : []);
    if (typeof step === 'string') {
      if (!isJsonObject(parent)) return refuse(`is ${kindOf(parent)}, not a map`);
    } else if (!Array.isArray(parent)) return refuse(`is ${kindOf(parent)}, not a list`);
    else if (step > parent.length)
      return refuse(`ends before index ${step}: the next free index is ${parent.length}`);
    current = childOf(parent, step);
  }
  return undefined;
}

function setBelow(current: Json | undefined, [step, ...rest]: Path, value: Json, copies: Copies): Json {
  if (step === undefined) return value;
  const parent = copyOnce((current ?? (typeof step === 'string' ? {} : [])) as JsonObject | Json[], copies);
  const child = setBelow(childOf(parent, step), rest, value, copies);
  if (Array.isArray(parent)) parent[Number(step)] = child;
  else setKey(parent, String(step), child);
  return parent;
}

/**
 * A copy of `root` with the field set, which shares all that is off the path. Missing and null parents are
 * created, and the index just past a list's end appends.
 */
export function setField(
  root: JsonObject,
  path: Path,
  value: Json,
  copies: Copies = new Set(),
): Result<JsonObject> {
  const problem = whyUnreachable(root, path);
  if (problem !== undefined) return fail(problem);
  const result = setBelow(root, path, value, copies);
  return isJsonObject(result) ? ok(result) : fail(`the config must be a map, not ${kindOf(value)}`);
}

/** The key that a path splits at its dots by mistake. Setting it would add nested maps beside that key. */
export function splitKey(config: Json, path: Path): string | undefined {
  const missing = path.findIndex((_, i) => getField(config, path.slice(0, i + 1)) === undefined);
  const parent = getField(config, path.slice(0, missing));
  if (missing < 0 || !isJsonObject(parent)) return undefined;
  const rest = `${path.slice(missing).join('.')}.`;
  return Object.keys(parent).find(
    (key) => rest.startsWith(`${key}.`) && key.length > String(path[missing]).length,
  );
}
