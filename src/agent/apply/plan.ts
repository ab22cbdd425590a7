/** Decides what a transaction writes, and which actions it and its revert run. */
import type { Bundle } from '../../api/bundle.ts';
import type { Action, Handling } from '../../api/kinds/handling.ts';
import type { StreamEntry } from '../../api/kinds/node-config-state.ts';
import { actionStep } from '../actions/kinds.ts';
import { refuseHandling } from '../actions/permissions.ts';
import type { LocalStream } from '../stream/local-stream.ts';
import { isObserving, ranBefore, type StreamState, type Transaction } from '../stream/state.ts';

export type ApplyPlan = Pick<Transaction, 'bundle' | 'handling' | 'restores' | 'attempt' | 'undo'>;

/**
 * A rollback to no bundle, or to one that only observes, would leave the failed release's files in use. So it puts
 * back what the node had before, and runs actions if that release did.
 */
function planRollback(state: StreamState, bundle: Bundle | undefined): ApplyPlan | undefined {
  const { loaded, reverted } = state;
  const tx = state.tx ?? reverted;
  const handling = (tx ?? loaded?.bundle)?.handling;
  if (!handling || isObserving(handling) || (bundle && !isObserving(bundle.handling))) return undefined;
  const { found = {}, disturbed = true }: Partial<Transaction> = (tx?.found ? tx : loaded?.first) ?? {};
  const acted = disturbed || state.tx?.disturbed || reverted;
  const actions = found.version ? handling.onChange : removalActions(handling);
  return {
    bundle,
    handling: { onChange: acted ? actions : undefined },
    restores: { version: bundle ?? found.version, placed: found.placed ?? [] },
  };
}

/**
 * The bundle's handling, with the actions that are owed beside its own. In a rollback, those are the ones that gave
 * the bad files to other programs. On a return to the loaded bundle, they are the ones that failed in its revert.
 */
function handlingFor(state: StreamState, { name, handling }: Bundle, undo?: boolean): Handling {
  const { loaded, tx, unfinished } = state;
  const returning = name === loaded?.bundle.name;
  const left = undo ? [tx?.disturbed ? tx.handling : undefined, loaded?.bundle.handling] : [];
  const others = left.map((each) => (each && !isObserving(each) ? (each.onChange ?? []) : []));
  const lists = [...others, (returning && unfinished?.owed) || []];
  const onChange = lists.reduce(withOthers, handling.onChange ?? []);
  return onChange.length > 0 ? { ...handling, onChange } : handling;
}

/** Gives nothing for a removal that must leave the files: the policy is `Keep`, or was lost with a damaged state. */
export function planApply(
  state: StreamState,
  bundle: Bundle | undefined,
  { keep, undo }: Pick<StreamEntry, 'keep' | 'undo'>,
): ApplyPlan | undefined {
  const undone = undo && planRollback(state, bundle);
  if (undone) return undone;
  if (bundle) return { bundle, handling: handlingFor(state, bundle, undo) };
  const handling = state.loaded?.bundle.handling;
  if (keep || !handling || handling.deletionPolicy === 'Keep') return undefined;
  const { onRemove, mode } = handling;
  return { handling: { onChange: removalActions(handling), onRemove, mode } };
}

/** Equal for two actions that reach the same program. */
function subjectOf(action: Action): string {
  const { needs, identity } = actionStep(action);
  return JSON.stringify([needs.kind, identity]);
}

/** `actions`, and then those of `more` that reach another program. */
function withOthers(actions: readonly Action[], more: readonly Action[]): Action[] {
  const reached = new Set(actions.map(subjectOf));
  return [...actions, ...more.filter((action) => !reached.has(subjectOf(action)))];
}

/** What runs when a stream's last files go. */
function removalActions({ onRemove, onChange }: Handling): Action[] | undefined {
  return onRemove ?? onChange;
}

function loadingActions(stream: LocalStream, { bundle, handling, owed, found }: Transaction): Action[] {
  const { onChange = [], onRemove } = handling;
  const loaded = stream.state.loaded?.bundle.handling;
  const proven = loaded && !isObserving(loaded) ? (loaded.onChange ?? []) : [];
  // A reverted removal brings the files back, so `onRemove` doesn't run again.
  if (!bundle && onRemove) return found ? [] : proven;
  if (onRemove && found && !found.version) return onRemove;
  if (proven.length === 0 || refuseHandling({ onChange: proven }, stream.context.grants)) return onChange;
  return withOthers(proven, onChange.slice(0, onChange.length - owed.length + (owed[0]?.systemd ? 1 : 0)));
}

/**
 * The actions of a revert. The loaded bundle's come first: they are known to work, and the new ones may be the fault.
 * Then come the new ones that may have left another program with the bad files: those that passed, and a failed
 * restart, whose unit is down. Last, the units that the transaction stopped are started again.
 */
export function revertActions(stream: LocalStream, tx: Transaction): Action[] {
  const restarts = (tx.retired ?? [])
    .filter((unit) => ranBefore(tx, unit))
    .map((unit) => ({ systemd: { unit } }));
  return withOthers(loadingActions(stream, tx), restarts);
}
