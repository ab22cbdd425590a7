/** Finds out which of a stream's targets are valid, expired or deleted. */
import { digestOf } from '../../api/go-json.ts';
import type { TargetObject } from '../../api/kinds/target.ts';
import { groupBy } from '../../api/maps.ts';
import { PIN_ANNOTATION } from '../../api/names.ts';
import { createdAt, describeRef, refOf } from '../../api/object.ts';
import { quoted } from '../../api/wording.ts';
import type { ReleaseContext } from '../../render/release.ts';
import { hashedSpec } from '../../resolve/katalyst-status.ts';
import {
  expiryOf,
  readSpec,
  type Checked,
  type Invalidity,
  type ReadSpec,
} from '../../resolve/target-spec.ts';
import { conflictsAmong, keyListProblem } from '../../resolve/validity.ts';
import type { Memo } from '../memo.ts';
import { contextOfRelease, pinnedNumber, releasesIn } from '../releases/log.ts';
import { currentContext } from '../releases/record.ts';
import { judgeExposure } from '../secrets/exposure.ts';
import type { StreamInput } from '../stream-input.ts';
import type { TargetPlan } from '../types.ts';
import type { Revision } from './revisions.ts';

/** A target before it has a record or a release. */
export interface Judged {
  target: TargetPlan;
  createdAt: number;
  /** Absent when the spec can't be read. */
  spec?: ReadSpec;
  /** The config hash that its pin names, if there is such a revision. */
  pin?: string;
  pinnedRelease?: number;
  pinnedContext?: ReleaseContext;
}

function uidOf(object: TargetObject): string {
  return object.metadata.uid ?? describeRef(refOf(object));
}

/** If the release isn't stored, the target stays on the one that it has, and takes up no edit of a policy either. */
function judgeReleasePin(judged: Judged, pin: string, input: StreamInput): void {
  const { target } = judged;
  const stored = input.records.get(target.uid);
  const record = stored?.ok ? stored.value : undefined;
  const release = releasesIn(record).find(({ number }) => number === pinnedNumber(pin));
  const context = record && release && contextOfRelease(record, release.number, input);
  if (context && target.revisions.some(({ configHash }) => configHash === release.configHash)) {
    [judged.pin, judged.pinnedRelease, judged.pinnedContext] = [release.configHash, release.number, context];
    return;
  }
  judged.pinnedContext = record && currentContext(record);
  const message =
    `the annotation ${PIN_ANNOTATION} names ${quoted(pin)}, and no such release is stored: ` +
    'pin one from `kcc rollout history --releases`, or unpin';
  target.invalidity ??= { reason: 'ValidateFailed', message };
}

function judgePin(judged: Judged, input: StreamInput): void {
  const { target, spec } = judged;
  const pin = target.object.metadata.annotations?.[PIN_ANNOTATION];
  if (!pin) return;
  if (input.snapshot.history && pinnedNumber(pin) !== undefined) return judgeReleasePin(judged, pin, input);
  if (pin === spec?.configHash || target.revisions.some(({ configHash }) => configHash === pin)) {
    judged.pin = pin;
  } else if (input.snapshot.history) {
    const message =
      `the annotation ${PIN_ANNOTATION} names ${quoted(pin)}, and no revision has that config hash: ` +
      'pin one from `kcc rollout history`, or unpin';
    target.invalidity ??= { reason: 'ValidateFailed', message };
  } else
    target.warnings.push(`it is pinned to ${quoted(pin)}, which files can't show: this is its spec.config`);
}

function ownInvalidity(spec: ReadSpec, { keyList }: StreamInput): Invalidity | undefined {
  const message = keyList && keyListProblem(spec.placement, keyList);
  return message ? { reason: 'ValidateFailed', message } : undefined;
}

function judgeAlone(
  object: TargetObject,
  read: Checked<ReadSpec>,
  revisions: Revision[],
  input: StreamInput,
  now: number,
): Judged {
  const created = createdAt(object) ?? now;
  const expiresAt = read.ok ? expiryOf(read.value.placement, created) : Infinity;
  const target: TargetPlan = {
    object,
    ref: refOf(object),
    uid: uidOf(object),
    invalidity: read.ok ? ownInvalidity(read.value, input) : read.invalidity,
    expired: expiresAt <= now,
    expiresAt,
    deleted: object.metadata.deletionTimestamp !== undefined,
    revisions,
    warnings: [],
  };
  if (input.kccProblem)
    target.invalidity = { reason: 'MatchMoreOrLessThanOneKCC', message: input.kccProblem.message };
  return { target, createdAt: created, spec: read.ok ? read.value : undefined };
}

export function judgeTargets(input: StreamInput, now: number, memo: Memo): Judged[] {
  const read = memo.stepEach('spec', readSpec);
  const revisions = groupBy(input.revisions, ({ uid }) => uid);
  const all = input.targets.map((object) =>
    judgeAlone(object, read(hashedSpec(object)), revisions.get(uidOf(object)) ?? [], input, now),
  );

  judgeExposure(all, input);

  const claims = all.flatMap(({ target, spec }) =>
    spec && !target.invalidity && !target.expired && !target.deleted
      ? [{ name: describeRef(target.ref), placement: spec.placement, key: digestOf(spec.generic), target }]
      : [],
  );
  // Messages name the first rival, and must not depend on the order in which the targets were listed.
  claims.sort((a, b) => (a.name < b.name ? -1 : 1));
  const key = `conflicts ${claims.map(({ name, key }) => `${name} ${key}`).join()}`;
  const conflicts = memo.getInSteps(key, () => conflictsAmong(claims));
  for (const { name, target } of claims) {
    const message = conflicts.get(name);
    if (message) target.invalidity = { reason: 'ValidateFailed', message };
  }
  for (const judged of all) judgePin(judged, input);
  return all;
}
