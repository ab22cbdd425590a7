/** What a plan finds wrong, by the object to mend. */
import type { Bundle } from '../api/bundle.ts';
import { usualPlural } from '../api/crd.ts';
import { compareUtf8 } from '../api/go-json.ts';
import { isJsonObject } from '../api/json.ts';
import type { ConfigBinding } from '../api/kinds/config-binding.ts';
import type { ConfigStream } from '../api/kinds/config-stream.ts';
import type { TargetObject } from '../api/kinds/target.ts';
import { listExamples } from '../api/limits.ts';
import { groupBy } from '../api/maps.ts';
import { CONFIG_BINDINGS, CONFIG_STREAMS, GROUP, NODE_FILE_SETS, NODES } from '../api/names.ts';
import { fleetNodeOf } from '../api/node.ts';
import { describeRef, groupOf, refOf, type KubeObject, type ObjectRef } from '../api/object.ts';
import { countOf } from '../api/wording.ts';
import { checkBinding, checkSecrets } from '../bindings/check.ts';
import { refersToSecret } from '../desired/secrets/exposure.ts';
import type { Snapshot } from '../desired/snapshot.ts';
import type { TargetPlan } from '../desired/types.ts';
import { ofKind, type Fleet, type FleetPlan } from '../fleet/model/fleet.ts';
import { describeFault } from '../plan/status/readiness.ts';
import type { NodePlan, StreamPlan } from '../plan/types.ts';
import { streamRef } from '../render/fault.ts';
import { policyProblems } from '../render/policies/select.ts';
import type { Fault } from '../render/release.ts';
import { judgeKccs } from '../resolve/kccs.ts';
import { disruptionBudgetOf } from '../rollout/disruption/budgets.ts';

export { describeFault };

export interface Finding {
  object: ObjectRef;
  message: string;
}

/** The nodes of one stream that one fault holds. */
export interface Held extends Fault {
  stream: string;
  nodes: string[];
}

export function invalidTargets(streams: readonly StreamPlan[]): Finding[] {
  return streams
    .flatMap(({ targets }) => targets)
    .flatMap(({ ref, invalidity, deleted }) =>
      invalidity && !deleted ? { object: ref, message: invalidity.message } : [],
    );
}

/** What the controller refuses, whatever nodes there are. */
export function invalidObjects({ snapshot, streams }: FleetPlan): Finding[] {
  const kccs = [...judgeKccs(snapshot.kccs, snapshot).values()].flat();
  return [
    ...kccs.flatMap(({ kcc, problem }) => (problem ? { object: refOf(kcc), message: problem.message } : [])),
    ...invalidTargets(streams),
    ...streams.flatMap(({ name, problems }) =>
      problems.map((message) => ({ object: streamRef(name), message })),
    ),
    ...snapshot.disruptionBudgets.flatMap((budget) =>
      disruptionBudgetOf(budget).problems.map((message) => ({ object: refOf(budget), message })),
    ),
    ...snapshot.policies.flatMap((policy) =>
      policyProblems(policy).map((message) => ({ object: refOf(policy), message })),
    ),
  ];
}

/** Files that lack a binding's ConfigStream leave the verdict open: another team may keep that object. */
export function refusedBindings(fleet: Fleet): (Finding & { isCertain: boolean })[] {
  const streams = new Map(
    ofKind<ConfigStream>(fleet.objects, CONFIG_STREAMS).map((stream) => [stream.metadata.name, stream]),
  );
  const hasSecret = (stream: string): boolean =>
    refersToSecret(stream, ofKind(fleet.objects, NODE_FILE_SETS));
  return ofKind<ConfigBinding>(fleet.objects, CONFIG_BINDINGS).flatMap((binding) => {
    const refusal =
      checkBinding(binding, streams.get(binding.spec.binding.stream ?? '')) ??
      checkSecrets(binding, hasSecret);
    if (!refusal || binding.metadata.deletionTimestamp) return [];
    const isCertain = !fleet.files || refusal.reason !== 'StreamNotFound';
    return { object: refOf(binding), message: refusal.message, isCertain };
  });
}

const BLANK_NODE = fleetNodeOf({ apiVersion: 'v1', kind: NODES.kind, metadata: { name: 'node' } }).facts;
const OWN_FAULTS = new Set([
  'FileInvalid',
  'StreamMissing',
  'LimitExceeded',
  'SecretUnavailable',
  'SecretExposed',
]);

/** A fault of a target that no other node would mend. */
export function ownFaultOf({ serving }: TargetPlan): Fault | undefined {
  const rendered = serving?.current.render(BLANK_NODE);
  return rendered?.ok === false && OWN_FAULTS.has(rendered.fault.reason) ? rendered.fault : undefined;
}

/** What a target renders for a node that has no labels. */
export function ownBundleOf({ serving }: TargetPlan): Bundle | undefined {
  const rendered = serving?.current.render(BLANK_NODE);
  return rendered?.ok ? rendered.bundle : undefined;
}

function heldFault({ goal }: NodePlan): Fault | undefined {
  return goal.kind === 'held' ? goal.fault : undefined;
}

export function heldNodes(
  stream: string,
  nodes: Iterable<NodePlan>,
  faultOf: (node: NodePlan) => Fault | undefined = heldFault,
): Held[] {
  const faults = [...nodes].flatMap((plan) => {
    const fault = faultOf(plan);
    return fault ? { node: plan.state.name, fault } : [];
  });
  const groups = groupBy(faults, ({ fault }) => `${describeRef(fault.by)} ${fault.message}`);
  return [...groups.values()].flatMap((group) => {
    const nodes = group.map(({ node }) => node).sort(compareUtf8);
    return group[0] ? { stream, nodes, ...group[0].fault } : [];
  });
}

/** `2 nodes (a, b)`. */
export function describeNodes(nodes: readonly string[]): string {
  return `${countOf(nodes.length)} (${listExamples(nodes)})`;
}

export function describeHold({ stream, nodes, message }: Held): string {
  return `${message}; this holds ${describeNodes(nodes)} in ${stream}`;
}

/** The objects that look like typed targets and that no KCC registers, with the stream that each would be in. */
export function unregistered(
  objects: readonly KubeObject[],
  { targets, crds }: Snapshot,
): { object: ObjectRef; stream: string }[] {
  const registered = new Set<KubeObject>([...targets.values()].flat());
  return objects.flatMap((object) => {
    const group = groupOf(object.apiVersion);
    if (registered.has(object) || group === GROUP || !group.includes('.')) return [];
    if (!isJsonObject((object as TargetObject).spec?.config)) return [];
    const crd = [...crds.values()].find(
      ({ spec }) => spec.group === group && spec.names.kind === object.kind,
    );
    return { object: refOf(object), stream: crd?.metadata.name ?? `${usualPlural(object.kind)}.${group}` };
  });
}
