/** What needs a person, with each cause once, however many nodes and streams it affects. */
import { compareUtf8 } from '../../api/go-json.ts';
import { clip } from '../../api/limits.ts';
import { byIdentity, groupBy } from '../../api/maps.ts';
import { CONFIG_STREAMS, FREEZE } from '../../api/names.ts';
import { describeRef, type ObjectRef } from '../../api/object.ts';
import { wonBy } from '../../desired/desired.ts';
import type { TargetPlan } from '../../desired/types.ts';
import type { Fleet, FleetPlan } from '../../fleet/model/fleet.ts';
import { describeAt } from '../../fleet/model/problems.ts';
import { describeFileProblem } from '../../manifests/manifest.ts';
import { faultOf } from '../../plan/status/readiness.ts';
import { targetReadiness } from '../../plan/status/target.ts';
import type { NodePlan, StreamPlan } from '../../plan/types.ts';
import { failureOf, hasFailed, whyDown } from '../../rollout/node/states.ts';
import { describeFault, invalidObjects, refusedBindings } from '../findings.ts';
import { releasesOf } from '../releases.ts';
import { describeFreeze, freezesIn } from '../status.ts';
import { rowOf, sampleOf, type NodeSample } from './rows.ts';

export interface Problem {
  /** An error lasts until someone acts. A warning may pass by itself. */
  level: 'error' | 'warning';
  reason: string;
  message: string;
  streams: string[];
  nodes: NodeSample;
  /** Commands that would help, as the words after `kcc`. */
  commands: string[][];
}

interface Cause extends Pick<Problem, 'level' | 'reason' | 'message'> {
  /** Causes with the same reason and key are one problem. */
  key: string;
  /** The object to mend, if the message doesn't begin with it. */
  object?: ObjectRef;
  stream?: string;
  nodes: string[];
  commands?: string[][];
}

function causeOn(plan: NodePlan, stream: string): Omit<Cause, 'nodes'> | undefined {
  const { state, phase, winner } = plan;
  const fault = faultOf(plan);
  if (fault) {
    const key = describeFault(fault);
    const named = key === fault.message;
    return {
      level: 'error',
      reason: fault.reason,
      message: fault.message,
      key,
      object: named ? undefined : fault.by,
    };
  }
  if (phase === 'none' || (hasFailed(state) && winner?.record.halt)) return undefined;
  if (phase === 'failed') {
    // A program's output differs from node to node, so only the reason is compared.
    const key = [stream, winner?.uid, state.report?.reason].join();
    const commands = winner && [['rollout', 'retry', describeRef(winner.ref)]];
    return { level: 'error', reason: 'NodesFailed', message: failureOf(state), key, commands };
  }
  const { reason = '', message = '' } = state.report ?? {};
  const isNotice = state.report?.phase === 'Ready' && reason !== '' && reason !== 'Observing';
  if (isNotice) return { level: 'warning', reason, message, key: stream };
  const down = phase === 'down' || !state.ready ? whyDown(state) : undefined;
  return down === undefined ? undefined : { level: 'warning', reason: 'Down', message: down, key: down };
}

function nodeCauses({ name, nodes }: StreamPlan): Cause[] {
  const causes = new Map<string, Cause>();
  for (const [node, plan] of nodes) {
    const cause = causeOn(plan, name);
    if (!cause) continue;
    const key = `${cause.reason} ${cause.key}`;
    if (!causes.has(key)) causes.set(key, { ...cause, stream: name, nodes: [] });
    causes.get(key)?.nodes.push(node);
  }
  return [...causes.values()];
}

/** An undo goes back by a revision, so if the release changed none, a pin takes its place. */
function waysOutOfHalt(target: TargetPlan, stream: StreamPlan): string[][] {
  const [name, { stable, current } = {}] = [describeRef(target.ref), target.record];
  const release = releasesOf({ stream, target }).find(({ roles }) => roles.includes('stable'))?.release;
  const pin = release === undefined ? [] : [['pin', name, '--to-release', String(release)]];
  const back = stable && stable.configHash !== current?.configHash ? [['undo', name]] : pin;
  return [...back, ['retry', name]].map((words) => ['rollout', ...words]);
}

/** Why a target is stalled, unless its nodes or its own invalidity tell that already. */
function targetCause(target: TargetPlan, stream: StreamPlan, told: ReadonlySet<string>): Cause[] {
  const { state, reason, message } = targetReadiness(target, stream);
  if (state !== 'stalled' || target.invalidity || told.has(reason)) return [];
  const halt = target.record?.halt;
  const failed = wonBy(stream, target).flatMap((plan) => (hasFailed(plan.state) ? plan.state.name : []));
  const nodes = [...failed, ...(halt?.examples.map(({ node }) => node) ?? [])];
  const [commands, object] = halt ? [waysOutOfHalt(target, stream)] : [[], target.ref];
  return [{ level: 'error', reason, message, key: target.uid, object, stream: stream.name, nodes, commands }];
}

const causesIn = byIdentity((stream: StreamPlan): Cause[] => {
  const ofNodes = nodeCauses(stream);
  const told = new Set(ofNodes.map(({ reason }) => reason));
  const causes = [...stream.targets.flatMap((target) => targetCause(target, stream, told)), ...ofNodes];
  const { name, state, reason, message } = rowOf(stream);
  const untold =
    state === 'stalled' && stream.problems.length === 0 && causes.every(({ level }) => level !== 'error');
  return untold
    ? [{ level: 'error', reason, message, key: name, stream: name, nodes: [] }, ...causes]
    : causes;
});

function objectCauses(fleet: Fleet, plan: FleetPlan): Cause[] {
  const findings = [...invalidObjects(plan), ...refusedBindings(fleet).filter(({ isCertain }) => isCertain)];
  return findings.map(({ object, message }) => {
    const key = `${describeRef(object)} ${message}`;
    const stream =
      object.kind === CONFIG_STREAMS.kind
        ? object
        : plan.streams.find(({ targets }) => targets.some(({ ref }) => ref === object));
    return { level: 'error', reason: 'Invalid', message, key, object, stream: stream?.name, nodes: [] };
  });
}

function freezeCauses({ files }: Fleet, { snapshot, streams }: FleetPlan): Cause[] {
  return streams.flatMap(({ name: stream }) =>
    freezesIn(snapshot, stream).map((freeze): Cause => {
      const message = `${freeze.reason ? `${freeze.reason}. ` : ''}${describeFreeze(freeze)}`;
      const commands = freeze.name === FREEZE && !files ? [['unfreeze']] : [];
      return { level: 'warning', reason: 'Frozen', message, key: freeze.name, stream, nodes: [], commands };
    }),
  );
}

/** What a command would say on stderr of its input. */
function inputCauses({ caveat, files }: Fleet): Cause[] {
  const messages = [...(caveat ? [caveat] : []), ...(files?.warnings.map(describeFileProblem) ?? [])];
  return messages.map((message) => ({
    level: 'warning',
    reason: 'Warning',
    message,
    key: message,
    nodes: [],
  }));
}

/** A freeze explains why nothing else gets better, so it comes before all else. Errors come next, and of those the ones that affect most nodes. */
export function problemsOf(fleet: Fleet, plan: FleetPlan): Problem[] {
  const causes = [
    ...plan.streams.flatMap(causesIn),
    ...objectCauses(fleet, plan),
    ...freezeCauses(fleet, plan),
    ...inputCauses(fleet),
  ];
  const problems = [...groupBy(causes, ({ reason, key }) => `${reason} ${key}`).values()].map(
    (group): Problem => {
      const { level, reason, message, object, commands = [] } = group[0] as Cause;
      return {
        level,
        reason,
        message: clip(object ? describeAt(fleet, object, message) : message).trim(),
        streams: group.flatMap(({ stream }) => stream ?? []),
        nodes: sampleOf(new Set(group.flatMap(({ nodes }) => nodes))),
        commands,
      };
    },
  );
  return problems.sort(
    (a, b) =>
      Number(b.reason === 'Frozen') - Number(a.reason === 'Frozen') ||
      compareUtf8(a.level, b.level) ||
      b.nodes.count - a.nodes.count ||
      compareUtf8(a.message, b.message),
  );
}
