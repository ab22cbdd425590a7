/** Finds the config that an override starts from. */
import { isJsonObject, type JsonObject } from '../../api/json.ts';
import { Memo } from '../../desired/memo.ts';
import { identify, releasePlanOf } from '../../desired/releases/releases.ts';
import type { Warn } from '../../fleet/model/fleet.ts';
import { due, type Delivery } from '../../plan/delivery.ts';
import type { NodePlan, StreamPlan } from '../../plan/types.ts';
import type { Rendered } from '../../render/release.ts';
import { overrideOf } from './draft.ts';

/**
 * For a node that has missed a release. Its revision is kept, but the policies and input values of that time are not,
 * so those of the stable and the current release stand in.
 */
function renderAgain(
  { targets, input }: StreamPlan,
  { node }: NodePlan,
  { source, hash }: Delivery,
  warn: Warn,
): Rendered | undefined {
  const target = targets.find(({ uid }) => uid === source?.uid);
  if (!source || !target?.serving) return undefined;
  const renders = [target.serving.stable, target.serving.current].flatMap((release) => {
    const context = release?.context;
    if (!context) return [];
    const parts = { identity: identify(target.uid, source.configHash, context), context, ephemeral: false };
    const rendered = releasePlanOf(target, parts, input, new Memo()).render(node.facts);
    return rendered.ok ? rendered : [];
  });
  const exact = renders.find(({ bundle }) => bundle.hash === hash);
  if (!exact && renders.length > 0) {
    const message = `${node.facts.name} has missed a change of a policy, an input or a label, which the override brings along`;
    warn(message);
  }
  return exact ?? renders[0];
}

/** It starts from what the node runs, so that it never slips in a revision that a gate keeps from the node. */
export function startingConfig(stream: StreamPlan, plan: NodePlan, warn: Warn): JsonObject {
  const { name } = plan.state;
  const config = overrideOf(stream, name)?.object.spec?.config;
  if (isJsonObject(config)) return config;
  const now = due(plan, stream);
  const ending = now.source?.ephemeral && !plan.candidates.some(({ uid }) => uid === now.source?.uid);
  const next = plan.goal.kind === 'bundle' ? plan.goal.rendered : plan.rendered;
  const rendered =
    now.bundle === undefined || ending ? next : (now.rendered ?? renderAgain(stream, plan, now, warn));
  if (rendered?.ok) return rendered.overridden;
  if (!plan.winner && !now.bundle) return {};
  throw new Error(
    `the config that ${name} has can't be rendered any more: mend what kcc explain ${name} shows, or write an ephemeral target by hand`,
  );
}
