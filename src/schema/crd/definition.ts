/** What the API server asks of a CRD's names and versions. */
import type { Crd, CrdVersion } from '../../api/crd.ts';
import { quote } from '../../api/json-text.ts';
import { isDns1035Label, isDnsSubdomain } from '../../api/name-forms.ts';
import type { Scale } from '../check/scale.ts';
import { schemaAt } from '../fields.ts';
import type { Objections, Path } from '../problem.ts';
import { stepsOf } from '../rules/crd-rules.ts';

/** With the fields that only these checks read. */
interface Version extends CrdVersion {
  deprecated?: boolean;
  deprecationWarning?: string;
  selectableFields?: { jsonPath: string }[];
  subresources?: { status?: object; scale?: Scale };
}

const APPROVAL = 'api-approved.kubernetes.io';
/** With a status subresource, `status` is checked apart from the rest, which these would tie it to. */
const WHOLE_OBJECT_CHECKS = [
  'allOf',
  'anyOf',
  'oneOf',
  'not',
  'enum',
  'minProperties',
  'maxProperties',
] as const;

function* labelObjections(path: Path, name: string): Objections {
  if (isDns1035Label(name)) return;
  yield [path, `${quote(name)} must be up to 63 lower-case letters, digits and "-", and start with a letter`];
}

function* nameObjections({ metadata, spec: { group, names } }: Crd): Objections {
  const name = `${names.plural}.${group}`;
  if (metadata.name !== name) yield [['metadata', 'name'], `must be ${name}, the plural and the group`];
  if (!isDnsSubdomain(group) || !group.includes('.')) {
    yield [['spec', 'group'], 'must be a domain with a dot, such as example.com'];
  }
  if (/(^|\.)(k8s|kubernetes)\.io$/.test(group) && !metadata.annotations?.[APPROVAL]) {
    yield [['spec', 'group'], `belongs to Kubernetes, and needs the annotation ${APPROVAL}`];
  }
  if ('listKind' in names && names.listKind === names.kind)
    yield [['spec', 'names', 'listKind'], 'must differ from kind'];
  for (const [key, given] of Object.entries(names)) {
    for (const word of [given].flat().filter(Boolean)) {
      yield* labelObjections(['spec', 'names', key], /kind/i.test(key) ? word.toLowerCase() : word);
    }
  }
}

function* versionObjections(version: Version, path: Path): Objections {
  const { name, schema, additionalPrinterColumns = [], selectableFields = [] } = version;
  const { status, scale } = version.subresources ?? {};
  yield* labelObjections([...path, 'name'], name);
  if (version.deprecationWarning !== undefined && !version.deprecated) {
    yield [[...path, 'deprecationWarning'], 'needs deprecated: true'];
  }
  for (const [index, { jsonPath }] of selectableFields.entries()) {
    const { type = '' } = schemaAt(schema?.openAPIV3Schema, stepsOf(jsonPath)) ?? {};
    if (['string', 'integer', 'boolean'].includes(type)) continue;
    yield [[...path, 'selectableFields', index, 'jsonPath'], 'must lead to a string, integer or boolean'];
  }
  for (const [index, { jsonPath }] of additionalPrinterColumns.entries()) {
    if (jsonPath.startsWith('.')) continue;
    yield [[...path, 'additionalPrinterColumns', index, 'jsonPath'], 'must start with "."'];
  }
  for (const key of status ? WHOLE_OBJECT_CHECKS : []) {
    if (schema?.openAPIV3Schema?.[key] === undefined) continue;
    yield [[...path, 'schema', 'openAPIV3Schema', key], "can't stand at the root, with a status subresource"];
  }
  if (
    scale &&
    !(scale.specReplicasPath.startsWith('.spec.') && scale.statusReplicasPath.startsWith('.status.'))
  ) {
    yield [[...path, 'subresources', 'scale'], 'its replicas must lie beneath .spec and .status'];
  }
}

export function* definitionObjections(crd: Crd): Objections {
  const { versions, conversion }: Crd['spec'] & { conversion?: { strategy: string; webhook?: object } } =
    crd.spec;
  yield* nameObjections(crd);
  if (conversion?.strategy === 'Webhook' && !conversion.webhook)
    yield [['spec', 'conversion', 'webhook'], 'is required'];
  if (versions.filter(({ storage }) => storage).length !== 1) {
    yield [['spec', 'versions'], 'exactly one version must have storage: true'];
  }
  if (new Set(versions.map(({ name }) => name)).size < versions.length) {
    yield [['spec', 'versions'], 'two versions have the same name'];
  }
  for (const [index, version] of versions.entries())
    yield* versionObjections(version, ['spec', 'versions', index]);
}
