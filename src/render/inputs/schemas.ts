/** Fetches the schemas that a ConfigStream keeps in ConfigMaps. */
import { isJsonObject, type JsonObject } from '../../api/json.ts';
import type { ConfigStreamSpec, DataOutput, Unsatisfied } from '../../api/kinds/config-stream.ts';
import { clip } from '../../api/limits.ts';
import { describeRef } from '../../api/object.ts';
import { fail, ok, type Result } from '../../api/result.ts';
import { kindOf } from '../../api/wording.ts';
import { describePath } from '../../schema/problem.ts';
import { documentAt } from './embedded.ts';
import type { Lookup } from './outputs.ts';

type Source = DataOutput['from'];
type Schemas = NonNullable<ConfigStreamSpec['schemas']>;
type Reference = NonNullable<Schemas[string]['configMapRef']>;

function sourceOf({ namespace, name }: Reference): Source {
  return { apiVersion: 'v1', kind: 'ConfigMap', namespace, name };
}

/** Every object that a stream reads. */
export function sourcesOf({ dataOutputs = [], schemas = {} }: ConfigStreamSpec = {}): Source[] {
  return [
    ...dataOutputs.map(({ from }) => from),
    ...Object.values(schemas).flatMap(({ configMapRef }) => (configMapRef ? sourceOf(configMapRef) : [])),
  ];
}

function fetchSchema(reference: Reference, lookup: Lookup): Result<JsonObject> {
  const found = lookup(sourceOf(reference));
  if (!found.ok) return found;
  const document = documentAt(found.value as unknown as JsonObject, ['data', reference.key]);
  if (document.ok && isJsonObject(document.value)) return ok(document.value);
  const why = document.ok ? `holds ${kindOf(document.value)}, not a schema` : document.error;
  return fail(`the key ${reference.key} of ${describeRef(sourceOf(reference))} ${why}`);
}

/** `fetched` has the schemas that stand for a `configMapRef`, by file. Each that is missing is in `unsatisfied`. */
export function fetchSchemas(
  { schemas = {} }: ConfigStreamSpec,
  lookup: Lookup,
): { fetched: Map<string, JsonObject>; unsatisfied: Unsatisfied[] } {
  const fetched = new Map<string, JsonObject>();
  const unsatisfied: Unsatisfied[] = [];
  for (const [file, { configMapRef, ...others }] of Object.entries(schemas)) {
    if (!configMapRef) continue;
    const schema =
      Object.keys(others).length > 0
        ? fail('give a schema or a configMapRef, not both')
        : fetchSchema(configMapRef, lookup);
    const field = describePath(['schemas', file]);
    if (schema.ok) fetched.set(file, schema.value);
    else {
      const from = { ...sourceOf(configMapRef), fieldPath: describePath(['data', configMapRef.key]) };
      unsatisfied.push({ reason: clip(`${field}: ${schema.error}`), from, to: { fieldPaths: [field] } });
    }
  }
  return { fetched, unsatisfied };
}

/** The spec with every schema written out, and without those that are missing. */
export function withSchemas(
  spec: ConfigStreamSpec,
  fetched: ReadonlyMap<string, JsonObject>,
): ConfigStreamSpec {
  if (!spec.schemas) return spec;
  const inline = Object.entries(spec.schemas).filter(([, schema]) => !schema.configMapRef);
  return { ...spec, schemas: Object.fromEntries([...inline, ...fetched]) };
}
