/** A target's revisions: listing them, and choosing one to go back to. */
import { configHash } from '../api/go-json.ts';
import { groupBy } from '../api/maps.ts';
import { describeRef } from '../api/object.ts';
import type { Revision } from '../desired/targets/revisions.ts';
import type { Found } from '../fleet/model/fleet.ts';
import { given } from '../plan/delivery.ts';
import { hashedSpec } from '../resolve/katalyst-status.ts';

export interface RevisionRow {
  revision: number;
  configHash: string;
  createdAt?: string;
  /** How many nodes have it. */
  nodes: number;
  roles: string[];
}

export function historyOf({ stream, target }: Found): RevisionRow[] {
  const { serving, record } = target;
  const sources = [...stream.nodes.values()].map((plan) => given(plan).source);
  const byHash = groupBy(
    sources.filter((source) => source?.uid === target.uid),
    (source) => source?.configHash,
  );
  const holders = {
    current: serving?.current.configHash,
    stable: serving?.stable?.configHash,
    pinned: serving?.pinned,
    halted: record?.halt && record.current?.configHash,
    spec: serving?.pinned && record?.lastValid.configHash,
  };
  return target.revisions
    .toSorted((a, b) => a.number - b.number)
    .map(({ number, configHash, createdAt }) => ({
      revision: number,
      configHash,
      createdAt,
      nodes: byHash.get(configHash)?.length ?? 0,
      roles: Object.entries(holders).flatMap(([role, hash]) => (hash === configHash ? role : [])),
    }));
}

/**
 * By number or config hash. By default, or for 0 as in kubectl, the newest that the spec doesn't have.
 * After a halt that may be an earlier failure, so then it is the stable one.
 */
export function revisionFor({ stream, target }: Found, asked = '0'): Revision {
  const inSpec = configHash(hashedSpec(target.object).config);
  const newest = target.revisions.toSorted((a, b) => b.number - a.number);
  const stable = target.record?.halt && target.record.stable?.configHash;
  const wanted = asked === '0' && stable && stable !== inSpec ? stable : asked;
  const found = newest.find(({ number, configHash }) =>
    wanted === '0' ? configHash !== inSpec : String(number) === wanted || configHash === wanted,
  );
  if (found) return found;
  const wayOut = stream.input.keepsHistory
    ? `it has ${
        newest
          .map(({ number }) => number)
          .reverse()
          .join(', ') || 'none'
      }`
    : 'its KCC keeps none unless disableRevisionHistory is false';
  throw new Error(
    `${describeRef(target.ref)} has no ${asked === '0' ? 'earlier revision' : `revision ${asked}`}: ${wayOut}`,
  );
}
