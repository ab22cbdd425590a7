/**
 * The kinds of actions and of probes. To add one, give it a field in api/kinds/handling.ts and a module beside this
 * one. The compiler then demands its row here.
 */
import { durationOr } from '../../api/duration.ts';
import type { Action, Health } from '../../api/kinds/handling.ts';
import { execStep } from './exec.ts';
import { httpStep, tcpStep } from './http.ts';
import { REBOOT_TIMEOUT_MS, rebootStep } from './reboot.ts';
import { signalStep } from './signal.ts';
import type { ActionStep, Step } from './step.ts';
import { systemdStep, unitProbeStep, type UnitProbe } from './systemd.ts';

export type ActionKind = Exclude<keyof Action, 'timeout' | 'when'>;
export type Probe = Omit<Health, 'timeout' | 'stableFor' | 'systemd'> & { systemd?: UnitProbe };
type Table<Specs, Made> = { [Kind in keyof Required<Specs>]: (spec: NonNullable<Specs[Kind]>) => Made };

const ACTIONS: Table<Pick<Action, ActionKind>, ActionStep> = {
  signal: signalStep,
  systemd: systemdStep,
  http: httpStep,
  exec: execStep,
  reboot: rebootStep,
};
const PROBES: Table<Probe, Step> = {
  exec: execStep,
  http: (spec) => httpStep({ ...spec, method: 'GET' }),
  tcp: tcpStep,
  systemd: unitProbeStep,
};
export const ACTION_KINDS = Object.keys(ACTIONS) as ActionKind[];
export const DEFAULT_TIMEOUT_MS = 60_000;

/** Gives nothing unless the entry has exactly one of the table's kinds. */
function lookUp<Specs, Made>(table: Table<Specs, Made>, entry: Specs): Made | undefined {
  const [kind, ...others] = (Object.keys(table) as (keyof Specs)[]).filter((each) => entry[each]);
  return kind && entry[kind] && others.length === 0 ? table[kind](entry[kind]) : undefined;
}

function unknownKind(): never {
  throw new Error('there is an action or probe that this agent does not know: upgrade the agent');
}

export const actionStep = (action: Action): ActionStep => lookUp(ACTIONS, action) ?? unknownKind();
export const probeStep = (probe: Probe): Step => lookUp(PROBES, probe) ?? unknownKind();

export function areKnown(actions: readonly Action[], probe?: Probe): boolean {
  return actions.every((action) => lookUp(ACTIONS, action)) && (!probe || Boolean(lookUp(PROBES, probe)));
}

export function timeoutOf(action: Action): number {
  const timeout = action[actionStep(action).needs.kind]?.timeout ?? action.timeout;
  return durationOr(timeout, action.reboot ? REBOOT_TIMEOUT_MS : DEFAULT_TIMEOUT_MS);
}
