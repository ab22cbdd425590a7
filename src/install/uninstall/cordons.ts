/** Lifts the cordons of drains that the controller was stopped in. */
import { cordonMarkOf, uncordonPatch } from '../../api/cordon.ts';
import { NODES } from '../../api/names.ts';
import type { NodeObject } from '../../api/node.ts';
import { isConflict } from '../../kube/errors.ts';
import { describe, type Removal } from './removal.ts';

/** A kubelet writes its Node all the time, so a patch may have to be made anew. */
async function lift(removal: Removal, name: string): Promise<void> {
  const node = await removal.client.get<NodeObject>(NODES, { name });
  const patch = node && uncordonPatch(node);
  if (!node || !patch) return;
  try {
    if (!removal.dryRun) await removal.client.patch(NODES, { name }, patch);
    removal.report(`${describe(node)} ${'spec' in patch ? 'uncordoned' : 'unmarked'}`);
  } catch (error) {
    if (!isConflict(error)) throw error;
    await lift(removal, name);
  }
}

export async function liftCordons(removal: Removal): Promise<void> {
  const nodes = await removal.client.list<NodeObject>(NODES, { metadataOnly: true });
  for (const node of nodes) if (cordonMarkOf(node)) await lift(removal, node.metadata.name);
}
