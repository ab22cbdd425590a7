import { NODES } from '../../api/names.ts';
import type { NodeObject } from '../../api/node.ts';
import type { Context } from '../context.ts';

/** Cordons or uncordons a Node. The cache keeps no resource version, so the patch is made from a fresh copy. */
export async function patchNode(
  { caches, client, events, log }: Context,
  name: string,
  patchOf: (node: NodeObject) => object | undefined,
  reason: 'Cordoned' | 'Uncordoned',
): Promise<void> {
  const node = await client.get<NodeObject>(NODES, { name });
  const patch = node && patchOf(node);
  if (!node || !patch) return;
  await caches.nodes.patch({ name }, patch);
  const message = reason === 'Cordoned' ? 'kcc drains the node for a change' : 'kcc has ended its drain';
  log.info({ node: name }, message);
  events.record(node, 'Normal', reason, message);
}
