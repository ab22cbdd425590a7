/** Runs the actions that a transaction owes, and records each one that ends, so that none is missed or repeated. */
import type { Action } from '../../api/kinds/handling.ts';
import { pause } from '../../kube/backoff.ts';
import { healthPlan } from '../actions/health.ts';
import { actionStep, timeoutOf } from '../actions/kinds.ts';
import { refuseHandling } from '../actions/permissions.ts';
import type { ActionContext } from '../actions/step.ts';
import type { Failure } from '../failure.ts';
import type { LocalStream } from '../stream/local-stream.ts';
import { isNearSecret } from '../stream/secrecy.ts';
import { layoutOf, recordOf, UNKNOWN_HASH, type Transaction } from '../stream/state.ts';
import { announceReboot, isRebooted, readBootId } from './reboot.ts';
import { systemctlOf } from './units.ts';

/** A shutdown signals the agent and its action at about the same time, in either order. */
const SIGNAL_SKEW_MS = 2000;
const SHUTDOWN_POLL_MS = 1000;
const MAX_STARTS = 3;

/** `cut short` means that the agent is stopping, and the action is still owed. */
type Ended = Failure | 'cut short' | undefined;

/** What a transaction's commands are told. A hash is empty where there are no files. */
export function actionContext(
  stream: LocalStream,
  tx: Transaction,
  signal: AbortSignal,
  stage?: string,
): ActionContext {
  const reverting = tx.step === 'revert';
  const from = (tx.found?.version ?? stream.state.loaded?.bundle)?.hash ?? '';
  const to = layoutOf(tx).version?.hash ?? '';
  const variables = new Map([
    ['KCC_NODE', stream.context.node],
    ['KCC_STREAM', stream.name],
    ['KCC_DIR', stream.folder.path],
    ['KCC_HASH', reverting ? from : to],
    ['KCC_PREVIOUS_HASH', reverting ? to : from],
  ]);
  if (stage !== undefined) variables.set('KCC_STAGE', stage);
  const { hostRoot, execPrefix } = stream.context;
  const wasNearSecret = isNearSecret(stream, tx.bundle);
  const onRan: ActionContext['onRan'] = (step) => {
    const secret = wasNearSecret || isNearSecret(stream) || undefined;
    stream.journal.ran({ ...step, bundle: tx.bundle?.name, reverting: reverting || undefined, secret });
  };
  return { stream: stream.name, hostRoot, execPrefix, variables, signal, onRan };
}

/** Where a command was ended by a signal, waits a moment to see whether the agent gets one too. */
export async function awaitOwnSignal(message: string, stopping: AbortSignal): Promise<void> {
  if (/(SIGTERM|SIGHUP|exited with 143)$/.test(message)) await pause(SIGNAL_SKEW_MS, stopping);
}

/** Whether a step failed only because the node is shutting down. If so, this waits until the agent is stopped. */
export async function isCutShort(stream: LocalStream, tx: Transaction, message: string): Promise<boolean> {
  const { stopping } = stream;
  await awaitOwnSignal(message, stopping);
  // systemd refuses to start units long before it gets round to the agent's pod.
  while ((tx.units?.length || tx.bootId) && !stopping.aborted) {
    if ((await systemctlOf(stream)('is-system-running')).output !== 'stopping') break;
    await pause(SHUTDOWN_POLL_MS, stopping);
  }
  return stopping.aborted;
}

/** The longest that these actions and the transaction's probe may take. */
export function timeFor(tx: Transaction, actions: readonly Action[]): number {
  const plan = tx.step === 'revert' ? undefined : healthPlan(tx.handling, true);
  const probeMs = plan ? plan.timeoutMs + plan.stableForMs : 0;
  return actions.reduce((sum, action) => sum + timeoutOf(action), probeMs);
}

/** The transaction once its first owed action has ended. */
export function afterAction(tx: Transaction): Transaction {
  return {
    ...tx,
    owed: tx.owed.slice(1),
    starts: undefined,
    rebootingFrom: tx.owed[0]?.reboot ? undefined : tx.rebootingFrom,
  };
}

export function runOwed(stream: LocalStream, tx: Transaction, recovering: boolean): Promise<Ended> {
  return tx.owed[0]?.reboot ? reboot(stream, tx) : run(stream, tx, recovering);
}

/** Waits for the transactions of other streams, which a reboot would cut off. */
async function reboot(stream: LocalStream, tx: Transaction): Promise<Ended> {
  const { context, rescue } = stream;
  const bootId = await readBootId(stream);
  if (!bootId.ok) return (await isCutShort(stream, tx, '')) ? 'cut short' : bootId.failure;
  if (isRebooted(tx, bootId.value)) {
    if (tx.rebootingFrom !== undefined) context.metrics?.acted('reboot', true);
    return undefined;
  }
  return context.turns.alone(async () => {
    if (stream.stopping.aborted) return 'cut short';
    // After a revert's reboot a rescue has nothing left to undo, and would reboot a third time.
    if (tx.step === 'revert') await rescue.disarm();
    else await rescue.postpone(timeFor(tx, tx.owed));
    const isTakenOver = rescue.fired && tx.failure?.reason !== 'Rescued';
    return isTakenOver ? 'cut short' : run(stream, { ...tx, rebootingFrom: bootId.value }, false);
  });
}

/** Runs the first owed action. Its start is recorded first, so that one that keeps killing the agent fails in the end. */
async function run(stream: LocalStream, tx: Transaction, recovering: boolean): Promise<Ended> {
  const { runner, grants, metrics, stopped } = stream.context;
  const { starts = 0, owed } = tx;
  const [action] = owed;
  if (!action || stream.stopping.aborted) return 'cut short';
  if (starts >= MAX_STARTS)
    return { reason: 'ActionFailed', message: `the agent died ${starts} times running during one action` };
  const refusal = refuseHandling({ onChange: [action] }, grants);
  if (refusal) return refusal;

  const started = { tx: { ...tx, starts: starts + 1 }, actedHash: UNKNOWN_HASH };
  // A reboot that isn't on record would be repeated at every boot.
  if (!action.reboot) await stream.note(started);
  else await stream.commit({ ...stream.state, ...started }).then(() => announceReboot(stream, tx));
  // A shutdown shouldn't have to wait for the action that asked for it.
  const signal = action.reboot ? stream.stopping : stopped.signal;
  const unit = action.systemd && { before: recordOf(tx, action.systemd.unit), recovering };
  const verdict = await runner.act(action, { ...actionContext(stream, tx, signal), unit });
  const { needs, description } = actionStep(action);
  const [{ kind }, note] = [needs, verdict.ok ? verdict.note : undefined];
  if (action.reboot && stream.stopping.aborted) {
    await stream.note({ tx: { ...tx, starts: undefined } });
    return 'cut short';
  }
  metrics?.acted(kind, verdict.ok);
  stream.log.info(
    { kind, description, ok: verdict.ok, note, reverting: tx.step === 'revert' },
    'action ended',
  );
  if (verdict.ok) return undefined;

  await stream.note({ tx: { ...tx, starts: undefined } });
  if (await isCutShort(stream, tx, verdict.message)) return 'cut short';
  return { reason: 'ActionFailed', message: `${kind} action: ${verdict.message}`, output: verdict.output };
}
