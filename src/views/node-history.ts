/** A node's last changes, as its agent has reported them. This is the shape of `kcc history -o json`. */
import type { PastChange } from '../api/kinds/node-config-state.ts';
import { describeRef } from '../api/object.ts';
import { requireStream } from '../api/suggest.ts';
import { releasesIn } from '../desired/releases/log.ts';
import { decodeRecord, type TargetRecord } from '../desired/releases/record.ts';
import type { Snapshot } from '../desired/snapshot.ts';
import { streamNames } from '../desired/stream-input.ts';

export interface ChangeRow extends Omit<PastChange, 'release'> {
  /** Its number in `kcc rollout history --releases`, while that lists it. */
  release?: number;
  releaseId?: string;
}

export interface NodeHistory {
  node: string;
  /** The oldest first. */
  changes: ChangeRow[];
  /** Why there are none. */
  note?: string;
}

export interface HistoryFilter {
  stream?: string;
  /** A time, in milliseconds. */
  since?: number;
}

/** A release that came back has several numbers. The node got the last that had begun by then. */
function numberOf(
  { at, stream, target, release }: PastChange,
  records: readonly TargetRecord[],
): number | undefined {
  const record = records.find((one) => one.stream === stream && describeRef(one.target) === target);
  const namesakes = releasesIn(record).filter(({ id }) => id === release);
  // A change's time is cut to whole seconds, and a release's isn't.
  const end = Date.parse(at) + 1000;
  return (namesakes.find(({ since }) => Date.parse(since) < end) ?? namesakes.at(-1))?.number;
}

function whyNone(snapshot: Snapshot, node: string, latest: PastChange | undefined, stream?: string): string {
  if (!snapshot.history) return 'Files have no history.';
  if (latest) return `No change since then. The last was at ${latest.at}.`;
  const { agent, history } = snapshot.history.stateOf(node)?.status ?? {};
  if (!agent) return `No agent has reported from ${node}.`;
  if (history) return `None of the last ${history.length} changes of ${node} is in the stream ${stream}.`;
  return `The agent of ${node} has recorded no change. One of version 0.1.0 records none.`;
}

/** It plans nothing. `snapshot` is that of `snapshotOfFleet`, or of a plan. */
export function nodeHistory(
  snapshot: Snapshot,
  node: string,
  { stream, since }: HistoryFilter = {},
): NodeHistory {
  const all = snapshot.history?.stateOf(node)?.status?.history ?? [];
  const inStream = all.filter((change) => (stream ?? change.stream) === change.stream);
  if (stream !== undefined && inStream.length === 0) requireStream(stream, streamNames(snapshot));
  const records = (snapshot.history?.records ?? [])
    .map(decodeRecord)
    .flatMap((one) => (one.ok ? one.value : []));
  const changes = inStream
    .filter(({ at }) => since === undefined || Date.parse(at) >= since)
    .map((change) => ({ ...change, release: numberOf(change, records), releaseId: change.release }));
  return {
    node,
    changes,
    note: changes.length > 0 ? undefined : whyNone(snapshot, node, inStream.at(-1), stream),
  };
}
