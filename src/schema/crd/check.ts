/** The API server's verdict on a CRD. One that passes is safe to check values with. */
import type { Crd, StructuralSchema } from '../../api/crd.ts';
import type { Json, JsonObject } from '../../api/json.ts';
import { finish } from '../../api/steps.ts';
import { compileRegex } from '../../api/values/regex.ts';
import { checkShape, fitValue, type Checked } from '../check/check.ts';
import { embeddedProblems } from '../check/metadata.ts';
import { validate } from '../check/validate.ts';
import { asResource } from '../fields.ts';
import { beneath, type FieldProblem, type Objections, type Path } from '../problem.ts';
import { checkRules } from '../rules/crd-rules.ts';
import { definitionObjections } from './definition.ts';
import { ruleWarnings, ruleObjections } from './rules.ts';
import { CRD_SHAPE, SCHEMA_SHAPE } from './shape.ts';
import {
  branchObjections,
  resourceObjections,
  rootObjections,
  spellsIntOrString,
  structureObjections,
} from './structure.ts';

/** Where a schema stands. */
interface Place {
  path: Path;
  role: 'root' | 'field' | 'branch';
  /** Beneath a list whose items have no keys. */
  inList: boolean;
}

type Findings = Omit<Checked, 'value'>;

const located = (path: Path, objections: Objections): FieldProblem[] =>
  [...objections].map(([steps, message]) => ({ path: [...path, ...steps], message }));

/** Checks a schema and those inside it. A misshapen one gives way to the empty schema. */
function fitSchema(given: StructuralSchema, place: Place, found: Findings): StructuralSchema {
  const shaped = checkShape(given as Json, SCHEMA_SHAPE);
  const before = found.problems.length;
  found.problems.push(...beneath(place.path, shaped.problems));
  if (shaped.problems.length > 0) return {};
  const schema = shaped.value as StructuralSchema;
  if (!schema.type) delete schema.type;
  fitInnerSchemas(schema, place, found);
  found.problems.push(...located(place.path, schemaObjections(schema, place)));
  // Rules and defaults are judged by the schemas beneath them, so a fault there would be reported twice.
  if (place.role !== 'branch' && found.problems.length === before) {
    const seen = place.role === 'root' ? asResource(schema) : schema;
    found.problems.push(...located(place.path, ruleObjections(seen, place.inList)));
    found.problems.push(...beneath([...place.path, 'default'], defaultProblems(schema)));
    found.warnings.push(...located(place.path, ruleWarnings(seen)));
  }
  return schema;
}

function fitInnerSchemas(schema: StructuralSchema, { path, role, inList }: Place, found: Findings): void {
  const fit = (inner: StructuralSchema, steps: Path, more?: Partial<Place>): StructuralSchema =>
    fitSchema(
      inner,
      { path: [...path, ...steps], role: role === 'root' ? 'field' : role, inList, ...more },
      found,
    );

  const { properties, items, additionalProperties: values, not } = schema;
  if (properties) {
    const fitted = Object.entries(properties).map(([key, inner]) => [key, fit(inner, ['properties', key])]);
    schema.properties = Object.fromEntries(fitted) as typeof properties;
  }
  if (items)
    schema.items = fit(items, ['items'], { inList: inList || schema['x-kubernetes-list-type'] !== 'map' });
  if (values !== undefined && typeof values !== 'boolean') {
    schema.additionalProperties = fit(values, ['additionalProperties']);
  }
  if (not) schema.not = fit(not, ['not'], { role: 'branch' });
  for (const choice of ['allOf', 'anyOf', 'oneOf'] as const) {
    const branches = schema[choice];
    if (!branches || (choice === 'anyOf' && spellsIntOrString(branches))) continue;
    schema[choice] = branches.map((branch, index) => fit(branch, [choice, index], { role: 'branch' }));
  }
}

function* schemaObjections(schema: StructuralSchema, { role }: Place): Objections {
  const pattern = schema.pattern === undefined ? undefined : compileRegex(schema.pattern);
  if (pattern && !pattern.ok) yield [['pattern'], pattern.error];
  if (role === 'branch') return yield* branchObjections(schema);
  yield* structureObjections(schema);
  if (role === 'root' || schema['x-kubernetes-embedded-resource']) yield* resourceObjections(schema);
  if (role === 'root') yield* rootObjections(schema);
}

/** A default is checked as it is written, without the defaults beneath it. */
function defaultProblems(schema: StructuralSchema): FieldProblem[] {
  if (schema.default === undefined) return [];
  const { value, problems: unknown } = fitValue(schema.default, schema);
  const problems = [
    ...unknown.filter(({ path }) => !path.includes('metadata')),
    ...validate(schema.default, schema),
    ...embeddedProblems(value, schema, []),
  ];
  return problems.length > 0 ? problems : finish(checkRules(schema.default, schema)).problems;
}

/** Checks a schema that stands alone, as that of a field would be checked. */
export function checkSchema(given: StructuralSchema): { schema: StructuralSchema; problems: FieldProblem[] } {
  const found: Findings = { problems: [], warnings: [] };
  return {
    schema: fitSchema(given, { path: [], role: 'field', inList: false }, found),
    problems: found.problems,
  };
}

export function checkCrd(given: JsonObject): Checked {
  const { value, problems } = checkShape(given, CRD_SHAPE);
  if (problems.length > 0) return { value: given, problems, warnings: [] };
  const crd = value as unknown as Crd;
  const found: Findings = { problems: [], warnings: [] };
  for (const [index, { schema = {} }] of crd.spec.versions.entries()) {
    const path = ['spec', 'versions', index, 'schema', 'openAPIV3Schema'];
    schema.openAPIV3Schema = fitSchema(
      schema.openAPIV3Schema ?? {},
      { path, role: 'root', inList: false },
      found,
    );
  }
  return { ...found, value, problems: [...located([], definitionObjections(crd)), ...found.problems] };
}
