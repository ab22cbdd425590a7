/** Every format's editor, for callers that can't wait for `loadEditor`. */
import type { Edited, EditFormat, Editor } from './editor.ts';

const refuse = (): Edited<never> => ({ ok: false, error: "this format can't be edited yet" });
const none: Editor = { read: refuse, edit: refuse, merge: refuse, undo: refuse, claims: refuse };

export const EDITORS: Record<EditFormat, Editor> = {
  toml: none,
  yaml: none,
  json: none,
  ini: none,
  keyvalue: none,
  env: none,
};
