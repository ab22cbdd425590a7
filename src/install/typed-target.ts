/** What `kcc init type` prints: a start for a type of target. */
import { usualPlural } from '../api/crd.ts';
import { awaited, crdOf, TARGET_COLUMNS } from '../api/crds.ts';
import { anyObject } from '../api/kinds/fields.ts';
import { targetSpec, targetStatus } from '../api/kinds/target.ts';
import { isDns1035Label, isDnsLabel } from '../api/name-forms.ts';
import { AGGREGATE_LABEL, KCCS } from '../api/names.ts';
import { apiVersionOf, type KubeObject, type Resource } from '../api/object.ts';
import { fail, ok, type Result } from '../api/result.ts';
import type { Manifest } from './manifest.ts';
import { role, targetRules } from './rbac.ts';

export interface TypeOptions {
  kind: string;
  group: string;
  /** The KCC's namespace. */
  namespace: string;
  version?: string;
  plural?: string;
  /** Whether the targets live in namespaces, as Katalyst's do. The default is true. */
  namespaced?: boolean;
  /** The node labels that selectors may test, at priority 0. */
  selectorKeys?: string[];
}

function problemOf({ kind, group, version, plural }: Resource, namespace: string): string | undefined {
  const not = (text: string, expected: string): string => `${JSON.stringify(text)} is not ${expected}`;
  if (!/^[A-Z][a-zA-Z0-9]{0,58}$/.test(kind)) {
    return not(kind, 'a kind: write up to 59 letters and digits, with a capital first, like ProxyConfig');
  }
  if (!group.includes('.') || !group.split('.').every(isDnsLabel) || `${plural}.${group}`.length > 253) {
    return not(group, 'an API group: write a domain of yours in lower case, like config.example.com');
  }
  if (!isDns1035Label(version)) return not(version, 'a version: write it like v1alpha1');
  if (!isDns1035Label(plural)) return not(plural, 'a plural: write up to 63 lower-case letters and digits');
  return isDnsLabel(namespace) ? undefined : not(namespace, 'the name of a namespace');
}

/** A CRD with the generic spec and status, the controller's rights over it, and the KCC that registers it. */
export function typedTargetManifests(options: TypeOptions): Result<KubeObject[]> {
  const { kind, group, namespace, version = 'v1alpha1', namespaced = true } = options;
  const { plural = usualPlural(kind), selectorKeys = ['node.kubernetes.io/instance-type'] } = options;
  const resource = { group, version, kind, plural, namespaced };
  const problem = problemOf(resource, namespace);
  if (problem !== undefined) return fail(problem);

  const config = anyObject('What the nodes get. Give it a schema, and mistakes are refused when applied.');
  const crd = crdOf({
    resource,
    description: 'Config for the nodes that this target wins.',
    spec: targetSpec.extend({ config: config.optional() }),
    status: awaited(targetStatus),
    columns: TARGET_COLUMNS,
  });
  const { name } = crd.metadata;
  const rights = role({ name: `kcc-${name}`, labels: { [AGGREGATE_LABEL]: 'true' } }, targetRules(resource));
  const kcc: Manifest = {
    apiVersion: apiVersionOf(KCCS),
    kind: KCCS.kind,
    metadata: { name, namespace },
    spec: {
      targetType: { group, version, resource: plural },
      nodeLabelSelectorAllowedKeyList: [{ priority: 0, keyList: selectorKeys }],
      disableRevisionHistory: false,
    },
  };
  return ok([crd, rights, kcc]);
}
