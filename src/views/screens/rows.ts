/** What several screens of `kcc ui` share. A plan that still holds is the same object, so each is summed up once. */
import { MAX_EXAMPLE_NODES } from '../../api/limits.ts';
import { byIdentity } from '../../api/maps.ts';
import type { StreamPlan } from '../../plan/types.ts';
import { leadingNotice } from '../notices.ts';
import { streamRow, type StreamRow, type TargetRow } from '../status.ts';

export interface NodeSample {
  count: number;
  /** The first few by name. */
  names: string[];
}

export function sampleOf(nodes: Iterable<string>): NodeSample {
  const names = [...nodes].sort();
  return { count: names.length, names: names.slice(0, MAX_EXAMPLE_NODES) };
}

function withNotice<Row extends StreamRow | TargetRow>(row: Row): Row {
  return { ...row, reason: leadingNotice(row)?.reason ?? row.reason };
}

/** Each reason is the word that `kcc status` prints. */
export const rowOf = byIdentity((stream: StreamPlan): StreamRow => {
  const row = streamRow(stream);
  return { ...withNotice(row), targets: row.targets.map(withNotice) };
});

const URGENCY = { stalled: 0, reconciling: 1, ready: 2 };

/** The stream to show if none was asked for. */
export function mostUrgent(streams: readonly StreamPlan[]): StreamPlan | undefined {
  return streams.toSorted((a, b) => URGENCY[rowOf(a).state] - URGENCY[rowOf(b).state])[0];
}
