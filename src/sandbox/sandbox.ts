/** A whole fleet on this machine: a control plane, the controller, and an agent for every Node. */
import { mkdtemp, realpath, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { builtInCrds } from '../api/crds.ts';
import { CONFIG_MAPS, DEFAULT_NAMESPACE, SANDBOX_CONFIG_MAP, SECRETS } from '../api/names.ts';
import { isKind, type KubeObject } from '../api/object.ts';
import type { KubeClient } from '../kube/client.ts';
import { connect } from '../kube/connection/connect.ts';
import { ensureNamespace } from '../kube/namespace.ts';
import { applyObjects } from './apply.ts';
import type { Binaries } from './control-plane/binaries.ts';
import { ControlPlane } from './control-plane/control-plane.ts';
import { type DaemonOptions, Daemons } from './daemons.ts';
import type { Service } from './service.ts';
import { passTestPods } from './test-pods.ts';

export interface SandboxOptions extends Omit<DaemonOptions, 'dir' | 'kubeconfig' | 'secretNamespaces'> {
  binaries: Binaries;
  objects: readonly KubeObject[];
}

export interface RunningSandbox {
  dir: string;
  kubeconfig: string;
  nodes: string[];
}

/** Runs until the signal aborts, or throws when a vital process ends. Either way it leaves nothing behind. */
export async function runSandbox(
  options: SandboxOptions,
  onReady: (sandbox: RunningSandbox) => void | Promise<void>,
): Promise<void> {
  const dir = await realpath(await mkdtemp(join(tmpdir(), 'kcc-sandbox-')));
  const { binaries, signal } = options;
  let plane: ControlPlane | undefined;
  let client: KubeClient | undefined;
  let daemons: Daemons | undefined;
  let stopPassing: (() => Promise<void>) | undefined;
  try {
    plane = await ControlPlane.start({ binaries, dir: join(dir, 'control-plane'), signal });
    const { kubeconfig } = plane;
    client = await connect({ kubeconfig });
    signal.addEventListener('abort', () => client?.close());
    await ensureNamespace(client, DEFAULT_NAMESPACE);
    const metadata = { name: SANDBOX_CONFIG_MAP, namespace: DEFAULT_NAMESPACE };
    const marker = {
      apiVersion: 'v1',
      kind: CONFIG_MAPS.kind,
      metadata,
      data: { nodes: join(dir, 'nodes') },
    };
    await client.create(CONFIG_MAPS, marker);
    await applyObjects(client, [...crdsMissingFrom(options.objects), ...options.objects]);
    stopPassing = await passTestPods(client);
    daemons = new Daemons(client, {
      ...options,
      dir,
      kubeconfig,
      secretNamespaces: secretNamespacesOf(options.objects),
    });
    await daemons.untilReady();
    await onReady({ dir, kubeconfig, nodes: daemons.nodes });
    await untilAbortOrEnd(signal, [plane.etcd.service, plane.apiServer, daemons.controller]);
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    await daemons?.stop();
    await stopPassing?.();
    client?.close();
    await plane?.stop();
    await rm(dir, { recursive: true, force: true, maxRetries: 3 });
  }
}

function secretNamespacesOf(objects: readonly KubeObject[]): string[] {
  const named = objects.flatMap((object) => (isKind(object, SECRETS) && object.metadata.namespace) || []);
  return [...new Set(['default', ...named])];
}

/** The user's own CRDs, such as Katalyst's, take the place of ours. */
function crdsMissingFrom(objects: readonly KubeObject[]): KubeObject[] {
  return builtInCrds().filter(
    (crd) => !objects.some((o) => o.kind === crd.kind && o.metadata.name === crd.metadata.name),
  );
}

function untilAbortOrEnd(signal: AbortSignal, vital: (Service | undefined)[]): Promise<void> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    signal.addEventListener('abort', () => resolve());
    for (const service of vital) void service?.describeEnd().then((end) => reject(new Error(end)));
  });
}
