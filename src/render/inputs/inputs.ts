/** Data inputs: where the outputs' values go in the config. */
import { parseFieldPath } from '../../api/field-path.ts';
import { getKey, isJsonObject, nestsDeeperThan, type Json } from '../../api/json.ts';
import { stringifyJson } from '../../api/json-text.ts';
import type { DataInput } from '../../api/kinds/config-stream.ts';
import { MAX_NESTING, TOO_DEEP } from '../../api/limits.ts';
import { ok } from '../../api/result.ts';
import type { Steps } from '../../api/steps.ts';
import { quoted } from '../../api/wording.ts';
import type { Author, Draft } from '../config/draft.ts';
import { getField } from '../config/field-path.ts';
import { held, streamRef, type Outcome } from '../fault.ts';
import type { Release } from '../release.ts';
import { firstUnmetCondition } from './conditions.ts';

/** Two elements are the same if they agree on every merge key. An element with no merge key matches no other. */
function identityOf(element: Json, keys: readonly string[]): string | undefined {
  if (!isJsonObject(element)) return undefined;
  const values = keys.map((key) => getKey(element, key.replace(/^\./, '')));
  return values.some((value) => value !== undefined) ? stringifyJson(values) : undefined;
}

function merge(existing: readonly Json[], incoming: readonly Json[], keys: readonly string[]): Json[] {
  const merged = [...existing];
  const places = new Map(existing.map((element, i) => [identityOf(element, keys), i] as const).reverse());
  for (const element of incoming) {
    const identity = identityOf(element, keys);
    const place = (identity === undefined ? undefined : places.get(identity)) ?? merged.length;
    merged[place] = element;
    places.set(identity, place);
  }
  return merged;
}

function* applyInput(draft: Draft, input: DataInput, value: Json, author: Author): Steps<string | undefined> {
  if (nestsDeeperThan(value, MAX_NESTING)) return `valueFrom: the value ${TOO_DEEP}`;
  const unmet = firstUnmetCondition(input.conditions ?? [], draft.config, value);
  if (!unmet.ok) return unmet.error;
  if (unmet.value !== undefined) return undefined;
  for (const [i, text] of input.toFieldPaths.entries()) {
    yield;
    const path = parseFieldPath(text);
    if (!path.ok) return `toFieldPaths[${i}]: ${path.error}`;
    const existing = getField(draft.config, path.value);
    const listsMeet = Array.isArray(existing) && Array.isArray(value);
    const next = listsMeet ? merge(existing, value, input.strategyMergeKeys ?? []) : value;
    const problem = draft.set(path.value, next, author);
    if (problem !== undefined) return `toFieldPaths[${i}]: can't set ${text}: ${problem}`;
  }
  return undefined;
}

export function* applyInputs(draft: Draft, { stream, settings, inputs }: Release): Steps<Outcome<void>> {
  const by = streamRef(stream);
  for (const [i, input] of (settings?.dataInputs ?? []).entries()) {
    const name = input.valueFrom.dataOutputName;
    const value = getKey(inputs, name);
    if (value === undefined) {
      const message = `the output ${quoted(name)} has no value; see status.dependency`;
      return held(by, 'DependencyUnsatisfied', `dataInputs[${i}]: ${message}`);
    }
    yield;
    const problem = yield* applyInput(draft, input, value, { by, via: `input ${name}` });
    if (problem !== undefined) return held(by, 'InputFailed', `dataInputs[${i}].${problem}`);
  }
  return ok(undefined);
}
