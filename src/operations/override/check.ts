/** Tries overrides on the planner before any is written. */
import type { TargetObject } from '../../api/kinds/target.ts';
import { describeRef, refOf } from '../../api/object.ts';
import { keepsFiles } from '../../desired/stream-input.ts';
import { bundleFinder, overlaid, planFleet, typeOf, type Fleet } from '../../fleet/model/fleet.ts';
import { refuse } from '../../fleet/model/problems.ts';
import { admit } from '../../manifests/admit/admit.ts';
import { given } from '../../plan/delivery.ts';
import { describeFault, faultOf } from '../../plan/status/readiness.ts';
import type { NodePlan, StreamPlan } from '../../plan/types.ts';
import { bundleChange, type BundleChange } from '../../views/diff/bundle-change.ts';
import { manifestOf, type Draft } from './draft.ts';

export interface Checked extends Draft {
  /** Absent when the node's bundle stays as it is. */
  change?: BundleChange;
  /** Why the node won't move yet. */
  waits?: string;
}

function admitted(draft: Draft, stream: StreamPlan): TargetObject {
  const { crd } = typeOf(stream);
  const manifest = { object: manifestOf(draft), file: '', line: 0, modifiedAt: 0, lineOf: () => 0 };
  const { objects, problems } = admit([manifest], { crds: crd ? [crd] : [] });
  refuse(problems.map(({ message }) => `the override of ${draft.node} would be refused: ${message}`));
  return { ...draft.object, spec: (objects[0] as TargetObject).spec };
}

/** Throws if one would be refused or invalid, or its node held. */
export async function checkDrafts(
  drafts: readonly Draft[],
  fleet: Fleet,
  before: StreamPlan,
): Promise<Checked[]> {
  const objects = overlaid(
    fleet.objects,
    drafts.map((draft) => admitted(draft, before)),
  );
  const [after] = planFleet({ ...fleet, objects }, before.name).streams;
  const find = bundleFinder(fleet);
  const checked: Checked[] = [];
  for (const draft of drafts) {
    const [earlier, later] = [before.nodes.get(draft.node), after?.nodes.get(draft.node)];
    const target = after?.targets.find(({ ref }) => describeRef(ref) === describeRef(refOf(draft.object)));
    if (target?.invalidity)
      throw new Error(`the override of ${draft.node} would be invalid: ${target.invalidity.message}`);
    const fault = later && faultOf(later);
    if (fault) throw new Error(`${draft.node} would be held: ${describeFault(fault)}`);
    if (!earlier || !later?.rendered?.ok || later.winner !== target) {
      throw new Error(`the override wouldn't win ${draft.node}: kcc explain ${draft.node} says what does`);
    }
    const [from, to] = [await find(given(earlier)), later.rendered.bundle];
    const change = from?.name === to.name ? undefined : bundleChange(from, to);
    checked.push({ ...draft, change, waits: later.gate?.message });
  }
  return checked;
}

/** Whether the override's files would stay on the node after it has ended. */
export function outlastsOverride({ input }: StreamPlan, { candidates }: NodePlan): boolean {
  return keepsFiles(input) && candidates.every(({ serving }) => serving.placement.kind === 'named');
}
