/** Reads the two fleets that `kcc diff` compares, and their bound pods. */
import type { ConfigBinding } from '../api/kinds/config-binding.ts';
import { CONFIG_STREAMS, KCCS, NODES, PODS } from '../api/names.ts';
import { identityOf, isKind, keyOf, type KubeObject } from '../api/object.ts';
import { isBound, podOf, type Pod } from '../bindings/pod.ts';
import { selects, workloadOf } from '../bindings/workload.ts';
import { isForbidden } from '../kube/errors.ts';
import { admit } from '../manifests/admit/admit.ts';
import { describeFileProblem, type Reading } from '../manifests/manifest.ts';
import { loadManifests } from '../manifests/read.ts';
import { afterApply } from './model/after-apply.ts';
import { ofKind, overlaid, type Fleet, type Warn } from './model/fleet.ts';
import { refuse } from './model/problems.ts';
import { fleetOf, readFiles } from './read-files.ts';
import type { Reader } from './reader.ts';

export interface Sides {
  before: Fleet;
  after: Fleet;
}

/** The files take the base's place. Nodes are no part of the change unless both sides have them. */
export async function againstBase(paths: string[], base: string[], warn: Warn): Promise<Sides> {
  if (paths.includes('-') && base.includes('-'))
    throw new Error('-f and --base both name standard input: save one side to a file');
  const [earlier, later] = [await loadManifests(base), await readFiles(paths, warn)];
  refuse(earlier.unreadable.filter(({ line }) => line === undefined).map(describeFileProblem));
  for (const warning of earlier.warnings.filter(({ line }) => line === undefined))
    warn(describeFileProblem(warning));
  // A change that mends a broken base must be able to pass.
  for (const problem of earlier.problems) warn(`left out of the base: ${describeFileProblem(problem)}`);

  const nodes = ofKind([...earlier.objects, ...later.objects], NODES);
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
  warn: Warn,
): Promise<Sides> {
  const { readCluster } = await import('./read-cluster.ts');
  const naming = reading.manifests.filter(
    ({ object }) => isKind(object, KCCS) || isKind(object, CONFIG_STREAMS),
  );
  const before = await readCluster(reader, { namespace, planned: admit(naming).objects });
  const after = afterApply(before, reading, { namespace: reader.client.namespace, prune });
  for (const warning of after.files?.warnings ?? []) warn(describeFileProblem(warning));
  refuse(after.files?.problems.map(describeFileProblem) ?? []);
  return { before, after };
}

/** The pods that a binding restarts, or undefined if the user may not list them. */
export async function boundPods(
  reader: Reader,
  binding: ConfigBinding,
  agentRoot: string,
  warn: Warn,
): Promise<Pod[] | undefined> {
  const { namespace } = binding.metadata;
  try {
    const resource = await reader.find(binding.spec.application.apiVersion, binding.spec.application.kind);
    const all = resource ? await reader.list(resource, { namespace }) : [];
    const workloads = all.filter((workload) => selects(binding, workload)).map(workloadOf);
    const pods = workloads.length > 0 ? await reader.list(PODS, { namespace }) : [];
    return pods.map(podOf).filter((pod) => isBound(pod, binding, workloads, agentRoot));
  } catch (error) {
    if (!isForbidden(error)) throw error;
    warn(`the pods of ConfigBinding/${keyOf(binding.metadata)} go unnamed: ${(error as Error).message}`);
    return undefined;
  }
}
