/**
 * Writes `data` as text. The bytes go into the content hash, so any change to them restarts every fleet that uses
 * the format. That is why package.json names an exact version of `smol-toml`, and golden tests pin the output.
 */
import type { Json } from '../../api/json.ts';
import type { FileSettings } from '../../api/kinds/node-file-set.ts';
import { writeJson } from './json.ts';
import { writeKeyValue } from './keyvalue.ts';
import { writeToml } from './toml.ts';
import { findUnfit, type Written } from './written.ts';
import { writeYaml } from './yaml.ts';

export type Format = NonNullable<FileSettings['format']>;

const BY_EXTENSION = new Map<string | undefined, Format>([
  ['json', 'json'],
  ['yaml', 'yaml'],
  ['yml', 'yaml'],
  ['toml', 'toml'],
  ['conf', 'keyvalue'],
  ['env', 'keyvalue'],
]);

const WRITERS: Record<Format, (data: Json) => Written> = {
  json: writeJson,
  yaml: writeYaml,
  toml: writeToml,
  keyvalue: writeKeyValue,
};

export function formatOf(fileName: string): Format | undefined {
  return BY_EXTENSION.get(/\.([^.]+)$/.exec(fileName)?.[1]?.toLowerCase());
}

export function serialise(data: Json, format: Format): Written {
  const unfit = findUnfit(data, (value, key) => {
    if (typeof value === 'number' && !Number.isFinite(value)) return `${value} is not a finite number`;
    const broken = [key, value].some((text) => typeof text === 'string' && /\p{Surrogate}/u.test(text));
    return broken ? "half of a surrogate pair can't be written as UTF-8" : undefined;
  });
  return unfit ?? WRITERS[format](data);
}
