/** `--set PATH=VALUE`. */
import { parseFieldPath } from '../../api/field-path.ts';
import { type Json, type JsonObject } from '../../api/json.ts';
import { quoted } from '../../api/wording.ts';
import { parseYamlValue } from '../../manifests/yaml/document.ts';
import { Draft } from '../../render/config/draft.ts';
import { splitKey } from '../../render/config/field-path.ts';
import { ParsedFiles } from '../../render/parse/parsed-files.ts';
import { whyUnparsed } from '../../render/parse/read.ts';
import { describePath, type Path } from '../../schema/problem.ts';

export interface Setting {
  path: Path;
  value: Json;
}

const AUTHOR = { by: { kind: 'Command', name: 'override' }, via: '--set' };

/** A key in the path may hold `=` too, so the path is the shortest start that parses. */
export function parseSetting(text: string): Setting {
  let problem = 'write PATH=VALUE, like "files[\'config.toml\'].data.debug.level=debug"';
  for (const { index } of text.matchAll(/=/g)) {
    const path = parseFieldPath(text.slice(0, index));
    if (!path.ok) {
      problem = path.error;
      continue;
    }
    const source = text.slice(index + 1);
    const value = source === '' ? ({ ok: true, value: '' } as const) : parseYamlValue(source);
    if (value.ok) return { path: path.value, value: value.value };
    throw new Error(`--set ${describePath(path.value)}: the value is no YAML: ${value.error}`);
  }
  throw new Error(`--set ${quoted(text)}: ${problem}`);
}

/** In a NodeFileSet, a setting may reach into a file's parsed `content`. */
export function withSettings(config: JsonObject, settings: readonly Setting[], typed = false): JsonObject {
  const draft = new Draft(config, typed ? undefined : new ParsedFiles());
  for (const { path, value } of settings) {
    const key = splitKey(draft.config, path);
    const problem =
      (typed ? undefined : whyUnparsed(draft.config, path)) ??
      (key ? `the key ${key} has dots, so write it as ['${key}']` : draft.set(path, value, AUTHOR));
    if (problem !== undefined) throw new Error(`--set ${describePath(path)}: ${problem}`);
  }
  const written = draft.close().parsed?.write(draft.config, draft.edits, AUTHOR.by, false);
  if (written?.ok === false) throw new Error(`--set: ${written.fault.message}`);
  return written?.value ?? draft.config;
}
