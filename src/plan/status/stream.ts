/** A ConfigStream's status, as its plan has it. */
import { readinessConditions, type Readiness } from '../../api/conditions.ts';
import type { ConfigStreamStatus } from '../../api/kinds/config-stream.ts';
import { describeRef } from '../../api/object.ts';
import { streamFault } from '../../desired/releases/releases.ts';
import type { StreamPlan } from '../types.ts';
import { byPhase, haltReadiness, readinessOf } from './readiness.ts';

export function streamReadiness(stream: StreamPlan): Readiness {
  const fault = streamFault(stream.name, stream);
  if (fault) return { state: 'stalled', reason: fault.reason, message: fault.message };
  const targets = stream.targets.toSorted((a, b) => (describeRef(a.ref) < describeRef(b.ref) ? -1 : 1));
  const halted = targets.map((target) => target.serving && haltReadiness(target, stream)).find(Boolean);
  const readiness = halted ?? readinessOf([...stream.nodes.values()], stream);
  const { kccProblem } = stream.input;
  // While it affects no node, a missing or doubled KCC may only mean that an apply is half done.
  if (readiness.state === 'ready' && kccProblem)
    return { state: 'reconciling', reason: 'MatchMoreOrLessThanOneKCC', message: kccProblem.message };
  if (readiness.state !== 'ready' || stream.warnings.length === 0) return readiness;
  return { ...readiness, message: `${readiness.message}. Warning: ${stream.warnings.join('; ')}` };
}

/** The conditions have no times yet: the controller adds those when it writes them. */
export function streamStatus(stream: StreamPlan): ConfigStreamStatus {
  const nodes = byPhase(stream.nodes.values());
  return {
    observedGeneration: stream.input.configStream?.metadata.generation,
    targets: stream.targets.length,
    nodes: stream.nodes.size - nodes('none').length,
    readyNodes: nodes('ready').length,
    movingNodes: nodes('moving').length,
    waitingNodes: nodes('waiting').length + nodes('down').length,
    heldNodes: nodes('held').length,
    failedNodes: nodes('failed').length,
    dependency: stream.unsatisfied.length > 0 ? { unsatisfied: stream.unsatisfied } : undefined,
    conditions: readinessConditions(streamReadiness(stream)),
  };
}
