/** Carries out checks, actions and probes: on the node, or only in the log. */
import type { Logger } from 'pino';
import { durationOr } from '../../api/duration.ts';
import type { Action, Handling } from '../../api/kinds/handling.ts';
import { expand, runCommand } from './exec.ts';
import { awaitHealth, type HealthPlan, type Probe } from './health.ts';
import { sendRequest, tryPort } from './http.ts';
import { sendSignal } from './signal.ts';
import { changeUnit, probeUnit, type Systemctl, type UnitSituation } from './systemd.ts';
import { judge, type Verdict } from './step.ts';

const DEFAULT_TIMEOUT_MS = 60_000;
/** By default, systemd gives a unit 90s to stop before it kills it. */
const OWN_COMMAND_TIMEOUT_MS = 100_000;

export interface Occasion {
  stream: string;
  /** `KCC_HASH` and the like. */
  variables: ReadonlyMap<string, string>;
  /** For a `systemd` action. */
  unit?: UnitSituation;
  signal: AbortSignal;
}

export interface Performer {
  check(check: NonNullable<Handling['check']>, occasion: Occasion): Promise<Verdict>;
  act(action: Action, occasion: Occasion): Promise<Verdict>;
  awaitHealth(plan: HealthPlan, occasion: Occasion): Promise<Verdict>;
  /** Runs one of the agent's own commands on the node. */
  command(command: readonly string[], timeoutMs?: number): Promise<Verdict>;
}

export function timeoutOf(action: Action): number {
  const timeout = (action.exec ?? action.systemd ?? action.http ?? action.signal)?.timeout ?? action.timeout;
  return durationOr(timeout, DEFAULT_TIMEOUT_MS);
}

export function hostPerformer(host: { hostRoot: string; execPrefix: readonly string[] }): Performer {
  const prefix = host.execPrefix;
  const exec = (command: readonly string[], { variables, signal }: Occasion): Promise<Verdict> =>
    runCommand(
      command.map((argument) => expand(argument, variables)),
      { prefix, variables, signal },
    );
  const systemctl =
    ({ variables, signal }: Occasion): Systemctl =>
    (...args) =>
      runCommand(['systemctl', ...args], { prefix, variables, signal });

  function act(action: Action, occasion: Occasion): Promise<Verdict> {
    if (action.exec) return exec(action.exec.command, occasion);
    if (action.systemd) return changeUnit(action.systemd, systemctl(occasion), occasion.unit ?? {});
    if (action.http) return sendRequest(action.http, action.http.method ?? 'POST', occasion.signal);
    return sendSignal(action.signal ?? {}, host.hostRoot);
  }

  function probe(probe: Probe, occasion: Occasion): Promise<Verdict> {
    if (probe.exec) return exec(probe.exec.command, occasion);
    if (probe.systemd)
      return probeUnit(probe.systemd.unit, systemctl(occasion), probe.mayRest ?? false, probe.mustRun);
    if (probe.http) return sendRequest(probe.http, 'GET', occasion.signal);
    return tryPort(probe.tcp?.port ?? 0, occasion.signal);
  }

  return {
    check: ({ command, timeout }, occasion) =>
      judge(durationOr(timeout, DEFAULT_TIMEOUT_MS), occasion.signal, (signal) =>
        exec(command, { ...occasion, signal }),
      ),
    act: (action, occasion) =>
      judge(timeoutOf(action), occasion.signal, (signal) => act(action, { ...occasion, signal })),
    command: (command, timeoutMs = OWN_COMMAND_TIMEOUT_MS) =>
      judge(timeoutMs, new AbortController().signal, (signal) =>
        runCommand(command, { prefix, variables: new Map(), signal }),
      ),
    awaitHealth: (plan, occasion) =>
      awaitHealth(plan, (each, signal) => probe(each, { ...occasion, signal }), occasion.signal),
  };
}

export function loggingPerformer(log: Logger): Performer {
  const pass = (what: string, spec: unknown, { stream }: Occasion): Promise<Verdict> => {
    log.info({ stream, [what]: spec }, `${what} not run, because of --log-actions`);
    return Promise.resolve({ ok: true });
  };
  return {
    check: (check, occasion) => pass('check', check, occasion),
    act: (action, occasion) => pass('action', action, occasion),
    command: () => Promise.resolve({ ok: true }),
    awaitHealth: ({ probes }, occasion) => pass('probe', probes, occasion),
  };
}
