/**
 * How a bundle is applied. A removal takes the same steps, with no bundle.
 *
 * begin.ts changes nothing live:
 *
 * 1. Fetch the bundle, and refuse it if the agent's flags or another stream's paths stand against it, or if one of its
 *    fragments can't be merged.
 * 2. Acknowledge the controller's slot, if it gave one.
 * 3. Stage the files, and run `check`.
 * 4. Record the transaction in the stream's state. If it needs a drain or a reboot and the controller has not cleared it,
 *    record nothing. All four steps are taken again once it has, since hours may pass.
 *
 * This file goes on from that record. Each of its steps can be repeated after a kill:
 *
 * 5. Note how the units stand, set the rescue, and stop the units whose last file goes.
 * 6. Write the files: the paths first, and then the stream's folder.
 * 7. Run the actions, and record the end of each.
 * 8. Probe.
 * 9. Commit: call off the rescue, give up the dropped paths, and record the bundle as loaded.
 *
 * If one of 5 to 8 fails, revert.ts writes the previous files and runs actions again. After a restart, recover.ts
 * first looks at what the rescue, or a person, has done meanwhile.
 */
import { ok } from '../../api/result.ts';
import { healthPlan, type HealthPlan } from '../actions/health.ts';
import { refuseHandling } from '../actions/permissions.ts';
import type { Failure } from '../failure.ts';
import type { LocalStream } from '../stream/local-stream.ts';
import { noteKeptSecrets } from '../stream/secrecy.ts';
import {
  dueActions,
  isObserving,
  layoutOf,
  ranBefore,
  UNKNOWN_HASH,
  type Transaction,
} from '../stream/state.ts';
import { actionContext, afterAction, isCutShort, runOwed, timeFor } from './act.ts';
import { acceptRescue, refreshRescue, setRescue } from './recover.ts';
import { revert, startRevert, type RunResult } from './revert.ts';
import {
  enableCommands,
  noteUnits,
  RELOAD,
  retireCommands,
  rewritesUnits,
  runSystemctl,
  unitsLosingFiles,
  withoutUnits,
} from './units.ts';

export interface RunOptions {
  /** Ends a probe, when the agent is stopping or has something newer to apply. */
  interrupt: AbortSignal;
  /** The folder in which the transaction's files are staged, if they are. */
  stage?: string;
  onStep(): void;
}

/** Whether the transaction, or its revert, may run a `systemd` action or reboot. */
function needsTurn({ state }: LocalStream, { owed, disturbed, handling, bootId }: Transaction): boolean {
  if (bootId !== undefined) return true;
  if (owed.length === 0 && !disturbed) return false;
  const lists = [owed, handling.onChange, state.loaded?.bundle.handling.onChange];
  return lists.some((actions) => actions?.some(({ systemd }) => systemd));
}

async function takeSteps(stream: LocalStream, options: RunOptions): Promise<RunResult> {
  for (let { tx } = stream.state; tx && !stream.isHeld() && !stream.stopping.aborted;) {
    options.onStep();
    if (stream.rescue.fired && tx.failure?.reason !== 'Rescued') await acceptRescue(stream, tx);
    else if (tx.step === 'revert') return revert(stream, tx);
    else await advance(stream, tx, options);
    tx = stream.state.tx;
    // A probe was cut short, to make way for a newer bundle.
    if (tx?.step === 'probe') break;
  }
  return ok(undefined);
}

/**
 * Runs a recorded transaction as far as it can go.
 *
 * Streams that restart units take turns: two restarts at once can take each other down, and no probe could tell
 * which was at fault. A turn covers the write and the revert too, so no restart loads another stream's untested files.
 * Streams that share a merged file take turns too, since a write by one would keep the other's rescue off that file.
 */
export function runTransaction(
  stream: LocalStream,
  tx: Transaction,
  options: RunOptions,
): Promise<RunResult> {
  const job = (): Promise<RunResult> => takeSteps(stream, options);
  const waits = needsTurn(stream, tx) || stream.context.claims.isSharing(stream.name);
  const { turns } = stream.context;
  if (waits) return turns.take(stream.name, job, tx.written);
  turns.release(stream.name);
  return turns.skip(job);
}

/** Takes the next of steps 5 to 9. The stream's state then tells how far it got. */
async function advance(stream: LocalStream, tx: Transaction, options: RunOptions): Promise<void> {
  // The agent's flags may have changed since the transaction was recorded.
  const refusal = !isObserving(tx.handling) && refuseHandling(tx.handling, stream.context.grants);
  if (refusal) return startRevert(stream, tx, refusal);
  if (tx.step === 'write') return write(stream, tx, options.stage);
  const acted = await act(stream, tx);
  if (acted) await probe(stream, acted, options.interrupt);
}

/** Notes how the units stand, sets the rescue, and stops the units whose last file is about to go. */
async function prepare(stream: LocalStream, start: Transaction): Promise<[Transaction, Failure?]> {
  let tx = start;
  if (!tx.written) {
    const units = await noteUnits(stream, tx);
    const retired = await unitsLosingFiles(stream, { ...tx, units }, 'apply');
    if (units.length > 0) tx = { ...tx, units, retired, owed: withoutUnits(retired, tx.owed) };
  }
  const unguarded = await setRescue(stream, tx);
  const stops = !tx.written && Boolean(tx.retired?.length);
  if (tx === start && !unguarded) return [tx];
  tx = { ...tx, unguarded, disturbed: tx.disturbed || stops };
  await stream.note({ tx, ...(stops && { actedHash: UNKNOWN_HASH }) });
  return [tx, stops ? await runSystemctl(stream, retireCommands(tx.retired ?? [])) : undefined];
}

async function write(stream: LocalStream, start: Transaction, stage?: string): Promise<void> {
  const [prepared, unprepared] = await prepare(stream, start);
  if (unprepared) return startRevert(stream, prepared, unprepared);
  const loads = prepared.owed.length > 0 || Boolean(prepared.retired?.length);
  const reloads = loads && !prepared.owed[0]?.systemd?.daemonReload && rewritesUnits(stream, prepared);
  if (prepared.keepsDrift) stream.folder.sweep();
  const written = prepared.keepsDrift ? ok(undefined) : await stream.write(layoutOf(prepared), { stage });
  if (!written.ok) return startRevert(stream, prepared, written.failure);
  const tx: Transaction = { ...prepared, step: 'act', written: true };
  // The start of an action is recorded anyway, and without a probe the transaction is about to end.
  if (tx.owed.length === 0 && tx.handling.health) await stream.note({ tx });
  else stream.state = { ...stream.state, tx };
  const failure = await runSystemctl(stream, [...(reloads ? [RELOAD] : []), ...enableCommands(tx)]);
  if (failure) await startRevert(stream, tx, failure);
}

async function act(stream: LocalStream, start: Transaction): Promise<Transaction | undefined> {
  const recovering = start.disturbed || Boolean(start.undo) || stream.state.revertFailure !== undefined;
  const told = start.restores ? undefined : start.bundle?.hash;
  let tx = start;
  while (tx.owed.length > 0) {
    await refreshRescue(stream, tx);
    tx = { ...tx, disturbed: true };
    const failure = await runOwed(stream, tx, recovering);
    if (failure) {
      if (failure !== 'cut short') await startRevert(stream, tx, failure);
      return undefined;
    }
    tx = afterAction(tx);
    await stream.note({ tx, actedHash: tx.owed.length > 0 ? UNKNOWN_HASH : told });
  }
  tx = { ...tx, step: 'probe' };
  stream.state = { ...stream.state, tx };
  return tx;
}

/** After a removal, only the units that ran before are probed. After the rollback of a first delivery, nothing is. */
function planOf(tx: Transaction): HealthPlan | undefined {
  const { bundle, handling, restores, retired = [], disturbed } = tx;
  if (isObserving(handling) || (!bundle && restores)) return undefined;
  const ran = (unit: string): boolean => ranBefore(tx, unit);
  const onChange = withoutUnits(retired, dueActions(tx)).filter(
    ({ systemd }) => bundle ?? (systemd && ran(systemd.unit)),
  );
  return healthPlan({ ...handling, onChange }, disturbed, ran);
}

async function probe(stream: LocalStream, tx: Transaction, interrupt: AbortSignal): Promise<void> {
  const plan = planOf(tx);
  if (!plan) return conclude(stream, tx);
  if (interrupt.aborted) return;
  await refreshRescue(stream, tx);
  await stream.rescue.postpone(timeFor(tx, []));
  const verdict = await stream.context.runner.awaitHealth(plan, actionContext(stream, tx, interrupt));
  if (verdict.ok) return conclude(stream, tx);
  if (interrupt.aborted || (await isCutShort(stream, tx, verdict.message))) return;
  await startRevert(stream, tx, { reason: 'Unhealthy', message: verdict.message, output: verdict.output });
}

async function conclude(stream: LocalStream, tx: Transaction): Promise<void> {
  const { bundle, attempt, restores, found, disturbed, unguarded, units, quiet } = tx;
  if (!(await stream.rescue.disarm())) return acceptRescue(stream, tx);
  await stream.release(layoutOf(tx));
  stream.journal.concluded(tx, stream.state.loaded?.bundle.hash);
  if (!bundle) {
    await stream.mark(restores?.version?.hash);
    await stream.unmanage();
    return stream.announce('Normal', 'Removed', 'its files are removed');
  }
  const enforced = !isObserving(bundle.handling);
  // Observe leaves the paths as they are, whatever this bundle and later ones say of them.
  if (!enforced && !restores) await noteKeptSecrets(stream, stream.host.taken);
  const told = enforced || (!restores && stream.state.actedHash === bundle.hash);
  const first = enforced && found ? { found, disturbed, quiet } : undefined;
  await stream.reset({
    loaded: { bundle, attempt, first, unguarded, units },
    actedHash: told ? bundle.hash : undefined,
  });
  // No Event: on 5,000 nodes, each would double the cost of a change.
  stream.log.info({ bundle: bundle.name, hash: bundle.hash }, 'loaded');
}
