/** Why this value? What `kcc explain` says of one node, with its files. */
import { compareUtf8 } from '../../api/go-json.ts';
import { describeRef } from '../../api/object.ts';
import type { Candidate } from '../../desired/targets/candidates.ts';
import type { TargetPlan } from '../../desired/types.ts';
import type { FindBundle } from '../../fleet/model/fleet.ts';
import { atRest, due } from '../../plan/delivery.ts';
import type { NodePlan, Phase, StreamPlan } from '../../plan/types.ts';
import { compareContenders } from '../../resolve/winner.ts';
import { authoredFiles, type AuthoredFiles } from '../authors.ts';
import { bundleChange } from '../diff/bundle-change.ts';
import { explanationOf, type Explanation, type Version } from '../explain.ts';
import { describeFault } from '../findings.ts';
import type { NodeHistory } from '../node-history.ts';

export interface Rung extends Candidate {
  /** What sets its place: `named`, `priority 10` or `global`. Absent for a target that serves no node. */
  rank?: string;
}

export type VersionName = Omit<Version, 'files' | 'changes'>;

export interface NodeStream
  extends
    AuthoredFiles,
    Pick<
      Explanation,
      | 'name'
      | 'phase'
      | 'pinned'
      | 'pinnedRelease'
      | 'expiresAt'
      | 'gate'
      | 'halt'
      | 'down'
      | 'pods'
      | 'watch'
      | 'report'
    > {
  /** The strongest target first, whether or not it matches. */
  ladder: Rung[];
  /** How many unmatched targets the ladder leaves out. */
  omitted: number;
  gets: VersionName;
  next: VersionName | null;
  /** From what the node has to its winner's current release, if they differ. */
  pending?: string;
  held: string | null;
}

export interface NodeScreen {
  screen: 'node';
  node: string;
  /** In the stream that is shown. Absent for files, and with labels to try. */
  history?: NodeHistory;
  labels: [key: string, value: string][];
  /** Why the labels to try can't be used. The screen then shows the node as it is. */
  refusal?: string;
  whatIf: boolean;
  streams: { name: string; phase: Phase }[];
  /** Absent if there is no stream. */
  stream?: NodeStream;
}

const MAX_UNMATCHED = 12;

function versionName({ source, revision, configHash, hash }: Version): VersionName {
  return { source, revision, configHash, hash };
}

function rankOf({ serving }: TargetPlan): string | undefined {
  const placement = serving?.placement;
  return placement?.kind === 'selector' ? `priority ${placement.priority}` : placement?.kind;
}

function ladderOf(candidates: readonly Candidate[], { targets }: StreamPlan): Rung[] {
  const verdicts = new Map(candidates.map((candidate) => [describeRef(candidate), candidate]));
  const ordered = targets.toSorted(({ serving: a }, { serving: b }) =>
    a && b ? compareContenders(a, b) : Number(!a) - Number(!b),
  );
  let unmatched = 0;
  return ordered.flatMap((target) => {
    const verdict = verdicts.get(describeRef(target.ref));
    if (!verdict || (verdict.outcome === 'unmatched' && ++unmatched > MAX_UNMATCHED)) return [];
    return { ...verdict, rank: rankOf(target) };
  });
}

export async function nodeStream(
  stream: StreamPlan,
  plan: NodePlan,
  whatIf: boolean,
  find: FindBundle,
): Promise<NodeStream> {
  const explanation = explanationOf(stream, plan, whatIf);
  const { name, phase, pinned, pinnedRelease, expiresAt, gate, halt, down, pods, watch, report } =
    explanation;
  const { candidates, next, held } = explanation;
  const delivery = whatIf ? atRest(plan, stream) : due(plan, stream);
  const bundle = await find(delivery);
  const wanted = plan.rendered?.ok ? plan.rendered.bundle : undefined;
  const ladder = ladderOf(candidates, stream);
  return {
    ...{ name, phase, pinned, pinnedRelease, expiresAt, gate, halt, down, pods, watch, report, ladder },
    ...authoredFiles(bundle?.files ?? [], delivery.rendered, stream),
    omitted: candidates.length - ladder.length,
    gets: versionName(explanation),
    next: next && versionName(next),
    pending: wanted && wanted.name !== delivery.bundle ? bundleChange(bundle, wanted).diff : undefined,
    held: held && describeFault(held),
  };
}

export function labelsOf(labels: Record<string, string> = {}): [string, string][] {
  return Object.entries(labels).sort(([a], [b]) => compareUtf8(a, b));
}

const URGENCY: Phase[] = ['failed', 'held', 'down', 'moving', 'waiting', 'ready', 'none'];

/** The stream to show of a node, if none was asked for. */
export function mostUrgentOn(node: string, streams: readonly StreamPlan[]): StreamPlan | undefined {
  const urgency = ({ nodes }: StreamPlan): number => URGENCY.indexOf(nodes.get(node)?.phase ?? 'none');
  return streams.toSorted((a, b) => urgency(a) - urgency(b))[0];
}
