/** The formats that the editor writes. It quotes a value in the same way in a new file and in a merged one. */
import { isJsonObject, type Json } from '../../api/json.ts';
import { kindOf } from '../../api/wording.ts';
import { EDITORS } from '../../edit/editors.ts';
import { keyName } from '../../edit/value.ts';
import { unfit, withSortedKeys, type Written } from './written.ts';

export function writeWithEditor(data: Json, format: 'ini' | 'env'): Written {
  if (!isJsonObject(data)) return unfit([], `${format} needs a map at the top, not ${kindOf(data)}`);
  const text = EDITORS[format].edit('', [{ op: 'set', path: [], value: withSortedKeys(data) }]);
  if (text.ok) return text;
  // The editor's message starts with the key, which the caller names in its own way.
  return unfit(text.path ?? [], text.error.replace(`${keyName(text.path ?? [])}: `, ''));
}
