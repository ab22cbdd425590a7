/** What a command works on, whether it comes from files or from a cluster. */
import type { Bundle } from '../../api/bundle.ts';
import { resourceOfCrd, type Crd } from '../../api/crd.ts';
import { NODE_FILE_SETS } from '../../api/names.ts';
import { identityOf, isKind, type KubeObject, type Resource } from '../../api/object.ts';
import { requireStream } from '../../api/suggest.ts';
import { storedVerdict } from '../../bindings/restart-progress.ts';
import type { Versioner } from '../../desired/secrets/states.ts';
import { snapshotOf, type PodVerdict, type Snapshot, type SnapshotOptions } from '../../desired/snapshot.ts';
import { streamNames } from '../../desired/stream-input.ts';
import type { TargetPlan } from '../../desired/types.ts';
import type { Loaded } from '../../manifests/admit/admit.ts';
import type { Delivery } from '../../plan/delivery.ts';
import { plan } from '../../plan/plan.ts';
import type { StreamPlan } from '../../plan/types.ts';

export interface Fleet {
  objects: readonly KubeObject[];
  now: number;
  /** A cluster's. Files have no history. */
  historyNamespace?: string;
  /** Fetches a bundle that a node has, and no release renders any more. */
  storedBundle?: (name: string) => Promise<Bundle | undefined>;
  /** What the user should know about objects that couldn't be read. */
  caveat?: string;
  /** Only an agent has one. Commands leave the versions of the files' Secrets unknown. */
  versioner?: Versioner;
  /** Where the objects were written. */
  files?: Loaded;
}

export interface FleetPlan {
  snapshot: Snapshot;
  streams: StreamPlan[];
}

/** Is told of something that the user should know, and that stops nothing. */
export type Warn = (message: string) => void;

/** A target, with the fleet and the stream that it was found in. */
export interface Found {
  fleet: Fleet;
  stream: StreamPlan;
  target: TargetPlan;
}

export function ofKind<T = KubeObject>(objects: readonly KubeObject[], resource: Resource): T[] {
  return objects.filter((object) => isKind(object, resource)) as T[];
}

/** Each object once. Of two with the same identity, the later one counts. */
export function overlaid(...layers: (readonly KubeObject[])[]): KubeObject[] {
  return [...new Map(layers.flat().map((object) => [identityOf(object), object])).values()];
}

export function snapshotOfFleet(
  { objects, historyNamespace, versioner }: Fleet,
  nodeOf?: SnapshotOptions['nodeOf'],
): Snapshot {
  const snapshot = snapshotOf(objects, { historyNamespace, nodeOf, versioner });
  const { history } = snapshot;
  if (!history) return snapshot;
  const podsOn = (stream: string, node: string): PodVerdict | undefined => {
    const state = history.stateOf(node);
    return state && snapshot.restartsPods(stream) ? storedVerdict(state, stream) : undefined;
  };
  return { ...snapshot, history: { ...history, podsOn } };
}

/** Plans every stream, or only the one that was asked for. */
export function planFleet(fleet: Fleet, only?: string): FleetPlan {
  const snapshot = snapshotOfFleet(fleet);
  const names = streamNames(snapshot);
  if (only !== undefined) requireStream(only, names);
  return { snapshot, streams: plan(snapshot, fleet.now, only === undefined ? names : [only]) };
}

/** How a stream's targets are addressed, and a typed stream's CRD. */
export function typeOf({ name, input }: StreamPlan): { resource: Resource; crd?: Crd } {
  if (!input.typed) return { resource: NODE_FILE_SETS };
  const crd = input.snapshot.crds.get(name);
  if (!crd || !input.type) throw new Error(input.kccProblem?.message ?? `there is no CRD ${name}`);
  return { resource: resourceOfCrd(crd, input.type.version), crd };
}

export type FindBundle = (delivery: Delivery) => Promise<Bundle | undefined>;

/** Finds deliveries' files, and fetches each stored bundle once. */
export function bundleFinder({ storedBundle }: Fleet): FindBundle {
  const fetched = new Map<string, Bundle | undefined>();
  return async ({ bundle, rendered }) => {
    if (rendered || bundle === undefined) return rendered?.bundle;
    if (!fetched.has(bundle)) fetched.set(bundle, await storedBundle?.(bundle));
    return fetched.get(bundle);
  };
}
