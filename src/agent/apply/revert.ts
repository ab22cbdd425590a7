/** Takes a failed transaction back, from the agent's own state and with no need of the API. */
import { ok } from '../../api/result.ts';
import { failed, type Failure, type Fallible } from '../failure.ts';
import type { LocalStream } from '../stream/local-stream.ts';
import { isNearSecret, withoutOutput } from '../stream/secrecy.ts';
import { requestOf, UNKNOWN_HASH, type Transaction } from '../stream/state.ts';
import { afterAction, runOwed, timeFor } from './act.ts';
import { changesOf, previousLayout } from './changes.ts';
import { revertActions } from './plan.ts';
import {
  RELOAD,
  retireCommands,
  rewritesUnits,
  runSystemctl,
  undoEnableCommands,
  unitsLosingFiles,
  withoutUnits,
} from './units.ts';

export async function startRevert(stream: LocalStream, tx: Transaction, cause: Failure): Promise<void> {
  const failure = isNearSecret(stream) ? withoutOutput(cause) : cause;
  stream.log.warn({ reason: failure.reason }, `reverting: ${failure.message}`);
  const owed = tx.disturbed ? revertActions(stream, tx) : [];
  const forgotten = { revertFailure: undefined, reverted: undefined, unfinished: undefined };
  await stream.note({
    tx: { ...tx, step: 'revert', failure, owed, starts: undefined, rebootingFrom: undefined },
    ...(tx.disturbed && { actedHash: UNKNOWN_HASH, ...forgotten }),
  });
}

/** Holds the transaction's failure if it has been reverted. It fails itself while the transaction is stuck. */
export type RunResult = Fallible<Failure | undefined>;

export async function revert(stream: LocalStream, tx: Transaction): Promise<RunResult> {
  const loaded = stream.state.loaded?.bundle;
  const layout = previousLayout(stream, tx);
  const { mended = [] } = tx;
  await stream.rescue.postpone(timeFor(tx, tx.owed));
  const losing = await unitsLosingFiles(stream, tx, 'revert');
  const present = changesOf(stream, tx).some(({ previous, current }) => current && !previous);
  if (present) await runSystemctl(stream, retireCommands(losing));
  const written = tx.keepsDrift ? ok(undefined) : await stream.write(layout, { spared: mended });
  if (!written.ok) {
    const message = `${tx.failure?.message}. The previous files aren't back yet: ${written.failure.message}`;
    return failed(written.failure.reason, message, { retrying: true });
  }
  const owed = withoutUnits(losing, tx.owed);
  const loads = tx.owed.length > 0 || Boolean(tx.retired?.length) || (present && losing.length > 0);
  const reloads = loads && !owed[0]?.systemd?.daemonReload && rewritesUnits(stream, tx);
  await runSystemctl(stream, [...undoEnableCommands(tx), ...(reloads ? [RELOAD] : [])]);
  if (!(await actAgain(stream, { ...tx, owed }))) return ok(undefined);
  await stream.rescue.disarm();
  await stream.release(layout);

  const { revertFailure, failed: earlier } = stream.state;
  const { handling, found, disturbed } = tx;
  const failure = tx.failure && { ...tx.failure };
  if (failure && disturbed && revertFailure)
    failure.message = `${revertFailure}. The cause: ${failure.message}`;
  if (failure && !failure.retrying) stream.journal.failed(requestOf(tx), failure, loaded?.hash);
  await stream.note({
    tx: undefined,
    mended: mended.length > 0 || (tx.keepsDrift && stream.state.mended) || undefined,
    failed: failure && !failure.retrying ? { ...requestOf(tx), failure } : earlier,
    ...(disturbed && !revertFailure && { actedHash: found ? undefined : loaded?.hash }),
    ...(mended.length > 0 && { actedHash: UNKNOWN_HASH }),
    ...(disturbed && revertFailure && found && { reverted: { handling, found } }),
  });
  return ok(failure);
}

/** A failed action doesn't stop the rest. False when the agent stopped first. */
async function actAgain(stream: LocalStream, start: Transaction): Promise<boolean> {
  let tx = start;
  for (const action of start.owed) {
    const failure = await runOwed(stream, tx, true);
    if (failure === 'cut short') return false;
    tx = afterAction(tx);
    const { revertFailure, unfinished } = stream.state;
    if (!failure) await stream.note({ tx });
    else {
      const message = `the previous files are back, but loading them failed (${failure.message})`;
      const owed = [...(unfinished?.owed ?? []), action];
      await stream.note({
        tx,
        revertFailure: revertFailure ?? message,
        unfinished: { owed, units: tx.units, untouched: tx.mended?.length ? undefined : tx.untouched },
      });
    }
  }
  return true;
}
