/** How far a stream's restart is, and what a new one would do. */
import type { Handling } from '../api/kinds/handling.ts';
import { listExamples } from '../api/limits.ts';
import { describeRef } from '../api/object.ts';
import { didYouMean } from '../api/suggest.ts';
import { countOf } from '../api/wording.ts';
import { snapshotOfFleet, type Fleet } from '../fleet/model/fleet.ts';
import { planStream } from '../plan/plan.ts';
import { sample } from '../plan/status/readiness.ts';
import type { NodePlan, StreamPlan } from '../plan/types.ts';
import { failureOf, hasFailed, holdsSlot, whyDown } from '../rollout/node/states.ts';
import { isAskedOf, owesRestart } from '../rollout/restart/request.ts';
import type { Progress } from './progress.ts';

export interface RestartOptions {
  /** Empty for all. */
  nodes: readonly string[];
  ignoreWhen?: boolean;
}

/** Throws unless the stream has a ConfigStream, which holds both its actions and a request to run them. */
export function planConfigStream(fleet: Fleet, name: string): StreamPlan {
  const snapshot = snapshotOfFleet(fleet);
  if (snapshot.configStreams.has(name)) return planStream(snapshot, name, fleet.now);
  const hint = didYouMean(name, [...snapshot.configStreams.keys()]) || ', so there are no actions to run';
  throw new Error(`there is no ConfigStream/${name}${hint}`);
}

function owing({ restart, nodes }: StreamPlan): NodePlan[] {
  return restart ? [...nodes.values()].filter(({ state }) => owesRestart(restart, state)) : [];
}

function whyNothingRuns({ onChange = [], mode }: Handling, ignoreWhen = false): string | undefined {
  if (mode === 'Observe') return 'it is in Observe mode';
  if (onChange.length === 0) return 'it has no onChange';
  if (ignoreWhen || onChange.some(({ when }) => !when)) return undefined;
  return 'each of its actions has a when, and no file changes. Add --ignore-when to run them all the same';
}

/** Throws if the restart would run nothing, or would drop one that is under way. */
export function previewRestart(
  stream: StreamPlan,
  { nodes, ignoreWhen }: RestartOptions,
): { nodes: number; notes: string[] } {
  const { spec = {} } = stream.input.configStream ?? {};
  const idle = whyNothingRuns(spec, ignoreWhen);
  if (idle) throw new Error(`a restart of ${stream.name} would run nothing: ${idle}`);
  const having = [...stream.nodes.values()].filter(({ state }) => state.entry?.bundle !== undefined);
  const names = new Set(having.map(({ state }) => state.name));
  for (const node of nodes) {
    if (!stream.nodes.has(node)) throw new Error(`there is no node ${node}${didYouMean(node, [...names])}`);
    if (!names.has(node)) throw new Error(`${node} has no files of ${stream.name}`);
  }
  if (names.size === 0) throw new Error(`no node has files of ${stream.name}`);
  const asked = nodes.length > 0 ? new Set(nodes) : names;
  const dropped = owing(stream).filter(({ state }) => !asked.has(state.name));
  if (dropped.length > 0) {
    const wayOut = `wait for that, or run kcc rollout restart ${stream.name} --cancel`;
    throw new Error(`the last restart has yet to reach ${sample(dropped).text}: ${wayOut}`);
  }

  const skipped = [
    ...(spec.onChange ?? []).flatMap(({ when }, i) => (when ? `onChange[${i}]` : [])),
    ...(spec.drain?.when ? ['drain'] : []),
  ];
  const applies = (step?: { when?: unknown }): boolean =>
    step !== undefined && (ignoreWhen === true || !step.when);
  const costs = [
    ...(applies(spec.drain) ? ['drained'] : []),
    ...(spec.onChange?.some((action) => action.reboot && applies(action)) ? ['rebooted'] : []),
  ];
  const notes = [
    costs.length > 0 && `each node will be ${costs.join(' and ')}.`,
    skipped.length > 0 &&
      !ignoreWhen &&
      `what has a when is left out, unless you add --ignore-when: ${listExamples(skipped)}.`,
  ];
  return { nodes: asked.size, notes: notes.filter((note) => note !== false) };
}

/** How many nodes a cancellation spares. */
export function unbegun(stream: StreamPlan): number {
  return owing(stream).filter(({ state }) => state.entry?.restart?.id !== stream.restart?.id).length;
}

const TURNS = ['Budget', 'SlowStart', 'Wave'];

/** What one of the nodes waits for. It prefers a node that waits for something other than its turn. */
function causeAmong(nodes: readonly NodePlan[]): string {
  const blocked = nodes.filter(({ gate }) => gate && !TURNS.includes(gate.reason));
  const { first } = sample(
    blocked.length > 0 ? blocked : nodes.filter(({ gate, state }) => gate ?? state.awaits),
  );
  const cause = first?.gate ? `${first.gate.reason}: ${first.gate.message}` : first?.state.awaits;
  return first ? `; on ${first.state.name}, ${cause}` : '';
}

/** Gives nothing if no restart is asked for. Nodes that aren't Ready are not waited for, unless all are. */
export function restartProgressOf(stream: StreamPlan): Progress | undefined {
  const { restart, health, overdue } = stream;
  if (!restart) return undefined;
  const open = owing(stream);
  const asked = [...stream.nodes.values()].filter(
    ({ state }) => state.entry?.bundle && isAskedOf(restart, state),
  );
  const isMoving = ({ state, move }: NodePlan): boolean =>
    holdsSlot(state) || (move !== undefined && !move.isNote);
  const moving = open.filter(isMoving);
  const failed = open.filter((plan) => !isMoving(plan) && hasFailed(plan.state) && !plan.gate?.restart);
  const rest = open.filter((plan) => !isMoving(plan) && (!hasFailed(plan.state) || plan.gate?.restart));
  const waiting = rest.filter(({ state }) => state.ready);
  const [ready, down] = [asked.length - open.length, rest.length - waiting.length];
  const counts = {
    nodes: asked.length,
    ready,
    moving: moving.length,
    waiting: waiting.length,
    down,
    held: 0,
    failed: failed.length,
  };
  const done = `restarted on ${ready} of ${countOf(asked.length)}`;

  const isBusy = moving.length + waiting.length > 0;
  const late = new Set(overdue);
  const isOver = !isBusy || health.get(restart.id)?.whyStopped !== undefined;
  const stuck = sample(isOver ? failed : open.filter(({ state }) => late.has(state)));
  if (stuck.first) {
    const cause = failureOf(stuck.first.state) || (whyDown(stuck.first.state) ?? 'check its agent');
    const target = stuck.first.winner?.ref;
    const wayOut =
      isOver && target ? `. Mend that, and run \`kcc rollout retry ${describeRef(target)}\`` : '';
    return {
      end: 'failed',
      message: `${done}; ${isOver ? 'failed' : 'overdue'} on ${stuck.text}: ${cause}${wayOut}`,
      counts,
    };
  }
  const refusal = open.find(({ gate }) => gate?.reason.endsWith('NotAllowed'))?.gate;
  if (refusal) return { end: 'failed', message: refusal.message, counts };
  if (isBusy)
    return {
      message: `${done}; ${moving.length} moving, ${waiting.length} waiting${causeAmong([...moving, ...waiting])}`,
      counts,
    };
  const message = down > 0 ? `${done}; the others are not Ready, and will restart later` : done;
  return { end: ready === 0 && down > 0 ? undefined : 'done', message, counts };
}
