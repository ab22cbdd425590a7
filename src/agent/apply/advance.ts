/** Carries a recorded move forward: write, act, probe. Each step can be taken again after a kill. */
import { ok } from '../../api/result.ts';
import { healthPlan, type HealthPlan } from '../actions/health.ts';
import { failedWrite, type Failure } from '../failure.ts';
import type { LocalStream } from '../stream/local-stream.ts';
import { refuseHandling } from '../actions/permissions.ts';
import { isObserving, layoutOf, ranBefore, UNKNOWN_HASH, type Move } from '../stream/state.ts';
import { isCutShort, runOwed, type Signals } from './act.ts';
import { occasionOf } from './occasion.ts';
import { turnBack } from './revert.ts';
import { acceptRescue, setRescue, timeFor } from './recover.ts';
import { ask, enabling, losingTheirFiles, noteUnits, retiring, rewritesUnits, sparing } from './units.ts';

/** The stream's state tells how far the move got. */
export async function advance(
  stream: LocalStream,
  move: Move,
  signals: Signals,
  stage?: string,
): Promise<void> {
  // The agent's flags may have changed since the move was recorded.
  const refusal = !isObserving(move.handling) && refuseHandling(move.handling, stream.context.grants);
  if (refusal) return turnBack(stream, move, refusal);
  if (move.step === 'write') return write(stream, move, stage);
  const acted = await act(stream, move, signals);
  if (acted) await probe(stream, acted, signals);
}

/** Notes how the units stand, sets the rescue, and stops the units whose last file is about to go. */
async function prepare(stream: LocalStream, start: Move): Promise<[Move, Failure?]> {
  let move = start;
  if (!move.written) {
    const units = await noteUnits(stream, move);
    const retired = await losingTheirFiles(stream, { ...move, units }, 'move');
    if (units.length > 0) move = { ...move, units, retired, owed: sparing(retired, move.owed) };
  }
  const unguarded = await setRescue(stream, move);
  const stops = !move.written && Boolean(move.retired?.length);
  if (move === start && !unguarded) return [move];
  move = { ...move, unguarded, disturbed: move.disturbed || stops };
  await stream.note({ move, ...(stops && { actedHash: UNKNOWN_HASH }) });
  return [move, stops ? await ask(stream, retiring(move.retired ?? [])) : undefined];
}

async function write(stream: LocalStream, start: Move, stage?: string): Promise<void> {
  const [prepared, unprepared] = await prepare(stream, start);
  if (unprepared) return turnBack(stream, prepared, unprepared);
  const reloads =
    (prepared.owed.length > 0 || Boolean(prepared.retired?.length)) &&
    !prepared.owed[0]?.systemd?.daemonReload &&
    rewritesUnits(stream, prepared);
  if (prepared.keepsDrift) stream.folder.sweep();
  const written = prepared.keepsDrift
    ? ok(undefined)
    : await stream.write(layoutOf(prepared), stage).catch(failedWrite);
  if (!written.ok) return turnBack(stream, prepared, written.failure);
  const move: Move = { ...prepared, step: 'act', written: true };
  // The start of an action is recorded anyway, and without a probe the move is about to end.
  if (move.owed.length === 0 && move.handling.health) await stream.note({ move });
  else stream.state = { ...stream.state, move };
  const failure = await ask(stream, [...(reloads ? [['daemon-reload']] : []), ...enabling(move)]);
  if (failure) await turnBack(stream, move, failure);
}

async function act(stream: LocalStream, start: Move, signals: Signals): Promise<Move | undefined> {
  const recovering = start.disturbed || Boolean(start.undo) || stream.state.revertFailure !== undefined;
  const told = start.restores ? undefined : start.bundle?.hash;
  let move = start;
  for (const action of start.owed) {
    if (signals.stopping.aborted) return undefined;
    move = { ...move, disturbed: true };
    const failure = await runOwed(stream, move, action, signals, recovering);
    if (failure) {
      if (failure !== 'cut short') await turnBack(stream, move, failure);
      return undefined;
    }
    move = { ...move, owed: move.owed.slice(1), starts: undefined };
    await stream.note({ move, actedHash: move.owed.length > 0 ? UNKNOWN_HASH : told });
  }
  move = { ...move, step: 'probe' };
  stream.state = { ...stream.state, move };
  return move;
}

/** After a removal, only the units that ran before are probed. After the rollback of a first delivery, nothing is. */
function planOf(move: Move): HealthPlan | undefined {
  const { bundle, handling, restores, retired = [], disturbed } = move;
  if (isObserving(handling) || (!bundle && restores)) return undefined;
  const ran = (unit: string): boolean => ranBefore(move, unit);
  const onChange = sparing(retired, handling.onChange ?? []).filter(
    ({ systemd }) => bundle ?? (systemd && ran(systemd.unit)),
  );
  return healthPlan({ ...handling, onChange }, disturbed, ran);
}

async function probe(stream: LocalStream, move: Move, signals: Signals): Promise<void> {
  const { interrupt } = signals;
  const plan = planOf(move);
  if (!plan) return conclude(stream, move);
  if (interrupt.aborted) return;
  await stream.rescue.postpone(timeFor(move, []));
  const verdict = await stream.context.performer.awaitHealth(plan, occasionOf(stream, move, interrupt));
  if (verdict.ok) return conclude(stream, move);
  if (interrupt.aborted || (await isCutShort(stream, move, verdict, signals))) return;
  await turnBack(stream, move, { reason: 'Unhealthy', message: verdict.message, output: verdict.output });
}

async function conclude(stream: LocalStream, move: Move): Promise<void> {
  const { bundle, attempt, restores, found, disturbed, unguarded, units } = move;
  if (!(await stream.rescue.disarm())) return acceptRescue(stream, move);
  await stream.release(layoutOf(move));
  if (!bundle) {
    await stream.mark(restores?.version?.hash);
    await stream.letGo();
    return stream.announce('Normal', 'Removed', 'its files are removed');
  }
  const enforced = !isObserving(bundle.handling);
  const told = enforced || (!restores && stream.state.actedHash === bundle.hash);
  await stream.note({
    loaded: {
      bundle,
      attempt,
      first: enforced && found ? { found, disturbed } : undefined,
      unguarded,
      units,
    },
    actedHash: told ? bundle.hash : undefined,
    move: undefined,
    failed: undefined,
    revertFailure: undefined,
    reverted: undefined,
    unfinished: undefined,
    mended: undefined,
  });
  // No Event: on 5,000 nodes, each would double the cost of a change.
  stream.log.info({ bundle: bundle.name, hash: bundle.hash }, 'loaded');
}
