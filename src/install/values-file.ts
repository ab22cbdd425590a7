/** Lays a file of values over the defaults, as Helm does. */
import { getKey, isJsonObject, type Json } from '../api/json.ts';
import { fail, ok, type Result } from '../api/result.ts';
import { DEFAULT_VALUES, installValues, type InstallValues } from './options.ts';

/** Maps merge, lists are replaced, and null takes a key out. */
function overlaid(base: Json | undefined, given: Json): Json {
  if (!isJsonObject(base) || !isJsonObject(given)) return given;
  const changed = Object.entries(given).map(([key, value]) => [key, overlaid(getKey(base, key), value)]);
  const all = Object.entries({ ...base, ...(Object.fromEntries(changed) as Record<string, Json>) });
  return Object.fromEntries(all.filter(([, value]) => value !== null));
}

export function valuesFrom(given: Json): Result<InstallValues> {
  const parsed = installValues.partial().safeParse(overlaid(DEFAULT_VALUES, given ?? {}));
  if (parsed.success) return ok({ ...DEFAULT_VALUES, ...parsed.data });
  const problems = parsed.error.issues.map(({ path, message }) =>
    [path.join('.'), message].filter(Boolean).join(': '),
  );
  return fail(problems.join('; '));
}
