/** Finds the schemas of a kind's parts. Each answer is the same object every time, so caches hold. */
import { servedVersion, type Crd, type StructuralSchema } from '../api/crd.ts';
import { crdOf, KINDS, type KindDefinition } from '../api/crds.ts';
import { byIdentity } from '../api/maps.ts';
import { NODE_FILE_SETS } from '../api/names.ts';
import { fieldSchema } from './fields.ts';
import { ANYTHING } from './shapes.ts';

/** Untyped fields that rules may read all the same, as `dyn`. */
export const dynamicFields = new WeakSet<StructuralSchema>();

/** The build sets this to `builtInCrds()` as JSON, which is much quicker to read than they are to work out. */
declare const BUILT_IN_CRDS: string | undefined;
let prebuilt: Crd[] | undefined;

export const builtInCrd = byIdentity((kind: KindDefinition): Crd => {
  prebuilt ??= typeof BUILT_IN_CRDS === 'string' ? (JSON.parse(BUILT_IN_CRDS) as Crd[]) : [];
  return prebuilt[KINDS.indexOf(kind)] ?? crdOf(kind);
});

export function rootSchemaOf(crd: Crd, version: string): StructuralSchema | undefined {
  return servedVersion(crd, version)?.schema?.openAPIV3Schema;
}

function descend(schema: StructuralSchema | undefined, key: string): StructuralSchema | undefined {
  if (!schema) return undefined;
  return fieldSchema(schema, key) ?? (schema['x-kubernetes-preserve-unknown-fields'] ? ANYTHING : undefined);
}

/** A copy, because in the CRD's own rules `data` stays hidden, and types are cached by schema. */
const withDynamicData = byIdentity((config: StructuralSchema): StructuralSchema => {
  const copy = structuredClone(config);
  const data = descend(descend(descend(copy, 'files'), 'any file'), 'data');
  if (data && data !== ANYTHING) dynamicFields.add(data);
  return copy;
});

export function configSchemaOf(crd: Crd, version: string): StructuralSchema | undefined {
  const config = descend(descend(rootSchemaOf(crd, version), 'spec'), 'config');
  const isFileSet = crd.spec.group === NODE_FILE_SETS.group && crd.spec.names.kind === NODE_FILE_SETS.kind;
  return config && isFileSet ? withDynamicData(config) : config;
}

export function fileSetConfigSchema(): StructuralSchema {
  const kind = KINDS.find(({ resource }) => resource === NODE_FILE_SETS);
  const schema = kind && configSchemaOf(builtInCrd(kind), NODE_FILE_SETS.version);
  if (!schema) throw new Error('NodeFileSet has no schema for spec.config');
  return schema;
}
