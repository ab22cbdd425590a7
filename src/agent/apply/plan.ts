/** Decides what a transaction writes, and which actions it and its revert run. */
import type { Bundle } from '../../api/bundle.ts';
import type { Action, Handling } from '../../api/kinds/handling.ts';
import type { StreamEntry } from '../../api/kinds/node-config-state.ts';
import { applies } from '../../api/when.ts';
import { actionStep } from '../actions/kinds.ts';
import { refuseHandling } from '../actions/permissions.ts';
import type { LocalStream } from '../stream/local-stream.ts';
import { dueActions, isObserving, ranBefore, type StreamState, type Transaction } from '../stream/state.ts';

export type ApplyPlan = Pick<
  Transaction,
  'bundle' | 'handling' | 'restores' | 'attempt' | 'undo' | 'untouched'
>;

type PlanOptions = Pick<StreamEntry, 'keep' | 'undo'> & Pick<Transaction, 'untouched'>;

/**
 * A rollback to no bundle, or to one that only observes, would leave the failed release's files in use. So it puts
 * back what the node had before, and runs actions if that release did.
 */
function planRollback(state: StreamState, bundle: Bundle | undefined): ApplyPlan | undefined {
  const { loaded, reverted } = state;
  const tx = state.tx ?? reverted;
  const handling = (tx ?? loaded?.bundle)?.handling;
  if (!handling || isObserving(handling) || (bundle && !isObserving(bundle.handling))) return undefined;
  const {
    found = {},
    disturbed = true,
    quiet,
  }: Partial<Transaction> = (tx?.found ? tx : loaded?.first) ?? {};
  const acted = disturbed || state.tx?.disturbed || reverted;
  const reboots = handling.onChange?.filter(({ reboot }) => reboot) ?? [];
  const actions = found.version ? handling.onChange : withOthers(removalActions(handling) ?? [], reboots);
  return {
    bundle,
    handling: { onChange: acted ? actions : undefined, drain: quiet ? undefined : handling.drain },
    restores: { version: bundle ?? found.version, placed: found.placed ?? [] },
  };
}

/**
 * The bundle's handling, with the actions that are owed beside its own. In a rollback, those are the ones that gave
 * the bad files to other programs. On a return to the loaded bundle, they are the ones that failed in its revert.
 * A rollback also drains if the release that it takes back would.
 */
function handlingFor(
  state: StreamState,
  { name, handling }: Bundle,
  { undo, untouched }: PlanOptions,
): Handling {
  const { loaded, tx, unfinished } = state;
  const returning = name === loaded?.bundle.name;
  const left = undo ? [tx?.disturbed ? tx.handling : undefined, loaded?.bundle.handling] : [];
  const enforced = left.flatMap((each) => (each && !isObserving(each) ? each : []));
  const others = enforced.map((each) => dueActions({ handling: each, untouched }));
  const owed = [...others, (returning && unfinished?.owed) || []].filter((list) => list.length > 0);
  const onChange = owed.reduce(withOthers, dueActions({ handling, untouched }));
  const drain = [handling, ...enforced].find(
    (each) => each.drain && applies(each.drain, untouched?.apply),
  )?.drain;
  return { ...handling, ...(owed.length > 0 && { onChange }), ...(drain && { drain }) };
}

/** Gives nothing for a removal that must leave the files: the policy is `Keep`, or was lost with a damaged state. */
export function planApply(
  state: StreamState,
  bundle: Bundle | undefined,
  options: PlanOptions,
): ApplyPlan | undefined {
  const { keep, undo } = options;
  const undone = undo && planRollback(state, bundle);
  if (undone) return undone;
  if (bundle) return { bundle, handling: handlingFor(state, bundle, options) };
  const handling = state.loaded?.bundle.handling;
  if (keep || !handling || handling.deletionPolicy === 'Keep') return undefined;
  const { onRemove, mode, drain } = handling;
  return { handling: { onChange: removalActions(handling), onRemove, mode, drain } };
}

/** Equal for two actions that reach the same program. */
function subjectOf(action: Action): string {
  const { needs, identity } = actionStep(action);
  return JSON.stringify([needs.kind, identity]);
}

/**
 * `actions`, and then those of `more` that reach another program. One with a `when` prepares for what follows it, as by
 * deleting a state file before a restart, so it stays ahead of that. A reboot stays last.
 */
function withOthers(actions: readonly Action[], more: readonly Action[]): Action[] {
  const reached = new Set(actions.map(subjectOf));
  const merged = [...actions];
  for (const [i, action] of more.entries()) {
    if (reached.has(subjectOf(action))) continue;
    const following = new Set(action.when ? more.slice(i + 1).map(subjectOf) : []);
    const at = merged.findIndex(
      (other) => other.reboot ?? (reached.has(subjectOf(other)) && following.has(subjectOf(other))),
    );
    merged.splice(at < 0 ? merged.length : at, 0, action);
  }
  return merged;
}

/** What runs when a stream's last files go. */
function removalActions({ onRemove, onChange }: Handling): Action[] | undefined {
  return onRemove ?? onChange;
}

/** The actions that make the programs load the previous files again. `revertActions` explains their order. */
function loadingActions(stream: LocalStream, tx: Transaction): Action[] {
  const { bundle, handling, owed, found, untouched } = tx;
  const due = (actions: readonly Action[] = []): Action[] =>
    actions.filter((action) => !action.reboot && applies(action, untouched?.revert));
  const [onChange, onRemove] = [due(handling.onChange), handling.onRemove && due(handling.onRemove)];
  const loaded = stream.state.loaded?.bundle.handling;
  const proven = loaded && !isObserving(loaded) ? due(loaded.onChange) : [];
  // A reverted removal brings the files back, so `onRemove` doesn't run again.
  if (!bundle && onRemove) return found ? [] : proven;
  if (onRemove && found && !found.version) return onRemove;
  if (proven.length === 0 || refuseHandling({ onChange: proven }, stream.context.grants)) return onChange;
  const started = onChange.length - due(owed).length + (owed[0]?.systemd ? 1 : 0);
  return withOthers(proven, onChange.slice(0, started));
}

/**
 * The actions of a revert. The loaded bundle's come first: they are known to work, and the new ones may be the fault.
 * Then come the new ones that may have left another program with the bad files: those that passed, and a failed
 * restart, whose unit is down. Last, the units that the transaction stopped are started again, and a
 * transaction that may reboot has one more reboot, which reboot.ts skips unless the node has booted on the new files.
 */
export function revertActions(stream: LocalStream, tx: Transaction): Action[] {
  const restarts = (tx.retired ?? [])
    .filter((unit) => ranBefore(tx, unit))
    .map((unit) => ({ systemd: { unit } }));
  const reboot = tx.handling.onChange?.find(({ reboot }) => reboot) ?? { reboot: {} };
  return [...withOthers(loadingActions(stream, tx), restarts), ...(tx.bootId === undefined ? [] : [reboot])];
}
