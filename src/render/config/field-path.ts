/** Field paths, such as `files['config.toml'].data.mirrors[0].host`. */
import { getKey, isJsonObject, setKey, type Json, type JsonObject } from '../../api/json.ts';
import { MAX_NESTING } from '../../api/limits.ts';
import { fail, ok, type Result } from '../../api/result.ts';
import { describePath, type Path } from '../../schema/problem.ts';
import { kindOf, quoted } from '../../api/wording.ts';

/** `.name`, `[0]`, `['any key']`, `["any key"]`, or `[example.com/key]` as KubeVela writes it. */
const STEP =
  /\.([^.[\]'"\s]+)|\[(\d+)\]|\['((?:[^'\\]|\\.)*)'\]|\["((?:[^"\\]|\\.)*)"\]|\[(?!-\d+\]|[-*]\])([^[\]'"\s]+)\]/sy;
const MAX_LENGTH = 4096;

export function parseFieldPath(text: string): Result<Path> {
  const refuse = (why: string): Result<Path> => fail(`${quoted(text)} is not a field path: ${why}`);
  if (text === '') return refuse('it is empty');
  if (text.length > MAX_LENGTH) return refuse(`it is longer than ${MAX_LENGTH} characters`);
  const source = /^[.[]/.test(text) ? text : `.${text}`;
  const path: (string | number)[] = [];
  for (let at = 0; at < source.length; at = STEP.lastIndex) {
    STEP.lastIndex = at;
    const match = STEP.exec(source);
    if (!match) {
      const rest = at === 0 ? text : source.slice(at);
      return refuse(`can't read ${quoted(rest)}; write it like files['config.toml'].data.hosts[0]`);
    }
    const [, name, index, single, double, bare] = match;
    if (index !== undefined) path.push(Number(index));
    else path.push(name ?? bare ?? (single ?? double ?? '').replace(/\\(.)/gs, '$1'));
  }
  return path.length > MAX_NESTING
    ? refuse(`it nests deeper than the limit of ${MAX_NESTING} levels`)
    : ok(path);
}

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
