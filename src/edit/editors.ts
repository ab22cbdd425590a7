/** Every format's editor, for callers that can't wait for `loadEditor`. */
import type { Edited, EditFormat, Editor } from './editor.ts';
import { editor as json } from './formats/json.ts';
import { editor as toml } from './formats/toml.ts';

const refuse = (): Edited<never> => ({ ok: false, error: "this format can't be edited yet" });
const none: Editor = { read: refuse, edit: refuse, merge: refuse, undo: refuse, claims: refuse };

export const EDITORS: Record<EditFormat, Editor> = {
  toml,
  yaml: none,
  json,
  ini: none,
  keyvalue: none,
  env: none,
};
