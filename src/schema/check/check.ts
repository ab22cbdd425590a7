import type { StructuralSchema } from '../../api/crd.ts';
import type { Json } from '../../api/json.ts';
import type { Steps } from '../../api/steps.ts';
import { didYouMean } from '../../api/suggest.ts';
import type { FieldProblem } from '../problem.ts';
import { checkRules } from '../rules/crd-rules.ts';
import { embeddedProblems } from './metadata.ts';
import { applyDefaults, prune } from './stored.ts';
import { validate } from './validate.ts';

export interface Checked {
  /** As the API server would store it: pruned and defaulted. */
  value: Json;
  problems: FieldProblem[];
  /** The rules that could not be run. */
  warnings: FieldProblem[];
}

/** Prunes and defaults a value. An unknown field is a problem, as it is for kubectl. */
export function fitValue(given: Json, schema: StructuralSchema): Omit<Checked, 'warnings'> {
  const problems: FieldProblem[] = [];
  const pruned = prune(given, schema, (path, { properties = {} }) => {
    const hint = didYouMean(String(path.at(-1)), Object.keys(properties));
    problems.push({ path, message: `unknown field${hint}` });
  });
  return { value: applyDefaults(pruned, schema), problems };
}

/** Fits and checks a value whose schema is ours, and has no rules. */
export function checkShape(given: Json, shape: StructuralSchema): Omit<Checked, 'warnings'> {
  const { value, problems } = fitValue(given, shape);
  return { value, problems: [...problems, ...validate(value, shape)] };
}

/** Checks a value that has been fitted. Rules run only on a value that passes its schema. */
export function* checkFitted(value: Json, schema: StructuralSchema): Steps<Checked> {
  const problems = [...validate(value, schema), ...embeddedProblems(value, schema, [])];
  return problems.length > 0
    ? { value, problems, warnings: [] }
    : { value, ...(yield* checkRules(value, schema)) };
}

/** What the API server would make of a value, in a new object. */
export function* checkValue(given: Json, schema: StructuralSchema): Steps<Checked> {
  const fitted = fitValue(given, schema);
  const checked = yield* checkFitted(fitted.value, schema);
  return { ...checked, problems: [...fitted.problems, ...checked.problems] };
}
