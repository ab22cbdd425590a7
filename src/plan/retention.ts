/** Which records, revisions and bundles a stream still needs. */
import type { Assignment } from '../api/kinds/node-config-state.ts';
import { append } from '../api/maps.ts';
import { contextOfRelease, historyLimit } from '../desired/releases/log.ts';
import { recordWrites, type RecordWrites } from '../desired/releases/policy-history.ts';
import type { TargetRecord } from '../desired/releases/record.ts';
import type { StreamInput } from '../desired/stream-input.ts';
import { prunable, type Revision } from '../desired/targets/revisions.ts';
import type { TargetPlan } from '../desired/types.ts';
import type { NodePlan, StreamPlan } from './types.ts';

/**
 * The records of deleted targets whose files are still on nodes. The controller removes a node's files only if it has
 * the record of their target. A target that is deleted with its KCC or its CRD keeps no record, so its files stay.
 */
export function departedRecords(
  { records, leaving }: StreamInput,
  targets: readonly TargetPlan[],
  nodes: ReadonlyMap<string, NodePlan>,
  now: number,
): TargetRecord[] {
  const live = new Set(targets.filter(({ deleted }) => !deleted).map(({ uid }) => uid));
  const gone = [...records.values()].flatMap((record) =>
    record.ok && !live.has(record.value.uid) ? [record.value] : [],
  );
  if (leaving || gone.length === 0) return [];
  const present = new Set<string | undefined>();
  for (const plan of nodes.values()) {
    const { state } = plan;
    present.add(state.entry?.source?.uid);
    if (mayGoBack(plan)) present.add(state.entry?.previous?.source?.uid);
  }
  return gone
    .filter(({ uid }) => present.has(uid))
    .map((record) => ({ ...record, deletedAt: record.deletedAt ?? new Date(now).toISOString() }));
}

export function recordWritesOf({ targets, departed, input }: StreamPlan): RecordWrites {
  return recordWrites([...targets, ...departed.map((record) => ({ record }))], input);
}

/** Whether the node may yet need its earlier files: it is changing, watched or overridden, or its release can still halt. */
function mayGoBack({ state: { entry, progress }, watched, winner }: NodePlan): boolean {
  if (progress !== 'loaded' || watched || entry?.source?.ephemeral) return true;
  const { current, stable } = winner?.record ?? {};
  return entry?.slot !== undefined && (current?.id !== stable?.id || stable?.watched === true);
}

/** The versions of secrets that a release of the stream has, in a log too. Bundles may need more. */
export function secretVersionsOf({ targets, departed, input }: StreamPlan): string[] {
  const records = [...targets.flatMap(({ record }) => record ?? []), ...departed];
  const contexts = [
    ...targets.map(({ serving }) => serving?.current.context),
    ...records.flatMap(({ current, stable, formerStable }) =>
      [current, stable, formerStable].map((one) => one?.context),
    ),
    ...records.flatMap(
      (record) => record.log?.past.map(({ number }) => contextOfRelease(record, number, input)) ?? [],
    ),
  ];
  return contexts.flatMap((context) => Object.values(context?.secrets ?? {}).map(({ version }) => version));
}

export interface Retention {
  bundles: Set<string>;
  /** The revisions that nothing needs any more. */
  pruned: Revision[];
}

export function retentionOf({ input, targets, departed, nodes }: StreamPlan): Retention {
  const bundles = new Set<string>();
  const hashes = new Map<string, string[]>();
  const keep = ({ bundle, source }: Assignment = {}): void => {
    if (bundle) bundles.add(bundle);
    if (source && !hashes.get(source.uid)?.includes(source.configHash))
      append(hashes, source.uid, source.configHash);
  };
  for (const plan of nodes.values()) {
    const { state, move } = plan;
    keep(state.entry);
    keep(state.report);
    keep(move?.entry);
    if (mayGoBack(plan)) keep(state.entry?.previous);
  }

  const pruned = targets.flatMap(({ uid, record, revisions, serving }) => {
    if (!record || input.kccProblem) return [];
    const named = [record.lastValid, record.current, record.stable, serving?.current, serving?.formerStable];
    const inUse = new Set([...(hashes.get(uid) ?? []), ...named.flatMap((one) => one?.configHash ?? [])]);
    const limit = historyLimit(record, input);
    const logged = (record.log?.past ?? []).slice(0, limit).map(({ configHash }) => configHash);
    return prunable(revisions, inUse, limit).filter(({ configHash }) => !logged.includes(configHash));
  });
  const owners = new Set([...targets, ...departed].map(({ uid }) => uid));
  const ownerless = input.revisions.filter(
    ({ uid }) => !owners.has(uid) && input.records.get(uid)?.ok !== false,
  );
  return { bundles, pruned: [...pruned, ...ownerless] };
}
