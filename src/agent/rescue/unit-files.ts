/**
 * The text of a rescue's systemd units. They use only systemd and coreutils, and no shell.
 *
 *     NAME.service         sleeps, and fails when its time is up
 *     NAME-fire.service    starts on that failure: it takes the token, runs the plan and tidies up
 *     NAME-plan.service    the commands of this change
 *     NAME-N.service       puts one file back, if it is still what the agent wrote
 *     NAME-reboot.service  reboots once NAME-fire.service has ended, so that the next boot finds nothing armed
 *
 * The first two lie in /etc, to survive a reboot. Their text is the same for every change of a stream, so systemd
 * never has to reload them. The others are copied to /run when the rescue fires, and systemd loads them on demand.
 */
import { join } from 'node:path';
import type { Command } from '../actions/step.ts';

export const BOOT_UNITS = '/etc/systemd/system';
/** An early target, which is reached even if the bad files hold up the rest of the boot. */
export const BOOT_WANTS = join(BOOT_UNITS, 'sysinit.target.wants');
export const RUNTIME_UNITS = '/run/systemd/system';

/** Commands that run only if `condition` passes. */
export interface GuardedStep {
  condition: Command;
  commands: Command[];
}

const escapeSpecifiers = (text: string): string => text.replaceAll('%', '%%');

/** One argument of a command line in a unit, which systemd passes on as it is. */
function quote(argument: string): string {
  const escaped = escapeSpecifiers(argument)
    .replaceAll('$', '$$$$')
    .replace(
      /[^ -~\u0080-\uffff]|["'\\;]/g,
      (char) => `\\x${char.charCodeAt(0).toString(16).padStart(2, '0')}`,
    );
  return `"${escaped}"`;
}

/** Older versions of systemd don't search the PATH, and `env` does. */
const commandLine = (command: Command): string => ['/usr/bin/env', ...command.map(quote)].join(' ');
const must = (command: Command): string => `ExecStart=${commandLine(command)}`;
const attempt = (command: Command): string => `ExecStart=-${commandLine(command)}`;

function unitText(description: string, unit: readonly string[], service: readonly string[]): string {
  const common = [
    `Description=kcc rescue: ${description}`,
    'DefaultDependencies=no',
    'After=local-fs.target',
    'Conflicts=shutdown.target',
    'Before=shutdown.target',
  ];
  // Reaching the start limit would count as a failure, and fire the rescue.
  return ['[Unit]', ...common, ...unit, '[Service]', 'StartLimitInterval=0', ...service, ''].join('\n');
}

export function bootFilesOf(name: string): string[] {
  return [
    join(BOOT_WANTS, `${name}.service`),
    join(BOOT_UNITS, `${name}.service`),
    join(BOOT_UNITS, `${name}-fire.service`),
  ];
}

/** A service that sleeps, since a daemon-reload can restart a timer's countdown. */
export function countdownUnit(name: string, stream: string, folder: string): string {
  const token = (file: string): string => `ConditionPathExists=|${escapeSpecifiers(join(folder, file))}`;
  return unitText(
    `countdown for the stream ${stream}`,
    [token('armed'), token('fired'), `OnFailure=${name}-fire.service`],
    [
      `EnvironmentFile=${escapeSpecifiers(join(folder, 'delay'))}`,
      'ExecStart=/usr/bin/env timeout ${KCC_RESCUE_SECONDS} sleep infinity',
      'SuccessExitStatus=143',
    ],
  );
}

export function fireUnit(name: string, stream: string, folder: string): string {
  const at = (file: string): string => join(folder, file);
  return unitText(
    `revert the stream ${stream}`,
    ['CollectMode=inactive-or-failed'],
    [
      'Type=oneshot',
      attempt(['mv', '-T', at('armed'), at('fired')]),
      must(['test', '-e', at('fired')]),
      attempt(['sync', folder]),
      must(['cp', '-RT', at('plan/units'), RUNTIME_UNITS]),
      must(['systemctl', 'start', `${name}-plan.service`]),
      must(['mv', '-T', at('fired'), at('done')]),
      attempt(['sync', folder]),
      attempt(['rm', '-f', ...bootFilesOf(name)]),
      attempt(['systemctl', 'reset-failed', `${name}.service`]),
    ],
  );
}

/** `folder` is the rescue's. */
export function rebootUnit(name: string, folder: string): string {
  return unitText(
    'reboot on the previous files',
    [`After=${name}-fire.service`, 'CollectMode=inactive-or-failed'],
    [
      'Type=oneshot',
      attempt(['rm', '-f', join(RUNTIME_UNITS, `${name}-reboot.service`)]),
      must(['test', '-e', join(folder, 'done')]),
      must(['systemctl', 'reboot']),
    ],
  );
}

/** The units of a plan, by name. A step that fails doesn't stop the rest. */
export function planUnits(name: string, steps: readonly (Command | GuardedStep)[]): Map<string, string> {
  const units = new Map<string, string>();
  const add = (unit: string, description: string, lines: string[]): void =>
    void units.set(
      unit,
      unitText(description, ['CollectMode=inactive-or-failed'], ['Type=oneshot', ...lines]),
    );
  const commands = steps.map((step, i): Command => {
    if (!('condition' in step)) return step;
    const unit = `${name}-${i}.service`;
    add(unit, 'put a file back, unless it was mended', [step.condition, ...step.commands].map(must));
    return ['systemctl', 'start', unit];
  });
  const plan = `${name}-plan.service`;
  const tidy = ['rm', '-f', ...[...units.keys(), plan].map((unit) => join(RUNTIME_UNITS, unit))];
  // An `exec` action may leave a daemon behind.
  add(plan, 'restore the files and load them', ['KillMode=process', ...[...commands, tidy].map(attempt)]);
  return units;
}
