/** Finds the lines of a finished file on which some of its fields stand. */
import { diffArrays } from 'diff';
import { getKey, isJsonObject, type Json } from '../../api/json.ts';
import { EDITORS } from '../../edit/editors.ts';
import { toJson } from '../../edit/value.ts';
import type { Path } from '../../schema/problem.ts';
import { locateValue, toPointer } from '../config/pointer.ts';
import type { Format } from '../formats/formats.ts';

export interface FieldLine {
  /** From 0. */
  line: number;
  /** As it reads back, which in some formats is always text. */
  value: Json;
}

const MAX_LINE_EDITS = 2000;
const MARK = /kccfield(\d+)mark/g;

/**
 * For each line of `edited`, the line of `original` that it is, or has taken the place of. A mark takes one line
 * where its value may have had several, so a changed line is known by what stands before its mark.
 */
function originalLines(original: string[], edited: string[]): (number | undefined)[] {
  if (original.length === edited.length) return [...edited.keys()];
  const parts = diffArrays(original, edited, { maxEditLength: MAX_LINE_EDITS }) ?? [];
  const lines: (number | undefined)[] = [];
  let [next, replaced] = [0, [] as number[]];
  for (const { added, removed, value } of parts) {
    if (!added) {
      const own = value.map(() => next++);
      replaced = removed ? own : [];
      for (const line of removed ? [] : own) lines.push(line);
      continue;
    }
    for (const line of value) {
      const lead = line.replace(/["']?kccfield\d+mark.*/, '').trimEnd();
      const at = replaced.findIndex((one) => original[one]?.startsWith(lead));
      lines.push(replaced[at]);
      replaced = replaced.slice(at + 1);
    }
  }
  return lines;
}

/** A flat format joins the keys of nested maps by dots. */
function fieldAt(data: Json, path: Path): { path: Path; value: Json } | undefined {
  const found = locateValue(data, toPointer(path));
  if (found.ok) return found.value;
  const value = isJsonObject(data) ? getKey(data, path.join('.')) : undefined;
  return value === undefined ? undefined : { path: [path.join('.')], value };
}

/**
 * Gives an answer for each path, of which none may lie beneath another. It has the format's editor put a mark in the
 * place of each value, and looks where the marks land, so it knows no syntax itself.
 */
export function linesOfFields(
  text: string,
  format: Format,
  paths: readonly Path[],
): (FieldLine | undefined)[] {
  const read = EDITORS[format].read(text);
  const data = read.ok ? toJson(read.value) : null;
  const fields = paths.map((path) => fieldAt(data, path));
  const marked = EDITORS[format].edit(
    text,
    fields.flatMap((field, i) => (field ? { op: 'set', path: field.path, value: `kccfield${i}mark` } : [])),
  );
  const edited = marked.ok ? marked.value.split('\n') : [];
  const origins = originalLines(text.split('\n'), edited);
  const lines = new Map(
    edited.flatMap((line, i) =>
      [...line.matchAll(MARK)].map(([, index]) => [Number(index), origins[i]] as const),
    ),
  );
  return fields.map((field, i) => {
    const line = lines.get(i);
    return field && line !== undefined ? { line, value: field.value } : undefined;
  });
}
