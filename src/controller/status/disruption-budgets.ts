/** Writes the status of each NodeDisruptionBudget. */
import type { Snapshot } from '../../desired/snapshot.ts';
import type { WorkQueue } from '../../kube/work-queue.ts';
import { budgetOutcomes } from '../../plan/status/disruption-budget.ts';
import { queueOf, type Context } from '../context.ts';
import { writeEach, writeStatus } from './object-writes.ts';

/** Counting walks all nodes, so their news is gathered for a time that grows with the fleet. */
const GATHER_MS = 100;
const GATHER_MS_PER_NODE = 1;
const ALL = 'all';

/** `snapshot` gives nothing while the caches can't be trusted. The caller starts and stops the queue. */
export function disruptionBudgetQueue(context: Context, snapshot: () => Snapshot | undefined): WorkQueue {
  const { disruptionBudgets: cache, nodes, states, configStreams } = context.caches;
  const queue = queueOf(context, 'nodedisruptionbudget', async () => {
    const fleet = snapshot();
    if (!fleet) return queue.addAfter(ALL, 1000);
    const objects = new Map(fleet.disruptionBudgets.map((object) => [object.metadata.name, object]));
    const { outcomes, wakeAt } = budgetOutcomes(fleet, Date.now());
    if (wakeAt < Infinity) queue.addAfter(ALL, wakeAt - Date.now());
    await writeEach(outcomes, async ({ budget, status }) => {
      const object = objects.get(budget.name);
      const observedGeneration = object?.metadata.generation;
      if (object) await writeStatus(context, cache, object, { ...status, observedGeneration });
    });
  });
  cache.subscribe((_, previous, next) => previous?.spec !== next?.spec && queue.addAfter(ALL, GATHER_MS));
  for (const other of [nodes, states, configStreams])
    other.subscribe(() => cache.size > 0 && queue.addAfter(ALL, GATHER_MS + nodes.size * GATHER_MS_PER_NODE));
  return queue;
}
