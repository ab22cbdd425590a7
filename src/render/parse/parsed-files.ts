/**
 * Lets inputs and policies edit the fields of a file's `content`. It takes three steps:
 *
 * 1. `open` gives each parsed file its fields as `data`, beside its `content`. Edits then work as on any `data`.
 * 2. `close` leaves only the new values in `data`, so that their templates are filled as those of any `data` are.
 *    The text's own templates are filled as text, just as without `parse`.
 * 3. `write` puts the new values into the filled text, and drops `data`.
 */
import { getKey, isJsonObject, jsonEqual, type Json, type JsonObject } from '../../api/json.ts';
import type { ObjectRef } from '../../api/object.ts';
import { fail, ok, type Result } from '../../api/result.ts';
import { EDITORS } from '../../edit/editors.ts';
import { describePath, type Path } from '../../schema/problem.ts';
import { editorOf, lastEditBeneath } from '../config/blame.ts';
import type { Edit } from '../config/draft.ts';
import { getField } from '../config/field-path.ts';
import { held, type Outcome } from '../fault.ts';
import { MARKER } from '../templates/syntax.ts';
import { differenceOf, type Difference } from './difference.ts';
import { maskTemplates } from './mask.ts';
import { filesIn, NO_FORMAT, readFieldsOf, textToParse, whyUnparsed, type Text } from './read.ts';

interface Opened {
  text: Text;
  data: Json;
  /** The file as it was before, which many groups of nodes may share. */
  source: JsonObject;
  /** Once it is closed, and if its fields were edited. */
  difference?: Difference;
}

const RESHAPED = "its templates change the keys or lists that are edited, so the edit can't be placed";

function withoutData({ data, ...file }: JsonObject): JsonObject {
  return file;
}

/** The very same config, if `change` returns each file as it is. */
function mapFiles(config: JsonObject, change: (name: string, file: JsonObject) => JsonObject): JsonObject {
  const changed = filesIn(config).flatMap(([name, file]) => {
    const next = change(name, file);
    return next === file ? [] : [[name, next] as const];
  });
  if (changed.length === 0) return config;
  return { ...config, files: { ...(config.files as JsonObject), ...Object.fromEntries(changed) } };
}

function edited(file: JsonObject, text: Text, difference: Difference): Result<string> {
  const read = readFieldsOf(file, text);
  if (!read.ok) return read;
  const value = difference.apply(read.value.value, file.data ?? null);
  if (value === undefined) return fail(RESHAPED);
  const mask = text.template ? maskTemplates(text.content) : undefined;
  const result = EDITORS[text.format].edit(mask?.text ?? text.content, [{ op: 'set', path: [], value }]);
  return result.ok && mask ? ok(mask.restore(result.value)) : result;
}

export class ParsedFiles {
  readonly #opened = new Map<string, Opened>();
  /** The nodes of a group share each file that has no template. */
  readonly #written = new WeakMap<JsonObject, Result<JsonObject>>();

  /** Call it at the start, and again after each edit, with the path of that. A new `content` has new fields. */
  open(config: JsonObject, [top = 'files', only, field]: Path = []): JsonObject {
    if (top !== 'files' || field === 'data') return config;
    if (only === undefined) this.#opened.clear();
    else if (field === undefined) this.#opened.delete(String(only));
    return mapFiles(config, (name, file) => {
      if (name !== (only ?? name)) return file;
      if (field !== 'content' || !this.#opened.delete(name)) return this.#openFile(name, file);
      // With its content removed, the file is one of data.
      return file.content === undefined ? file : this.#openFile(name, withoutData(file));
    });
  }

  #openFile(name: string, file: JsonObject): JsonObject {
    const text = file.data === undefined && !this.#opened.has(name) ? textToParse(name, file) : undefined;
    const read = text && readFieldsOf(file, text);
    if (!text || !read?.ok) return file;
    this.#opened.set(name, { text, data: read.value.data, source: file });
    return { ...file, data: read.value.data };
  }

  close(config: JsonObject): JsonObject {
    return mapFiles(config, (name, file) => {
      const opened = this.#opened.get(name);
      if (!opened) return file;
      const { data = {}, ...rest } = file;
      if (jsonEqual(data, opened.data)) return jsonEqual(rest, opened.source) ? opened.source : rest;
      opened.difference = differenceOf(opened.data, data);
      return { ...rest, data: opened.difference.added };
    });
  }

  /** `filled` is false for a config that is to stay a template. */
  #writeFile(name: string, file: JsonObject, filled: boolean): Result<JsonObject> {
    const { text: first, difference } = this.#opened.get(name) ?? {};
    const given = textToParse(name, file) ?? (difference && first);
    if (!given) return file.parse === true && file.content !== undefined ? fail(NO_FORMAT) : ok(file);
    const text = { ...given, content: file.content as string, template: given.template && !filled };
    if (difference) {
      const content = edited(file, text, difference);
      return content.ok ? ok({ ...withoutData(file), content: content.value }) : content;
    }
    const read = readFieldsOf(file, text);
    return read.ok ? ok(file) : read;
  }

  write(config: JsonObject, edits: readonly Edit[], target: ObjectRef, filled = true): Outcome<JsonObject> {
    const written = new Map<string, JsonObject>();
    for (const [name, file] of filesIn(config)) {
      const [data, content] = [
        ['files', name, 'data'],
        ['files', name, 'content'],
      ];
      const isEdited = this.#opened.get(name)?.difference !== undefined;
      const edit = file.data === undefined ? undefined : lastEditBeneath(data, edits);
      const why = edit && !isEdited ? whyUnparsed(config, data) : undefined;
      if (edit && why) return held(edit.by, 'ConfigInvalid', `can't set ${edit.change.path}: ${why}`);
      const result = (isEdited && this.#written.get(file)) || this.#writeFile(name, file, filled);
      if (isEdited) this.#written.set(file, result);
      if (!result.ok) {
        const by = edit?.by ?? editorOf(content, edits) ?? target;
        return held(by, 'FileInvalid', `${describePath(content)}: ${result.error}`);
      }
      written.set(name, result.value);
    }
    return ok(mapFiles(config, (name, file) => written.get(name) ?? file));
  }

  /**
   * A config that a target could have, and that gives one node the same files. `closed` is the result of `close`, and
   * `written` that of `write` for the node. An edited file has that node's values in place of its templates.
   */
  standalone(closed: JsonObject, written: JsonObject): JsonObject {
    return mapFiles(closed, (name, file) => {
      const content = this.#opened.get(name)?.difference && getField(written, ['files', name, 'content']);
      if (typeof content !== 'string') return file;
      const literal = file.template ? content.replaceAll(MARKER, () => `${MARKER} '${MARKER}' }}`) : content;
      return { ...withoutData(file), content: literal };
    });
  }
}

/** What rules and schemas see: each parsed file of `written` has its fields as `data`. */
export function withFields(config: JsonObject, written: JsonObject): JsonObject {
  return mapFiles(config, (name, file) => {
    const source = getKey(written.files as JsonObject, name);
    const text = isJsonObject(source) ? textToParse(name, source) : undefined;
    const read = text && readFieldsOf(source as JsonObject, { ...text, template: false });
    return read?.ok ? { ...file, data: read.value.data } : file;
  });
}
