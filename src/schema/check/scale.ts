/** The API server's checks of the fields that a CRD's scale subresource names. */
import type { StructuralSchema } from '../../api/crd.ts';
import { getKey, isJsonObject, type Json } from '../../api/json.ts';
import type { FieldProblem } from '../problem.ts';
import { INTEGER, TEXT } from '../shapes.ts';
import { validate } from './validate.ts';

export interface Scale {
  specReplicasPath: string;
  statusReplicasPath: string;
  labelSelectorPath?: string;
}

const REPLICAS: StructuralSchema = { ...INTEGER, minimum: 0, maximum: 2 ** 31 - 1 };

export function scaleProblems(object: Json, scale: Scale): FieldProblem[] {
  const check = (jsonPath: string | undefined, schema: StructuralSchema): FieldProblem[] => {
    const path = jsonPath?.split('.').slice(1) ?? [];
    const value = path.reduce<Json | undefined>(
      (at, key) => (isJsonObject(at) ? getKey(at, key) : undefined),
      object,
    );
    return path.length === 0 || value === undefined ? [] : [...validate(value, schema, path)];
  };
  return [
    ...check(scale.specReplicasPath, REPLICAS),
    ...check(scale.statusReplicasPath, REPLICAS),
    ...check(scale.labelSelectorPath, TEXT),
  ];
}
