/** The conditions of data outputs and data inputs. */
import { parseFieldPath } from '../../api/field-path.ts';
import { jsonEqual, type Json } from '../../api/json.ts';
import { stringifyJson } from '../../api/json-text.ts';
import type { ValueCondition } from '../../api/kinds/config-stream.ts';
import { clip } from '../../api/limits.ts';
import { fail, ok, type Result } from '../../api/result.ts';
import { getField } from '../config/field-path.ts';

/** Zero and false are values. */
export function isEmpty(value: Json | undefined): boolean {
  if (value === undefined || value === null || value === '') return true;
  return typeof value === 'object' && Object.keys(value).length === 0;
}

/** A ConfigMap holds only text, so "3" equals 3, and "true" equals true. */
function isEqual(a: Json | undefined, b: Json | undefined): boolean {
  if (typeof a === 'object' || typeof b === 'object') return jsonEqual(a, b);
  return a !== undefined && b !== undefined && String(a) === String(b);
}

export function readField(object: Json, fieldPath: string): Result<Json | undefined> {
  const path = parseFieldPath(fieldPath);
  return path.ok ? ok(getField(object, path.value)) : path;
}

export function conditionProblem({ op, fieldPath, value, valueFrom }: ValueCondition): string | undefined {
  for (const text of [fieldPath, valueFrom?.fieldPath]) {
    const path = text === undefined ? undefined : parseFieldPath(text);
    if (path?.ok === false) return path.error;
  }
  if (op === 'notEmpty' || (value === undefined) !== (valueFrom === undefined)) return undefined;
  return `${op} needs exactly one of value and valueFrom`;
}

function whyUnmet(condition: ValueCondition, object: Json, own: Json | undefined): string | undefined {
  const read = (text: string | undefined, fallback: Json | undefined): Json | undefined => {
    const field = text === undefined ? undefined : readField(object, text);
    return field?.ok ? field.value : fallback;
  };
  const { op, fieldPath, value, valueFrom } = condition;
  const subject = fieldPath ?? 'the value';
  const actual = read(fieldPath, own);
  if (op === 'notEmpty') return isEmpty(actual) ? `${subject} is empty` : undefined;
  if (isEqual(actual, read(valueFrom?.fieldPath, value)) === (op === 'eq')) return undefined;
  const other = valueFrom?.fieldPath ?? clip(stringifyJson(value), 80);
  return `${subject} must ${op === 'eq' ? '' : 'not '}equal ${other}`;
}

/**
 * Why the first unmet condition is so, or nothing when all hold. Their field paths start at `object`, and `own`
 * is the output's value. A malformed condition is an error.
 */
export function firstUnmetCondition(
  conditions: readonly ValueCondition[],
  object: Json,
  own: Json | undefined,
): Result<string | undefined> {
  for (const [i, condition] of conditions.entries()) {
    const problem = conditionProblem(condition);
    if (problem !== undefined) return fail(`conditions[${i}]: ${problem}`);
    const why = whyUnmet(condition, object, own);
    if (why !== undefined) return ok(`conditions[${i}]: ${why}`);
  }
  return ok(undefined);
}
