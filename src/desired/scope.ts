/**
 * Where the controller lets targets and KCCs count, which tests of `rollout.verify` it can make, and whether it may
 * drain. It notes that in a ConfigMap of its namespace, so that commands plan as it does.
 */
import { SCOPE_CONFIG_MAP, TYPE_LABEL } from '../api/names.ts';
import type { KubeObject } from '../api/object.ts';

/** Each list stands for "all" when it is absent. */
export interface TargetScope {
  allowedGroups?: readonly string[];
  targetNamespaces?: readonly string[];
  /** Unlike the others, this stands for none when it is absent. */
  secretNamespaces?: readonly string[];
  verifyPods?: boolean;
  hasPrometheus?: boolean;
  allowDrain?: boolean;
}

export interface ScopeObject extends KubeObject {
  data?: Record<string, string>;
}

const FORMAT = '1';

export function inScope({ targetNamespaces }: TargetScope, { namespace }: { namespace?: string }): boolean {
  return !namespace || !targetNamespaces || targetNamespaces.includes(namespace);
}

/** There is no object for the default scope. No name in a list can hold a comma. */
export function encodeScope(
  { allowedGroups, targetNamespaces, secretNamespaces, verifyPods, hasPrometheus, allowDrain }: TargetScope,
  namespace: string,
): ScopeObject | undefined {
  if (
    !allowedGroups &&
    !targetNamespaces &&
    !secretNamespaces &&
    !verifyPods &&
    !hasPrometheus &&
    !allowDrain
  )
    return undefined;
  return {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: SCOPE_CONFIG_MAP, namespace, labels: { [TYPE_LABEL]: 'scope' } },
    data: {
      format: FORMAT,
      ...(allowedGroups && { allowedGroups: allowedGroups.join() }),
      ...(targetNamespaces && { targetNamespaces: targetNamespaces.join() }),
      ...(secretNamespaces && { secretNamespaces: secretNamespaces.join() }),
      ...(hasPrometheus && { hasPrometheus: 'true' }),
      ...(verifyPods && { verifyPods: 'true' }),
      ...(allowDrain && { allowDrain: 'true' }),
    },
  };
}

export function decodeScope(object: ScopeObject | undefined): TargetScope {
  const { allowedGroups, targetNamespaces, secretNamespaces, verifyPods, hasPrometheus, allowDrain } =
    object?.data ?? {};
  return {
    allowedGroups: allowedGroups?.split(','),
    targetNamespaces: targetNamespaces?.split(','),
    secretNamespaces: secretNamespaces?.split(','),
    hasPrometheus: hasPrometheus === 'true' || undefined,
    verifyPods: verifyPods === 'true' || undefined,
    allowDrain: allowDrain === 'true' || undefined,
  };
}
