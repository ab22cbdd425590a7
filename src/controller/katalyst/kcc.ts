/** Writes each KatalystCustomConfig's status, and keeps it while targets of its type exist. */
import { AGGREGATE_LABEL, KCC_FINALIZER } from '../../api/names.ts';
import { keyOf, type Condition } from '../../api/object.ts';
import { inScope } from '../../desired/scope.ts';
import { isForbidden } from '../../kube/errors.ts';
import type { StreamPlan } from '../../plan/types.ts';
import { FILE_SET_TYPE, type KccVerdict } from '../../resolve/kccs.ts';
import type { Context } from '../context.ts';
import { allOf, setFinalizers, writeStatus } from '../status/object-writes.ts';
import { whyStale } from '../watch/caches.ts';
import type { TypeWatches } from '../watch/target-types.ts';

export interface KccWork {
  context: Context;
  types: TypeWatches;
  /** The plans of a type's streams, once all of them have one. */
  plansOf: (type: string) => StreamPlan[] | undefined;
  /** How the API server refused a write to a target, by type. */
  forbidden: ReadonlyMap<string, string>;
}

function problemOf(
  { kcc, problem }: KccVerdict,
  type: string,
  { types, forbidden }: KccWork,
): KccVerdict['problem'] {
  if (kcc.metadata.deletionTimestamp) {
    const left = types.targetsOf(type).length;
    return {
      reason: 'Terminating',
      message: `it stays until the targets of ${type} are deleted: ${left} left`,
    };
  }
  const { error } = types.targetCache(type) ?? {};
  const refusal = isForbidden(error) ? error?.message : forbidden.get(type);
  if (problem || refusal === undefined) return problem;
  const message =
    `the controller needs get, list, watch, patch and delete on ${type}, and patch on its status: ` +
    `grant them in a ClusterRole labelled ${AGGREGATE_LABEL}=true (${refusal})`;
  return { reason: 'TargetTypeForbidden', message };
}

async function reconcileKcc(
  verdict: KccVerdict,
  inCharge: boolean,
  type: string,
  work: KccWork,
): Promise<void> {
  const { context, types } = work;
  const cache = context.caches.kccs;
  const key = keyOf(verdict.kcc.metadata);
  const known = types.whyUnknown(type) === undefined;
  const problem = problemOf(verdict, type, work);
  // NodeFileSets serve as well without a KCC.
  const guards = inCharge && type !== FILE_SET_TYPE;
  // A list that is forbidden may never come, and without its KCC the stream is only held.
  const listing = !known && !isForbidden(types.targetCache(type)?.error);
  const needed = guards && (listing || types.targetsOf(type).length > 0);
  await setFinalizers(cache, verdict.kcc, [KCC_FINALIZER], !verdict.kcc.metadata.deletionTimestamp || needed);

  const kcc = cache.get(key);
  const plans = known ? work.plansOf(type) : undefined;
  if (!kcc || kcc.spec !== verdict.kcc.spec || (!plans && !problem)) return;
  const invalid = plans?.flatMap(({ targets }) =>
    targets.filter((one) => one.invalidity && !one.deleted).map(({ ref }) => keyOf(ref)),
  );
  const list = invalid?.sort() ?? kcc.status?.invalidTargetConfigList;
  const valid: Condition = {
    type: 'Valid',
    status: problem ? 'False' : 'True',
    reason: 'Normal',
    ...problem,
  };
  const status = {
    observedGeneration: kcc.metadata.generation,
    invalidTargetConfigList: list?.length ? list : undefined,
    conditions: [valid],
  };
  await writeStatus(context, cache, kcc, status);
}

export async function reconcileKccs(work: KccWork): Promise<void> {
  const { context, types } = work;
  const { kccs } = context.caches;
  const outside = [...kccs.values()].filter(({ metadata }) => !inScope(context.options, metadata));
  const decidable = [...types.verdicts].filter(([type]) => {
    const crds = types.crdCache(type);
    return crds && whyStale(crds) === undefined;
  });
  await allOf([
    ...decidable.flatMap(([type, verdicts]) =>
      verdicts.map((verdict, i) => reconcileKcc(verdict, i === 0, type, work)),
    ),
    ...outside.map((kcc) => setFinalizers(kccs, kcc, [KCC_FINALIZER], false)),
  ]);
}
