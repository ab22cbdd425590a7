/** Data outputs: values that a ConfigStream takes from other objects. */
import { parseFieldPath } from '../../api/field-path.ts';
import { nestsDeeperThan, setKey, type Json, type JsonObject } from '../../api/json.ts';
import type { ConfigStreamSpec, DataOutput, Unsatisfied } from '../../api/kinds/config-stream.ts';
import { clip, MAX_NESTING, TOO_DEEP } from '../../api/limits.ts';
import { describeRef, groupOf, type KubeObject } from '../../api/object.ts';
import { fail, ok, type Result } from '../../api/result.ts';
import { firstUnmetCondition, isEmpty, readField } from './conditions.ts';
import { documentAt } from './embedded.ts';

type Source = DataOutput['from'];
export type Lookup = (from: Source) => Result<KubeObject>;

export const SECRET_REFUSED = "a Secret can't be a source, since any node can read any bundle";

/** In any spelling that a lookup by kind might accept. */
export function isSecret({ apiVersion, kind }: Pick<Source, 'apiVersion' | 'kind'>): boolean {
  return /^secrets?$/i.test(kind) && groupOf(apiVersion) === '';
}

function readValue(object: JsonObject, { from, fieldPath, dataPath }: DataOutput): Result<Json | undefined> {
  const path = parseFieldPath(fieldPath);
  if (dataPath === undefined || !path.ok) return readField(object, fieldPath);
  const document = documentAt(object, path.value);
  return document.ok
    ? readField(document.value, dataPath)
    : fail(`${fieldPath} of ${describeRef(from)} ${document.error}`);
}

function valueOf(output: DataOutput, lookup: Lookup): Result<Json> {
  const { from, fieldPath, dataPath, conditions = [] } = output;
  if (isSecret(from)) return fail(SECRET_REFUSED);
  const found = lookup(from);
  if (!found.ok) return found;
  const object = found.value as unknown as JsonObject;
  const field = readValue(object, output);
  if (!field.ok) return field;
  const subject = dataPath === undefined ? fieldPath : `${dataPath} in ${fieldPath}`;
  const refuse = (why: string): Result<Json> => fail(`${subject} of ${describeRef(from)} ${why}`);
  if (field.value === undefined) return refuse('is not set');
  if (nestsDeeperThan(field.value, MAX_NESTING)) return refuse(TOO_DEEP);
  if (conditions.length === 0 && isEmpty(field.value)) return refuse('is empty');
  const unmet = firstUnmetCondition(conditions, object, field.value);
  if (!unmet.ok) return unmet;
  return unmet.value === undefined ? ok(field.value) : refuse(`fails ${unmet.value}`);
}

/** `values` has the satisfied outputs, by name. Each of the others is in `unsatisfied`. */
export function resolveOutputs(
  spec: ConfigStreamSpec,
  lookup: Lookup,
): { values: JsonObject; unsatisfied: Unsatisfied[] } {
  const values: JsonObject = {};
  const unsatisfied: Unsatisfied[] = [];
  for (const output of spec.dataOutputs ?? []) {
    const result = valueOf(output, lookup);
    if (result.ok) {
      setKey(values, output.name, result.value);
      continue;
    }
    const inputs = (spec.dataInputs ?? []).filter(
      ({ valueFrom }) => valueFrom.dataOutputName === output.name,
    );
    unsatisfied.push({
      reason: clip(`output ${output.name}: ${result.error}`),
      from: { ...output.from, fieldPath: output.fieldPath },
      to: { fieldPaths: inputs.flatMap(({ toFieldPaths }) => toFieldPaths) },
    });
  }
  return { values, unsatisfied };
}
