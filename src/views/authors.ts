/** A node's files, with the author of each changed field beside its line. */
import { stringify } from 'lossless-json';
import type { BundleFile } from '../api/bundle.ts';
import { getKey, isJsonObject, jsonEqual, type Json } from '../api/json.ts';
import type { FileSettings } from '../api/kinds/node-file-set.ts';
import { clip } from '../api/limits.ts';
import { groupBy } from '../api/maps.ts';
import type { RenderedBundle } from '../desired/types.ts';
import type { StreamPlan } from '../plan/types.ts';
import { getField } from '../render/config/field-path.ts';
import { parsePointer, toPointer } from '../render/config/pointer.ts';
import { formatOf, type Format } from '../render/formats/formats.ts';
import { linesOfFields } from '../render/parse/field-lines.ts';
import type { Change } from '../render/release.ts';
import type { Path } from '../schema/problem.ts';
import { bodyOf } from './diff/bundle-change.ts';
import { describeKeyLists, describePlacing } from './placing.ts';
import { textOf } from './render.ts';

/** A change, with its values as text. An absent value is left out. */
export interface ChangeText extends Pick<Change, 'path' | 'by' | 'via'> {
  from?: string;
  to?: string;
}

export interface AuthoredFile {
  name: string;
  path?: string;
  notes: string[];
  /** Absent for a binary file, and for one that must not exist. That of a secret only names it. */
  text?: string;
  /** In the order in which the changes were made. Lines count from 0. */
  authors: (ChangeText & { line: number })[];
}

export interface AuthoredFiles {
  files: AuthoredFile[];
  /** The changes that stand on no line, such as a removal or a file's mode. */
  elsewhere: ChangeText[];
}

const MAX_VALUE_LENGTH = 200;

export function changeText({ path, by, via, from, to }: Change): ChangeText {
  const text = (value: Json): string | undefined =>
    value === null ? undefined : clip(stringify(value) ?? '', MAX_VALUE_LENGTH);
  return { path, by, via, from: text(from), to: text(to) };
}

/** One scalar that a change wrote. */
interface Leaf {
  change: Change;
  path: Path;
  from: Json;
  to: Json;
}

/** A change may replace a whole list or map, of which only some parts are new. */
function leavesOf(leaf: Leaf): Leaf[] {
  const { path, from, to } = leaf;
  if (to === null || jsonEqual(from, to)) return [];
  const part = (step: string | number, was: Json | undefined, value: Json): Leaf[] =>
    leavesOf({ ...leaf, path: [...path, step], from: was ?? null, to: value });
  if (isJsonObject(to))
    return Object.entries(to).flatMap(([key, value]) =>
      part(key, isJsonObject(from) ? getKey(from, key) : null, value),
    );
  if (!Array.isArray(to)) return [leaf];
  const old = Array.isArray(from) ? from : [];
  const sameLength = old.length === to.length;
  return to.flatMap((item, i) =>
    old.some((one) => jsonEqual(one, item)) ? [] : part(i, sameLength ? old[i] : null, item),
  );
}

function beneath(leaves: readonly Leaf[], prefix: Path): Leaf[] {
  return leaves
    .filter(({ path }) => prefix.every((step, i) => path[i] === step))
    .map((leaf) => ({ ...leaf, path: leaf.path.slice(prefix.length) }));
}

type Placed = Leaf & { line: number };

/** A later edit of a list may have moved a field, so a line counts only if it has the value that was last written. */
function placeFields(text: string, format: Format, leaves: readonly Leaf[]): Placed[] {
  const byField = groupBy(leaves, ({ path }) => toPointer(path));
  const parents = new Set(leaves.flatMap(({ path }) => path.map((_, i) => toPointer(path.slice(0, i)))));
  const fields = [...byField].flatMap(([pointer, writes]) => (parents.has(pointer) ? [] : [writes]));
  if (fields.length === 0) return [];
  const found = linesOfFields(
    text,
    format,
    fields.map(([first]) => first?.path ?? []),
  );
  const plain = (value: Json | undefined): string | undefined =>
    typeof value === 'string' ? value : stringify(value);
  return fields.flatMap((writes, i) => {
    const field = found[i];
    if (!field || plain(field.value) !== plain(writes.at(-1)?.to)) return [];
    return writes.map((leaf) => ({ ...leaf, line: field.line }));
  });
}

/** In plain text, a change is the author of the lines that it added, as far as they are still there. */
function placeText(text: string, leaves: readonly Leaf[]): Placed[] {
  const linesOf = (value: Json): string[] => (typeof value === 'string' ? value.split('\n') : []);
  return leaves.flatMap((leaf) => {
    const [old, next] = [new Set(linesOf(leaf.from)), new Set(linesOf(leaf.to))];
    return linesOf(text).flatMap((to, line) =>
      to !== '' && next.has(to) && !old.has(to) ? { ...leaf, from: null, to, line } : [],
    );
  });
}

function placeIn(file: BundleFile, leaves: readonly Leaf[], config: Json, { input }: StreamPlan): Placed[] {
  const text = textOf(file) ?? '';
  const at = ['files', file.name];
  const settings = (input.typed ? input.configStream?.spec?.file : getField(config, at)) as
    FileSettings | undefined;
  const format = settings?.format ?? formatOf(file.name) ?? 'json';
  if (input.typed) return placeFields(text, format, leaves);
  return [
    ...placeText(text, beneath(leaves, [...at, 'content'])),
    ...placeFields(text, format, beneath(leaves, [...at, 'data'])),
  ];
}

/** Without `rendered`, as for a bundle that no release renders any more, nothing is known of the authors. */
export function authoredFiles(
  files: readonly BundleFile[],
  rendered: RenderedBundle | undefined,
  stream: StreamPlan,
): AuthoredFiles {
  const changes = rendered?.changes ?? [];
  const leaves = changes.flatMap((change) => {
    const path = parsePointer(change.path);
    return path.ok ? leavesOf({ change, path: path.value, from: change.from, to: change.to }) : [];
  });
  const config = leaves.length > 0 && rendered ? rendered.overridden : null;
  const unplaced = new Set(changes);
  const authored = files.map((file): AuthoredFile => {
    const text = file.absent ? undefined : file.secret ? bodyOf(file) : textOf(file);
    const placed = text === undefined || leaves.length === 0 ? [] : placeIn(file, leaves, config, stream);
    for (const { change } of placed) unplaced.delete(change);
    const binary = !file.absent && text === undefined ? `binary, ${file.content.length} bytes` : undefined;
    return {
      name: file.name,
      path: file.path,
      notes: [describePlacing(file) ?? [], binary ?? [], describeKeyLists(file)].flat(),
      text,
      authors: placed.map(({ change, from, to, line }) => ({ ...changeText({ ...change, from, to }), line })),
    };
  });
  return { files: authored, elsewhere: [...unplaced].map(changeText) };
}
