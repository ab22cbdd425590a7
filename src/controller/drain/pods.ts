/** Which of a node's pods a drain evicts, which stay, and which forbid it. The rules are those of `kubectl drain`. */
import { TYPE_LABEL, VERIFY } from '../../api/names.ts';
import { keyOf } from '../../api/object.ts';
import type { PodObject } from '../../bindings/pod.ts';

/** The annotations by which a pod asks autoscalers not to disrupt it. */
const ASKS_TO_STAY = [
  ['karpenter.sh/do-not-disrupt', 'true'],
  ['cluster-autoscaler.kubernetes.io/safe-to-evict', 'false'],
] as const;

function ownerKindOf({ metadata }: PodObject): string | undefined {
  return metadata.ownerReferences?.find(({ controller }) => controller)?.kind;
}

/** DaemonSet and mirror pods would only come back, finished ones run nothing, and our test pods end by themselves. */
export function stays(pod: PodObject): boolean {
  const { annotations, labels, namespace } = pod.metadata;
  return (
    ['Succeeded', 'Failed'].includes(pod.status?.phase ?? '') ||
    ownerKindOf(pod) === 'DaemonSet' ||
    annotations?.['kubernetes.io/config.mirror'] !== undefined ||
    (namespace === VERIFY && labels?.[TYPE_LABEL] === 'verify')
  );
}

/** Why the pod may be evicted only with `force`, if that is so. */
export function whyProtected(pod: PodObject): string | undefined {
  const { annotations, deletionTimestamp } = pod.metadata;
  if (deletionTimestamp) return undefined;
  const [asks] = ASKS_TO_STAY.find(([key, value]) => annotations?.[key] === value) ?? [];
  const cause = asks
    ? `has the annotation ${asks}`
    : !ownerKindOf(pod) && 'has no owner that would replace it';
  return cause ? `pod ${keyOf(pod.metadata)} ${cause}: move it yourself, or set drain.force` : undefined;
}
