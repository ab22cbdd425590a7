/**
 * A node that the controller sends back is planned like one that reverted by itself: its entry goes on naming the
 * change that failed. But an agent does what its entry names, so the stored entry names the way back, and keeps the
 * change in `sentBack.from`. These two functions turn one form into the other.
 */
import type { StreamEntry } from '../api/kinds/node-config-state.ts';

export function asPlanned(stored: StreamEntry): StreamEntry {
  const { name, slot, previous, watch, sentBack } = stored;
  return sentBack ? { name, ...sentBack.from, slot, previous, watch, sentBack } : stored;
}

export function asStored(planned: StreamEntry): StreamEntry {
  const { name, slot, previous, watch, sentBack, hash, bundle, attempt, source, release } = planned;
  if (!sentBack) return planned;
  const back = previous?.bundle
    ? { ...previous, attempt: Math.max(previous.attempt ?? 1, attempt ?? 1) }
    : { remove: true, attempt: 1 };
  const from = { hash, bundle, attempt, source, release };
  return { name, ...back, undo: true, slot, previous, watch, sentBack: { ...sentBack, from } };
}
