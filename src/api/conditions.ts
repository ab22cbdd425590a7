import { abridge } from './limits.ts';
import { timestamp, type Condition } from './object.ts';

/** How an object stands, from which `Ready`, `Reconciling` and `Stalled` follow as kstatus defines them. */
export interface Readiness {
  state: 'ready' | 'reconciling' | 'stalled';
  reason: string;
  message: string;
}

const KSTATUS_TYPES = ['Ready', 'Reconciling', 'Stalled'];

/** `Ready`, and `Reconciling` or `Stalled` while that holds: kstatus wants those two absent otherwise. */
export function readinessConditions({ state, reason, message }: Readiness): Condition[] {
  const ready: Condition = { type: 'Ready', status: state === 'ready' ? 'True' : 'False', reason, message };
  if (state === 'ready') return [ready];
  return [ready, { type: state === 'stalled' ? 'Stalled' : 'Reconciling', status: 'True', reason, message }];
}

/** Puts `wanted` in place of our conditions. Transition times and other writers' conditions are kept. */
export function mergeConditions(
  existing: readonly Condition[] | undefined,
  wanted: readonly Condition[],
  now: number,
): Condition[] {
  const ours = new Set([...KSTATUS_TYPES, ...wanted.map(({ type }) => type)]);
  const merged = wanted.map((condition) => {
    const before = existing?.find(
      ({ type, status }) => type === condition.type && status === condition.status,
    );
    const lastTransitionTime = before?.lastTransitionTime ?? timestamp(now);
    return { ...condition, message: abridge(condition.message ?? ''), lastTransitionTime };
  });
  return [...merged, ...(existing ?? []).filter(({ type }) => !ours.has(type))];
}
