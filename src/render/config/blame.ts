/** Finds the object to fix when the final config is wrong. */
import { weightOf } from '../../api/json.ts';
import type { ObjectRef } from '../../api/object.ts';
import type { Path } from '../../schema/problem.ts';
import type { Edit } from './draft.ts';
import { toPointer } from './pointer.ts';

/** Whether a JSON Pointer names the field that another names, or a part of it. */
function pointsInto(pointer: string, field: string): boolean {
  return pointer === field || pointer.startsWith(`${field}/`);
}

/** Who last wrote the field. Nobody did, if it is as the target has it. */
export function authorOf(path: Path, edits: readonly Edit[]): ObjectRef | undefined {
  const pointer = toPointer(path);
  return edits.findLast(({ change }) => pointsInto(pointer, change.path))?.by;
}

/** Who last wrote the field or a part of it: a map can be wrong for what was put in it, or taken out. */
export function editorOf(path: Path, edits: readonly Edit[]): ObjectRef | undefined {
  const pointer = toPointer(path);
  return edits.findLast(({ change }) => pointsInto(pointer, change.path) || pointsInto(change.path, pointer))
    ?.by;
}

export function lastEditBeneath(path: Path, edits: readonly Edit[]): Edit | undefined {
  const pointer = toPointer(path);
  return edits.findLast(({ change }) => pointsInto(change.path, pointer));
}

/** Who last made an edit that alone accounts for `excess` bytes. */
export function enlargerOf(excess: number, edits: readonly Edit[]): ObjectRef | undefined {
  return edits.findLast(({ change }) => weightOf(change.to) - weightOf(change.from) >= excess)?.by;
}
