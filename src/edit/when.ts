/** Decides a `when`: whether a file, or a field in one, differs between two sets of a stream's files. */
import { isSealed, plainHashOf, type BundleFile } from '../api/bundle.ts';
import { parseFieldPath } from '../api/field-path.ts';
import type { Handling } from '../api/kinds/handling.ts';
import { byIdentity } from '../api/maps.ts';
import type { EditFormat, Editor } from './editor.ts';
import { identity, isMap, valueAt, type KeyPath, type Value } from './value.ts';

/** What a node has loaded, or what it gets. */
export interface Side {
  files: readonly BundleFile[];
  handling?: Handling;
}

export type Editors = Partial<Record<EditFormat, Editor>>;

/** A side from before the `when` was written names no format, so the other side's serves. */
function formatOf({ name, merge }: BundleFile, sides: readonly Side[]): EditFormat | undefined {
  if (merge) return merge.format === 'block' ? undefined : merge.format;
  return sides.flatMap(({ handling }) => handling?.formats ?? []).find(({ file }) => file === name)?.format;
}

/** All that a file says of one field, as a text to compare. It is empty where the file says nothing of it. */
function statementOn(keys: KeyPath, { path, merge }: BundleFile, value: Value, format: EditFormat): string {
  // In `keyvalue`, the keys of nested maps are joined by dots.
  const stepsOf = (each: KeyPath): string[] =>
    format === 'keyvalue' ? each.flatMap((key) => String(key).split('.')) : each.map(String);
  const steps = stepsOf(keys);
  const overlaps = (other: KeyPath): boolean =>
    stepsOf(other).every((step, i) => i >= steps.length || step === steps[i]);
  const fields =
    format === 'keyvalue' && isMap(value)
      ? Object.entries(value).filter(([key]) => overlaps([key]))
      : [valueAt(value, keys)];
  const found = fields.flatMap((field) => (field === undefined ? [] : identity(field))).sort();
  const [appended = [], removed = []] = [merge?.append?.filter(overlaps), merge?.remove?.filter(overlaps)];
  return found.length + removed.length > 0 ? JSON.stringify([path, found, appended, removed]) : '';
}

const fingerprintOf = byIdentity((file: BundleFile) => plainHashOf([file]));

/**
 * Those of `paths` that are the same on both sides. Spelling, comments and the order of keys don't count for a field.
 * Where a field can't be read, any change of its file counts.
 */
export function untouchedPaths(paths: readonly string[], from: Side, to: Side, editors: Editors): string[] {
  const read = byIdentity((file: BundleFile) => {
    const format = formatOf(file, from.files.includes(file) ? [from, to] : [to, from]);
    const fields =
      format && !file.absent && !isSealed(file) ? editors[format]?.read(file.content.toString()) : undefined;
    return format && fields?.ok ? { value: fields.value, format } : undefined;
  });
  function statementOf(file: BundleFile | undefined, keys: KeyPath): string | undefined {
    if (!file) return '';
    const fields = read(file);
    return fields && statementOn(keys, file, fields.value, fields.format);
  }
  return paths.filter((text) => {
    const path = parseFieldPath(text);
    if (!path.ok) return false;
    const [, name, data, ...keys] = path.value;
    const [old, next] = [from, to].map(({ files }) => files.find((file) => file.name === name));
    if ((old && fingerprintOf(old)) === (next && fingerprintOf(next))) return true;
    // A whole file drops the node's own value of a field, and a fragment keeps it.
    if (data === undefined || (old && next && Boolean(old.merge) !== Boolean(next.merge))) return false;
    const before = statementOf(old, keys);
    return before !== undefined && before === statementOf(next, keys);
  });
}
