/** What inputs and policies made of a file's fields, in a form that can be carried over to its text. */
import { compareUtf8 } from '../../api/go-json.ts';
import { getKey, isJsonObject, jsonEqual, type Json, type JsonObject } from '../../api/json.ts';
import { stringifyJson } from '../../api/json-text.ts';
import { groupBy } from '../../api/maps.ts';
import { isMap, put, type Value } from '../../edit/value.ts';
import { withSortedKeys } from '../formats/written.ts';

export interface Difference {
  /** Only the values that are new, each at its own path. The other items of a list are null. */
  added: Json;
  /**
   * The file's new value, from the one that it has and from `added`, both with their templates filled. What didn't
   * change is taken from the file, and so keeps its spelling. Nothing, if a template gave the file another shape.
   */
  apply(file: Value | undefined, added: Json): Value | undefined;
}

const NONE: Difference = { added: null, apply: (file) => file };

function ofMaps(from: JsonObject, to: JsonObject): Difference {
  // A cluster sorts the keys of a policy's value and a manifest doesn't, yet both must give the same bytes.
  const changed = Object.keys(to)
    .sort(compareUtf8)
    .map((key) => [key, differenceOf(getKey(from, key), to[key] ?? null)] as const)
    .filter(([, difference]) => difference !== NONE);
  const removed = Object.keys(from).filter((key) => !Object.hasOwn(to, key));
  return {
    added: Object.fromEntries(changed.map(([key, { added }]) => [key, added])),
    apply(file, added) {
      if (!isMap(file) || removed.some((key) => !Object.hasOwn(file, key))) return undefined;
      const result = { ...file };
      for (const key of removed) delete result[key];
      for (const [key, difference] of changed) {
        const value = difference.apply(getKey(file, key), getKey(added as JsonObject, key) ?? null);
        if (value === undefined) return undefined;
        put(result, key, value);
      }
      return result;
    },
  };
}

/** For each item, the index of the one that it was: an equal one, or else the next of those that are left over. */
function originsOf(from: Json[], to: Json[]): (number | undefined)[] {
  const unused = groupBy([...from.keys()].reverse(), (i) => stringifyJson(from[i]));
  const equal = to.map((item) => unused.get(stringifyJson(item))?.pop());
  const leftOver = [...unused.values()].flat().sort((a, b) => b - a);
  return equal.map((origin) => origin ?? leftOver.pop());
}

function ofLists(from: Json[], to: Json[]): Difference {
  const items = originsOf(from, to).map((origin = -1, i) => ({
    origin,
    ...differenceOf(from[origin], to[i] ?? null),
  }));
  return {
    added: items.map(({ added }) => added),
    apply(file, added) {
      if (!Array.isArray(file) || file.length !== from.length) return undefined;
      const result = items.map((item, i) => item.apply(file[item.origin], (added as Json[])[i] ?? null));
      return result.every((item) => item !== undefined) ? result : undefined;
    },
  };
}

export function differenceOf(from: Json | undefined, to: Json): Difference {
  if (jsonEqual(from, to)) return NONE;
  if (isJsonObject(from) && isJsonObject(to)) return ofMaps(from, to);
  if (Array.isArray(from) && Array.isArray(to)) return ofLists(from, to);
  return { added: to, apply: (_, added) => withSortedKeys(added) };
}
