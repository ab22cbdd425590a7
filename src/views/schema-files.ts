/** The files that `kcc schema` writes, by their paths. */
import type { Crd } from '../api/crd.ts';
import { builtInCrds } from '../api/crds.ts';
import { CRDS } from '../api/names.ts';
import type { KubeObject } from '../api/object.ts';
import { ofKind } from '../fleet/model/fleet.ts';
import { DRAFT, jsonSchemasOf, type JsonSchema, type KindSchema } from '../schema/json-schema.ts';

export const INDEX = 'all.json';

/** The layout of the public catalogs of CRD schemas, which linters know. */
function pathOf({ group, kind, version }: KindSchema): string {
  return `${group}/${kind.toLowerCase()}_${version}.json`;
}

/** Chooses the schema by the document's kind, and lets any other kind pass. */
function indexOf(kinds: readonly KindSchema[]): JsonSchema {
  const choices = kinds.map((one) => ({
    if: {
      properties: { apiVersion: { const: `${one.group}/${one.version}` }, kind: { const: one.kind } },
      required: ['apiVersion', 'kind'],
    },
    then: { $ref: pathOf(one) },
  }));
  return { $schema: DRAFT, allOf: choices };
}

/** For kcc's own kinds, and for the CRDs among `objects`. */
export function schemaFiles(objects: readonly KubeObject[]): Map<string, JsonSchema> {
  const crds = [...builtInCrds(), ...ofKind<Crd>(objects, CRDS)];
  const kinds = [...new Map(crds.flatMap(jsonSchemasOf).map((one) => [pathOf(one), one])).values()];
  return new Map([...kinds.map((one) => [pathOf(one), one.schema] as const), [INDEX, indexOf(kinds)]]);
}
