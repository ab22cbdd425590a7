/** How is the rollout going? */
import { groupBy } from '../../api/maps.ts';
import { describeRef } from '../../api/object.ts';
import type { TargetPlan } from '../../desired/types.ts';
import type { Fleet, FleetPlan } from '../../fleet/model/fleet.ts';
import type { Phase, StreamPlan } from '../../plan/types.ts';
import { failureOf } from '../../rollout/node/states.ts';
import { byWave } from '../../rollout/order/waves.ts';
import { releaseDetail, releasesOf, type ReleaseDetail, type ReleaseRow } from '../releases.ts';
import { countsOf, type Counts, type StreamRow } from '../status.ts';
import { problemsOf, type Problem } from './problems.ts';
import { rowOf, sampleOf, type NodeSample } from './rows.ts';

/** Nodes that are at the same step, or wait for the same reason. */
export interface Step {
  phase: Phase;
  reason: string;
  /** That of the first node. */
  message: string;
  nodes: NodeSample;
}

export interface WaveRow extends Counts {
  /** Absent for the nodes without the label. */
  value?: string;
  /** Why its turn hasn't come. */
  waits?: string;
}

export interface StreamScreen {
  screen: 'stream';
  streams: Pick<StreamRow, 'name' | 'state'>[];
  row: StreamRow;
  /** False for files, which know of no rollout. */
  history: boolean;
  problems: Problem[];
  steps: Step[];
  /** In the order in which they go. */
  waves?: { byLabel: string; rows: WaveRow[] };
  /** The target whose releases are listed. */
  target?: string;
  /** The newest first. */
  releases: ReleaseRow[];
  /** The one that was asked for if it is listed, or else the newest. */
  release?: ReleaseDetail;
}

const STEP_MESSAGES: Partial<Record<string, string>> = {
  given: 'the agent has yet to answer',
  applying: 'the agent checks, writes and loads the files',
};

function stepsOf({ nodes }: StreamPlan): Step[] {
  const steps = [...nodes.values()].flatMap(({ phase, gate, state, move }) => {
    const node = state.name;
    if (gate)
      return {
        node,
        phase: gate.reason === 'Down' || phase === 'moving' ? phase : ('waiting' as const),
        ...gate,
      };
    if (phase !== 'moving') return [];
    const progress = move && !move.isNote ? 'given' : state.progress;
    const message = STEP_MESSAGES[progress] ?? failureOf(state);
    return { node, phase, reason: progress.replace(/^./, (letter) => letter.toUpperCase()), message };
  });
  return [...groupBy(steps, ({ reason, message }) => (reason === 'Down' ? message : reason)).values()]
    .flatMap(([first, ...rest]) => {
      if (!first) return [];
      const { phase, reason, message } = first;
      return { phase, reason, message, nodes: sampleOf([first, ...rest].map(({ node }) => node)) };
    })
    .sort(
      (a, b) =>
        Number(b.phase === 'moving') - Number(a.phase === 'moving') || a.reason.localeCompare(b.reason),
    );
}

function wavesOf({ budget, nodes }: StreamPlan): StreamScreen['waves'] {
  if (!budget?.waves) return undefined;
  const rows = byWave(budget.waves, nodes.values()).map(([value, plans]) => ({
    value,
    ...countsOf(plans),
    waits: plans.find(({ gate }) => gate?.reason === 'Wave')?.gate?.message,
  }));
  return { byLabel: budget.waves.byLabel, rows: rows.filter((row) => row.nodes > 0) };
}

/** The one that was asked for, or else the one whose release is the newest. */
function targetIn({ targets }: StreamPlan, asked: string | undefined): TargetPlan | undefined {
  const since = ({ record }: TargetPlan): string => record?.current?.since ?? '';
  return (
    targets.find(({ ref }) => describeRef(ref) === asked) ??
    targets.toSorted((a, b) => since(b).localeCompare(since(a)))[0]
  );
}

export function streamScreen(
  fleet: Fleet,
  plan: FleetPlan,
  stream: StreamPlan,
  asked: { target?: string; release?: string },
): StreamScreen {
  const history = !fleet.files;
  const target = targetIn(stream, asked.target);
  const releases = target ? releasesOf({ stream, target }).reverse() : [];
  const shown = releases.find(({ release }) => String(release) === asked.release) ?? releases[0];
  return {
    screen: 'stream',
    streams: plan.streams.map(rowOf).map(({ name, state }) => ({ name, state })),
    row: rowOf(stream),
    history,
    problems: problemsOf(fleet, plan).filter(({ streams }) => streams.includes(stream.name)),
    steps: stepsOf(stream),
    waves: wavesOf(stream),
    target: target && describeRef(target.ref),
    releases,
    release: target && shown && releaseDetail({ stream, target }, shown.release),
  };
}
