/** Which change wakes which reconciler. */
import { jsonEqual } from '../../api/json.ts';
import { entryOf, isRebooting, reportOf, type NodeConfigState } from '../../api/kinds/node-config-state.ts';
import type { TargetObject } from '../../api/kinds/target.ts';
import { PIN_ANNOTATION, RESTART_ANNOTATIONS, RETRY_ANNOTATION } from '../../api/names.ts';
import type { KubeObject } from '../../api/object.ts';
import { decodeRecord } from '../../desired/releases/record.ts';
import { storedStream, streamOfTarget, typeNameOf } from '../../desired/stream-input.ts';
import type { WorkQueue } from '../../kube/work-queue.ts';
import { isForStream } from '../../render/policies/select.ts';
import { hashedSpec } from '../../resolve/katalyst-status.ts';
import { FILE_SET_TYPE, targetTypeOf, typeName } from '../../resolve/kccs.ts';
import type { Streams } from '../deliver/streams.ts';
import type { Statuses } from '../status/statuses.ts';
import type { Caches } from './caches.ts';
import type { SourceWatches } from './sources.ts';
import type { TypeListener, TypeWatches } from './target-types.ts';

export interface Parts {
  caches: Caches;
  types: TypeWatches;
  sources: SourceWatches;
  streams: Streams;
  statuses: Statuses;
  stateQueue: WorkQueue;
  cncQueue: WorkQueue;
}

type Specced = KubeObject & { spec?: unknown };

/** Whether a plan could come out differently. Our own writes of status, finalizers and the hash are no edit. */
function isEdit(previous: Specced | undefined, next: Specced | undefined): boolean {
  const gist = ({ metadata: { uid, labels, annotations, deletionTimestamp } }: Specced): unknown => [
    [uid, labels, deletionTimestamp],
    [annotations?.[PIN_ANNOTATION], annotations?.[RETRY_ANNOTATION]],
    Object.values(RESTART_ANNOTATIONS).map((key) => annotations?.[key]),
  ];
  return !previous || !next || previous.spec !== next.spec || !jsonEqual(gist(previous), gist(next));
}

function isTargetEdit(previous: TargetObject | undefined, next: TargetObject | undefined): boolean {
  if (!previous || !next || isEdit(previous, next)) return true;
  return !jsonEqual(hashedSpec(previous), hashedSpec(next));
}

function onType({ streams, statuses }: Parts, type: string): void {
  const known = streams.names.filter((name) => typeNameOf(name) === type);
  for (const name of type === FILE_SET_TYPE ? known : [type]) streams.edited(name);
  statuses.kccs();
}

export function typeListener(parts: () => Parts): TypeListener {
  return {
    onType: (type) => onType(parts(), type),
    onTarget(type, previous, next) {
      const { streams, statuses } = parts();
      for (const name of new Set(
        [previous, next].flatMap((target) => (target ? streamOfTarget(type, target) : [])),
      )) {
        if (isTargetEdit(previous, next)) streams.edited(name, !previous && !next?.spec?.ephemeralSelector);
        else statuses.stream(name);
      }
    },
  };
}

/** The streams in which the node stands otherwise than before. */
function affectedStreams(previous: NodeConfigState | undefined, next: NodeConfigState | undefined): string[] {
  const names = new Set<string>();
  for (const state of [previous, next]) {
    for (const { name } of state?.spec?.streams ?? []) names.add(name);
    for (const { name } of state?.status?.streams ?? []) names.add(name);
  }
  const heard = previous?.status?.observedGeneration !== next?.status?.observedGeneration;
  // One stream's reboot stops the clocks of all that watch the node.
  const reboots = isRebooting(previous) !== isRebooting(next);
  return [...names].filter(
    (name) =>
      entryOf(previous, name) !== entryOf(next, name) ||
      reportOf(previous, name) !== reportOf(next, name) ||
      (reboots && entryOf(next, name)?.watch !== undefined) ||
      (heard && entryOf(next, name)?.missed !== undefined),
  );
}

function watchNodes({ caches, streams, stateQueue, cncQueue }: Parts): void {
  const pokeAll = (): void => streams.names.forEach((name) => streams.poke(name));
  caches.nodes.subscribe((name, previous, next) => {
    if (previous?.uid !== next?.uid) stateQueue.add(name);
    if (previous?.uid !== next?.uid || previous?.facts !== next?.facts) cncQueue.add(name);
    pokeAll();
  });
  caches.states.subscribe((name, previous, next) => {
    const replaced = previous?.metadata.uid !== next?.metadata.uid;
    if (replaced) stateQueue.add(name);
    const [was, is] = [previous?.status, next?.status];
    if (replaced || !jsonEqual(was?.agent, is?.agent) || was?.publicKey !== is?.publicKey) pokeAll();
    const affected = affectedStreams(previous, next);
    for (const stream of affected) streams.poke(stream);
    if (affected.length > 0) streams.pokeWaiting();
  });
  caches.cncs.subscribe((name) => cncQueue.add(name));
}

function watchDefinitions(parts: Parts): void {
  const { caches, types, sources, streams, statuses, cncQueue } = parts;
  caches.configStreams.subscribe((name, previous, next) => {
    if (!isEdit(previous, next)) return statuses.stream(name);
    sources.sync();
    streams.edited(name);
    // This may have closed or opened a cycle.
    for (const { metadata, spec } of caches.configStreams.values())
      if (spec?.dependsOn) streams.poke(metadata.name);
  });
  caches.disruptionBudgets.subscribe((_, previous, next) => {
    if (isEdit(previous, next)) for (const name of streams.names) streams.edited(name);
  });
  caches.policies.subscribe((_, previous, next) => {
    const isFor = (name: string): boolean => [previous, next].some((one) => one && isForStream(one, name));
    if (isEdit(previous, next)) for (const name of streams.names.filter(isFor)) streams.edited(name);
    statuses.policies();
  });
  // A stream that is mounted in pods gets no secret.
  caches.bindings.subscribe((_, previous, next) => {
    const [was, is] = [previous?.status, next?.status];
    const hasSameMount = jsonEqual(was?.boundKind, is?.boundKind) && was?.boundStream === is?.boundStream;
    if (!isEdit(previous, next) && hasSameMount) return;
    const named = [previous, next].flatMap((one) => [one?.spec.binding.stream, one?.status?.boundStream]);
    for (const name of streams.names) if (named.includes(name)) streams.poke(name);
  });
  caches.kccs.subscribe((_, previous, next) => {
    if (!isEdit(previous, next)) return statuses.kccs();
    types.sync();
    for (const kcc of [previous, next]) if (kcc) onType(parts, typeName(targetTypeOf(kcc)));
    if (!previous || !next) for (const node of caches.nodes.keys()) cncQueue.add(node);
  });
}

function watchStore({ caches, types, streams }: Parts): void {
  const onStored = (_: string, previous: KubeObject | undefined, next: KubeObject | undefined): void => {
    const stream = [next, previous].flatMap((object) => (object && storedStream(object)) ?? [])[0];
    if (stream !== undefined) streams.poke(stream);
  };
  // A record keeps its target's type watched. That can change only with a type's first record, or with a deletion.
  caches.records.subscribe((_, previous, next) => {
    const record = next && !previous ? decodeRecord(next) : undefined;
    if (!next || (record?.ok && !types.targetCache(typeName(record.value.type)))) types.sync();
  });
  for (const cache of [caches.records, caches.revisions, caches.bundles, caches.secretIndexes])
    cache?.subscribe(onStored);
}

export function connectTriggers(parts: Parts): void {
  const { caches, streams, statuses, stateQueue, cncQueue } = parts;
  watchNodes(parts);
  watchDefinitions(parts);
  watchStore(parts);
  // Whatever was put off for want of a cache is taken up again.
  caches.onState = () => {
    if (caches.problem !== undefined) return;
    streams.names.forEach((name) => streams.poke(name));
    statuses.kccs();
    statuses.policies();
    for (const name of [...caches.nodes.keys(), ...caches.states.keys()]) stateQueue.add(name);
    for (const name of [...caches.nodes.keys(), ...caches.cncs.keys()]) cncQueue.add(name);
  };
}
