/** Writes a ConfigStream's status, and keeps it in force while its safeguards are needed. */
import { STREAM_FINALIZER } from '../../api/names.ts';
import { streamStatus } from '../../plan/status/stream.ts';
import type { NodePlan, StreamPlan } from '../../plan/types.ts';
import { amountOf } from '../../rollout/budget.ts';
import { isMissing } from '../../rollout/node/states.ts';
import type { Context } from '../context.ts';
import { setFinalizers, unchanged, writeStatus } from './object-writes.ts';

/**
 * Without its ConfigStream a stream has no budget, and the nodes that wait would all restart at once. So it stays for a
 * node that isn't Ready too, unless that node has let its turn go by, and the budget has room for all such nodes. A node
 * that never had an agent has no files to remove.
 */
function isInUse({ targets, nodes, budget }: StreamPlan): boolean {
  const removing = [...nodes.values()].filter(
    ({ goal, state }) => goal.kind === 'nothing' && state.progress !== 'unasked' && state.hasAgent,
  );
  const isLost = ({ state }: NodePlan): boolean =>
    !state.ready && (!budget || state.leaving === true || isMissing(state));
  const room = budget ? amountOf(budget.maxUnavailable, nodes.size) : Infinity;
  return targets.length > 0 || !removing.every(isLost) || removing.length > room;
}

export async function reconcileConfigStream(context: Context, plan: StreamPlan): Promise<void> {
  const cache = context.caches.configStreams;
  const planned = plan.input.configStream?.metadata;
  let object = planned && unchanged(cache, planned);
  if (!object) return;
  await setFinalizers(cache, object, [STREAM_FINALIZER], !planned?.deletionTimestamp || isInUse(plan));
  object = cache.get(plan.name);
  if (object) await writeStatus(context, cache, object, streamStatus(plan));
}
