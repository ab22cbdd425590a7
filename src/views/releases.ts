/** A target's releases: listing them, showing what one changed, and choosing one to go back to. */
import { stringify } from 'yaml';
import { getKey } from '../api/json.ts';
import { groupBy } from '../api/maps.ts';
import { describeRef, timestamp } from '../api/object.ts';
import { changedParts, type Cause } from '../desired/releases/causes.ts';
import { contextOfRelease, releasesIn, type LoggedRelease } from '../desired/releases/log.ts';
import type { TargetRecord } from '../desired/releases/record.ts';
import type { Revision } from '../desired/targets/revisions.ts';
import type { Found } from '../fleet/model/fleet.ts';
import type { ReleaseContext } from '../render/release.ts';
import { hunks } from './diff/bundle-change.ts';

export type Subject = Pick<Found, 'stream' | 'target'>;

/** This is the shape of `kcc rollout history --releases -o json`. */
export interface ReleaseRow extends Pick<LoggedRelease, 'id' | 'configHash' | 'outcome' | 'failure'> {
  release: number;
  time: string;
  /** The number that its revision has now. Absent once that is no longer stored. */
  revision?: number;
  /** Empty for a release that version 0.1.0 made. */
  causes: (Cause & { text: string })[];
  moreCauses: number;
  /** How many nodes it was the last to move. */
  nodes: number;
  roles: ('current' | 'stable' | 'pinned')[];
}

export interface ReleaseDetail extends ReleaseRow {
  /** A unified diff of the config, the policies, the input values and the handling, against the release before. */
  diff: string;
  /** Why there is no diff. */
  note?: string;
}

/** As the controller has stored it. A plan may be a release ahead, and that one could yet get another number. */
function storedRecord({ stream, target }: Subject): TargetRecord | undefined {
  const stored = stream.input.records.get(target.uid);
  return stored?.ok ? stored.value : undefined;
}

function revisionOf({ target }: Subject, { configHash }: { configHash: string }): Revision | undefined {
  return target.revisions.find((revision) => revision.configHash === configHash);
}

function describeCause({ kind, name, change }: Cause, revision: number | string): string {
  if (kind === 'revision') return `revision ${revision}`;
  if (kind === 'pin') return `pin to ${name?.replace('/', ' ')}`;
  return [kind, name, change].filter(Boolean).join(' ');
}

/** The oldest first. */
export function releasesOf(subject: Subject): ReleaseRow[] {
  const { stream, target } = subject;
  const record = storedRecord(subject);
  const releases = releasesIn(record);
  const moved = groupBy(stream.nodes.values(), ({ state }) =>
    state.progress === 'reverted' ? state.entry?.previous?.release : state.entry?.release,
  );
  const rows = releases.map((release, age): ReleaseRow => {
    const { number, id, since, configHash, outcome, failure, causes, moreCauses = 0 } = release;
    const revision = revisionOf(subject, release)?.number;
    const isLatest = releases.find((other) => other.id === id) === release;
    const roles = [
      age === 0 && ('current' as const),
      isLatest && id === record?.stable?.id && ('stable' as const),
      number === target.serving?.pinnedRelease && ('pinned' as const),
    ];
    return {
      release: number,
      id,
      time: timestamp(Date.parse(since)),
      revision,
      configHash,
      outcome,
      failure,
      causes: causes.map((cause) => ({ ...cause, text: describeCause(cause, revision ?? configHash) })),
      moreCauses,
      nodes: isLatest ? (moved.get(id)?.length ?? 0) : 0,
      roles: roles.filter((role) => role !== false),
    };
  });
  return rows.reverse();
}

export interface WholeRelease {
  configHash: string;
  revision: Revision;
  context: ReleaseContext;
}

/** Gives nothing unless every part of it is still stored. */
export function wholeRelease(subject: Subject, number: number): WholeRelease | undefined {
  const record = storedRecord(subject);
  const release = releasesIn(record).find((one) => one.number === number);
  if (!record || !release) return undefined;
  const [revision, context] = [
    revisionOf(subject, release),
    contextOfRelease(record, number, subject.stream.input),
  ];
  return revision && context && { configHash: release.configHash, revision, context };
}

function noRelease(subject: Subject, what: string, nearest: string | undefined): Error {
  const more = subject.stream.input.keepsHistory
    ? ''
    : '. Its KCC keeps none unless disableRevisionHistory is false';
  const wayOut = nearest ?? 'the controller has made none yet';
  return new Error(`${describeRef(subject.target.ref)} has no ${what}: ${wayOut}${more}`);
}

export function releaseNumbered(subject: Subject, number: number): ReleaseRow {
  const distance = ({ release }: ReleaseRow): number => Math.abs(release - number);
  const [nearest] = releasesOf(subject).sort((a, b) => distance(a) - distance(b));
  if (nearest?.release === number) return nearest;
  throw noRelease(
    subject,
    `release ${number}`,
    nearest && `the nearest is ${nearest.release}, of ${nearest.time}`,
  );
}

/** The release that was current at a time. Times count in whole seconds, as they are shown. */
export function releaseAt(subject: Subject, time: number): ReleaseRow {
  const rows = releasesOf(subject);
  const index = rows.findLastIndex((row) => Date.parse(row.time) <= time);
  const [found, next] = [rows[index], rows[index + 1]];
  // Where the releases after it are no longer kept, nothing says how long it lasted.
  if (found && (!next || next.release === found.release + 1)) return found;
  const nearest = [found, next].flatMap((row) => (row ? `${row.release}, of ${row.time}` : []));
  const wayOut = `the nearest ${found ? 'are' : 'is'} ${nearest.join(', and ')}`;
  throw noRelease(subject, `release left from ${timestamp(time)}`, next && wayOut);
}

const PART_NAMES = {
  revision: 'config',
  policy: 'policy',
  input: 'input',
  secret: 'secret',
  handling: 'handling',
};
type PartKind = keyof typeof PART_NAMES;

function textOfPart(release: WholeRelease | undefined, kind: PartKind, name = ''): string {
  if (!release) return '';
  const { settings = {}, policies, inputs, secrets = {} } = release.context;
  const parts = {
    revision: () => release.revision.config(),
    policy: () => policies.find((policy) => policy.name === name)?.spec,
    input: () => getKey(inputs, name),
    secret: () => getKey(secrets, name),
    handling: () => (Object.keys(settings).length > 0 ? settings : undefined),
  };
  const value = parts[kind]();
  const options = { sortMapEntries: true, lineWidth: 0, aliasDuplicateObjects: false };
  return value === undefined ? '' : stringify(value, options);
}

function diffOf(before: WholeRelease | undefined, after: WholeRelease): string {
  const nothing = { configHash: '', context: { policies: [], inputs: {} } };
  const lines = changedParts(before ?? nothing, after).flatMap(({ kind, name }) => {
    if (kind === 'pin' || kind === 'unpin') return [];
    const [old, next] = [textOfPart(before, kind, name), textOfPart(after, kind, name)];
    const title = name === undefined ? PART_NAMES[kind] : `${PART_NAMES[kind]}/${name}`;
    return [
      `--- ${old ? `a/${title}` : '/dev/null'}`,
      `+++ ${next ? `b/${title}` : '/dev/null'}`,
      ...hunks(old, next),
    ];
  });
  return lines.map((line) => `${line}\n`).join('');
}

export function releaseDetail(subject: Subject, number: number): ReleaseDetail {
  const row = releaseNumbered(subject, number);
  const [before, after] = [wholeRelease(subject, number - 1), wholeRelease(subject, number)];
  if (!after) return { ...row, diff: '', note: 'its content is no longer stored' };
  if (!before && number > 1)
    return {
      ...row,
      diff: '',
      note: `release ${number - 1} is no longer stored, so there is nothing to compare it with`,
    };
  return { ...row, diff: diffOf(before, after) };
}
