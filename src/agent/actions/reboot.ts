/** The `reboot` kind. apply/reboot.ts sees to it that it happens once. */
import { pause } from '../../kube/backoff.ts';
import { runCommand } from './exec.ts';
import type { ActionContext, ActionStep, Verdict } from './step.ts';

export const REBOOT_TIMEOUT_MS = 300_000;
export const BOOT_ID = '/proc/sys/kernel/random/boot_id';

export function rebootStep(): ActionStep {
  return { needs: { kind: 'reboot' }, identity: 'node', description: 'reboot', run };
}

/** It never passes: a reboot ends this process, and it is the next one that finds the new boot id. */
async function run(context: ActionContext): Promise<Verdict> {
  const asked = await runCommand(['systemctl', 'reboot'], context);
  if (!asked.ok) return asked;
  await pause(2 ** 31 - 1, context.signal);
  const output = 'systemctl reboot succeeded, but the node is still up';
  return { ok: false, message: 'interrupted', output };
}
