/** What a file, valid as it is, won't mean on the node. Each warning names the way out. */
import { parseFieldPath } from '../../api/field-path.ts';
import { compareUtf8 } from '../../api/go-json.ts';
import { getKey, isJsonObject, type Json } from '../../api/json.ts';
import type { FileSpec } from '../../api/kinds/node-file-set.ts';
import { quoted } from '../../api/wording.ts';
import { splitKey } from '../../render/config/field-path.ts';
import { contentFormatOf, formatOf } from '../../render/formats/formats.ts';
import { findUnfit } from '../../render/formats/written.ts';
import { maskTemplates } from '../../render/parse/mask.ts';
import { readFields, textToParse } from '../../render/parse/read.ts';
import { MARKER } from '../../render/templates/syntax.ts';
import type { Objections } from '../../schema/problem.ts';

/** The folders of /proc/sys. */
const SYSCTL_KEY = /^-?(abi|crypto|debug|dev|fs|kernel|net|sunrpc|user|vm|xen)([./]|$)/;
const ENV_FILE = /\.env$|^\/etc\/(default|sysconfig)\/|^\/etc\/environment(\.d\/|$)/;
/** What `sh` and systemd read alike: a bare word, or one that the author has quoted. */
const SAFE_IN_ENV = /^([^\s"'`\\$&|;<>()~]*|"[^"\\`$]*"|'[^']*')$/;

function* templateWarnings({ template, path, data, content }: FileSpec): Objections {
  if (path?.includes(MARKER))
    yield [
      ['path'],
      `a path is no template, so ${MARKER} stays in it: set the path with a NodeOverridePolicy`,
    ];
  if (template !== undefined) return;
  const message = `${MARKER} … }} is written as it stands: set template: true to fill it in, or template: false if that is meant`;
  const found = findUnfit(content ?? data ?? null, (value) =>
    typeof value === 'string' && value.includes(MARKER) ? message : undefined,
  );
  if (found) yield [[content === undefined ? 'data' : 'content', ...found.path], message];
}

function isPlainJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

function* blockWarnings(name: string, file: FileSpec): Objections {
  const format = contentFormatOf(file.path ?? '', {});
  if (file.merge && !contentFormatOf(name, file) && format) {
    const block = 'its name tells no format, so it is merged as one marked block';
    yield [['merge'], `${block}: set format: ${format} to merge its keys`];
  }
}

/** INI has too many dialects to be judged unasked. */
function* contentWarnings(name: string, file: FileSpec, content: string): Objections {
  const format = contentFormatOf(name, file) ?? contentFormatOf(file.path ?? '', {});
  if (file.merge || file.parse === false || !format || !['json', 'yaml', 'toml'].includes(format)) return;
  const read = readFields({ content, format, template: false });
  // With `parse`, this holds the nodes instead.
  if (!read.ok && !file.parse)
    yield [['content'], `${read.error}; mend it, or set parse: false if its program reads it so`];
  if (read.ok && format === 'json' && !file.format && !isPlainJson(content)) {
    const lax = 'it is not plain JSON, which has a value, and no comment, trailing comma or byte order mark';
    yield [['content'], `${lax}: mend it, or set format: json if its program reads it so`];
  }
}

/** Removing a key that isn't there is no error on a node, so a misspelt one would go unnoticed. */
function* removalWarnings(name: string, file: FileSpec): Objections {
  const text = file.remove && textToParse(name, file);
  const read = text && readFields(text);
  const fragment = read?.ok ? read.value.data : file.data;
  if (fragment === undefined || (file.format ?? formatOf(name)) === 'keyvalue') return;
  for (const [i, path] of (file.remove ?? []).map(parseFieldPath).entries()) {
    const key = path.ok ? splitKey(fragment, path.value) : undefined;
    if (key !== undefined) yield [['remove', i], `the key ${key} has dots, so write it as ['${key}']`];
  }
}

/** The name has chosen `keyvalue`. A user who sets `format` has made that choice knowingly. */
function* keyValueWarnings(name: string, { path = '', template }: FileSpec, data: Json): Objections {
  const entries = Object.entries(isJsonObject(data) ? data : {});
  const [section] = entries.find(([key, value]) => isJsonObject(value) && !SYSCTL_KEY.test(key)) ?? [];
  if (section !== undefined) {
    const lines = `is written as flat lines such as ${section}.KEY=VALUE, with no sections or quotes`;
    yield [
      ['data', section],
      `in ${name} it ${lines}: set format to toml, ini or yaml, or to keyvalue if that is meant`,
    ];
  }
  if (!ENV_FILE.test(name) && !ENV_FILE.test(path)) return;
  for (const [key, value] of entries) {
    if (typeof value !== 'string' || SAFE_IN_ENV.test((template && maskTemplates(value)?.text) || value))
      continue;
    const misread = `${quoted(value)} is written with no quotes, which sh or systemd may read otherwise`;
    yield [['data', key], `${misread}: set format: env to quote it, or format: keyvalue if that is meant`];
  }
}

/** containerd tries the hosts of a hosts.toml from top to bottom. */
function* orderWarnings(data: Json): Objections {
  const hosts = isJsonObject(data) ? getKey(data, 'host') : undefined;
  const typed = Object.entries(isJsonObject(hosts) ? hosts : {}).flatMap(([key, host]) =>
    isJsonObject(host) ? key : [],
  );
  const sorted = typed.toSorted(compareUtf8);
  const moved = sorted.findIndex((key, i) => key !== typed[i]);
  if (moved < 0) return;
  const order = `keys are sorted, so ${sorted[moved]} comes before ${typed[moved]} and is tried first`;
  yield [['data', 'host'], `${order}: write the file as content, with parse: true, to keep its order`];
}

/** The paths start at the file. `rendered` is the text that a node gets, which a template needs for being parsed. */
export function* fileWarnings(name: string, file: FileSpec, rendered?: string): Objections {
  yield* templateWarnings(file);
  yield* removalWarnings(name, file);
  const content = file.template && file.content !== undefined ? rendered : file.content;
  if (content !== undefined || file.secret) yield* blockWarnings(name, file);
  if (content !== undefined) yield* contentWarnings(name, file, content);
  if (file.data === undefined) return;
  if (!file.format && formatOf(name) === 'keyvalue') yield* keyValueWarnings(name, file, file.data);
  if ((file.format ?? formatOf(name)) === 'toml') yield* orderWarnings(file.data);
}
