/** The formats that the editor writes. It quotes a value in the same way in a new file and in a merged one. */
import { isJsonObject, type Json } from '../../api/json.ts';
import { kindOf } from '../../api/wording.ts';
import { EDITORS } from '../../edit/editors.ts';
import { sortedEntries, unfit, type Written } from './written.ts';

export function withSortedKeys(value: Json): Json {
  if (Array.isArray(value)) return value.map(withSortedKeys);
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(sortedEntries(value).map(([key, member]) => [key, withSortedKeys(member)]));
}

export function writeWithEditor(data: Json, format: 'ini' | 'env'): Written {
  if (!isJsonObject(data)) return unfit([], `${format} needs a map at the top, not ${kindOf(data)}`);
  const text = EDITORS[format].edit('', [{ op: 'set', path: [], value: withSortedKeys(data) }]);
  return text.ok ? text : unfit(text.path ?? [], text.error);
}
