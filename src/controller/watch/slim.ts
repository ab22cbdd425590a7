/**
 * Cuts objects down for the caches. What didn't change keeps its identity, which is how the planner knows that its
 * earlier work still holds.
 */
import { jsonEqual } from '../../api/json.ts';
import type { CustomNodeConfig } from '../../api/kinds/katalyst.ts';
import type { NodeConfigState } from '../../api/kinds/node-config-state.ts';
import { LAST_APPLIED_ANNOTATION } from '../../api/names.ts';
import { fleetNodeOf, type FleetNode, type NodeObject } from '../../api/node.ts';
import type { KubeObject } from '../../api/object.ts';

const MAX_SHARED = 4096;

function reuse<T>(next: T, previous: T | undefined): T {
  return previous !== undefined && jsonEqual(next, previous) ? previous : next;
}

let usualConditions: FleetNode['conditions'];

export function slimNode(raw: NodeObject, previous: FleetNode | undefined): FleetNode {
  const node = fleetNodeOf(raw);
  // Most Nodes have the same conditions, so they share one object.
  usualConditions = reuse(node.conditions, usualConditions);
  return reuse({ ...node, facts: reuse(node.facts, previous?.facts), conditions: usualConditions }, previous);
}

export function withStableSpec<T extends KubeObject & { spec?: unknown }>(
  raw: T,
  previous: T | undefined,
): T {
  const annotations = { ...raw.metadata.annotations };
  delete annotations[LAST_APPLIED_ANNOTATION];
  const slim = { ...raw, metadata: { ...raw.metadata, annotations }, spec: reuse(raw.spec, previous?.spec) };
  return reuse(slim, previous);
}

/** Of the list that Katalyst's own controller writes, we need to know only whether it is empty. */
export function slimCnc(raw: CustomNodeConfig, previous: CustomNodeConfig | undefined): CustomNodeConfig {
  const serviceProfileConfigList = raw.status?.serviceProfileConfigList?.slice(0, 1);
  return reuse({ ...raw, status: { ...raw.status, serviceProfileConfigList } }, previous);
}

/** Most nodes have the same entries and reports, so the cache holds each of those once. */
export function stateSlimmer(): (
  raw: NodeConfigState,
  previous: NodeConfigState | undefined,
) => NodeConfigState {
  const shared = new Map<string, unknown>();
  function share<T>(item: T): T {
    const key = JSON.stringify(item);
    if (shared.has(key)) return shared.get(key) as T;
    if (shared.size >= MAX_SHARED) shared.clear();
    shared.set(key, item);
    return item;
  }
  const shareAll = <T>(items: T[] | undefined, before: T[] | undefined): T[] | undefined =>
    items?.map((item, i) => (before && jsonEqual(item, before[i]) ? (before[i] as T) : share(item)));

  return ({ apiVersion, kind, metadata, spec, status }, previous) => {
    const { name, uid, resourceVersion, generation, creationTimestamp, ownerReferences, annotations } =
      metadata;
    const state: NodeConfigState = {
      apiVersion,
      kind,
      metadata: { name, uid, resourceVersion, generation, creationTimestamp, ownerReferences, annotations },
      spec: { streams: shareAll(spec?.streams, previous?.spec?.streams) },
      status: status && {
        observedGeneration: status.observedGeneration,
        agent: status.agent && share(status.agent),
        publicKey: status.publicKey,
        streams: shareAll(status.streams, previous?.status?.streams),
      },
    };
    return reuse(state, previous);
  };
}
