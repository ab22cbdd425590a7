/** Chooses the actions that make programs let go of bad files. */
import type { Action, Handling } from '../../api/kinds/handling.ts';
import { fullName } from '../actions/systemd.ts';
import type { LocalStream } from '../stream/local-stream.ts';
import { refuseHandling } from '../actions/permissions.ts';
import { isObserving, type Move } from '../stream/state.ts';

/** Equal for two actions that reach the same program. */
function subjectOf({ systemd, signal, http, exec }: Action): string {
  const unit = systemd && fullName(systemd.unit);
  return JSON.stringify([unit, signal?.pidFile, signal?.process, http?.port, exec?.command]);
}

/** `actions`, and then those of `more` that reach another program. */
export function withOthers(actions: readonly Action[], more: readonly Action[]): Action[] {
  const reached = new Set(actions.map(subjectOf));
  return [...actions, ...more.filter((action) => !reached.has(subjectOf(action)))];
}

/** What runs when a stream's last files go. */
export function removalActions({ onRemove, onChange }: Handling): Action[] | undefined {
  return onRemove ?? onChange;
}

function loadingActions(stream: LocalStream, { bundle, handling, owed, found }: Move): Action[] {
  const { onChange = [], onRemove } = handling;
  const loaded = stream.state.loaded?.bundle.handling;
  const proven = loaded && !isObserving(loaded) ? (loaded.onChange ?? []) : [];
  // `onRemove` isn't for files that come back.
  if (!bundle && onRemove) return found ? [] : proven;
  if (onRemove && found && !found.version) return onRemove;
  if (proven.length === 0 || refuseHandling({ onChange: proven }, stream.context.grants)) return onChange;
  return withOthers(proven, onChange.slice(0, onChange.length - owed.length + (owed[0]?.systemd ? 1 : 0)));
}

/**
 * The loaded bundle's actions are known to work, and the failed one's may be the very fault. But one of those that
 * passed may have given the bad files to a program that the loaded bundle doesn't know, and a unit whose restart
 * failed is down until it is started again. So is one that the move stopped.
 */
export function revertActions(stream: LocalStream, move: Move): Action[] {
  const stopped = (move.units ?? []).filter(
    ({ unit, instance }) => instance !== undefined && move.retired?.includes(unit),
  );
  return withOthers(
    loadingActions(stream, move),
    stopped.map(({ unit }) => ({ systemd: { unit } })),
  );
}
