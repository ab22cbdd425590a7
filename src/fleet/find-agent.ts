/** Finds where a node's agent runs, so that a person can be told how to reach it. */
import { join } from 'node:path';
import { COMPONENT_LABEL, CONFIG_MAPS, PODS, SANDBOX_CONFIG_MAP } from '../api/names.ts';
import type { KubeObject } from '../api/object.ts';
import { isForbidden } from '../kube/errors.ts';
import type { Reader } from './reader.ts';

/** `flags` are the agent's that say where its root and the node's files are. */
export type AgentPlace =
  | { kind: 'pod'; pod: string; flags: string[] }
  | { kind: 'sandbox'; flags: string[] }
  /** The user may not list pods. */
  | { kind: 'hidden'; labelSelector: string; fieldSelector: string }
  | { kind: 'none' };

type Pod = KubeObject & { spec?: { containers?: { name: string; args?: string[] }[] } };

function placeFlags({ spec }: Pod): string[] {
  const args = spec?.containers?.find(({ name }) => name === 'agent')?.args ?? [];
  return args.flatMap((arg, i) => {
    if (/^--(host-)?root=/.test(arg)) return arg;
    return /^--(host-)?root$/.test(arg) ? `${arg}=${args[i + 1]}` : [];
  });
}

export async function findAgent(reader: Reader, node: string, namespace: string): Promise<AgentPlace> {
  const selectors = { labelSelector: `${COMPONENT_LABEL}=agent`, fieldSelector: `spec.nodeName=${node}` };
  try {
    const pods: Pod[] = await reader.list(PODS, { namespace, ...selectors });
    const pod = pods.find(({ metadata }) => !metadata.deletionTimestamp) ?? pods[0];
    if (pod) return { kind: 'pod', pod: pod.metadata.name, flags: placeFlags(pod) };
    const marker: (KubeObject & { data?: { nodes?: string } }) | undefined = await reader.get(CONFIG_MAPS, {
      namespace,
      name: SANDBOX_CONFIG_MAP,
    });
    if (!marker?.data?.nodes) return { kind: 'none' };
    const root = join(marker.data.nodes, node);
    return { kind: 'sandbox', flags: [`--root=${root}`, `--host-root=${join(root, 'host')}`] };
  } catch (error) {
    if (isForbidden(error)) return { kind: 'hidden', ...selectors };
    throw error;
  }
}
