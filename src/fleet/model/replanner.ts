/** Plans one reading of a fleet after another, and leaves alone the streams that nothing has happened to. */
import { jsonEqual } from '../../api/json.ts';
import { entryOf, reportOf, type NodeConfigState } from '../../api/kinds/node-config-state.ts';
import { byIdentity } from '../../api/maps.ts';
import * as names from '../../api/names.ts';
import { fleetNodeOf } from '../../api/node.ts';
import { isKind, type KubeObject } from '../../api/object.ts';
import { Memo } from '../../desired/memo.ts';
import { dependenciesOf } from '../../desired/order-problems.ts';
import { storedStream, streamNames, streamOfTarget } from '../../desired/stream-input.ts';
import { planAll, prepare } from '../../plan/plan.ts';
import type { StreamPlan } from '../../plan/types.ts';
import { FILE_SET_TYPE } from '../../resolve/kccs.ts';
import { snapshotOfFleet, type Fleet, type FleetPlan } from './fleet.ts';

/** Stands for every stream. */
const ALL = Symbol('all');
type Concerned = string | typeof ALL;

const nodeOf = byIdentity(fleetNodeOf);

function concernedByState(before: NodeConfigState | undefined, after: NodeConfigState): Concerned[] {
  const shared = ({ metadata, spec, status }: NodeConfigState): unknown => [
    [metadata.uid, metadata.annotations],
    { ...spec, streams: null },
    status?.agent,
  ];
  if (!before || !jsonEqual(shared(before), shared(after))) return [ALL];
  const items = [before, after].flatMap(({ spec, status }) =>
    [spec?.streams ?? [], status?.streams ?? []].flat(),
  );
  return [...new Set(items.map(({ name }) => name))].filter(
    (name) =>
      // Any sign of life from the agent ends a missed move.
      entryOf(after, name)?.missed !== undefined ||
      !jsonEqual(entryOf(before, name), entryOf(after, name)) ||
      !jsonEqual(reportOf(before, name), reportOf(after, name)),
  );
}

/** Only the kinds that are written all through a rollout are told apart. */
function concernedByObject(object: KubeObject): Concerned {
  if (isKind(object, names.NODE_FILE_SETS)) return streamOfTarget(FILE_SET_TYPE, object);
  if (isKind(object, names.CONFIG_STREAMS)) return object.metadata.name;
  return (object.metadata.labels?.[names.TYPE_LABEL] && storedStream(object)) || ALL;
}

/** An object that hasn't changed is the very same object in the next reading. */
function concernedBy(before: ReadonlySet<KubeObject>, after: ReadonlySet<KubeObject>): Set<Concerned> {
  const concerned = new Set<Concerned>();
  const states = new Map<string, NodeConfigState>();
  for (const gone of before) {
    if (after.has(gone)) continue;
    if (isKind(gone, names.NODE_CONFIG_STATES)) states.set(gone.metadata.name, gone);
    else concerned.add(concernedByObject(gone));
  }
  for (const come of after) {
    if (before.has(come)) continue;
    if (isKind(come, names.NODE_CONFIG_STATES)) {
      for (const one of concernedByState(states.get(come.metadata.name), come)) concerned.add(one);
      states.delete(come.metadata.name);
    } else concerned.add(concernedByObject(come));
  }
  return states.size > 0 ? concerned.add(ALL) : concerned;
}

/** A limit may span streams, so one that has nodes on their way is planned whenever any other is. */
const isUnderWay = byIdentity(({ nodes }: StreamPlan) =>
  [...nodes.values()].some(
    ({ gate, move, phase }) => gate !== undefined || move !== undefined || phase === 'moving',
  ),
);

export class Replanner {
  #objects = new Set<KubeObject>();
  #streams = new Map<string, { memo: Memo; plan?: StreamPlan }>();
  #last?: FleetPlan;

  /** Says what `planFleet` would. A stream's plan that still holds is the same object, and so is the whole. */
  plan(fleet: Fleet, only?: string): FleetPlan {
    const objects = new Set(fleet.objects);
    const concerned = concernedBy(this.#objects, objects);
    for (const { name, wakeAt } of this.#last?.streams ?? []) if (wakeAt <= fleet.now) concerned.add(name);
    const isSame =
      objects.size === this.#objects.size && fleet.objects.every((one) => this.#objects.has(one));
    if (this.#last && isSame && concerned.size === 0) return this.#last;

    const snapshot = snapshotOfFleet(fleet, nodeOf);
    const wanted = streamNames(snapshot).filter((name) => (only ?? name) === name);
    const streams = new Map(wanted.map((name) => [name, this.#streams.get(name) ?? { memo: new Memo() }]));
    const due = [...streams]
      .filter(([name, { plan }]) => !plan || concerned.has(ALL) || concerned.has(name) || isUnderWay(plan))
      // The scheduler looks into the streams that these depend on, and would otherwise plan them with no memo.
      .flatMap(([name]) => [name, ...dependenciesOf(snapshot, name)]);
    const stale = [...streams].filter(([name]) => due.includes(name));
    const plans = planAll(stale.map(([name, { memo }]) => prepare(snapshot, name, fleet.now, memo)));
    stale.forEach(([, stream], i) => (stream.plan = plans[i]));
    [this.#objects, this.#streams] = [objects, streams];
    this.#last = { snapshot, streams: [...streams.values()].flatMap(({ plan }) => plan ?? []) };
    return this.#last;
  }
}
