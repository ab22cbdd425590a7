/** What a file's name and settings can have wrong that their schema can't tell. */
import { parseFieldPath } from '../../api/field-path.ts';
import { getKey, isJsonObject, type Json } from '../../api/json.ts';
import type { FileSettings } from '../../api/kinds/node-file-set.ts';
import { fail, ok, type Result } from '../../api/result.ts';
import { quoted } from '../../api/wording.ts';
import type { FieldProblem } from '../../schema/problem.ts';
import { FORMAT_NAMES, formatOf, type Format } from '../formats/formats.ts';
import type { StreamSettings } from '../release.ts';

/** The one file of a typed stream. */
export function typedFileName({ file }: StreamSettings = {}): string {
  return file?.name ?? 'config.json';
}

const MAX_NAME_BYTES = 255;
/** One more is (uid_t)-1, which tells chown to change nothing. */
const MAX_ID = 2 ** 32 - 2;

function pathProblem(path: string): string | undefined {
  const [root, ...segments] = path.split('/');
  if (root !== '' || path === '') return 'is not absolute';
  if (/\p{Cc}/u.test(path)) return 'holds a control character';
  if (segments.some((segment) => /^\.{0,2}$/.test(segment)))
    return 'is not clean: write it without "//", "." and ".."';
  const long = segments.some((segment) => Buffer.byteLength(segment) > MAX_NAME_BYTES);
  return long ? `has a name of more than ${MAX_NAME_BYTES} bytes` : undefined;
}

function keyPathProblem(field: string, texts: readonly string[] = []): FieldProblem | undefined {
  for (const [i, text] of texts.entries()) {
    const path = parseFieldPath(text);
    if (!path.ok) return { path: [field, i], message: path.error };
    if (path.value.some((step) => typeof step === 'number'))
      return {
        path: [field, i],
        message: `${quoted(text)} leads into a list: name a key, through maps only`,
      };
  }
  return undefined;
}

export function settingsProblem({ path, owner, append, remove }: FileSettings): FieldProblem | undefined {
  const problem = path === undefined ? undefined : pathProblem(path);
  if (problem !== undefined) return { path: ['path'], message: `${quoted(path ?? '')} ${problem}` };
  if (owner?.split(':').some((id) => Number(id) > MAX_ID)) {
    return { path: ['owner'], message: `an id can be at most ${MAX_ID}` };
  }
  return keyPathProblem('append', append) ?? keyPathProblem('remove', remove);
}

export function chooseFormat(name: string, { format }: FileSettings, data?: Json): Result<Format> {
  if (format) return ok(format);
  const implied = formatOf(name);
  // The kubelet's drop-ins are YAML, and must be named *.conf.
  const isManifest = isJsonObject(data) && getKey(data, 'apiVersion') !== undefined;
  if (implied && !(implied === 'keyvalue' && isManifest)) return ok(implied);
  return fail(`the name ${quoted(name)} doesn't tell how to write it: set format to ${FORMAT_NAMES}`);
}
