/** The API server's verdict on one new object. */
import type { Crd } from '../../api/crd.ts';
import { KINDS } from '../../api/crds.ts';
import { isJsonObject, nestsDeeperThan, type Json, type JsonObject } from '../../api/json.ts';
import { MAX_NESTING } from '../../api/limits.ts';
import { CONFIG_BINDINGS, CRDS, GROUP, NODE_FILE_SETS, NODES, POLICIES } from '../../api/names.ts';
import { apiVersionOf, groupOf, isKind, type KubeObject } from '../../api/object.ts';
import { finish } from '../../api/steps.ts';
import { didYouMean } from '../../api/suggest.ts';
import { checkFitted, fitValue, type Checked } from '../../schema/check/check.ts';
import { metadataProblems, pathSegmentName, subdomainName } from '../../schema/check/metadata.ts';
import { scaleProblems, type Scale } from '../../schema/check/scale.ts';
import { storedMetadata } from '../../schema/check/stored.ts';
import { validate } from '../../schema/check/validate.ts';
import { checkCrd } from '../../schema/crd/check.ts';
import { asResource } from '../../schema/fields.ts';
import type { FieldProblem, Path } from '../../schema/problem.ts';
import { ANY_OBJECT } from '../../schema/shapes.ts';
import { checkNode } from './check-node.ts';

const CORE_KINDS = [
  ...'Binding ComponentStatus ConfigMap Endpoints Event LimitRange Namespace Node PersistentVolume'.split(
    ' ',
  ),
  ...'PersistentVolumeClaim Pod PodTemplate ReplicationController ResourceQuota Secret Service'.split(' '),
  'ServiceAccount',
];

/** Other projects' kinds that do what one of ours does, by group and kind. */
const COUNTERPARTS: [RegExp, string][] = [
  [/^policy\.karmada\.io\/(Cluster)?OverridePolicy$/, POLICIES.kind],
  [/^policy\.karmada\.io\/(Cluster)?PropagationPolicy$/, `${NODE_FILE_SETS.kind} with a nodeLabelSelector`],
  [
    /^(servicebinding\.io|service\.binding|binding\.x-k8s\.io|[^/]*\.coreos\.com)\/ServiceBinding$/,
    CONFIG_BINDINGS.kind,
  ],
];

function refused(value: JsonObject, field: string, message: string): Checked {
  return { value, problems: [{ path: [field], message }], warnings: [] };
}

function findNullKey(value: Json | undefined): Path | undefined {
  if (typeof value !== 'object' || value === null) return undefined;
  for (const [key, child] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
    const rest = child === null && typeof key === 'string' ? [] : findNullKey(child);
    if (rest) return [key, ...rest];
  }
  return undefined;
}

/** What a cluster gets of a null key depends on the tool that sends it. */
function nullWarnings({ spec }: JsonObject): FieldProblem[] {
  const path = findNullKey(isJsonObject(spec) ? spec.config : undefined);
  const message =
    'this null is kept here and by a server-side apply, but a plain "kubectl apply" drops its key';
  return path ? [{ path: ['spec', 'config', ...path], message }] : [];
}

function checkCustomResource(given: JsonObject, apiVersion: string, crd: Crd): Checked {
  const served = crd.spec.versions.filter((version) => version.served);
  const version = served.find(({ name }) => `${crd.spec.group}/${name}` === apiVersion);
  if (!version) {
    const names = served.map(({ name }) => `${crd.spec.group}/${name}`).join(' or ');
    return refused(given, 'apiVersion', `${apiVersion} is not served${names && `: use ${names}`}`);
  }
  const schema = asResource(version.schema?.openAPIV3Schema ?? ANY_OBJECT);
  const fitted = fitValue(given, schema);
  const { status, ...rest } = fitted.value as JsonObject;
  const { status: statusApart, scale }: { status?: object; scale?: Scale } = version.subresources ?? {};
  const checked = finish(checkFitted(statusApart ? rest : fitted.value, schema));

  // The server drops a new object's status. One that was dumped from a cluster tells how things stand there.
  const dumped = isJsonObject(given.metadata) && given.metadata.uid !== undefined;
  const keepsStatus = status && dumped && validate(status, schema.properties?.status ?? {}).next().done;
  return {
    value: keepsStatus ? fitted.value : checked.value,
    problems: [
      ...fitted.problems,
      ...checked.problems,
      ...(scale && checked.problems.length === 0 ? scaleProblems(checked.value, scale) : []),
    ],
    // Our own rules on `oldSelf` guard updates, and say nothing of a file.
    warnings: [...(crd.spec.group === GROUP ? [] : checked.warnings), ...(dumped ? [] : nullWarnings(rest))],
  };
}

/** A misspelt kind or group would otherwise pass for someone else's kind, and be ignored. */
function checkOtherKind(value: JsonObject, object: KubeObject): Checked {
  const group = groupOf(object.apiVersion);
  const ours = KINDS.map(({ resource }) => resource);
  const namesake = ours.find(({ kind }) => kind === object.kind);
  if (namesake && (/^[^.]*$|nodeconfig|katalyst/.test(group) || didYouMean(group, [namesake.group]))) {
    return refused(value, 'apiVersion', `a ${object.kind} has the apiVersion ${apiVersionOf(namesake)}`);
  }
  if (group === GROUP || (object.apiVersion === 'v1' && !CORE_KINDS.includes(object.kind))) {
    const hint = didYouMean(object.kind, group === GROUP ? ours.map(({ kind }) => kind) : CORE_KINDS);
    return refused(value, 'kind', `${object.apiVersion} has no kind ${object.kind}${hint}`);
  }
  const [, counterpart] = COUNTERPARTS.find(([pattern]) => pattern.test(`${group}/${object.kind}`)) ?? [];
  const message = `kcc ignores this kind: for config on nodes, write a ${counterpart}, of ${apiVersionOf(POLICIES)}`;
  return { value, problems: [], warnings: counterpart ? [{ path: [], message }] : [] };
}

export function checkObject(object: KubeObject, crd: Crd | undefined): Checked {
  const given = object as unknown as JsonObject;
  const value = { ...given, metadata: storedMetadata(given.metadata ?? null) };
  const checkName = crd || isKind(object, NODES) ? subdomainName : pathSegmentName;
  const problems = metadataProblems(value.metadata, checkName, ['metadata']);
  if (isJsonObject(given.spec) && nestsDeeperThan(given.spec.config, MAX_NESTING)) {
    problems.push({ path: ['spec', 'config'], message: `is nested more than ${MAX_NESTING} levels deep` });
  }
  if (problems.length > 0) return { value, problems, warnings: [] };

  if (crd) return checkCustomResource(value, object.apiVersion, crd);
  if (isKind(object, NODES)) return checkNode(value);
  return isKind(object, CRDS) ? checkCrd(value) : checkOtherKind(value, object);
}
