/** The paths of a stream's `when` lists: where they stand in its spec, and what they come to in a bundle. */
import { parseFieldPath, type Path } from '../../api/field-path.ts';
import { compareUtf8 } from '../../api/go-json.ts';
import type { JsonObject } from '../../api/json.ts';
import type { Handling } from '../../api/kinds/handling.ts';
import type { FileSpec } from '../../api/kinds/node-file-set.ts';
import { pathsIn } from '../../api/when.ts';
import { quoted } from '../../api/wording.ts';
import { EDITORS } from '../../edit/editors.ts';
import { untouchedPaths, type Side } from '../../edit/when.ts';
import { describePath } from '../../schema/problem.ts';
import { contentFormatOf, formatOf, type Format } from '../formats/formats.ts';
import { filesIn } from '../parse/read.ts';
import type { Release, StreamSettings } from '../release.ts';
import { typedFileName } from './file-settings.ts';

/** What a handling is made from. */
export type Stream = Pick<Release, 'typed' | 'settings'>;

/** Each list, with the field that holds it. */
export function whenLists({ drain, onChange, onRemove }: StreamSettings): [field: string, paths: string[]][] {
  const owners = [
    ['drain', drain] as const,
    ...(onChange ?? []).map((action, i) => [`onChange[${i}]`, action] as const),
    ...(onRemove ?? []).map((action, i) => [`onRemove[${i}]`, action] as const),
  ];
  return owners.flatMap(([field, owner]) => (owner?.when ? [[`${field}.when`, owner.when]] : []));
}

/** In a stream of NodeFileSets, a path names a file or leads into its data. */
export function filePathProblem(text: string): string | undefined {
  const path = parseFieldPath(text);
  if (!path.ok) return path.error;
  const [files, name, field = 'data'] = path.value;
  if (files === 'files' && typeof name === 'string' && field === 'data') return undefined;
  return `${quoted(text)} names neither a file nor a field in one: write it like files['a.yaml'] or files['a.yaml'].data.key`;
}

/** The path from `files`. A typed stream's config is the data of its one file. */
export function fromFiles(text: string, { typed, settings }: Stream): Path {
  const path = parseFieldPath(text);
  const start = typed ? ['files', typedFileName(settings), 'data'] : [];
  return path.ok ? [...start, ...path.value] : [];
}

/** In one order and spelling, since a bundle's name covers them. */
export function normalWhen(texts: readonly string[] | undefined, stream: Stream): string[] | undefined {
  return texts && [...new Set(texts.map((text) => describePath(fromFiles(text, stream))))].sort(compareUtf8);
}

/** The format in which the fields of a file are read. A file that the config lacks has only its name to go by. */
export function fieldFormatOf(name: string, file: FileSpec = {}): Format | undefined {
  return file.data === undefined ? contentFormatOf(name, file) : (file.format ?? formatOf(name));
}

export function formatsFor(stream: Stream, config: JsonObject): Handling['formats'] {
  const { typed, settings } = stream;
  const paths = pathsIn(settings).map((text) => fromFiles(text, stream));
  const names = new Set(paths.flatMap(([, name, field]) => (field === undefined ? [] : String(name))));
  const files = new Map<string, FileSpec>(typed || names.size === 0 ? [] : filesIn(config));
  const formats = [...names].sort(compareUtf8).flatMap((file) => {
    const format = fieldFormatOf(file, typed ? { ...settings?.file, data: config } : files.get(file));
    return format ? { file, format } : [];
  });
  return formats.length > 0 ? formats : undefined;
}

/** The paths of either side's `when` lists that a change from one to the other leaves as they are. */
export function untouchedBetween(from: Side = { files: [] }, to: Side = { files: [] }): string[] {
  return untouchedPaths([...pathsIn(from.handling), ...pathsIn(to.handling)], from, to, EDITORS);
}
