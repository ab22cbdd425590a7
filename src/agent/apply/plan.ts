/** Chooses what a move writes, and how it is handled. */
import type { Bundle } from '../../api/bundle.ts';
import type { Handling } from '../../api/kinds/handling.ts';
import type { StreamEntry } from '../../api/kinds/node-config-state.ts';
import { removalActions, withOthers } from './revert-actions.ts';
import { isObserving, type Move, type StreamState } from '../stream/state.ts';

export type Course = Pick<Move, 'bundle' | 'handling' | 'restores'>;

/**
 * A rollback to no bundle, or to one that only observes, would leave the failed release's files in use. So it puts
 * back what the node had before, and runs actions if that release did.
 */
function undoing(state: StreamState, bundle: Bundle | undefined): Course | undefined {
  const { loaded, reverted } = state;
  const move = state.move ?? reverted;
  const handling = (move ?? loaded?.bundle)?.handling;
  if (!handling || isObserving(handling) || (bundle && !isObserving(bundle.handling))) return undefined;
  const { found = {}, disturbed = true }: Partial<Move> = (move?.found ? move : loaded?.first) ?? {};
  const acted = disturbed || state.move?.disturbed || reverted;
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
function handlingFor(
  { loaded, move, unfinished }: StreamState,
  { name, handling }: Bundle,
  undo?: boolean,
): Handling {
  const returning = name === loaded?.bundle.name;
  const left = undo ? [move?.disturbed ? move.handling : undefined, loaded?.bundle.handling] : [];
  const others = left.map((each) => (each && !isObserving(each) ? (each.onChange ?? []) : []));
  const onChange = [...others, (returning && unfinished?.owed) || []].reduce(
    withOthers,
    handling.onChange ?? [],
  );
  return onChange.length > 0 ? { ...handling, onChange } : handling;
}

/** Gives nothing when the files are to stay: by `Keep`, or because the agent can't tell that it isn't `Keep`. */
export function courseOf(
  state: StreamState,
  bundle: Bundle | undefined,
  { keep, undo }: Pick<StreamEntry, 'keep' | 'undo'>,
): Course | undefined {
  const undone = undo && undoing(state, bundle);
  if (undone) return undone;
  if (bundle) return { bundle, handling: handlingFor(state, bundle, undo) };
  const handling = state.loaded?.bundle.handling;
  if (keep || !handling || handling.deletionPolicy === 'Keep') return undefined;
  return {
    handling: { onChange: removalActions(handling), onRemove: handling.onRemove, mode: handling.mode },
  };
}
