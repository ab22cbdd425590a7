/**
 * A transaction's reboot. The boot id is recorded before the reboot is asked for, and any other id proves that it has
 * happened. So however often the agent starts, a change reboots the node once, and its revert once more.
 */
import { ok } from '../../api/result.ts';
import { BOOT_ID } from '../actions/reboot.ts';
import { withTimeout } from '../actions/step.ts';
import { failed, type Fallible } from '../failure.ts';
import type { LocalStream } from '../stream/local-stream.ts';
import type { Transaction } from '../stream/state.ts';

/** How long a reboot waits for its report to arrive. A revert must not depend on the API server. */
const REPORT_TIMEOUT_MS = 10_000;

/** A command reads it, since that sees the node as `systemctl reboot` does. A container's own /proc may not. */
export async function readBootId({ context }: LocalStream): Promise<Fallible<string>> {
  if (context.logActions) return ok('');
  if (!context.reachesNode)
    return failed(
      'NotAllowed',
      'a reboot would hit another machine than the node: --host-root needs --exec-prefix',
    );
  const { output, ...verdict } = await context.runner.command(['cat', BOOT_ID]);
  if (verdict.ok && output) return ok(output);
  return failed('ActionFailed', `cannot read ${BOOT_ID}, which proves a reboot`, { output });
}

/** Whether the reboot that a transaction owes has happened. A revert needs none if the node never booted on the new files. */
export function isRebooted({ step, bootId, rebootingFrom }: Transaction, now: string): boolean {
  if (rebootingFrom !== undefined) return now !== rebootingFrom;
  return step === 'revert' && now === bootId;
}

/** Tells the controller, whose clocks then stop, so that it doesn't take the node for broken. */
export async function announceReboot(stream: LocalStream, tx: Transaction): Promise<void> {
  const { context, name, stopping } = stream;
  stream.announce('Normal', 'Rebooting', rebootMessage(tx));
  context.reportNow();
  await withTimeout(REPORT_TIMEOUT_MS, stopping, async (signal) =>
    context.source.reported?.(name, 'Rebooting', signal),
  ).catch(() => stream.log.warn('cannot report the reboot, which goes ahead'));
}

export function rebootMessage({ step }: Transaction): string {
  return `rebooting the node, to load ${step === 'revert' ? 'the previous files again' : 'the change'}`;
}
