/** Reads a document that another object holds as text, such as a ConfigMap's value. */
import type { Json, JsonObject } from '../../api/json.ts';
import { byIdentity } from '../../api/maps.ts';
import { fail, ok, type Result } from '../../api/result.ts';
import { kindOf } from '../../api/wording.ts';
import type { Path } from '../../schema/problem.ts';
import { getField } from '../config/field-path.ts';
import { contentFormatOf } from '../formats/formats.ts';
import { readFields } from '../parse/read.ts';

function parse(key: string, content: Json | undefined): Result<Json> {
  if (typeof content !== 'string')
    return fail(content === undefined ? 'is not set' : `is ${kindOf(content)}, not text`);
  const named = contentFormatOf(key, {});
  const first = readFields({ content, format: named ?? 'json', template: false });
  const read = first.ok || named ? first : readFields({ content, format: 'yaml', template: false });
  return read.ok ? ok(read.value.data) : fail(`can't be read, since ${read.error}`);
}

/** Each plan asks again, while the object seldom changes. */
const documentsOf = byIdentity((object: JsonObject) => {
  const documents = new Map<string, Result<Json>>();
  return (path: Path): Result<Json> => {
    const id = JSON.stringify(path);
    const document = documents.get(id) ?? parse(String(path.at(-1)), getField(object, path));
    documents.set(id, document);
    return document;
  };
});

/** The ending of the field's key tells the format, or else it is JSON or YAML. An error goes on from the field's name. */
export function documentAt(object: JsonObject, path: Path): Result<Json> {
  return documentsOf(object)(path);
}
