/** Takes the startup taint off a node once it has its config, so that no workload starts there before. */
import { jsonEqual } from '../../api/json.ts';
import { NODES } from '../../api/names.ts';
import type { FleetNode, NodeObject } from '../../api/node.ts';
import type { WorkQueue } from '../../kube/work-queue.ts';
import type { NodePlan } from '../../plan/types.ts';
import { FILE_SET_TYPE } from '../../resolve/kccs.ts';
import { queueOf, type Context } from '../context.ts';
import type { Observer } from '../watch/observer.ts';
import type { Streams } from './streams.ts';

/** With no stream at all, no plan tells us that the caches have been filled. */
const RECHECK_MS = 1000;

/** A node that has loaded a stable release needn't wait for its turn at a newer one. */
function isConfigured(plan: NodePlan | undefined, node: FleetNode): boolean {
  if (!plan || plan.node.uid !== node.uid || plan.node.facts !== node.facts || plan.move) return false;
  if (plan.phase === 'none') return true;
  const { progress, entry } = plan.state;
  return plan.phase !== 'held' && progress === 'loaded' && !entry?.remove;
}

/** Returns its queue, which the caller starts and stops. */
export function startupTaintQueue(context: Context, streams: Streams, observer: Observer): WorkQueue {
  const { caches, client, events, log, options } = context;
  const tainted = new Set<string>();
  const isOurs = ({ key }: { key: string }): boolean => key === options.startupTaint;

  async function reconcile(name: string): Promise<void> {
    const node = caches.nodes.get(name);
    if (!node || !tainted.has(name)) return;
    if ([FILE_SET_TYPE, ...streams.names].some((stream) => observer.whyUnknown(stream) !== undefined)) {
      return queue.addAfter(name, RECHECK_MS);
    }
    if (!streams.names.every((stream) => isConfigured(streams.planOf(stream)?.nodes.get(name), node))) return;

    // The cache keeps neither the resource version nor all of a taint. Other labels bring another plan.
    const stored = await client.get<NodeObject>(NODES, { name });
    const taints = stored?.spec?.taints ?? [];
    if (!stored || stored.metadata.uid !== node.uid || !taints.some(isOurs)) return;
    if (!jsonEqual(stored.metadata.labels ?? {}, node.facts.labels)) return queue.addAfter(name, RECHECK_MS);
    await client.patch(NODES, stored.metadata, {
      metadata: { resourceVersion: stored.metadata.resourceVersion },
      spec: { taints: taints.filter((taint) => !isOurs(taint)) },
    });
    log.info({ node: name }, 'removed the startup taint');
    events.record(stored, 'Normal', 'ConfigLoaded', `removed the taint ${options.startupTaint}`);
  }

  const queue = queueOf(context, 'startup-taint', reconcile, 8);
  caches.nodes.subscribe((name, _, node) => {
    if (!node?.taints.some(isOurs)) return void tainted.delete(name);
    tainted.add(name);
    queue.add(name);
  });
  streams.subscribe(() => tainted.forEach((name) => queue.add(name)));
  return queue;
}
