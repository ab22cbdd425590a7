/** Sums a group of nodes up in one reason and one message, which stay small however many nodes there are. */
import type { Readiness } from '../../api/conditions.ts';
import { formatDuration } from '../../api/duration.ts';
import { compareUtf8 } from '../../api/go-json.ts';
import { jsonEqual } from '../../api/json.ts';
import { isRestart } from '../../api/kinds/node-config-state.ts';
import { abridge, listExamples } from '../../api/limits.ts';
import { groupBy } from '../../api/maps.ts';
import { describeRef } from '../../api/object.ts';
import { countOf } from '../../api/wording.ts';
import { wonBy } from '../../desired/desired.ts';
import type { TargetRecord } from '../../desired/releases/record.ts';
import type { TargetPlan } from '../../desired/types.ts';
import type { Fault } from '../../render/release.ts';
import type { Gate } from '../../rollout/gates.ts';
import { failureOf, hasFailed, hasFailedRemoval, whyDown } from '../../rollout/node/states.ts';
import { whyNodesLost } from '../../rollout/release/states.ts';
import type { NodePlan, Phase, StreamPlan } from '../types.ts';

/** In order of name, so that a message doesn't depend on the order in which the nodes were listed. */
function byName(nodes: readonly NodePlan[]): NodePlan[] {
  return nodes.toSorted((a, b) => compareUtf8(a.state.name, b.state.name));
}

/** `2 nodes (a, b)`, and the first of them. */
export function sample(nodes: readonly NodePlan[]): { first?: NodePlan; text: string } {
  const sorted = byName(nodes);
  return {
    first: sorted[0],
    text: `${countOf(nodes.length)} (${listExamples(sorted.map(({ state }) => state.name))})`,
  };
}

export function byPhase(nodes: Iterable<NodePlan>): (phase: Phase) => NodePlan[] {
  const groups = groupBy(nodes, ({ phase }) => phase);
  return (phase) => groups.get(phase) ?? [];
}

export function describeFault({ by, message }: Fault): string {
  return message.startsWith(describeRef(by)) ? message : `${describeRef(by)}: ${message}`;
}

/** What holds the node, or will once it is past its gate. */
export function faultOf({ goal, rendered }: NodePlan): Fault | undefined {
  if (goal.kind === 'held') return goal.fault;
  return rendered?.ok === false ? rendered.fault : undefined;
}

export function heldReadiness(nodes: readonly NodePlan[]): Readiness | undefined {
  const { first, text } = sample(nodes);
  const fault = first && faultOf(first);
  return (
    fault && { state: 'stalled', reason: fault.reason, message: `${text} held: ${describeFault(fault)}` }
  );
}

/** Joins sentences. One that follows a command's output starts a line of its own. */
function sentences(...parts: string[]): string {
  return parts.filter(Boolean).reduce((text, part) => `${text}${text.includes('\n') ? '\n' : '. '}${part}`);
}

/** What a halted release changed, which is what the user has to correct. */
function changeOf({ current, stable, halt }: TargetRecord): string {
  if (current?.configHash !== stable?.configHash) return `config ${current?.configHash} of`;
  if (current?.context && !jsonEqual(current.context.secrets, stable?.context.secrets))
    return 'a new value of a secret of';
  return halt?.inputsOnly
    ? 'a new value of a data input for'
    : 'a change of the ConfigStream or a policy for';
}

/** Names the nodes that are still on the halted release, or whose program may be down, since their way back failed. */
function failedRollbacks(won: readonly NodePlan[]): string {
  const { first, text } = sample(won.filter(({ state }) => state.entry?.undo && hasFailed(state)));
  return first ? `The rollback failed on ${text}: ${abridge(failureOf(first.state), 1024)}` : '';
}

export function haltReadiness(target: TargetPlan, stream: StreamPlan): Readiness | undefined {
  const [{ record, ref }, { budget }] = [target, stream];
  const loss = budget && record && whyNodesLost(record);
  if (!record?.halt) return loss ? { state: 'stalled', reason: 'NodesLost', message: loss } : undefined;
  const { failedNodes, examples } = record.halt;
  const nodes = `${countOf(failedNodes)} (${listExamples(
    examples.map(({ node }) => node),
    failedNodes,
  )})`;
  const outcome = budget?.autoRollback ? 'is halted and rolls back' : 'is halted';
  const message = sentences(
    `${changeOf(record)} ${describeRef(ref)} ${outcome}, having failed on ${nodes}: ${examples[0]?.message}`,
    failedRollbacks(wonBy(stream, target)),
    'Correct it, or run `kcc rollout retry`',
  );
  return { state: 'stalled', reason: 'Halted', message };
}

function failedReadiness(failed: readonly NodePlan[], { name }: StreamPlan): Readiness | undefined {
  const { first, text } = sample(failed);
  if (!first) return undefined;
  const wayOut = hasFailedRemoval(first.state)
    ? `To try the removal again, run \`kcc rollout retry configstream/${name}\``
    : isRestart(first.state.entry)
      ? 'That was a restart. To try it again, run `kcc rollout retry` on its target'
      : '';
  const message = sentences(`failed on ${text}: ${abridge(failureOf(first.state), 1024)}`, wayOut);
  return { state: 'stalled', reason: 'NodesFailed', message };
}

function queryReadiness(moving: readonly NodePlan[]): Readiness | undefined {
  const { first, text } = sample(moving.filter(({ state }) => state.entry?.watch?.queries?.invalid));
  const message = `${text} waiting: ${first?.state.entry?.watch?.queries?.message}. Correct it in rollout.verify`;
  return first && { state: 'stalled', reason: 'InvalidQuery', message };
}

function overdueReadiness(
  nodes: readonly NodePlan[],
  { overdue, budget }: StreamPlan,
): Readiness | undefined {
  const late = new Set(overdue);
  const { first, text } = sample(late.size === 0 ? [] : nodes.filter(({ state }) => late.has(state)));
  if (!first || !budget) return undefined;
  if (first.gate?.reason === 'Draining')
    return {
      state: 'stalled',
      reason: 'DrainBlocked',
      message: `${text} not sent back yet: ${first.gate.message}`,
    };
  const cause = failureOf(first.state) || 'check the agent there, or delete the Node if it is gone';
  const message = `${text} not done after ${formatDuration(budget.progressDeadlineMs)}: ${cause}`;
  return { state: 'stalled', reason: 'ProgressDeadlineExceeded', message };
}

/** What the first node waits for, of those that wait for more than their agent. A suspect comes first. */
function awaitedOn(moving: readonly NodePlan[]): string {
  const suspects = sample(moving.filter(({ state }) => state.progress === 'suspect'));
  const { first } = suspects.first
    ? suspects
    : sample(moving.filter(({ state }) => state.pods ?? state.awaits));
  const count = suspects.first ? `; ${suspects.text} suspect` : '';
  return first ? `${count}; on ${first.state.name}, ${failureOf(first.state)}` : '';
}

function installReadiness(waiting: readonly NodePlan[]): Readiness | undefined {
  const { first, text } = sample(waiting.filter(({ gate }) => gate?.reason.endsWith('NotAllowed')));
  return (
    first?.gate && {
      state: 'stalled',
      reason: first.gate.reason,
      message: `${text} waiting: ${first.gate.message}`,
    }
  );
}

/** Whether no node has loaded the release that these down nodes should. */
function isUntried(down: readonly NodePlan[], ready: readonly NodePlan[]): boolean {
  if (down.length === 0) return false;
  const tried = new Set(ready.map(({ state }) => state.entry?.release));
  const isOpen = ({ goal }: NodePlan): boolean =>
    goal.kind === 'bundle' &&
    goal.release.id !== goal.target.record.stable?.id &&
    !tried.has(goal.release.id);
  return ready.length === 0 || down.some(isOpen);
}

/** The gates that say what a rollout waits for and until when. Those that may be the cause of others come first. */
const TELLING: Gate['reason'][] = [
  'Frozen',
  'Draining',
  'DrainBlocked',
  'Window',
  'DependsOn',
  'DisruptionBudget',
  'Wave',
];

/** For each of those gates, the nodes that wait there, and what the first of them waits for. */
function waitsOf(nodes: readonly NodePlan[]): { reason: string; detail: string }[] {
  const byGate = groupBy(nodes, ({ gate }) => gate?.reason);
  return TELLING.flatMap((reason) => {
    const { first, text } = sample(byGate.get(reason) ?? []);
    return first?.gate ? { reason, detail: `${text} at ${reason}: ${first.gate.message}` } : [];
  });
}

/** Whether these nodes have their files, and only a restart is left. */
function isRestarting(moving: readonly NodePlan[], waiting: readonly NodePlan[]): boolean {
  const restarts = moving.every(({ move, state }) => isRestart((move ?? state).entry));
  return moving.length + waiting.length > 0 && restarts && waiting.every(({ gate }) => gate?.restart);
}

function progressReadiness(nodes: (phase: Phase) => NodePlan[]): Readiness {
  const [ready, moving, waiting] = [nodes('ready'), nodes('moving'), nodes('waiting')];
  const silent = nodes('down').filter(({ state }) => state.ready);
  const total = ready.length + moving.length + waiting.length + silent.length;
  const loaded = `loaded on ${ready.length} of ${countOf(total)}`;
  const reconciling = (reason: string, detail: string): Readiness => ({
    state: 'reconciling',
    reason,
    message: `${isRestarting(moving, waiting) ? `${countOf(moving.length + waiting.length)} still to restart` : loaded}; ${detail}`,
  });

  const blocked = sample(moving.filter(({ state }) => state.pods?.state === 'blocked'));
  if (blocked.first) return reconciling('Blocked', `${blocked.text}: ${failureOf(blocked.first.state)}`);
  const queued = waiting.some(({ gate }) => gate?.reason === 'Budget' || gate?.reason === 'SlowStart');
  const pause =
    moving.length === 0 && sample(waiting.filter(({ gate }) => gate?.reason === 'SlowStart')).first?.gate;
  const waits = waitsOf([...moving, ...waiting]);
  const details = waits.map(({ detail }) => detail);
  if (moving.length > 0 || queued) {
    const cause = pause ? `; ${pause.message}` : awaitedOn(moving);
    const counts = `${moving.length} moving, ${waiting.length} waiting${cause}`;
    const isHeldUp = moving.some(({ state }) => state.entry?.clearance?.blockedBy);
    return reconciling(isHeldUp ? 'Draining' : 'RollingOut', [counts, ...details].join('; '));
  }
  if (waits[0]) return reconciling(waits[0].reason, details.join('; '));
  const gated = sample(waiting);
  if (gated.first?.gate)
    return reconciling(gated.first.gate.reason, `${gated.text} waiting: ${gated.first.gate.message}`);
  const down = sample(silent.length === 0 && isUntried(nodes('down'), ready) ? nodes('down') : silent);
  if (down.first) return reconciling('WaitingForAgents', `${down.text} down: ${whyDown(down.first.state)}`);
  const absent = nodes('down').length;
  return {
    state: 'ready',
    reason: 'Loaded',
    message: absent > 0 ? `${loaded}; ${absent} more not Ready` : loaded,
  };
}

/** How the nodes of a target, or of a whole stream, stand. What needs a person comes first. */
export function readinessOf(all: readonly NodePlan[], stream: StreamPlan): Readiness {
  const nodes = byPhase(all);
  return (
    heldReadiness(all.filter(faultOf)) ??
    failedReadiness(nodes('failed'), stream) ??
    queryReadiness(nodes('moving')) ??
    overdueReadiness(all, stream) ??
    installReadiness([...nodes('waiting'), ...nodes('moving')]) ??
    progressReadiness(nodes)
  );
}
