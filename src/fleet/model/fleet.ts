/** What a command works on, whether it comes from files or from a cluster. */
import type { Bundle } from '../../api/bundle.ts';
import type { NodeConfigState } from '../../api/kinds/node-config-state.ts';
import { groupOf, keyOf, type KubeObject } from '../../api/object.ts';
import type { Loaded } from '../../manifests/load.ts';
import { planStream } from '../../plan/plan.ts';
import { snapshotOf, type Snapshot } from '../../plan/snapshot.ts';
import { streamNames } from '../../plan/stream-input.ts';
import type { StreamPlan } from '../../plan/types.ts';
import type { PodVerdict } from '../../rollout/node-state.ts';
import { didYouMean } from '../../api/suggest.ts';

export interface Fleet {
  objects: readonly KubeObject[];
  now: number;
  /** A cluster's. Files have no history. */
  historyNamespace?: string;
  /** Fetches a bundle that a node has, and no release renders any more. */
  storedBundle?: (name: string) => Promise<Bundle | undefined>;
  /** What a node's bound pods owe to a stream. */
  podVerdict?: (state: NodeConfigState, stream: string) => PodVerdict | undefined;
  /** Where the objects were written. */
  files?: Loaded;
}

export interface FleetPlan {
  snapshot: Snapshot;
  streams: StreamPlan[];
}

export function identityOf({ apiVersion, kind, metadata }: KubeObject): string {
  return `${groupOf(apiVersion)}/${kind}/${keyOf(metadata)}`;
}

/** Each object once. A later one takes the place of its namesake. */
export function overlaid(...layers: (readonly KubeObject[])[]): KubeObject[] {
  return [...new Map(layers.flat().map((object) => [identityOf(object), object])).values()];
}

export function snapshotOfFleet({ objects, historyNamespace, podVerdict }: Fleet): Snapshot {
  const snapshot = snapshotOf(objects, { historyNamespace });
  const { history } = snapshot;
  if (!history || !podVerdict) return snapshot;
  const podsOn = (stream: string, node: string): PodVerdict | undefined => {
    const state = history.stateOf(node);
    return state && snapshot.restartsPods(stream) ? podVerdict(state, stream) : undefined;
  };
  return { ...snapshot, history: { ...history, podsOn } };
}

/** Plans every stream, or only the one that was asked for. */
export function planFleet(fleet: Fleet, only?: string): FleetPlan {
  const snapshot = snapshotOfFleet(fleet);
  const names = streamNames(snapshot);
  if (only !== undefined && !names.includes(only)) {
    const hint = didYouMean(only, names) || (names.length > 0 ? `: there are ${names.join(', ')}` : '');
    throw new Error(`there is no stream ${JSON.stringify(only)}${hint}`);
  }
  const streams = (only === undefined ? names : [only]).map((name) => planStream(snapshot, name, fleet.now));
  return { snapshot, streams };
}
