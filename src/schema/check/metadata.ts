/** The API server's checks of `metadata`, and of the resources embedded in a value. */
import type { StructuralSchema } from '../../api/crd.ts';
import { isJsonObject, type Json, type JsonObject } from '../../api/json.ts';
import { quote } from '../../api/json-text.ts';
import {
  isDnsLabel,
  isDnsSubdomain,
  isLabelValue,
  isQualifiedName,
  NAME_RULE,
  standInFor,
} from '../../api/name-forms.ts';
import type { ObjectMeta } from '../../api/object.ts';
import { children } from '../fields.ts';
import { beneath, type FieldProblem, type Path } from '../problem.ts';
import { METADATA } from './stored.ts';
import { validate } from './validate.ts';

const MAX_ANNOTATION_BYTES = 256 * 1024;
const KEY = `is not a valid key: use ${NAME_RULE}, after an optional prefix such as example.com/`;

/** What is wrong with a name, if anything. Kinds differ in what they allow. */
export type NameCheck = (name: string) => string | undefined;

export const subdomainName: NameCheck = (name) =>
  isDnsSubdomain(name)
    ? undefined
    : 'use up to 253 lower-case letters, digits, "-" and ".", with a letter or digit at each end';

export const pathSegmentName: NameCheck = (name) =>
  /^\.\.?$|[/%]/.test(name) ? 'it may not be "." or "..", or hold "/" or "%"' : undefined;

/** For metadata as it is stored. */
export function metadataProblems(metadata: Json, checkName: NameCheck, path: Path): FieldProblem[] {
  const misshapen = [...validate(metadata, METADATA, path)];
  if (misshapen.length > 0) return misshapen;
  return beneath(path, contentProblems(metadata as Partial<ObjectMeta>, checkName));
}

function* contentProblems(metadata: Partial<ObjectMeta>, checkName: NameCheck): Generator<FieldProblem> {
  const { name, namespace, labels = {}, annotations = {}, finalizers = [], ownerReferences = [] } = metadata;
  const badName = name && checkName(name);
  if (badName) yield { path: ['name'], message: `${quote(name)} is not a valid name: ${badName}` };
  const { generateName: prefix } = metadata as { generateName?: string };
  const badPrefix = prefix && checkName(standInFor(prefix));
  if (badPrefix)
    yield { path: ['generateName'], message: `${quote(prefix)} can't start a name: ${badPrefix}` };
  if (namespace && !isDnsLabel(namespace)) {
    const message = `${quote(namespace)} is not a valid namespace: use up to 63 lower-case letters, digits and "-"`;
    yield { path: ['namespace'], message };
  }
  for (const [key, value] of Object.entries(labels)) {
    const path = ['labels', key];
    if (!isQualifiedName(key)) yield { path, message: KEY };
    if (!isLabelValue(value))
      yield { path, message: `${quote(value)} is not a valid value: use ${NAME_RULE}` };
  }
  let bytes = 0;
  for (const [key, value] of Object.entries(annotations)) {
    if (!isQualifiedName(key.toLowerCase())) yield { path: ['annotations', key], message: KEY };
    bytes += Buffer.byteLength(key) + Buffer.byteLength(value);
  }
  if (bytes > MAX_ANNOTATION_BYTES) yield { path: ['annotations'], message: 'must hold at most 256 KiB' };
  for (const [index, finalizer] of finalizers.entries()) {
    if (!isQualifiedName(finalizer)) yield { path: ['finalizers', index], message: KEY };
  }
  if (ownerReferences.filter(({ controller }) => controller).length > 1) {
    yield { path: ['ownerReferences'], message: 'may have only one controller' };
  }
}

function* resourceProblems(resource: JsonObject, path: Path): Generator<FieldProblem> {
  const forms = { apiVersion: /^(?!$)[^/]*(\/[^/]*)?$/, kind: /^[a-z]([-a-z\d]{0,61}[a-z\d])?$/i };
  for (const [key, form] of Object.entries(forms)) {
    const value = resource[key];
    if (typeof value === 'string' && form.test(value)) continue;
    const message = value === undefined ? 'is required' : `${quote(value)} is not a valid ${key}`;
    yield { path: [...path, key], message };
  }
  yield* metadataProblems(resource.metadata ?? {}, pathSegmentName, [...path, 'metadata']);
}

export function* embeddedProblems(
  value: Json,
  schema: StructuralSchema,
  path: Path,
): Generator<FieldProblem> {
  if (schema['x-kubernetes-embedded-resource'] && isJsonObject(value)) yield* resourceProblems(value, path);
  for (const [step, child, inner] of children(value, schema)) {
    if (typeof child === 'object') yield* embeddedProblems(child, inner, [...path, step]);
  }
}
