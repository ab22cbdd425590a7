/**
 * Works out what each target serves, and brings its record and revisions up to date with that.
 *
 * A release's **parts** are its revision, policies, input values and stream settings, and its id starts as their hash.
 * An edit that changes the parts but no node's bundle **continues** the release: it keeps its id, and so its progress,
 * and `partsId` holds the new hash.
 */
import { digest } from '../../api/go-json.ts';
import { entryOf } from '../../api/kinds/node-config-state.ts';
import { byIdentity } from '../../api/maps.ts';
import { PIN_ANNOTATION, RETRY_ANNOTATION } from '../../api/names.ts';
import type { FleetNode } from '../../api/node.ts';
import { exactTime } from '../../api/object.ts';
import { ok } from '../../api/result.ts';
import type { Fault, ReleaseContext } from '../../render/release.ts';
import { expiryOf, placementOf, type ReadSpec } from '../../resolve/target-spec.ts';
import type { Memo } from '../memo.ts';
import { attributed, changedParts, type Cause } from '../releases/causes.ts';
import { outlasts } from '../releases/halt.ts';
import { extendedLog, releasesIn } from '../releases/log.ts';
import {
  currentContext,
  type CurrentRelease,
  type RecordedRelease,
  type TargetRecord,
} from '../releases/record.ts';
import {
  contextOf,
  continuing,
  identifyOnce,
  keyOfParts,
  releasePlanOf,
  streamFault,
  type StreamShare,
} from '../releases/releases.ts';
import type { Placed } from '../secrets/exposure.ts';
import { secretFault, withSecrets } from '../secrets/release.ts';
import type { StreamInput } from '../stream-input.ts';
import type { Offer, ReleasePlan, ServingTarget, TargetPlan } from '../types.ts';
import type { Judged } from './judge.ts';
import { latestRevision, type Revision } from './revisions.ts';

/** A stream's first action belongs to the same apply as an edit that came this shortly before it. */
const SAME_APPLY_MS = 5000;

/** A target that takes part in the choice of winners. Its releases are worked out once its nodes are known. */
export interface AdmittedTarget {
  target: TargetPlan;
  record: TargetRecord;
  offer: Offer;
  configHash: string;
  /** Whether that revision was stored before this plan. */
  isOldRevision: boolean;
}

export interface Setting {
  input: StreamInput;
  share: StreamShare;
  now: number;
  memo: Memo;
  /** Asked only for a release with a secret. */
  openTargets: () => Placed[];
}

/** Takes a valid spec into the target's record and revisions. */
function accept(
  target: TargetPlan,
  spec: ReadSpec,
  { name: stream, type, snapshot }: StreamInput,
): TargetPlan {
  if (!type) return target;
  const { uid, ref } = target;
  const { revision, collisionCount } = latestRevision(target.revisions, {
    ...spec,
    target: { name: ref.name, uid, stream },
    collisionCount: target.record?.collisionCount ?? 0,
    isNameTaken: (name) =>
      snapshot.history?.revisions.some(({ metadata }) => metadata.name === name) ?? false,
  });
  const revisions = [...target.revisions.filter(({ name }) => name !== revision.name), revision];
  const retryToken = target.object.metadata.annotations?.[RETRY_ANNOTATION];
  const lastValid = { spec: spec.generic, configHash: spec.configHash };
  const before = target.record ?? { attempt: 1, retryToken };
  return {
    ...target,
    revisions,
    record: { ...before, uid, stream, target: ref, type, lastValid, collisionCount },
  };
}

/**
 * Ends the halt if the retry annotation is new, and raises the attempt above every node's. A node's attempt may be higher
 * than the record's, if the target had another name before.
 */
function withRetry(
  { record, target }: AdmittedTarget,
  won: readonly FleetNode[],
  input: StreamInput,
): TargetRecord {
  const retryToken = target.object.metadata.annotations?.[RETRY_ANNOTATION];
  if (retryToken === undefined || retryToken === record.retryToken) return record;
  const made = won
    .map(({ facts }) => entryOf(input.snapshot.history?.stateOf(facts.name), input.name))
    .reduce((most, entry) => Math.max(most, (entry?.sentBack?.from ?? entry)?.attempt ?? 1), record.attempt);
  const current = record.current && { ...record.current, lost: undefined };
  return { ...record, retryToken, attempt: made + 1, current, halt: undefined };
}

const partsIdOf = ({ id, partsId }: RecordedRelease): string => partsId ?? id;

function changesNoNode(from: ReleasePlan, to: ReleasePlan, won: readonly FleetNode[]): boolean {
  const isSame = (node: FleetNode): boolean => {
    const [before, after] = [from.render(node.facts), to.render(node.facts)];
    return before.ok && after.ok ? before.bundle.name === after.bundle.name : before.ok === after.ok;
  };
  return won.every(isSame);
}

/** The UIDs of the targets whose files some node has. */
const sourcesOnNodes = byIdentity(
  ({ name, snapshot: { nodes, history } }: StreamInput) =>
    new Set([...nodes.keys()].map((node) => entryOf(history?.stateOf(node), name)?.source?.uid)),
);

/**
 * One apply may edit a target, and give the stream its first action a moment later. By then the files have gone to
 * every node, and nothing has loaded them. So that release is taken back, and the new one rolls out from the one before.
 */
function withRetraction(record: TargetRecord, next: CurrentRelease, now: number): TargetRecord {
  const { current, stable, formerStable } = record;
  const wasStable = current?.id === stable?.id;
  const { settings } = (wasStable ? stable : current)?.context ?? {};
  const base = wasStable ? formerStable : stable;
  const gainsAction = next.context?.settings?.onChange?.length && !settings?.onChange?.length;
  if (!gainsAction || !current || !base || now - Date.parse(current.since) > SAME_APPLY_MS)
    return { ...record, current: next };
  return { ...record, current: { ...next, retracts: current.id }, stable: base, formerStable: undefined };
}

/** Brings the record up to the release that `parts` make. An edit that changes no node is no new release. */
function withCurrent(
  record: TargetRecord,
  parts: RecordedRelease,
  context: ReleaseContext,
  facts: {
    isSameAs: (release: RecordedRelease, context?: ReleaseContext) => boolean;
    isOld: boolean;
    now: number;
  },
): TargetRecord {
  const { current, stable, halt } = record;
  const { isSameAs, isOld, now } = facts;
  if (current && (partsIdOf(current) === parts.id || (halt && outlasts(halt, current, parts)))) return record;
  const since = exactTime(now);
  const restores = (isOld && current && current.configHash !== parts.configHash) || undefined;
  if (stable && (partsIdOf(stable) === parts.id || isSameAs(stable, stable.context))) {
    const identity = continuing(stable.id, parts);
    const notes = current?.id === stable.id ? current : { since, restores };
    return {
      ...record,
      current: { ...notes, ...identity },
      stable: { ...stable, ...identity, context },
      halt: undefined,
    };
  }
  if (current && isSameAs(current, current.context))
    return { ...record, current: { ...current, ...continuing(current.id, parts), context } };

  // A continued release still has the id of its first parts. If those parts return, the new release needs another id.
  const namesake = [current, stable, record.formerStable].find(
    (release) => release?.id === parts.id && release.partsId,
  );
  const id = namesake ? digest([parts.id, since], 16) : parts.id;
  return withRetraction(
    { ...record, halt: undefined },
    { ...continuing(id, parts), since, context, restores },
    now,
  );
}

/** The pin, or the end of one, that a new release comes from. An edit of a policy under a pin is no such cause. */
function pinCauses({ target, offer, record, configHash }: AdmittedTarget): Cause[] {
  const name = target.object.metadata.annotations?.[PIN_ANNOTATION];
  const { log, current } = record;
  if (offer.pinned === undefined) return log?.current.pinned ? [{ kind: 'unpin' }] : [];
  return offer.pinnedContext || configHash !== current?.configHash ? [{ kind: 'pin', name }] : [];
}

/** Enters the record's current release in its log, if that is a new one. */
function withLog(contender: AdmittedTarget, record: TargetRecord, setting: Setting): TargetRecord {
  const { target, offer, record: before } = contender;
  const [last, { current }] = [before.current, record];
  if (!current || (current.id === last?.id && current.since === last.since)) return record;
  const changed = changedParts(last && { ...last, context: currentContext(before) }, {
    ...current,
    context: currentContext(record),
  });
  const [earlier] = releasesIn(before);
  const why = attributed([...pinCauses(contender), ...changed], target.object, setting.input, earlier);
  const pinned = why.causes[0]?.kind === 'pin' || (offer.pinned !== undefined && before.log?.current.pinned);
  const news = { ...why, pinned: pinned || undefined, pin: offer.pinnedRelease };
  return { ...record, log: extendedLog(before, { ...record, current }, news, setting) };
}

/** A pin that names no revision makes the target invalid, and then it goes on serving what it did. */
function servedHash({ target, pin }: Judged, record: TargetRecord): string {
  const stalePin =
    target.invalidity !== undefined && Boolean(target.object.metadata.annotations?.[PIN_ANNOTATION]);
  return pin ?? (stalePin ? record.current?.configHash : undefined) ?? record.lastValid.configHash;
}

function withOffer(
  judged: Judged,
  record: TargetRecord,
  stored: readonly Revision[],
  now: number,
): AdmittedTarget | undefined {
  const { target, createdAt, pin, pinnedRelease, pinnedContext } = judged;
  const { spec } = record.lastValid;
  const placement = placementOf(spec);
  const expiresAt = placement.ok ? expiryOf(placement.value, createdAt) : now;
  if (!placement.ok || expiresAt <= now) return undefined;
  const valid = !target.invalidity;
  const offer = {
    ...target.ref,
    placement: placement.value,
    valid,
    createdAt,
    spec,
    expiresAt,
    pinned: pin,
    pinnedRelease,
    pinnedContext,
  };
  const configHash = servedHash(judged, record);
  const isOldRevision = stored.some((one) => one.configHash === configHash);
  return { target, record, offer, configHash, isOldRevision };
}

/** Gives the target its record and revisions, and an offer unless it can serve no node. */
export function admitTarget(
  judged: Judged,
  input: StreamInput,
  now: number,
): AdmittedTarget | { target: TargetPlan } {
  const { target, spec } = judged;
  const stored = input.records.get(target.uid);
  if (stored && !stored.ok) {
    // A record that a later version wrote must not be overwritten, and without it nothing is known.
    const message = `${stored.error}: upgrade kcc, or delete that ConfigMap`;
    return { target: { ...target, invalidity: { reason: 'ValidateFailed', message } } };
  }
  if (target.deleted) return { target };
  const known = { ...target, record: stored && { ...stored.value, deletedAt: undefined } };
  if (target.expired || input.kccProblem) return { target: known };
  const accepted = spec && !target.invalidity ? accept(known, spec, input) : known;
  const { record } = accepted;
  return (
    (record && withOffer({ ...judged, target: accepted }, record, target.revisions, now)) ?? {
      target: accepted,
    }
  );
}

/** The context of the release that the target should serve now, or why that can't be worked out. */
function servedContext(
  contender: AdmittedTarget,
  ephemeral: boolean,
  setting: Setting,
): { context?: ReleaseContext; fault?: Fault } {
  const { input, share } = setting;
  const { pinnedContext } = contender.offer;
  const unworkable = streamFault(input.name, share, ephemeral || pinnedContext !== undefined);
  if (unworkable) return { fault: unworkable };
  const context = pinnedContext
    ? ok(pinnedContext)
    : withSecrets(contextOf(contender.target, ephemeral, share), contender, setting);
  if (!context.ok) return context;
  const fault = secretFault(context.value, contender, setting);
  return fault ? { fault } : { context: context.value };
}

/** Works out the target's current and stable releases, and notes in its record what has changed. */
export function serveTarget(
  contender: AdmittedTarget,
  won: readonly FleetNode[],
  setting: Setting,
): ServingTarget {
  const { target, offer, configHash, isOldRevision } = contender;
  const { input, now, memo } = setting;
  const ephemeral = offer.placement.kind === 'named';
  const { context, fault } = servedContext(contender, ephemeral, setting);
  const parts = context
    ? identifyOnce(target.uid, configHash, context, memo)
    : { id: '', base: '', configHash };
  const planOf = (identity: RecordedRelease, context?: ReleaseContext): ReleasePlan => {
    const withheld = context && secretFault(context, contender, setting);
    const known = withheld ? { fault: withheld } : { context, fault };
    return releasePlanOf(target, { identity, ...known, ephemeral }, input, memo);
  };
  const isSameAs = (release: RecordedRelease, its?: ReleaseContext): boolean => {
    if (!context || !its || release.configHash !== configHash) return false;
    if (won.length > 0) return changesNoNode(planOf(release, its), planOf(parts, context), won);
    // With no node to compare on, only an edit of the policies is known to change none.
    const isRestSame = keyOfParts('', '', its) === keyOfParts('', '', context);
    return isRestSame && !sourcesOnNodes(input).has(target.uid);
  };

  const retried = withRetry(contender, won, input);
  const record = context
    ? withLog(
        contender,
        withCurrent(retried, parts, context, { isSameAs, isOld: isOldRevision, now }),
        setting,
      )
    : retried;
  const current = planOf(
    record.current && partsIdOf(record.current) === parts.id ? record.current : parts,
    context,
  );
  const stableOf = ({ stable }: TargetRecord): ReleasePlan | undefined =>
    stable?.id === current.id ? current : stable && planOf(stable, stable.context);
  const formerStable = record.stable?.watched
    ? stableOf({ ...record, stable: record.formerStable })
    : undefined;
  return { ...target, record, serving: { ...offer, current, stable: stableOf(record), formerStable } };
}
