/** Keeps a node's last changes to a fixed number, since each of them weighs on every write of its NodeConfigState. */
import { jsonEqual } from '../../api/json.ts';
import type { PastChange } from '../../api/kinds/node-config-state.ts';

export const MAX_CHANGES = 12;
/** So many of the latest failures outlast the changes that came after them. */
const KEPT_FAILURES = 4;

/** A write whose answer was lost may have stored some of `news` already. */
export function withChanges(history: readonly PastChange[], news: readonly PastChange[]): PastChange[] {
  const all = [...history, ...news.filter((change) => !history.some((one) => jsonEqual(one, change)))];
  const failures = all.filter(({ reason }) => reason !== undefined).slice(-KEPT_FAILURES);
  const others = all.filter((change) => !failures.includes(change)).slice(failures.length - MAX_CHANGES);
  return all.filter((change) => failures.includes(change) || others.includes(change));
}
