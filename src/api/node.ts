import { cordonMarkOf, ownAnnotations } from './cordon.ts';
import { createdAt, type KubeObject } from './object.ts';

export interface Taint {
  key: string;
  value?: string;
  effect: string;
}

export interface NodeObject extends KubeObject {
  spec?: { providerID?: string; taints?: Taint[]; unschedulable?: boolean };
  status?: {
    addresses?: { type: string; address: string }[];
    capacity?: Record<string, string | number | bigint>;
    conditions?: { type: string; status: string; lastTransitionTime?: string }[];
    nodeInfo?: Record<string, unknown>;
  };
}

/** All that selectors, policies and templates can see of a node. */
export interface NodeFacts {
  name: string;
  labels: Record<string, string>;
  annotations: Record<string, string>;
  internalIP?: string;
  addresses?: { type: string; address: string }[];
  providerID?: string;
  nodeInfo: Record<string, string>;
  /** Quantities, as text. */
  capacity: Record<string, string>;
}

/** A Node, cut down to the fields that kcc reads. A heartbeat changes none of them. */
export interface FleetNode {
  facts: NodeFacts;
  uid?: string;
  createdAt?: number;
  /** False once its `Ready` condition is anything but true. A Node that no kubelet backs has no such condition. */
  ready: boolean;
  /** When it stopped being Ready, by the clock of whoever said so. */
  notReadySince?: number;
  /** The status of each of its conditions, by type. */
  conditions?: Record<string, string>;
  /** Whether it is being deleted, or an autoscaler is removing it. */
  leaving?: boolean;
  /** Whether it is cordoned, by anyone. */
  cordoned?: boolean;
  /** Whether it bears the mark of kcc's cordon. */
  drained?: boolean;
  taints: Taint[];
}

const LEAVING_TAINTS = ['ToBeDeletedByClusterAutoscaler', 'karpenter.sh/disrupted'];

function scalarsAsText(record: Record<string, unknown> = {}): Record<string, string> {
  const scalars = Object.entries(record).filter(([, value]) => typeof value !== 'object');
  return Object.fromEntries(scalars.map(([key, value]) => [key, String(value)]));
}

export function fleetNodeOf(node: NodeObject): FleetNode {
  const { metadata, spec, status } = node;
  const { conditions = [] } = status ?? {};
  const { taints = [] } = spec ?? {};
  const notReady = conditions.find(({ type, status }) => type === 'Ready' && status !== 'True');
  const mark = cordonMarkOf(node);
  return {
    facts: {
      name: metadata.name,
      labels: metadata.labels ?? {},
      annotations: ownAnnotations(node, mark),
      internalIP: status?.addresses?.find(({ type }) => type === 'InternalIP')?.address,
      addresses: status?.addresses?.map(({ type, address }) => ({ type, address })),
      providerID: spec?.providerID,
      nodeInfo: scalarsAsText(status?.nodeInfo),
      capacity: scalarsAsText(status?.capacity),
    },
    uid: metadata.uid,
    createdAt: createdAt(node),
    ready: !notReady,
    notReadySince: notReady?.lastTransitionTime ? Date.parse(notReady.lastTransitionTime) : undefined,
    conditions: Object.fromEntries(conditions.map(({ type, status }) => [type, status])),
    leaving:
      metadata.deletionTimestamp !== undefined || taints.some(({ key }) => LEAVING_TAINTS.includes(key)),
    cordoned: spec?.unschedulable,
    drained: mark && true,
    taints,
  };
}
