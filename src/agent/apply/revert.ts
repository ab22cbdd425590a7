/** Takes a failed move back, from the agent's own state and with no need of the API. */
import { ok } from '../../api/result.ts';
import { failed, failedWrite, type Failure, type Outcome } from '../failure.ts';
import type { LocalStream } from '../stream/local-stream.ts';
import { requestOf, UNKNOWN_HASH, type Move } from '../stream/state.ts';
import { runOwed, type Signals } from './act.ts';
import { changesOf, previousLayout } from './changes.ts';
import { revertActions } from './revert-actions.ts';
import { timeFor } from './recover.ts';
import { ask, losingTheirFiles, retiring, rewritesUnits, sparing, unenabling } from './units.ts';

export async function turnBack(stream: LocalStream, move: Move, failure: Failure): Promise<void> {
  stream.log.warn({ reason: failure.reason }, `reverting: ${failure.message}`);
  const owed = move.disturbed ? revertActions(stream, move) : [];
  await stream.note({
    move: { ...move, step: 'revert', failure, owed, starts: undefined },
    ...(move.disturbed && {
      actedHash: UNKNOWN_HASH,
      revertFailure: undefined,
      reverted: undefined,
      unfinished: undefined,
    }),
  });
}

/** Gives the move's failure once the revert has ended. Fails when the old files can't be put back yet. */
export async function revert(
  stream: LocalStream,
  move: Move,
  signals: Signals,
): Promise<Outcome<Failure | undefined>> {
  const loaded = stream.state.loaded?.bundle;
  const layout = previousLayout(stream, move);
  const { mended = [] } = move;
  await stream.rescue.postpone(timeFor(move, move.owed));
  const losing = await losingTheirFiles(stream, move, 'revert');
  const present = changesOf(stream, move).some(({ previous, current }) => current && !previous);
  if (present) await ask(stream, retiring(losing));
  const written = move.keepsDrift
    ? ok(undefined)
    : await (mended.length > 0 ? stream.writeAround(layout, mended) : stream.write(layout)).catch(
        failedWrite,
      );
  if (!written.ok) {
    const message = `${move.failure?.message}. The previous files aren't back yet: ${written.failure.message}`;
    return failed({ reason: written.failure.reason, message, retrying: true });
  }
  const owed = sparing(losing, move.owed);
  const loads = move.owed.length > 0 || Boolean(move.retired?.length) || (present && losing.length > 0);
  const reloads = loads && !owed[0]?.systemd?.daemonReload && rewritesUnits(stream, move);
  await ask(stream, [...unenabling(move), ...(reloads ? [['daemon-reload']] : [])]);
  if (!(await actAgain(stream, { ...move, owed }, signals))) return ok(undefined);
  await stream.rescue.disarm();
  await stream.release(layout);

  const { revertFailure, failed: earlier } = stream.state;
  const { handling, found, disturbed } = move;
  const failure = move.failure && { ...move.failure };
  if (failure && disturbed && revertFailure)
    failure.message = `${revertFailure}. The cause: ${failure.message}`;
  await stream.note({
    move: undefined,
    mended: mended.length > 0 || (move.keepsDrift && stream.state.mended) || undefined,
    failed: failure && !failure.retrying ? { ...requestOf(move), failure } : earlier,
    ...(disturbed && !revertFailure && { actedHash: found ? undefined : loaded?.hash }),
    ...(mended.length > 0 && { actedHash: UNKNOWN_HASH }),
    ...(disturbed && revertFailure && found && { reverted: { handling, found } }),
  });
  return ok(failure);
}

/** A failed action doesn't stop the rest. False when the agent stopped first. */
async function actAgain(stream: LocalStream, start: Move, signals: Signals): Promise<boolean> {
  let move = start;
  for (const action of start.owed) {
    if (signals.stopping.aborted) return false;
    const failure = await runOwed(stream, move, action, signals, true);
    if (failure === 'cut short') return false;
    move = { ...move, owed: move.owed.slice(1), starts: undefined };
    const { revertFailure, unfinished } = stream.state;
    await stream.note({
      move,
      ...(failure && {
        revertFailure:
          revertFailure ?? `the previous files are back, but loading them failed (${failure.message})`,
        unfinished: { owed: [...(unfinished?.owed ?? []), action], units: move.units },
      }),
    });
  }
  return true;
}
