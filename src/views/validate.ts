/** The verdict on each object of a fleet. This is the shape of `kcc validate -o json`. */
import { groupBy } from '../api/maps.ts';
import { CONFIG_BINDINGS, CONFIG_STREAMS, DISRUPTION_BUDGETS, KCCS, POLICIES } from '../api/names.ts';
import { describeRef, isKind, refOf, type KubeObject, type ObjectRef } from '../api/object.ts';
import { wonBy } from '../desired/desired.ts';
import type { TargetPlan } from '../desired/types.ts';
import { planFleet, type Fleet, type FleetPlan } from '../fleet/model/fleet.ts';
import { describeAt } from '../fleet/model/problems.ts';
import { describeFileProblem } from '../manifests/manifest.ts';
import { policyOutcomes } from '../plan/status/policy.ts';
import { faultOf } from '../plan/status/readiness.ts';
import type { StreamPlan } from '../plan/types.ts';
import { streamRef } from '../render/fault.ts';
import {
  describeHold,
  heldNodes,
  invalidObjects,
  ownFaultOf,
  refusedBindings,
  unregistered,
  type Finding,
  type Held,
} from './findings.ts';
import { disruptionWarnings } from './warnings/disruption.ts';
import { meaningWarnings } from './warnings/meaning.ts';
import { pathClashes } from './warnings/path-clashes.ts';
import { takeoverWarnings } from './warnings/takeover.ts';

export interface ObjectVerdict extends ObjectRef {
  file?: string;
  line?: number;
  valid: boolean;
  messages: string[];
}

export interface Verdicts {
  valid: boolean;
  objects: ObjectVerdict[];
  /** How many were checked. */
  nodes: number;
  held: Held[];
  /** Every message with its file and line, those that are about no object too. */
  errors: string[];
  warnings: string[];
}

const OUR_KINDS = [KCCS, CONFIG_STREAMS, POLICIES, CONFIG_BINDINGS, DISRUPTION_BUDGETS];

function targetWarnings(target: TargetPlan, { nodes }: StreamPlan): string[] {
  const { serving, warnings } = target;
  if (!serving || wonBy({ nodes }, target).length > 0) return warnings;
  const fault = ownFaultOf(target);
  if (fault) return [...warnings, `${fault.message}; this will hold any node that it wins`];
  return nodes.size > 0 ? [...warnings, 'it wins no node'] : warnings;
}

function warningsOf(fleet: Fleet, { snapshot, streams }: FleetPlan): Finding[] {
  const about = (object: ObjectRef, messages: string[]): Finding[] =>
    messages.map((message) => ({ object, message }));
  const policies = snapshot.nodes.size > 0 ? policyOutcomes(snapshot.policies, streams) : [];
  const strays = groupBy(fleet.files ? unregistered(fleet.objects, snapshot) : [], ({ stream }) => stream);
  return [
    ...streams.flatMap((stream) => [
      ...about(streamRef(stream.name), stream.warnings),
      ...about(
        streamRef(stream.name),
        stream.nodes.size > 0 ? [] : stream.unsatisfied.map(({ reason }) => reason),
      ),
      ...stream.targets.flatMap((target) => about(target.ref, targetWarnings(target, stream))),
    ]),
    ...pathClashes(streams),
    ...disruptionWarnings({ snapshot, streams }),
    ...takeoverWarnings(fleet.objects, snapshot),
    ...meaningWarnings(fleet, streams),
    ...refusedBindings(fleet).filter(({ isCertain }) => !isCertain),
    ...policies.flatMap(({ policy, readiness }) =>
      about(refOf(policy), readiness.reason === 'NoMatch' ? ['it matches no node'] : []),
    ),
    ...[...strays].flatMap(([stream, [first]]) =>
      first ? about(first.object, [`no KatalystCustomConfig registers ${stream}, so it serves no node`]) : [],
    ),
  ];
}

function objectVerdicts(
  fleet: Fleet,
  { snapshot }: FleetPlan,
  findings: readonly Finding[],
): ObjectVerdict[] {
  const targets = new Set<KubeObject>([...snapshot.targets.values()].flat());
  const isOurs = (object: KubeObject): boolean =>
    targets.has(object) || OUR_KINDS.some((resource) => isKind(object, resource));
  const byObject = groupBy(findings, ({ object }) => describeRef(object));
  const verdictOn = (object: KubeObject, refusals: readonly { message: string }[] = []): ObjectVerdict => {
    const found = refusals.length > 0 ? refusals : (byObject.get(describeRef(refOf(object))) ?? []);
    return { ...refOf(object), valid: found.length === 0, messages: found.map(({ message }) => message) };
  };
  if (!fleet.files) return fleet.objects.filter(isOurs).map((object) => verdictOn(object));
  return fleet.files.manifests
    .filter(({ object, checked, problems }) => checked || problems.length > 0 || isOurs(object))
    .map(({ object, file, line, problems }) => ({
      ...refOf(object),
      file,
      line,
      ...verdictOn(object, problems),
    }));
}

export function verdictsOn(fleet: Fleet): Verdicts {
  const plan = planFleet(fleet);
  const { problems = [], warnings = [] } = fleet.files ?? {};
  const held = plan.streams.flatMap(({ name, nodes }) => heldNodes(name, nodes.values(), faultOf));
  const holds = held.map((hold) => ({ object: hold.by, message: describeHold(hold) }));
  // Where a hold says the same and names the nodes too, it stands alone.
  const causes = new Set(held.map(({ by, message }) => `${describeRef(by)} ${message}`));
  const invalid = invalidObjects(plan).filter(
    ({ object, message }) => !causes.has(`${describeRef(object)} ${message}`),
  );
  const findings = [...invalid, ...refusedBindings(fleet).filter(({ isCertain }) => isCertain), ...holds];
  const describe = ({ object, message }: Finding): string => describeAt(fleet, object, message);
  const errors = [...problems.map(describeFileProblem), ...findings.map(describe)];
  return {
    valid: errors.length === 0,
    objects: objectVerdicts(fleet, plan, findings),
    nodes: plan.snapshot.nodes.size,
    held,
    errors,
    warnings: [...warnings.map(describeFileProblem), ...warningsOf(fleet, plan).map(describe)],
  };
}
