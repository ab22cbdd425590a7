/** Reads the fields of a file's `content`. */
import { getKey, isJsonObject, jsonEqual, type Json, type JsonObject } from '../../api/json.ts';
import type { FileSpec } from '../../api/kinds/node-file-set.ts';
import { fail, ok, type Result } from '../../api/result.ts';
import { EDITORS } from '../../edit/editors.ts';
import { isFloat, toJson, valueAt, type Value } from '../../edit/value.ts';
import { describePath, type Path } from '../../schema/problem.ts';
import { getField } from '../config/field-path.ts';
import { contentFormatOf, FORMAT_NAMES, type Format } from '../formats/formats.ts';
import { maskTemplates } from './mask.ts';

/** A file whose `content` is to be parsed. */
export interface Text {
  content: string;
  format: Format;
  template: boolean;
}

export interface Fields {
  /** As policies and rules see them. */
  data: Json;
  /** With the spellings that JSON would lose. */
  value: Value;
}

export const NO_FORMAT = `its name doesn't tell how to parse it: set format to ${FORMAT_NAMES}`;

/** A NodeFileSet's files. While policies are at work, one may have any shape. */
export function filesIn(config: JsonObject): [name: string, file: JsonObject][] {
  const files = getKey(config, 'files');
  const entries = Object.entries(isJsonObject(files) ? files : {});
  return entries.filter((entry): entry is [string, JsonObject] => isJsonObject(entry[1]));
}

export function textToParse(name: string, file: JsonObject): Text | undefined {
  const { content, parse, merge, template } = file as FileSpec;
  if (typeof content !== 'string' || (parse !== true && merge !== true)) return undefined;
  const format = contentFormatOf(name, file);
  const isKnown = typeof format === 'string' && Object.hasOwn(EDITORS, format);
  return isKnown ? { content, format, template: template === true } : undefined;
}

/** In a template, each expression is read as the text that it is. */
export function readFields({ content, format, template }: Text): Result<Fields> {
  const mask = template ? maskTemplates(content) : undefined;
  const read = EDITORS[format].read(mask?.text ?? content);
  if (!read.ok)
    return fail(`it doesn't parse${mask ? ' before its templates are filled' : ''}: ${read.error}`);
  const data = toJson(read.value);
  return ok({ data: mask?.restoreIn(data) ?? data, value: read.value });
}

export function hasFloatAt(text: Text, path: Path): boolean {
  const read = readFields(text);
  return read.ok && isFloat(valueAt(read.value.value, path));
}

const lastRead = new WeakMap<JsonObject, [Text, Result<Fields>]>();

/** Most of a fleet shares a file, which is then parsed once. */
export function readFieldsOf(file: JsonObject, text: Text): Result<Fields> {
  const [known, fields] = lastRead.get(file) ?? [];
  if (fields && jsonEqual(known, text)) return fields;
  const read = readFields(text);
  lastRead.set(file, [text, read]);
  return read;
}

/** Why a path that leads into a file's `data` finds nothing, if that is because the file has `content`. */
export function whyUnparsed(config: Json, [files, name = '', field]: Path): string | undefined {
  const file = files === 'files' && field === 'data' ? getField(config, [files, name]) : undefined;
  if (!isJsonObject(file) || typeof file.content !== 'string') return undefined;
  const at = describePath(['files', name]);
  const text = textToParse(String(name), file);
  if (!text) {
    const needs = [
      ...(file.parse === true || file.merge === true ? [] : ['parse: true']),
      ...(contentFormatOf(String(name), file) ? [] : ['format']),
    ];
    return `${at} has content, not data: to reach its fields, set ${needs.join(' and ') || 'format'} on that file`;
  }
  const read = readFieldsOf(file, text);
  return read.ok ? undefined : `${at}.content has no fields, since ${read.error}`;
}
