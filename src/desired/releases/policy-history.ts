/**
 * Keeps the policies out of the targets' records, so that a record doesn't grow with them, and an edit of a policy
 * rewrites only the records of the targets on whose nodes it changes something.
 *
 * Each change to a stream's policies makes a new, numbered **edition** of them. A policy's own record has its versions,
 * each with the editions that it is in. A stored release has a `selection` in place of its policies:
 *
 * - A release that is no longer current names its edition. That keeps those versions stored.
 * - The current release names none: it **follows** the newest edition. If an edit changes a node, the target gets a new
 *   release, and its record has to be written before the new edition is, or the old release would follow too.
 *
 * - A pinned release names its edition too, and so does one in the log, whose versions are kept only while they fit.
 *
 * A release with no `selection` holds its policies itself, as those of version 0.1.0 do.
 */
import { digestText } from '../../api/go-json.ts';
import { jsonEqual } from '../../api/json.ts';
import { stringifyJson } from '../../api/json-text.ts';
import { describeRef, type ObjectRef } from '../../api/object.ts';
import { fail, ok, type Result } from '../../api/result.ts';
import { keyOfPolicy, policySelector, type PolicySelector } from '../../render/policies/select.ts';
import type { AppliedPolicy, ReleaseContext, Selection } from '../../render/release.ts';
import type { Memo } from '../memo.ts';
import type { TargetPlan } from '../types.ts';
import {
  currentContext,
  decodePolicyRecord,
  decodeRecord,
  ownerOf,
  type PolicyRecord,
  type PolicyVersion,
  type RecordedRelease,
  type RecordObject,
  type TargetRecord,
} from './record.ts';
import { continuing, identify } from './releases.ts';

const RELEASES = ['current', 'stable', 'formerStable'] as const;
/** How much of a policy's record may go to versions that only logs name. */
const MAX_LOGGED_BYTES = 256 * 1024;

/** What a stream's records say. */
export interface Records {
  /** By the target's UID, with the policies of their releases filled in. */
  records: ReadonlyMap<string, Result<TargetRecord>>;
  /** The same, as they are stored. */
  storedRecords: ReadonlyMap<string, Result<TargetRecord>>;
  policyHistory: PolicyHistory;
  /** The policies that selected a target in an edition, as far as their versions are still stored. */
  policiesAt: (target: ObjectRef, selection: Selection) => AppliedPolicy[];
}

interface PolicyHistory {
  byName: ReadonlyMap<string, readonly PolicyVersion[]>;
  newest: number;
  /** Why one of the policies' records can't be read. */
  error?: string;
}

function isIn(edition: number, { since, until = Infinity }: PolicyVersion): boolean {
  return since <= edition && edition < until;
}

function historyOf(decoded: readonly Result<PolicyRecord>[]): PolicyHistory {
  const records = decoded.flatMap((record) => (record.ok ? record.value : []));
  const versions = records.flatMap(({ versions }) => versions);
  return {
    byName: new Map(records.map(({ name, versions }) => [name, versions])),
    newest: versions.reduce((newest, { since, until }) => Math.max(newest, until ?? since), 0),
    error: decoded.find((record) => !record.ok)?.error,
  };
}

/** Fills in the policies of a stored record's releases. */
function withPolicies(
  stored: TargetRecord,
  { newest, error }: PolicyHistory,
  selectorAt: (edition: number) => PolicySelector,
): Result<TargetRecord> {
  let record = stored;
  for (const field of RELEASES) {
    const { context, ...release } = stored[field] ?? {};
    if (!context?.selection || !('id' in release)) continue;
    if (error) return fail(error);
    const { edition = newest } = context.selection;
    const policies = selectorAt(edition)({ ...stored.target, ...context.selection });
    const whole = { ...context, policies, selection: { ...context.selection, edition } };
    const parts = identify(stored.uid, release.configHash, whole);
    if (context.selection.edition !== undefined && parts.base !== release.base)
      return fail(`the record of ${describeRef(stored.target)} refers to a policy whose own record is gone`);
    const identity = continuing(release.id, parts);
    // Once the current release is stable, the two share one context.
    const shares = field === 'stable' && stored.current?.id === release.id && !stored.current.context;
    const current = shares && record.current ? { ...record.current, ...identity } : record.current;
    record = { ...record, current, [field]: { ...release, ...identity, context: whole } };
  }
  return ok(record);
}

function readPolicyRecord(object: RecordObject): { record: Result<PolicyRecord>; key: string } {
  const record = decodePolicyRecord(object);
  if (!record.ok) return { record, key: record.error };
  const versions = record.value.versions.map(({ policy, since, until }) => [
    keyOfPolicy(policy),
    since,
    until,
  ]);
  return { record, key: versions.join() };
}

/** `objects` are the records of one stream. */
export function readRecords(objects: readonly RecordObject[], memo: Memo): Records {
  const decoded = objects
    .filter((object) => !ownerOf(object))
    .map(memo.stepEach('policy record', readPolicyRecord));
  const key = `editions ${digestText(decoded.map((one) => one.key).join(), 16)}`;
  const { history, selectors } = memo.get(key, () => ({
    history: historyOf(decoded.map(({ record }) => record)),
    selectors: new Map<number, PolicySelector>(),
  }));
  const selectorAt = (edition: number): PolicySelector => {
    const policiesOf = (versions: readonly PolicyVersion[]): AppliedPolicy | [] =>
      versions.find((version) => isIn(edition, version))?.policy ?? [];
    const selector =
      selectors.get(edition) ?? policySelector([...history.byName.values()].flatMap(policiesOf));
    selectors.set(edition, selector);
    return selector;
  };
  const read = memo.stepEach(`${key} record`, (object: RecordObject) => {
    const stored = decodeRecord(object);
    return stored.ok ? withPolicies(stored.value, history, selectorAt) : stored;
  });
  const byOwner = (convert: typeof read): Records['records'] =>
    new Map(objects.filter(ownerOf).map((object) => [ownerOf(object) ?? '', convert(object)]));
  const policiesAt: Records['policiesAt'] = (target, selection) =>
    selectorAt(selection.edition ?? history.newest)({ ...target, ...selection });
  return { records: byOwner(read), storedRecords: byOwner(decodeRecord), policyHistory: history, policiesAt };
}

export interface RecordWrite {
  record: TargetRecord;
  format: number;
  /** Whether the stored record follows the newest edition. If so, it is written before the policies' records. */
  followed: boolean;
  /** Whether this one does. If so, no node gets its release before the policies' records are written. */
  follows: boolean;
}

export interface RecordWrites {
  targets: RecordWrite[];
  /** One with no versions is to be deleted. */
  policies: PolicyRecord[];
}

/** The target's context as it stands now, if the record's current release has the same policies. */
function liveContext({
  record,
  serving,
}: Pick<TargetPlan, 'record' | 'serving'>): ReleaseContext | undefined {
  const isLive =
    record && currentContext(record)?.selection && record.current?.base === serving?.current.base;
  return isLive && !serving?.pinnedContext ? serving?.current.context : undefined;
}

function selectionsOf(record: TargetRecord | undefined): Selection[] {
  return RELEASES.flatMap((field) => record?.[field]?.context?.selection ?? []);
}

function follows(record: TargetRecord | undefined): boolean {
  return selectionsOf(record).some(({ edition }) => edition === undefined);
}

/** `followed` is the selection for the current release, if that is to follow the newest edition. */
function storedForm(record: TargetRecord, followed?: Selection): Pick<RecordWrite, 'record' | 'format'> {
  let [stored, format] = [record, 1];
  for (const field of RELEASES) {
    const release = record[field];
    if (!release?.context?.selection) continue;
    const { policies, selection: own } = release.context;
    const isFollowing = followed && release.id === record.current?.id && field !== 'formerStable';
    const isPinned = policies.length > 0 && own.edition !== undefined;
    const selection = isFollowing ? { ...followed, edition: undefined } : isPinned ? own : undefined;
    const context = { ...release.context, selection, policies: selection ? [] : policies };
    stored = { ...stored, [field]: { ...release, context } };
    // Without policies, version 0.1.0 can use the record as it is.
    if (selection && policies.length > 0) format = 2;
  }
  return { record: stored, format };
}

/** What decides whether a record has to be written. A following release's identity is worked out when it is read. */
function gistOf(record: TargetRecord): object {
  const { current, stable } = record;
  if (!follows(record)) return record;
  const bare = (release?: RecordedRelease): unknown =>
    release?.id === current?.id ? { ...release, base: '', partsId: '' } : release;
  return { ...record, current: bare(current), stable: bare(stable) };
}

/** Each policy's new version, or `undefined` where it has none any more, if that isn't what the newest edition has. */
function changedPolicies(
  live: readonly ReleaseContext[],
  { byName, newest }: PolicyHistory,
): Map<string, AppliedPolicy | undefined> {
  const wanted = new Map<string, AppliedPolicy | undefined>(
    [...byName.keys()].map((name) => [name, undefined]),
  );
  for (const policies of new Set(live.map(({ policies }) => policies)))
    for (const policy of policies) wanted.set(policy.name, policy);
  return new Map(
    [...wanted].filter(([name, after]) => {
      const before = byName.get(name)?.find((version) => isIn(newest, version))?.policy;
      return (before && keyOfPolicy(before)) !== (after && keyOfPolicy(after));
    }),
  );
}

/**
 * `pinned` has the editions that records' releases name. It is absent if some record can't be read, and so might name
 * any. `logged` has those that their logs name.
 */
function policyWrites(
  changed: ReadonlyMap<string, AppliedPolicy | undefined>,
  pinned: readonly number[] | undefined,
  logged: readonly number[],
  { byName, newest }: PolicyHistory,
): Omit<PolicyRecord, 'stream'>[] {
  const edition = 1 + Math.max(newest, ...(pinned ?? []), ...logged);
  const isNeeded = (version: PolicyVersion): boolean =>
    version.until === undefined || !pinned || pinned.some((one) => isIn(one, version));
  const isLogged = (version: PolicyVersion): boolean => logged.some((one) => isIn(one, version));
  const kept = (versions: readonly PolicyVersion[]): PolicyVersion[] => {
    let room = MAX_LOGGED_BYTES;
    const fits = ({ policy }: PolicyVersion): boolean =>
      (room -= Buffer.byteLength(stringifyJson(policy))) >= 0;
    return versions
      .toReversed()
      .filter((version) => isNeeded(version) || (isLogged(version) && fits(version)))
      .reverse();
  };
  const edited = [...changed].map(([name, policy]) => {
    const ended = (byName.get(name) ?? []).map((version) => ({
      ...version,
      until: version.until ?? edition,
    }));
    return { name, versions: [...kept(ended), ...(policy ? [{ policy, since: edition }] : [])] };
  });
  // An old version that is no longer needed costs no write of its own, unless it is all that a record has.
  const unused = [...byName].filter(
    ([name, versions]) => !changed.has(name) && !versions.some(isNeeded) && !versions.some(isLogged),
  );
  return [...edited, ...unused.map(([name]) => ({ name, versions: [] }))];
}

/** What has to be written so that the records say what the plan does. `plans` includes the departed targets. */
export function recordWrites(
  plans: readonly Pick<TargetPlan, 'record' | 'serving'>[],
  { name: stream, records, storedRecords, policyHistory: history }: Records & { name: string },
): RecordWrites {
  const live = plans.flatMap((plan) => liveContext(plan) ?? []);
  const isAllRead = [...records.values()].every(({ ok }) => ok);
  const isInUse = !isAllRead || plans.some(({ record }) => selectionsOf(record).length > 0);
  // While the stream's releases can't be worked out, the newest edition stays as it is.
  const isFrozen = history.error !== undefined || (live.length === 0 && isInUse);
  const changed = isFrozen ? new Map<string, undefined>() : changedPolicies(live, history);

  const targets: RecordWrite[] = [];
  const named: Selection[] = [];
  const logged = new Set<number>();
  for (const plan of plans) {
    if (!plan.record) continue;
    const { selection } = currentContext(plan.record) ?? {};
    const staysNewest = changed.size === 0 && selection?.edition === history.newest;
    const write = storedForm(
      plan.record,
      liveContext(plan)?.selection ?? (staysNewest ? selection : undefined),
    );
    const found = storedRecords.get(plan.record.uid);
    const stored = found?.ok ? found.value : undefined;
    const followed = follows(stored);
    // A record that isn't written first still names its old editions while the policies' records are written.
    named.push(...selectionsOf(write.record), ...selectionsOf(followed ? undefined : stored));
    for (const { selection } of plan.record.log?.past ?? [])
      if (selection?.edition) logged.add(selection.edition);
    if (!stored || !jsonEqual(gistOf(stored), gistOf(write.record)))
      targets.push({ ...write, followed, follows: follows(write.record) });
  }
  const pinned = isAllRead ? [...new Set(named.flatMap(({ edition }) => edition ?? []))] : undefined;
  return {
    targets,
    policies: policyWrites(changed, pinned, [...logged], history).map((one) => ({ stream, ...one })),
  };
}
