/**
 * Removes kcc from a cluster. The controller goes first: were it to see its objects deleted, it would tell agents to
 * remove files and would unbind workloads. Every step starts from what is there, so a run may be cut off and repeated.
 */
import type { Crd } from '../../api/crd.ts';
import { builtInCrds } from '../../api/crds.ts';
import { CRDS, NAMESPACES, VERIFY, COMPONENT_LABEL } from '../../api/names.ts';
import { findResource } from '../../kube/discovery.ts';
import { installManifests, isKatalysts } from '../install.ts';
import { DEFAULT_OPTIONS } from '../options.ts';
import { liftCordons } from './cordons.ts';
import { releaseFinalizers } from './finalizers.ts';
import { removeControllerState, removeNamespace, removeTestPods } from './namespace.ts';
import { describe, remove, waitOut, type Removal } from './removal.ts';
import { refuseOtherInstall, stopDaemons } from './stop.ts';

/** These have steps of their own. */
const REMOVED_APART = [CRDS.kind, NAMESPACES.kind, 'Deployment', 'DaemonSet'];

/** In the reverse of the install's order, so that the policies outlast the rights that they confine. */
async function removeLabelled(removal: Removal): Promise<void> {
  const manifests = installManifests({
    ...DEFAULT_OPTIONS,
    verifyPods: true,
    podMonitor: { enabled: true },
  }).filter(({ kind }) => !REMOVED_APART.includes(kind));
  const kinds = new Map(manifests.map(({ kind, apiVersion }) => [kind, apiVersion]));
  for (const [kind, apiVersion] of [...kinds].reverse()) {
    const resource = await findResource(removal.client, apiVersion, kind);
    if (!resource) continue;
    const objects = await removal.client.list(resource, {
      labelSelector: COMPONENT_LABEL,
      metadataOnly: true,
    });
    for (const object of objects) await remove(removal, resource, object);
  }
}

async function removeCrds(removal: Removal): Promise<void> {
  const ours = builtInCrds().filter((crd) => !isKatalysts(crd));
  const present = async (): Promise<Crd[]> => {
    const crds = await Promise.all(ours.map(({ metadata }) => removal.client.get<Crd>(CRDS, metadata)));
    return crds.filter((crd) => crd !== undefined);
  };
  for (const crd of await present()) await remove(removal, CRDS, crd);
  await waitOut(removal, async () => {
    const [crd] = await present();
    if (!crd) return undefined;
    return `${describe(crd)} is still there: stop any controller that runs without a lease, and look for other tools' finalizers in kubectl get ${crd.metadata.name} -A -o yaml`;
  });
}

/** Returns what may still have a finalizer, and why. */
export async function uninstall(removal: Removal): Promise<string[]> {
  await refuseOtherInstall(removal);
  await stopDaemons(removal);
  await liftCordons(removal);
  await removeTestPods(removal);
  await removeLabelled(removal);
  const problems = await releaseFinalizers(removal);
  await removeCrds(removal);
  await removeControllerState(removal);
  await removeNamespace({ ...removal, namespace: VERIFY });
  await removeNamespace(removal);
  return problems;
}
