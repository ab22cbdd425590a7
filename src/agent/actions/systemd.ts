/** The `systemd` kind: an action on one unit, and a probe of it. */
import type { Action } from '../../api/kinds/handling.ts';
import { runCommand } from './exec.ts';
import type { ActionContext, ActionStep, Step, Verdict } from './step.ts';

export type Systemctl = (...args: string[]) => Promise<Verdict>;

/** How a unit stood before a change. */
export interface UnitBefore {
  /** Its InvocationID, if it was running. */
  instance?: string;
  /** Absent if it can't be enabled, or didn't exist. */
  enabled?: boolean;
}

export interface UnitSituation {
  before?: UnitBefore;
  /** The files that are being replaced were bad, and may have brought the unit down. */
  recovering?: boolean;
}

export interface UnitProbe {
  unit: string;
  /** The unit may be stopped, since `try-restart` had no need to start it. */
  mayRest?: boolean;
  /** The unit ran before the change, so it must run now. */
  mustRun?: boolean;
}

const TYPES = 'service|socket|timer|path|mount|automount|swap|target|slice|scope|device';
const UNIT_NAME = new RegExp(`^\\w[-\\w.:@\\\\]*\\.(${TYPES})$`);
const PROPERTIES = 'LoadState,ActiveState,SubState,Type,InvocationID,NeedDaemonReload,UnitFileState';

export function systemdStep(spec: NonNullable<Action['systemd']>): ActionStep {
  const { unit, action = 'restart' } = spec;
  return {
    needs: { kind: 'systemd', names: [unit, `${unit}.service`, unit.replace(/\.service$/, '')] },
    identity: fullName(unit),
    description: `${action} ${unit}`,
    run: (context) => changeUnit(spec, systemctlIn(context), context.unit ?? {}),
    inRescue: (limit) => [
      ['systemctl', 'reset-failed', '--', unit],
      [...limit, 'systemctl', action, '--', unit],
    ],
  };
}

export function unitProbeStep({ unit, mayRest = false, mustRun }: UnitProbe): Step {
  const { needs } = systemdStep({ unit });
  return { needs, run: (context) => probeUnit(unit, systemctlIn(context), mayRest, mustRun) };
}

function systemctlIn(context: ActionContext): Systemctl {
  return (...args) => runCommand(['systemctl', ...args], context);
}

export function isUnitName(name: string): boolean {
  return UNIT_NAME.test(name);
}

export function fullName(unit: string): string {
  return isUnitName(unit) ? unit : `${unit}.service`;
}

/** The names that a unit's file may have: its own, and its template's. */
export function fileNamesOf(unit: string): string[] {
  return [...new Set([fullName(unit), fullName(unit).replace(/@.*\./, '@.')])];
}

/** Whether the path is a unit's file or one of its drop-ins. */
export function definesUnit(path: string, unit: string): boolean {
  const [name, folder] = path.split('/').reverse();
  return fileNamesOf(unit).some((own) => name === own || folder === `${own}.d`);
}

async function show(unit: string, systemctl: Systemctl): Promise<[Verdict, (name: string) => string]> {
  const shown = await systemctl('show', `--property=${PROPERTIES}`, '--', unit);
  return [shown, (name) => new RegExp(`^${name}=(.*)$`, 'm').exec(shown.output ?? '')?.[1] ?? ''];
}

const isUp = (state: string): boolean => state === 'active' || state === 'reloading';

/** A unit that is starting, or is between automatic restarts, counts as running. */
export async function noteUnit(unit: string, systemctl: Systemctl): Promise<UnitBefore> {
  const [, property] = await show(unit, systemctl);
  const state = property('ActiveState');
  const runs = isUp(state) || (state === 'activating' && property('Type') !== 'oneshot');
  const file = property('UnitFileState');
  return {
    instance: runs ? property('InvocationID') : undefined,
    enabled: file === 'enabled' || file === 'disabled' ? file === 'enabled' : undefined,
  };
}

async function changeUnit(
  { unit, action = 'restart', daemonReload }: NonNullable<Action['systemd']>,
  systemctl: Systemctl,
  { before, recovering }: UnitSituation,
): Promise<Verdict> {
  const [, property] = await show(unit, systemctl);
  if (daemonReload || property('NeedDaemonReload') === 'yes') {
    const reloaded = await systemctl('daemon-reload');
    if (!reloaded.ok) return reloaded;
  }
  // A unit that is down can't be reloaded, and try-restart would leave it down. One that has been started again on
  // the bad files may be up only for a moment.
  const state = property('ActiveState');
  const ran = before?.instance !== undefined;
  const down = ran
    ? !isUp(state) || (recovering && property('InvocationID') !== before.instance)
    : recovering && (state === 'failed' || state === 'activating');
  // A unit that has been crashing has used up its start limit, and systemd would refuse to start it.
  await systemctl('reset-failed', '--', unit);
  const changed = await systemctl(down ? 'restart' : action, '--', unit);
  // No probe follows a revert, and a start that `ExecCondition=` refuses exits with 0.
  return changed.ok && ran && recovering ? refuseStopped(unit, systemctl) : changed;
}

async function refuseStopped(unit: string, systemctl: Systemctl): Promise<Verdict> {
  const [, property] = await show(unit, systemctl);
  const state = property('ActiveState');
  if (state !== 'inactive' && state !== 'failed') return { ok: true };
  return { ok: false, message: `the unit ${unit} ran before, and is ${state} now` };
}

/** Passes if the unit is up. Unless `mustRun` is set, it also passes if it has stopped cleanly and is a `oneshot` or `mayRest`. */
export async function probeUnit(
  unit: string,
  systemctl: Systemctl,
  mayRest: boolean,
  mustRun = false,
): Promise<Verdict> {
  const [shown, property] = await show(unit, systemctl);
  if (!shown.ok) return shown;
  const state = property('ActiveState');
  if (isUp(state)) return { ok: true, instance: property('InvocationID') };
  if (property('LoadState') === 'not-found') return { ok: false, message: `there is no unit ${unit}` };
  if (state === 'inactive' && !mustRun && (mayRest || property('Type') === 'oneshot')) return { ok: true };
  return { ok: false, message: `the unit ${unit} is ${state} (${property('SubState')})` };
}
