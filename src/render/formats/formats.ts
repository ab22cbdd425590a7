/**
 * Writes `data` as text. The bytes go into the content hash, so any change to them restarts every fleet that uses
 * the format. That is why package.json names an exact version of `smol-toml`, and golden tests pin the output.
 */
import type { Json } from '../../api/json.ts';
import type { FileSettings } from '../../api/kinds/node-file-set.ts';
import { writeWithEditor } from './edited.ts';
import { writeJson } from './json.ts';
import { writeKeyValue } from './keyvalue.ts';
import { writeToml } from './toml.ts';
import { findUnfit, type Written } from './written.ts';
import { writeYaml } from './yaml.ts';

export type Format = NonNullable<FileSettings['format']>;

export const FORMAT_NAMES = 'json, yaml, toml, keyvalue, ini or env';

const BY_EXTENSION = new Map<string | undefined, Format>([
  ['json', 'json'],
  ['yaml', 'yaml'],
  ['yml', 'yaml'],
  ['toml', 'toml'],
  ['ini', 'ini'],
  ['conf', 'keyvalue'],
  ['env', 'keyvalue'],
]);

const WRITERS: Record<Format, (data: Json) => Written> = {
  json: writeJson,
  yaml: writeYaml,
  toml: writeToml,
  keyvalue: writeKeyValue,
  ini: (data) => writeWithEditor(data, 'ini'),
  env: (data) => writeWithEditor(data, 'env'),
};

export function formatOf(fileName: string): Format | undefined {
  return BY_EXTENSION.get(/\.([^.]+)$/.exec(fileName)?.[1]?.toLowerCase());
}

/** The format of a file's `content`. Too many syntaxes share `.conf` and `.env` for those names to tell it. */
export function contentFormatOf(fileName: string, { format }: FileSettings): Format | undefined {
  const implied = formatOf(fileName);
  return format ?? (implied === 'keyvalue' ? undefined : implied);
}

export function serialise(data: Json, format: Format): Written {
  const unfit = findUnfit(data, (value, key) => {
    if (typeof value === 'number' && !Number.isFinite(value)) return `${value} is not a finite number`;
    const broken = [key, value].some((text) => typeof text === 'string' && /\p{Surrogate}/u.test(text));
    return broken ? "half of a surrogate pair can't be written as UTF-8" : undefined;
  });
  return unfit ?? WRITERS[format](data);
}
