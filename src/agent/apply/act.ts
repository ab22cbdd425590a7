/** Runs the actions that a move owes, and records each one that ends, so that none is missed or repeated. */
import type { Action } from '../../api/kinds/handling.ts';
import { pause } from '../../kube/backoff.ts';
import type { Failure } from '../failure.ts';
import type { LocalStream } from '../stream/local-stream.ts';
import { ACTION_KINDS, refuseHandling } from '../actions/permissions.ts';
import { recordOf, UNKNOWN_HASH, type Move } from '../stream/state.ts';
import { occasionOf } from './occasion.ts';
import { systemctlOf } from './units.ts';

/** A shutdown signals the agent and its action at about the same time, in either order. */
const SIGNAL_SKEW_MS = 2000;
const SHUTDOWN_POLL_MS = 1000;
const MAX_STARTS = 3;

export interface Signals {
  /** Ends a probe: the agent is stopping, or has something newer to apply. */
  interrupt: AbortSignal;
  /** No further action starts. */
  stopping: AbortSignal;
  /** The running action is ended, and stays owed. */
  stopped: AbortSignal;
}

/** Where a command was ended by a signal, waits a moment to see whether the agent gets one too. */
export async function awaitOwnSignal(message: string, stopping: AbortSignal): Promise<void> {
  if (/(SIGTERM|SIGHUP|exited with 143)$/.test(message)) await pause(SIGNAL_SKEW_MS, stopping);
}

/** Whether a failure is a shutdown's doing, and says nothing of the files. Then it waits for the agent to be stopped. */
export async function isCutShort(
  stream: LocalStream,
  move: Move,
  { message }: Pick<Failure, 'message'>,
  { stopping }: Signals,
): Promise<boolean> {
  await awaitOwnSignal(message, stopping);
  // systemd refuses to start units long before it gets round to the agent's pod.
  while (move.units?.length && !stopping.aborted) {
    if ((await systemctlOf(stream)('is-system-running')).output !== 'stopping') break;
    await pause(SHUTDOWN_POLL_MS, stopping);
  }
  return stopping.aborted;
}

async function runAction(
  stream: LocalStream,
  move: Move,
  action: Action,
  { signal, recovering }: { signal: AbortSignal; recovering: boolean },
): Promise<Failure | undefined> {
  const { performer, grants, metrics } = stream.context;
  const refusal = refuseHandling({ onChange: [action] }, grants);
  if (refusal) return refusal;
  const kind = ACTION_KINDS.find((known) => action[known]) ?? 'exec';
  const unit = action.systemd && { before: recordOf(move, action.systemd.unit), recovering };
  const verdict = await performer.act(action, { ...occasionOf(stream, move, signal), unit });
  metrics?.acted(kind, verdict.ok);
  stream.log.info(
    { kind, ok: verdict.ok, note: verdict.ok ? verdict.note : undefined, reverting: move.step === 'revert' },
    'action ended',
  );
  if (verdict.ok) return undefined;
  return { reason: 'ActionFailed', message: `${kind} action: ${verdict.message}`, output: verdict.output };
}

/**
 * Runs the first action that the move owes. Its start is recorded first, so that one that keeps killing the agent
 * fails in the end. Gives `cut short` when it is still owed.
 */
export async function runOwed(
  stream: LocalStream,
  move: Move,
  action: Action,
  signals: Signals,
  recovering: boolean,
): Promise<Failure | 'cut short' | undefined> {
  const { starts = 0 } = move;
  if (starts >= MAX_STARTS)
    return { reason: 'ActionFailed', message: `the agent died ${starts} times running during one action` };
  await stream.note({ move: { ...move, starts: starts + 1 }, actedHash: UNKNOWN_HASH });
  const failure = await runAction(stream, move, action, { signal: signals.stopped, recovering });
  if (!failure) return undefined;
  await stream.note({ move: { ...move, starts: undefined } });
  return (await isCutShort(stream, move, failure, signals)) ? 'cut short' : failure;
}
