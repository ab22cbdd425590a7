/** What is wrong with a ConfigStream before any node is involved. */
import type { StructuralSchema } from '../api/crd.ts';
import { parseFieldPath } from '../api/field-path.ts';
import { digestOf } from '../api/go-json.ts';
import { getKey } from '../api/json.ts';
import type { ConfigStreamSpec } from '../api/kinds/config-stream.ts';
import type { Action } from '../api/kinds/handling.ts';
import { WeakMemo } from '../api/maps.ts';
import type { Result } from '../api/result.ts';
import { quoted } from '../api/wording.ts';
import { valuesSchema } from '../schema/fields.ts';
import { describePath, describeProblem, type Path } from '../schema/problem.ts';
import { compiledRules, describeRule, runnable } from '../schema/rules/crd-rules.ts';
import { compileStreamRules, type StreamRule, type StreamRules } from '../schema/rules/stream-rules.ts';
import { chooseFormat, settingsProblem, typedFileName } from './bundle/file-settings.ts';
import { filePathProblem, whenLists } from './bundle/when.ts';
import { schemaOf } from './config/conform.ts';
import { schemaProblems } from './config/file-schemas.ts';
import { errorOf, problemsIn } from './fault.ts';
import { conditionProblem } from './inputs/conditions.ts';
import { isSecret, SECRET_REFUSED } from './inputs/outputs.ts';
import type { Release, StreamSettings } from './release.ts';

/** The shortest start of the path that no config of this schema can have. */
function unknownPart(path: Path, root: StructuralSchema): Path | undefined {
  let schema = root;
  for (const [i, step] of path.entries()) {
    const child =
      typeof step === 'number'
        ? schema.items
        : (getKey(schema.properties, step) ?? schema.additionalProperties);
    const open = schema['x-kubernetes-preserve-unknown-fields'] ?? schema['x-kubernetes-embedded-resource'];
    if (typeof child !== 'object') return child === true || open ? undefined : path.slice(0, i + 1);
    schema = child;
  }
  return undefined;
}

function destinationProblem(text: string, schema: StructuralSchema | undefined): string | undefined {
  const path = parseFieldPath(text);
  if (!path.ok) return path.error;
  const unknown = schema && unknownPart(path.value, schema);
  return (
    unknown && `spec.config has no field ${describePath(unknown)}; a key with a dot is written as ['a.b']`
  );
}

function outputProblems({ dataOutputs = [] }: ConfigStreamSpec): string[] {
  return [
    ...problemsIn('dataOutputs', dataOutputs, ({ from, fieldPath, dataPath = fieldPath }) =>
      isSecret(from)
        ? SECRET_REFUSED
        : (errorOf(parseFieldPath(fieldPath)) ?? errorOf(parseFieldPath(dataPath))),
    ),
    ...dataOutputs.flatMap(({ conditions }, i) =>
      problemsIn(`dataOutputs[${i}].conditions`, conditions, conditionProblem),
    ),
  ];
}

function inputProblems(
  { dataOutputs = [], dataInputs = [] }: ConfigStreamSpec,
  schema?: StructuralSchema,
): string[] {
  const names = new Set(dataOutputs.map(({ name }) => name));
  return [
    ...problemsIn('dataInputs', dataInputs, ({ valueFrom: { dataOutputName: name } }) =>
      names.has(name) ? undefined : `dataOutputs has none named ${quoted(name)}`,
    ),
    ...dataInputs.flatMap(({ toFieldPaths, conditions }, i) => [
      ...problemsIn(`dataInputs[${i}].toFieldPaths`, toFieldPaths, (text) =>
        destinationProblem(text, schema),
      ),
      ...problemsIn(`dataInputs[${i}].conditions`, conditions, conditionProblem),
    ]),
  ];
}

function fileProblems({ file = {} }: ConfigStreamSpec): string[] {
  const problem = settingsProblem(file);
  const format = chooseFormat(typedFileName({ file }), file);
  return [
    ...(problem ? [`file.${describeProblem(problem)}`] : []),
    ...(format.ok ? [] : [`file.format: ${format.error}`]),
  ];
}

/** A warning for each of a CRD's rules that an overridden config won't be checked against. */
function skippedRules(schema: StructuralSchema, at = 'spec.config'): string[] {
  const own = compiledRules(schema).flatMap((rule) => {
    const test = runnable(rule);
    return test.ok ? [] : [`${at}: overrides skip the rule ${describeRule(rule.source.rule)}: ${test.error}`];
  });
  const elements = schema.items ?? valuesSchema(schema);
  return [
    ...own,
    ...(elements ? skippedRules(elements, `${at}[*]`) : []),
    ...Object.entries(schema.properties ?? {}).flatMap(([name, inner]) =>
      skippedRules(inner, `${at}.${name}`),
    ),
  ];
}

/** Why a reboot may meet a node that still has its pods. */
function undrained({ when }: Action, { drain }: ConfigStreamSpec): string | undefined {
  const harm = 'pods go down with the node, whatever their disruption budgets say';
  if (!drain) return `it reboots with no drain, so ${harm}: add drain: {}`;
  const drainedFor = (drain.when ?? []).flatMap(pathOf);
  const isCovered = (path: Path): boolean =>
    drainedFor.some((outer) => outer.every((step, i) => step === path[i]));
  if (!drain.when || when?.flatMap(pathOf).every(isCovered)) return undefined;
  return `it reboots for changes that drain.when leaves out, and then ${harm}: give both the same when`;
}

function pathOf(text: string): Path[] {
  const path = parseFieldPath(text);
  return path.ok ? [path.value] : [];
}

function warningsOf(spec: ConfigStreamSpec, typed: boolean, schema: StructuralSchema | undefined): string[] {
  const used = new Set(spec.dataInputs?.map(({ valueFrom }) => valueFrom.dataOutputName));
  return [
    ...(spec.file && !typed
      ? ['file: it is for typed streams only; a NodeFileSet has these fields on each file']
      : []),
    ...problemsIn('dataOutputs', spec.dataOutputs, ({ name }) =>
      used.has(name) ? undefined : `no input uses ${quoted(name)}`,
    ),
    ...(typed && schema ? skippedRules(schema) : []),
    ...problemsIn('onChange', spec.onChange, (action) => action.reboot && undrained(action, spec)),
  ];
}

type StreamType = Pick<Release, 'typed' | 'schema'>;

const compiled = new WeakMemo<Result<StreamRules>>();
const inUse = new WeakMap<object, Result<StreamRules>>();
const NO_RULES: StreamRule[] = [];

/** All the releases of a stream share its compiled rules. */
export function rulesOf(
  { validations = NO_RULES, schemas }: StreamSettings = {},
  stream: StreamType,
): Result<StreamRules> {
  const schema = schemaOf(stream);
  const key = `${digestOf(validations)} ${schema && digestOf(schema)} ${schemas && digestOf(schemas)}`;
  const rules =
    compiled.get(key) ??
    compiled.set(key, compileStreamRules(validations, schema, stream.typed ? {} : schemas));
  inUse.set(validations, rules);
  return rules;
}

/** `schema` is that of a typed target's `spec.config`, when its CRD is known. */
export function streamProblems(
  spec: ConfigStreamSpec,
  stream: StreamType,
): { problems: string[]; warnings: string[] } {
  const schema = schemaOf(stream);
  const rules = rulesOf(spec, stream);
  const problems = [
    ...(stream.typed ? fileProblems(spec) : []),
    ...(spec.parameters ?? []).flatMap(({ fieldPaths }, i) =>
      problemsIn(`parameters[${i}].fieldPaths`, fieldPaths, (text) => destinationProblem(text, schema)),
    ),
    ...whenLists(spec).flatMap(([field, paths]) =>
      problemsIn(field, paths, (text) =>
        stream.typed ? destinationProblem(text, schema) : filePathProblem(text),
      ),
    ),
    ...outputProblems(spec),
    ...inputProblems(spec, schema),
    ...schemaProblems(spec),
    ...(rules.ok ? [] : [rules.error]),
  ];
  return { problems, warnings: warningsOf(spec, stream.typed, schema) };
}
