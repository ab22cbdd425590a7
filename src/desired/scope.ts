/**
 * Where the controller lets targets and KCCs count, and whether it may start test pods. It notes that in a ConfigMap
 * of its namespace, so that commands plan as it does.
 */
import { SCOPE_CONFIG_MAP, TYPE_LABEL } from '../api/names.ts';
import type { KubeObject } from '../api/object.ts';

/** Each list stands for "all" when it is absent. */
export interface TargetScope {
  allowedGroups?: readonly string[];
  targetNamespaces?: readonly string[];
  verifyPods?: boolean;
}

export interface ScopeObject extends KubeObject {
  data?: Record<string, string>;
}

const FORMAT = '1';

export function inScope({ targetNamespaces }: TargetScope, { namespace }: { namespace?: string }): boolean {
  return !namespace || !targetNamespaces || targetNamespaces.includes(namespace);
}

/** There is no object for the default scope. No name in either list can hold a comma. */
export function encodeScope(
  { allowedGroups, targetNamespaces, verifyPods }: TargetScope,
  namespace: string,
): ScopeObject | undefined {
  if (!allowedGroups && !targetNamespaces && !verifyPods) return undefined;
  return {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: SCOPE_CONFIG_MAP, namespace, labels: { [TYPE_LABEL]: 'scope' } },
    data: {
      format: FORMAT,
      ...(allowedGroups && { allowedGroups: allowedGroups.join() }),
      ...(targetNamespaces && { targetNamespaces: targetNamespaces.join() }),
      ...(verifyPods && { verifyPods: 'true' }),
    },
  };
}

export function decodeScope(object: ScopeObject | undefined): TargetScope {
  const { allowedGroups, targetNamespaces, verifyPods } = object?.data ?? {};
  return {
    allowedGroups: allowedGroups?.split(','),
    targetNamespaces: targetNamespaces?.split(','),
    verifyPods: verifyPods === 'true' || undefined,
  };
}
