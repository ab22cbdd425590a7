/** What a command that reads no Secret from the cluster has to leave open. */
import { SECRETS } from '../../api/names.ts';
import { isKind } from '../../api/object.ts';
import { describeSecret } from '../../api/secret.ts';
import { whyExposed } from '../../desired/secrets/exposure.ts';
import { streamsOfSecret } from '../../desired/secrets/read.ts';
import type { TargetPlan } from '../../desired/types.ts';
import type { Fleet } from '../../fleet/model/fleet.ts';
import type { StreamPlan } from '../../plan/types.ts';

/** Whether a selector is allowed may depend on an annotation of a Secret that is not among the files. */
export function secretWarnings({ ref, serving }: TargetPlan, { input, targets }: StreamPlan): string[] {
  const path = Object.keys(serving?.current.context?.secrets ?? {}).find((each) => {
    const state = input.secrets.get(each);
    return state.ok && state.value.trustsNodeLabels === undefined;
  });
  if (!serving || path === undefined) return [];
  const holder = { ref, placement: serving.placement };
  const others = targets.flatMap((other) => (other.serving ? { ...other.serving, ref: other.ref } : []));
  const exposure = [holder, ...others].map((by) => whyExposed(path, holder, by)).find(Boolean);
  return exposure ? [`${describeSecret(path)} went unchecked, and may be refused, since ${exposure}`] : [];
}

/** For `kcc diff`. */
export function rotationWarnings({ files }: Fleet): string[] {
  const hasSecret = files?.objects.some(
    (object) => isKind(object, SECRETS) && streamsOfSecret(object).length > 0,
  );
  return hasSecret ? ["the values of Secrets aren't compared, so a rotation doesn't show here"] : [];
}
