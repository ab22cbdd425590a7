/**
 * The log of a target's releases. It is part of the target's record, and changes only when the target gets a new
 * release, so it costs no write of its own. Nothing in it bears on a rollout, unless a pin names one of its releases.
 */
import { stringifyJson } from '../../api/json-text.ts';
import { abridge } from '../../api/limits.ts';
import { byIdentity } from '../../api/maps.ts';
import { NEWEST_FORMAT, pack, unpack } from '../../api/packed.ts';
import type { ReleaseContext, Selection } from '../../render/release.ts';
import type { Memo } from '../memo.ts';
import type { StreamInput } from '../stream-input.ts';
import type { Cause } from './causes.ts';
import { currentContext, type RecordedRelease, type TargetRecord } from './record.ts';
import { identify, keyOfParts } from './releases.ts';

const DEFAULT_HISTORY_LIMIT = 3;
/** A record that outgrew its ConfigMap would stop the target's rollouts. */
const MAX_PAST_BYTES = 128 * 1024;
const MAX_FAILURE_LENGTH = 500;
const PIN_PREFIX = 'release/';

export interface ReleaseNote {
  number: number;
  /** A release that comes back has its old id, and a new number. */
  id: string;
  since: string;
  /** The first few of them. */
  causes: Cause[];
  moreCauses?: number;
  /** Whether a pin was in force as it began. */
  pinned?: boolean;
}

export interface LoggedRelease extends ReleaseNote, Pick<RecordedRelease, 'base' | 'configHash'> {
  /** `Superseded` had neither reached all of its nodes nor halted when the next one came. */
  outcome: 'RollingOut' | 'Complete' | 'Halted' | 'Superseded' | 'Retracted';
  /** Why it halted. */
  failure?: { nodes: number; node?: string; message: string };
}

export interface PastRelease extends LoggedRelease {
  /** Stands for its policies, as in the record's own releases. */
  selection?: Selection;
  /** The rest of its context. Packed, it takes the controller little memory. Absent where it was too large to keep. */
  packed?: ReturnType<typeof pack>;
}

export interface ReleaseLog {
  current: ReleaseNote;
  /** The newest first. */
  past: PastRelease[];
}

/** How many revisions and releases a target keeps beyond those in use. */
export function historyLimit({ lastValid }: TargetRecord, { keepsHistory }: StreamInput): number {
  return keepsHistory ? Math.max(0, lastValid.spec.revisionHistoryLimit ?? DEFAULT_HISTORY_LIMIT) : 0;
}

/** Version 0.1.0 starts no log, and adds nothing to one. */
function noteOf(
  { log, current }: TargetRecord,
  { id, since } = current ?? { id: '', since: '' },
): ReleaseNote {
  if (log?.current.id === id && log.current.since === since) return log.current;
  return { number: (log?.current.number ?? 0) + 1, id, since, causes: [] };
}

function loggedCurrent(record: TargetRecord): LoggedRelease | undefined {
  const { current, stable, halt } = record;
  if (!current) return undefined;
  const [example] = halt?.examples ?? [];
  const message = abridge(example?.message ?? '', MAX_FAILURE_LENGTH);
  return {
    ...noteOf(record),
    base: current.base,
    configHash: current.configHash,
    outcome: halt ? 'Halted' : current.id === stable?.id ? 'Complete' : 'RollingOut',
    failure: halt && { nodes: halt.failedNodes, node: example?.node, message },
  };
}

/** The newest first. */
export function releasesIn(record: TargetRecord | undefined): LoggedRelease[] {
  const current = record && loggedCurrent(record);
  return current ? [current, ...(record.log?.past ?? [])] : [];
}

const unpackContext = byIdentity((data: ReturnType<typeof pack>) => unpack({ data }, 'release'));

/** All of a release but its revision, if that is still stored. */
export function contextOfRelease(
  record: TargetRecord,
  number: number,
  { policiesAt }: StreamInput,
): ReleaseContext | undefined {
  if (number === noteOf(record).number) return currentContext(record);
  const past = record.log?.past.find((one) => one.number === number);
  const unpacked = past?.packed && unpackContext(past.packed);
  if (!past || !unpacked?.ok) return undefined;
  const { selection, configHash, base } = past;
  const rest = unpacked.value as ReleaseContext;
  const context = selection ? { ...rest, selection, policies: policiesAt(record.target, selection) } : rest;
  return identify(record.uid, configHash, context).base === base ? context : undefined;
}

/** The value of the pin annotation that names a release. Any other value is a config hash. */
export const releasePin = (number: number): string => `${PIN_PREFIX}${number}`;

export function pinnedNumber(pin: string | undefined): number | undefined {
  return pin?.startsWith(PIN_PREFIX) ? Number(pin.slice(PIN_PREFIX.length)) : undefined;
}

function storedParts(context: ReleaseContext, memo: Memo): Pick<PastRelease, 'selection' | 'packed'> {
  const { selection, policies, ...rest } = context;
  const packed = (own: ReleaseContext['policies']): PastRelease['packed'] =>
    pack({ ...rest, policies: own }, NEWEST_FORMAT.release);
  if (policies.length > 0 && selection?.edition === undefined) return { packed: packed(policies) };
  return {
    selection: policies.length > 0 ? selection : undefined,
    packed: memo.step(`packed ${keyOfParts('', '', context)}`, () => packed([])),
  };
}

/** The newest that fit. One that is too large keeps its row, if there is room for that. */
function fitting(past: readonly PastRelease[]): PastRelease[] {
  let room = MAX_PAST_BYTES;
  const takesRoom = (one: PastRelease): boolean => {
    const size = Buffer.byteLength(stringifyJson(one));
    if (size > room) return false;
    room -= size;
    return true;
  };
  return past.flatMap(
    (one) => [one, { ...one, packed: undefined, selection: undefined }].find(takesRoom) ?? [],
  );
}

/** The log for `next`, whose current release has just replaced that of `before`. */
export function extendedLog(
  before: TargetRecord,
  next: TargetRecord & { current: object },
  news: Pick<ReleaseNote, 'causes' | 'moreCauses' | 'pinned'> & { pin?: number },
  { input, memo }: { input: StreamInput; memo: Memo },
): ReleaseLog {
  const { pin, ...why } = news;
  const { id, since, retracts } = next.current;
  const [last, context] = [loggedCurrent(before), currentContext(before)];
  const current = { number: (last?.number ?? 0) + 1, id, since, ...why };
  if (!last) return { current, past: [] };
  const outcome = retracts ? 'Retracted' : last.outcome === 'RollingOut' ? 'Superseded' : last.outcome;
  const all = [{ ...last, outcome, ...(context && storedParts(context, memo)) }, ...(before.log?.past ?? [])];
  const stable = all.find((one) => one.id === next.stable?.id);
  const isKept = (one: PastRelease, age: number): boolean =>
    age < historyLimit(next, input) || one === stable || one.number === pin;
  // The pinned release gets its room first.
  const kept = all.filter(isKept).sort((a, b) => Number(b.number === pin) - Number(a.number === pin));
  return { current, past: fitting(kept).sort((a, b) => b.number - a.number) };
}
