/** Turns the changes of an object's conditions into Events and log lines. */
import { describeRef, refOf, type Condition, type KubeObject } from '../../api/object.ts';
import type { Context } from '../context.ts';

/** Reasons that a rollout passes through again and again. */
const ROUTINE = ['RollingOut', 'WaitingForAgents'];

const find = (conditions: readonly Condition[], type: string): Condition | undefined =>
  conditions.find((condition) => condition.type === type);

/** `Reconciling` and `Stalled` only repeat `Ready`, and so does `Ready` for an invalid target. */
function newsIn(before: readonly Condition[], after: readonly Condition[]): Condition[] {
  const [valid, ready] = [find(after, 'Valid'), find(after, 'Ready')];
  const underWay = find(before, 'Reconciling') && ROUTINE.includes(ready?.reason ?? '');
  const news: Condition[] = [];
  if (valid && valid.reason !== (find(before, 'Valid')?.reason ?? 'Normal')) news.push(valid);
  if (ready && ready.reason !== find(before, 'Ready')?.reason && valid?.status !== 'False' && !underWay)
    news.push(ready);
  return news;
}

export function announce(
  { events, log }: Context,
  object: KubeObject,
  before: readonly Condition[],
  after: readonly Condition[],
): void {
  for (const { type, status, reason = type, message } of newsIn(before, after)) {
    const warning =
      reason === 'NoMatch' ||
      (status !== 'True' && (type === 'Valid' || find(after, 'Stalled') !== undefined));
    events.record(object, warning ? 'Warning' : 'Normal', reason, message || `${type} is ${status}`);
    // A message may quote a config or a command's output, which logs never hold.
    log[warning ? 'warn' : 'info']({ object: describeRef(refOf(object)), reason }, `${type} is ${status}`);
  }
}
