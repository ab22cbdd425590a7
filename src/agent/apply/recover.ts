/** Covers the agent's death in the middle of a transaction: sets the rescue beforehand, and picks the transaction up afterwards. */
import { dirname, join } from 'node:path';
import type { BundleFile } from '../../api/bundle.ts';
import type { Action } from '../../api/kinds/handling.ts';
import { listExamples } from '../../api/limits.ts';
import { messageOf } from '../../api/result.ts';
import { actionStep } from '../actions/kinds.ts';
import { refuseHandling } from '../actions/permissions.ts';
import { fullName, probeUnit } from '../actions/systemd.ts';
import { entryAt } from '../disk/durable.ts';
import { isWithin } from '../disk/host-path.ts';
import { locate } from '../files/locate.ts';
import type { RescuePlan } from '../rescue/plan.ts';
import type { LocalStream } from '../stream/local-stream.ts';
import { dueActions, layoutOf, ranBefore, UNKNOWN_HASH, type Transaction } from '../stream/state.ts';
import { actionContext, timeFor } from './act.ts';
import { alters, changesOf, isSameContent, previousLayout, type PathChange } from './changes.ts';
import { revertActions } from './plan.ts';
import {
  RELOAD,
  retireCommands,
  rewritesUnits,
  systemctlOf,
  undoEnableCommands,
  unitsIn,
  unitsLosingFiles,
  withoutUnits,
} from './units.ts';

/** Whether the transaction may take down what the agent runs on. */
function needsRescue(tx: Transaction): boolean {
  const { owed, disturbed, bootId, retired = [] } = tx;
  return unitsIn(disturbed ? dueActions(tx) : owed).length > 0 || retired.length > 0 || bootId !== undefined;
}

/** The folders that a write to the path makes, the deepest first. That includes those in place of one of `files`. */
function newFolders(stream: LocalStream, path: string, files: readonly string[]): string[] {
  const folder = dirname(path);
  const exists = folder === '/' || entryAt(stream.host.onHost(folder))?.isDirectory();
  const isNew = !exists || files.some((file) => isWithin(file, folder));
  return isNew ? [folder, ...newFolders(stream, folder, files)] : [];
}

async function planRescue(stream: LocalStream, tx: Transaction): Promise<RescuePlan> {
  const { context, folder, name } = stream;
  // A transaction that this one replaces may have left files of its own.
  const replaces = tx.disturbed && !tx.written;
  const changes = changesOf(stream, tx);
  const files = changes.filter(({ previous }) => previous).map(({ path }) => path);
  const paths = changes.map(({ path, inPlace, previous, next, current }) => {
    const written = replaces && !isSameContent(current, next) ? [next, current] : [next];
    return { path, inPlace, previous, written, newFolders: newFolders(stream, path, files) };
  });
  const previous = previousLayout(stream, tx).version;
  const written = [layoutOf(tx).version, ...(replaces ? [folder.read()] : [])];
  const path = join(context.nodePlaces.config, name);

  const losing = await unitsLosingFiles(stream, tx, 'revert');
  const actions = withoutUnits(losing, revertActions(stream, { ...tx, owed: [] }))
    .filter((action) => !refuseHandling({ onChange: [action] }, context.grants))
    // Nothing will be there to see whether the unit is up, and only a restart works either way.
    .map((action): Action => {
      const { systemd } = action;
      return systemd && ranBefore(tx, systemd.unit)
        ? { ...action, systemd: { ...systemd, action: 'restart' } }
        : action;
    });
  const reloads = actions.some(({ systemd }) => systemd?.daemonReload) || rewritesUnits(stream, tx);
  const { variables } = actionContext(stream, { ...tx, step: 'revert' }, AbortSignal.abort());
  return {
    paths,
    folder: { path, previous, written: written.filter((version) => version?.hash !== previous?.hash) },
    before: retireCommands(losing),
    after: [...undoEnableCommands(tx), ...(reloads ? [RELOAD] : [])],
    actions,
    variables: new Map([...variables, ['KCC_DIR', path]]),
  };
}

/** Sets the rescue if the transaction needs one, and gives the reason if that fails. */
export async function setRescue(stream: LocalStream, tx: Transaction): Promise<string | undefined> {
  const { context, rescue } = stream;
  if (!context.rescue || !needsRescue(tx)) return void (await rescue.clear());
  const busyMs = timeFor(tx, tx.owed);
  try {
    if (tx.written && rescue.armed) await rescue.postpone(busyMs);
    else await rescue.arm(await planRescue(stream, tx), busyMs);
    return undefined;
  } catch (error) {
    await rescue.clear();
    const message = `no rescue could be set for this change: ${messageOf(error)}`;
    if (message !== tx.unguarded) stream.announce('Warning', 'NoRescue', message);
    return message;
  }
}

/** The rescue knows a file by its bytes, so it needs a new plan once another tool has edited other keys of a merged file. */
export async function refreshRescue(stream: LocalStream, tx: Transaction): Promise<void> {
  const { rescue, merges } = stream;
  if (!rescue.armed || merges.paths.length === 0) return;
  try {
    const isNew = ({ path, next }: PathChange): boolean => merges.has(path) && !rescue.expects(path, next);
    if (changesOf(stream, tx).some(isNew))
      await rescue.arm(await planRescue(stream, tx), timeFor(tx, tx.owed));
  } catch (error) {
    stream.log.warn(`cannot bring the rescue up to date: ${messageOf(error)}`);
  }
}

/** Version 0.1.0 didn't store `written`, so there the step tells. */
function isWritten({ written, step }: Transaction): boolean {
  return written ?? (step === 'act' || step === 'probe');
}

/** The paths, and the stream's folder, that hold something that the agent didn't leave there. */
function findManualEdits(stream: LocalStream, tx: Transaction, reverting: boolean): string[] {
  const { host, folder } = stream;
  if (!isWritten(tx) || tx.keepsDrift) return [];
  const { version, placed = [] } = layoutOf(tx);
  const edited = changesOf(stream, tx).filter(({ current, next, previous }) => {
    return !isSameContent(current, next) && !(reverting && isSameContent(current, previous?.content));
  });
  const placements = locate(stream, placed);
  const differing = placements.ok && !reverting ? host.differences(placements.value) : [];
  const live = reverting && folder.read()?.hash !== version?.hash ? undefined : version;
  // A wiped folder is no manual repair, so it is written again.
  const inFolder = live && folder.livePath() && folder.differences(live).length > 0 ? [folder.path] : [];
  return [...new Set([...[...edited, ...differing].map(({ path }) => path), ...inFolder])];
}

/** Takes note of a rescue that has fired. The agent's revert then does only what the rescue has left undone. */
export async function acceptRescue(stream: LocalStream, tx: Transaction): Promise<void> {
  const ended = await stream.rescue.finish();
  for (const path of stream.merges.paths) await stream.merges.doubt(path);
  const mended = [...(tx.mended ?? []), ...findManualEdits(stream, tx, true)];
  // systemd can't undo single keys, so it leaves a merged file in which another tool has changed others.
  const isLeft = ({ path, previous, current }: PathChange): boolean =>
    stream.merges.has(path) && !mended.includes(path) && !isSameContent(current, previous?.content);
  const finished = ended && !changesOf(stream, tx).some(isLeft);
  const owed: Action[] = [];
  for (const action of tx.step === 'revert' ? tx.owed : revertActions(stream, { ...tx, owed: [] })) {
    const unit = action.systemd && fullName(action.systemd.unit);
    const down = unit && ranBefore(tx, unit) && !(await probeUnit(unit, systemctlOf(stream), false, true)).ok;
    if (!finished || down || !actionStep(action).inRescue) owed.push(action);
  }
  // The rescue's reboot serves for the revert, whether it has happened or is yet to.
  const rebootingFrom = finished ? stream.rescue.rebootedFrom : undefined;
  const message = 'the agent was gone in the middle of the change, so systemd put the previous files back';
  const failure = { reason: 'Rescued', message } as const;
  await stream.note({
    tx: { ...tx, step: 'revert', failure, owed, mended, disturbed: true, starts: undefined, rebootingFrom },
    actedHash: UNKNOWN_HASH,
    revertFailure: undefined,
    reverted: undefined,
  });
  await stream.rescue.clear();
}

/**
 * Picks up a transaction after the agent was down or held. Files that are no longer the ones that it wrote have been mended
 * by hand: they stay, and the transaction has failed. Programs are disturbed again only if other files have to go back.
 */
export async function resume(stream: LocalStream): Promise<void> {
  const { tx } = stream.state;
  if (!tx) return;
  await stream.rescue.postpone();
  if (stream.rescue.fired) return acceptRescue(stream, tx);
  const mended = findManualEdits(stream, tx, tx.step === 'revert');
  if (tx.step === 'revert') return mended.length > 0 ? stream.note({ tx: { ...tx, mended } }) : undefined;
  // The files are written again. The actions that have run stay done.
  if (mended.length === 0) return void (stream.state = { ...stream.state, tx: { ...tx, step: 'write' } });
  const old = previousLayout(stream, tx).version?.files ?? [];
  const isNewInFolder = ({ name, path, content }: BundleFile): boolean =>
    path === undefined && !old.some((file) => file.name === name && file.content.equals(content));
  const goesBack =
    changesOf(stream, tx).some((change) => alters(change) && !mended.includes(change.path)) ||
    (!mended.includes(stream.folder.path) && layoutOf(tx).version?.files.some(isNewInFolder));
  const message = `the change was cut off, and someone has changed ${listExamples(mended)} since, which stays as it is`;
  const failure = { reason: 'Mended', message } as const;
  const owed = goesBack && tx.disturbed ? revertActions(stream, tx) : [];
  await stream.note({
    tx: { ...tx, step: 'revert', failure, owed, mended, starts: undefined, rebootingFrom: undefined },
  });
}
