/** Tells the commands the controller's flags that affect a plan, such as where targets and Secrets count. */
import { jsonEqual } from '../../api/json.ts';
import { CONFIG_MAPS, SCOPE_CONFIG_MAP } from '../../api/names.ts';
import { encodeScope, type ScopeObject } from '../../desired/scope.ts';
import type { WorkQueue } from '../../kube/work-queue.ts';
import { queueOf, type Context } from '../context.ts';

async function reconcile({ client, options }: Context): Promise<void> {
  const id = { name: SCOPE_CONFIG_MAP, namespace: options.namespace };
  const wanted = encodeScope(
    { ...options, hasPrometheus: options.prometheusUrl !== undefined },
    options.namespace,
  );
  const stored = await client.get<ScopeObject>(CONFIG_MAPS, id);
  if (jsonEqual(stored?.data, wanted?.data)) return;
  if (!wanted) await client.delete(CONFIG_MAPS, id);
  else await (stored ? client.replace(CONFIG_MAPS, wanted) : client.create(CONFIG_MAPS, wanted));
}

/** Flags last as long as the process, so the queue only sees one write through. The caller starts and stops it. */
export function scopeQueue(context: Context): WorkQueue {
  const queue = queueOf(context, 'scope', () => reconcile(context));
  queue.add(SCOPE_CONFIG_MAP);
  return queue;
}
