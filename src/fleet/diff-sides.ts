/** The two fleets that `kcc diff` compares. */
import { CONFIG_STREAMS, KCCS, NODES } from '../api/names.ts';
import { isKind, type KubeObject } from '../api/object.ts';
import { admit } from '../manifests/admit/admit.ts';
import { loadManifests } from '../manifests/load.ts';
import { describeFileProblem } from '../manifests/manifest.ts';
import type { Reading } from '../manifests/read.ts';
import { fleetOf, readFiles, refuse } from './read-files.ts';
import { identityOf, overlaid, type Fleet } from './model/fleet.ts';
import type { Reader } from './reader.ts';
import { complain } from '../cli/text/output.ts';
import { afterApply } from './model/after-apply.ts';

export interface Sides {
  before: Fleet;
  after: Fleet;
}

/** The files take the base's place. Nodes are no part of the change unless both sides have them. */
export async function againstBase(paths: string[], base: string[]): Promise<Sides> {
  if (paths.includes('-') && base.includes('-'))
    throw new Error('-f and --base both name standard input: save one side to a file');
  const [earlier, later] = [await loadManifests(base), await readFiles(paths)];
  refuse(earlier.unreadable.filter(({ line }) => line === undefined).map(describeFileProblem));
  // A change that mends a broken base must be able to pass.
  for (const problem of earlier.problems)
    complain('warning', `left out of the base: ${describeFileProblem(problem)}`);

  const nodes = [...earlier.objects, ...later.objects].filter((object) => isKind(object, NODES));
  if (nodes.length === 0)
    throw new Error('neither side has a Node: add some, as with kubectl get nodes -o yaml');
  const born = new Map(
    earlier.objects.map((object) => [identityOf(object), object.metadata.creationTimestamp]),
  );
  const aged = later.objects.map((object): KubeObject => {
    const creationTimestamp = born.get(identityOf(object));
    return creationTimestamp ? { ...object, metadata: { ...object.metadata, creationTimestamp } } : object;
  });
  return {
    before: { ...fleetOf(earlier), now: later.now, objects: overlaid(nodes, earlier.objects) },
    after: { ...later, objects: overlaid(nodes, aged) },
  };
}

export async function againstCluster(
  reader: Reader,
  reading: Reading,
  { namespace, prune }: { namespace: string; prune?: boolean },
): Promise<Sides> {
  const { readCluster } = await import('./read-cluster.ts');
  const naming = reading.manifests.filter(
    ({ object }) => isKind(object, KCCS) || isKind(object, CONFIG_STREAMS),
  );
  const before = await readCluster(reader, { namespace, planned: admit(naming).objects });
  const after = afterApply(before, reading, { namespace: reader.client.namespace, prune });
  for (const warning of after.files?.warnings ?? []) complain('warning', describeFileProblem(warning));
  refuse(after.files?.problems.map(describeFileProblem) ?? []);
  return { before, after };
}
