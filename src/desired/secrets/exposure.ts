/**
 * A kubelet can give its Node most labels, and take them off again. So no such label may decide whether a node gets a
 * secret: neither in the selector of the secret's target, nor in that of a stronger one, which a node could leave.
 */
import { isJsonObject } from '../../api/json.ts';
import type { TargetObject } from '../../api/kinds/target.ts';
import { TRUST_LABELS_ANNOTATION } from '../../api/names.ts';
import { describeRef, type ObjectRef } from '../../api/object.ts';
import { describeSecret } from '../../api/secret.ts';
import { secretPathsIn } from '../../render/bundle/secrets.ts';
import type { Placement } from '../../resolve/target-spec.ts';
import { outranks } from '../../resolve/winner.ts';
import type { StreamInput } from '../stream-input.ts';
import type { Judged } from '../targets/judge.ts';
import type { Offer, TargetPlan } from '../types.ts';

/** The admission plugin NodeRestriction keeps a kubelet's hands off these. */
const PROTECTED = /^([^/]*\.)?node-restriction\.kubernetes\.io\//;

export interface Placed {
  ref: ObjectRef;
  placement: Placement;
}

/** Messages name the first target, and must not depend on the order in which the targets were listed. */
const byName = (a: Placed, b: Placed): number => (a.ref.name < b.ref.name ? -1 : 1);

/** The first label of the selector that a node can set by itself. */
function openLabelOf(placement: Placement): string | undefined {
  if (placement.kind !== 'selector') return undefined;
  return placement.selector.find(({ key }) => !PROTECTED.test(key))?.key;
}

const isOpen = ({ placement }: Placed): boolean => openLabelOf(placement) !== undefined;

/** Why `by` lets a node help itself to a secret of `holder`, if it does. The two may be the same. */
export function whyExposed(path: string, holder: Placed, by: Placed): string | undefined {
  const label =
    by === holder || outranks(by.placement, holder.placement) ? openLabelOf(by.placement) : undefined;
  if (label === undefined) return undefined;
  const secret = describeSecret(path);
  const danger =
    by === holder
      ? `a node can set its own label ${label}, and so get ${secret}`
      : `a node can change its own label ${label} to leave ${describeRef(by.ref)}, ` +
        `and so get ${secret} from ${describeRef(holder.ref)}`;
  return (
    `${danger}: select by labels under node-restriction.kubernetes.io/ alone, ` +
    `or annotate the Secret with ${TRUST_LABELS_ANNOTATION}=true`
  );
}

export function needsGuarding(path: string, { secrets }: StreamInput): boolean {
  const state = secrets.get(path);
  return state.ok && state.value.trustsNodeLabels === false;
}

/** Makes each target invalid whose spec would expose a secret. */
export function judgeExposure(all: readonly Judged[], input: StreamInput): void {
  if (input.typed || !all.some(({ spec }) => spec && secretPathsIn(spec.config).length > 0)) return;
  const live = all.flatMap(({ target, spec }) =>
    spec && !target.expired && !target.deleted ? { target, ref: target.ref, ...spec } : [],
  );
  const open = live.sort(byName).filter(isOpen);
  for (const holder of live) {
    const path = secretPathsIn(holder.config).find((each) => needsGuarding(each, input));
    if (path === undefined) continue;
    for (const by of isOpen(holder) ? [holder] : open) {
      const message = by.target.invalidity ? undefined : whyExposed(path, holder, by);
      if (message !== undefined) by.target.invalidity = { reason: 'ValidateFailed', message };
    }
  }
}

/** The live targets that select by a node's own labels, as they serve or, if they serve nothing, as they were meant to. */
export function openTargets(
  judged: readonly Judged[],
  admitted: readonly { target: TargetPlan; offer?: Offer }[],
): Placed[] {
  return admitted
    .flatMap(({ target: { ref, expired, deleted }, offer }, i) => {
      const placement = offer?.placement ?? judged[i]?.spec?.placement;
      return placement && !expired && !deleted ? { ref, placement } : [];
    })
    .filter(isOpen)
    .sort(byName);
}

/** Whether one of these NodeFileSets gives the stream a secret file. */
export function refersToSecret(stream: string, fileSets: readonly TargetObject[]): boolean {
  return fileSets.some(
    ({ spec }) =>
      spec?.stream === stream && isJsonObject(spec.config) && secretPathsIn(spec.config).length > 0,
  );
}
