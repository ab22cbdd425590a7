/** Guards a move against the agent's own absence: sets the rescue, and finds out what happened meanwhile. */
import { dirname, join } from 'node:path';
import type { Action } from '../../api/kinds/handling.ts';
import { listExamples } from '../../api/limits.ts';
import { messageOf } from '../../api/result.ts';
import { healthPlan } from '../actions/health.ts';
import { timeoutOf } from '../actions/runner.ts';
import { fullName, probeUnit } from '../actions/systemd.ts';
import { entryAt } from '../disk/durable.ts';
import type { LocalStream } from '../stream/local-stream.ts';
import { refuseHandling } from '../actions/permissions.ts';
import { locate } from '../files/locate.ts';
import { runsInRescue, type WayBack } from '../rescue/plan.ts';
import { layoutOf, ranBefore, UNKNOWN_HASH, type Move } from '../stream/state.ts';
import { alters, changesOf, isSameContent, previousLayout } from './changes.ts';
import { occasionOf } from './occasion.ts';
import { revertActions } from './revert-actions.ts';
import {
  losingTheirFiles,
  retiring,
  rewritesUnits,
  sparing,
  systemctlOf,
  unenabling,
  unitsIn,
} from './units.ts';

/** The longest that these actions and the move's probe may take. */
export function timeFor(move: Move, actions: readonly Action[]): number {
  const plan = move.step === 'revert' ? undefined : healthPlan(move.handling, true);
  return actions.reduce(
    (sum, action) => sum + timeoutOf(action),
    plan ? plan.timeoutMs + plan.stableForMs : 0,
  );
}

/** Whether the move may take down what the agent runs on. */
function needsRescue({ owed, disturbed, handling, retired = [] }: Move): boolean {
  return unitsIn(disturbed ? handling.onChange : owed).length > 0 || retired.length > 0;
}

/** The folders that a write to the path will make, the deepest first. */
function missingFolders(stream: LocalStream, path: string): string[] {
  const folder = dirname(path);
  const exists = folder === '/' || entryAt(stream.host.onHost(folder))?.isDirectory();
  return exists ? [] : [folder, ...missingFolders(stream, folder)];
}

async function wayBack(stream: LocalStream, move: Move): Promise<WayBack> {
  const { context, folder, name } = stream;
  // A move that this one replaces may have left files of its own.
  const replaces = move.disturbed && !move.written;
  const paths = changesOf(stream, move).flatMap(({ path, inPlace, previous, next, current }) => {
    const written = replaces && !isSameContent(current, next) ? [next, current] : [next];
    return [{ path, inPlace, previous, written, newFolders: missingFolders(stream, path) }];
  });
  const previous = previousLayout(stream, move).version;
  const written = [layoutOf(move).version, ...(replaces ? [folder.read()] : [])];
  const path = join(context.nodePlaces.config, name);

  const losing = await losingTheirFiles(stream, move, 'revert');
  const actions = sparing(losing, revertActions(stream, { ...move, owed: [] }))
    .filter((action) => !refuseHandling({ onChange: [action] }, context.grants))
    // Nothing will be there to see whether the unit is up, and only a restart works either way.
    .map((action): Action => {
      const { systemd } = action;
      return systemd && ranBefore(move, systemd.unit)
        ? { ...action, systemd: { ...systemd, action: 'restart' } }
        : action;
    });
  const reloads = actions.some(({ systemd }) => systemd?.daemonReload) || rewritesUnits(stream, move);
  const { variables } = occasionOf(stream, { ...move, step: 'revert' }, AbortSignal.abort());
  return {
    paths,
    folder: { path, previous, written: written.filter((version) => version?.hash !== previous?.hash) },
    before: retiring(losing),
    after: [...unenabling(move), ...(reloads ? [['daemon-reload']] : [])],
    actions,
    variables: new Map([...variables, ['KCC_DIR', path]]),
  };
}

/** Sets the rescue if the move needs one, and gives the reason if that fails. */
export async function setRescue(stream: LocalStream, move: Move): Promise<string | undefined> {
  const { context, rescue } = stream;
  if (!context.rescue || !needsRescue(move)) return void (await rescue.clear());
  const busyMs = timeFor(move, move.owed);
  try {
    if (move.written && rescue.armed) await rescue.postpone(busyMs);
    else await rescue.arm(await wayBack(stream, move), busyMs);
    return undefined;
  } catch (error) {
    await rescue.clear();
    const message = `no rescue could be set for this change: ${messageOf(error)}`;
    if (message !== move.unguarded) stream.announce('Warning', 'NoRescue', message);
    return message;
  }
}

/** A state from an earlier version tells that only by its step. */
function isWritten({ written, step }: Move): boolean {
  return written ?? (step === 'act' || step === 'probe');
}

/** The paths, and the stream's folder, that hold something that the agent didn't leave there. */
function findMends(stream: LocalStream, move: Move, reverting: boolean): string[] {
  const { context, host, folder } = stream;
  if (!isWritten(move) || move.keepsDrift) return [];
  const { version, placed = [] } = layoutOf(move);
  const edited = changesOf(stream, move).filter(({ current, next, previous }) => {
    return !isSameContent(current, next) && !(reverting && isSameContent(current, previous?.content));
  });
  const placements = locate(context, host, placed);
  const differing = placements.ok && !reverting ? host.differences(placements.value) : [];
  const replaced = [...host.taken].filter((path) => entryAt(host.onHost(path))?.isSymbolicLink());
  const live = reverting && folder.read()?.hash !== version?.hash ? undefined : version;
  // A folder that has been wiped holds no one's mend, and is written again.
  const inFolder = live && folder.livePath() && folder.differences(live).length > 0 ? [folder.path] : [];
  return [...new Set([...edited.map(({ path }) => path), ...differing, ...replaced, ...inFolder])];
}

/** Takes note of a rescue that has fired. The agent's revert then does only what the rescue has left undone. */
export async function acceptRescue(stream: LocalStream, move: Move): Promise<void> {
  const finished = await stream.rescue.finish();
  const owed: Action[] = [];
  for (const action of move.step === 'revert' ? move.owed : revertActions(stream, { ...move, owed: [] })) {
    const unit = action.systemd && fullName(action.systemd.unit);
    const down =
      unit && ranBefore(move, unit) && !(await probeUnit(unit, systemctlOf(stream), false, true)).ok;
    if (!finished || down || !runsInRescue(action)) owed.push(action);
  }
  const message = 'the agent was gone in the middle of the change, so systemd put the previous files back';
  const failure = { reason: 'Rescued', message } as const;
  const mended = [...(move.mended ?? []), ...findMends(stream, move, true)];
  await stream.note({
    move: { ...move, step: 'revert', failure, owed, mended, disturbed: true, starts: undefined },
    actedHash: UNKNOWN_HASH,
    revertFailure: undefined,
    reverted: undefined,
  });
  await stream.rescue.clear();
}

/**
 * Picks up a move after the agent was down or held. Files that are no longer the ones that it wrote have been mended
 * by hand: they stay, and the move has failed. Programs are disturbed again only if other files have to go back.
 */
export async function resume(stream: LocalStream): Promise<void> {
  const { move } = stream.state;
  if (!move) return;
  await stream.rescue.postpone();
  if (stream.rescue.fired) return acceptRescue(stream, move);
  const mended = findMends(stream, move, move.step === 'revert');
  if (mended.length === 0) return stream.rewind();
  if (move.step === 'revert') return stream.note({ move: { ...move, mended } });
  const inFolderOnly = layoutOf(move).version?.files.filter(({ path }) => path === undefined) ?? [];
  const old = previousLayout(stream, move).version?.files ?? [];
  const goesBack =
    changesOf(stream, move).some((change) => alters(change) && !mended.includes(change.path)) ||
    (!mended.includes(stream.folder.path) &&
      inFolderOnly.some(
        ({ name, content }) => !old.some((file) => file.name === name && file.content.equals(content)),
      ));
  const message = `the change was cut off, and someone has changed ${listExamples(mended)} since, which stays as it is`;
  const owed = goesBack && move.disturbed ? revertActions(stream, move) : [];
  await stream.note({
    move: {
      ...move,
      step: 'revert',
      failure: { reason: 'Mended', message },
      owed,
      mended,
      starts: undefined,
    },
  });
}
