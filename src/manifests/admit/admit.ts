/** Does to manifests what `kubectl apply` and the API server would, with no cluster. */
import { usualPlural, type Crd } from '../../api/crd.ts';
import { isJsonObject, jsonEqual, type JsonObject } from '../../api/json.ts';
import { CRDS, KCCS } from '../../api/names.ts';
import { groupOf, identityOf, isKind, refOf, timestamp, type KubeObject } from '../../api/object.ts';
import { describeProblem, type FieldProblem } from '../../schema/problem.ts';
import type { Manifest, Problem, Reading } from '../manifest.ts';
import { Catalog } from './catalog.ts';
import { checkObject } from './check-object.ts';

export interface AdmitOptions {
  /** A cluster's CRDs. Those among the manifests replace them. */
  crds?: readonly Crd[];
  /** For namespaced objects that name none. */
  namespace?: string;
}

/** Its object is as the server would store it. */
export interface Admitted extends Manifest {
  /** Whether a CRD was known for it. */
  checked: boolean;
  problems: Problem[];
}

export interface Admission {
  /** Refused ones too. */
  manifests: Admitted[];
  /** The accepted ones, each once. */
  objects: KubeObject[];
  problems: Problem[];
  warnings: Problem[];
}

/** Files that have been read and admitted. */
export interface Loaded extends Admission {
  files: Reading['files'];
  /** Those of the problems that kept objects from being read at all. */
  unreadable: Problem[];
}

const MAX_PROBLEMS_PER_OBJECT = 50;

function specOf(object: KubeObject): JsonObject {
  const { spec } = object as { spec?: unknown };
  return isJsonObject(spec) ? spec : {};
}

/** The `resource.group` of each type that a KCC registers. */
function targetTypes(manifests: readonly Manifest[]): Set<string> {
  const types = manifests
    .filter(({ object }) => isKind(object, KCCS))
    .map(({ object }) => specOf(object).targetType);
  return new Set(
    types.filter(isJsonObject).map(({ resource, group }) => JSON.stringify([resource, group].map(String))),
  );
}

function placed(object: KubeObject, namespaced: boolean | undefined, fallback: string): KubeObject {
  if (namespaced === undefined) return object;
  const { namespace, ...metadata } = object.metadata;
  return { ...object, metadata: namespaced ? { ...metadata, namespace: namespace || fallback } : metadata };
}

/** An ephemeral target's time runs from its creation, which for a file is its last change. */
function dated(object: KubeObject, modifiedAt: number): KubeObject {
  if (object.metadata.creationTimestamp || !specOf(object).ephemeralSelector) return object;
  return { ...object, metadata: { ...object.metadata, creationTimestamp: timestamp(modifiedAt) } };
}

function locate({ file, object, lineOf }: Manifest, problems: FieldProblem[]): Problem[] {
  return problems.slice(0, MAX_PROBLEMS_PER_OBJECT).map((problem) => ({
    file,
    line: lineOf(problem.path),
    message: describeProblem(problem),
    object: refOf(object),
  }));
}

/** As with `kubectl apply`, the last of several manifests for one object counts. */
function lastOfEach(accepted: Admitted[], warnings: Problem[]): KubeObject[] {
  const latest = new Map<string, Admitted>();
  for (const manifest of accepted) {
    const key = identityOf(manifest.object);
    const earlier = latest.get(key);
    if (earlier && !jsonEqual(earlier.object, manifest.object)) {
      const message = `it replaces the one of the same name at ${earlier.file}:${earlier.line}: rename or remove one`;
      warnings.push(...locate(manifest, [{ path: [], message }]));
    }
    latest.set(key, manifest);
  }
  return [...latest.values()].map(({ object }) => object);
}

export function admit(manifests: readonly Manifest[], options: AdmitOptions = {}): Admission {
  const catalog = new Catalog();
  for (const crd of options.crds ?? []) catalog.add(crd);
  const registered = targetTypes(manifests);
  const warnings: Problem[] = [];
  const warned = new Set<string>();

  function admitOne(given: Manifest): Admitted {
    const { kind, apiVersion } = given.object;
    const crd = catalog.crdFor(given.object);
    const unchecked = !crd && registered.has(JSON.stringify([usualPlural(kind), groupOf(apiVersion)]));
    const namespaced = unchecked || catalog.isNamespaced(given.object);
    const verdict = checkObject(placed(given.object, namespaced, options.namespace ?? 'default'), crd);
    const manifest = { ...given, object: dated(verdict.value as unknown as KubeObject, given.modifiedAt) };

    const message = `the schema of ${kind} went unchecked, and its defaults are missing: add its CRD to the files`;
    for (const warning of unchecked ? [{ path: [], message }] : verdict.warnings) {
      // The first object of a kind stands for all with the same warning.
      if (!warned.has(kind + warning.message)) warnings.push(...locate(manifest, [warning]));
      warned.add(kind + warning.message);
    }
    return { ...manifest, checked: crd !== undefined, problems: locate(manifest, verdict.problems) };
  }

  // CRDs come first, wherever they stand in the files.
  const definitions = new Map(
    manifests.filter(({ object }) => isKind(object, CRDS)).map((m) => [m, admitOne(m)]),
  );
  for (const { object, problems } of definitions.values())
    if (problems.length === 0) catalog.add(object as Crd);

  const admitted = manifests.map((manifest) => definitions.get(manifest) ?? admitOne(manifest));
  const accepted = admitted.filter(({ problems }) => problems.length === 0);
  const objects = lastOfEach(accepted, warnings);
  return { manifests: admitted, objects, problems: admitted.flatMap(({ problems }) => problems), warnings };
}
