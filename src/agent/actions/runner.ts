/** Runs checks, actions and probes: on the node, or only in the log. */
import type { Logger } from 'pino';
import { durationOr } from '../../api/duration.ts';
import type { Action, Handling } from '../../api/kinds/handling.ts';
import { execStep, runCommand } from './exec.ts';
import { awaitHealth, type HealthPlan } from './health.ts';
import { actionStep, DEFAULT_TIMEOUT_MS, probeStep, timeoutOf } from './kinds.ts';
import { runWithin, type ActionContext, type Command, type Step, type Verdict } from './step.ts';

/** By default, systemd gives a unit 90s to stop before it kills it. */
const OWN_COMMAND_TIMEOUT_MS = 100_000;

export interface Runner {
  check(check: NonNullable<Handling['check']>, context: ActionContext): Promise<Verdict>;
  act(action: Action, context: ActionContext): Promise<Verdict>;
  awaitHealth(plan: HealthPlan, context: ActionContext): Promise<Verdict>;
  /** Runs one of the agent's own commands on the node. */
  command(command: Command, timeoutMs?: number): Promise<Verdict>;
}

export function hostRunner(execPrefix: Command): Runner {
  const run = (step: Step, timeoutMs: number, context: ActionContext): Promise<Verdict> =>
    runWithin(timeoutMs, context.signal, (signal) => step.run({ ...context, signal }));
  return {
    check: (check, context) => run(execStep(check), durationOr(check.timeout, DEFAULT_TIMEOUT_MS), context),
    act: (action, context) => run(actionStep(action), timeoutOf(action), context),
    awaitHealth: (plan, context) =>
      awaitHealth(plan, (probe, signal) => probeStep(probe).run({ ...context, signal }), context.signal),
    command: (command, timeoutMs = OWN_COMMAND_TIMEOUT_MS) =>
      runWithin(timeoutMs, new AbortController().signal, (signal) =>
        runCommand(command, { execPrefix, variables: new Map(), signal }),
      ),
  };
}

export function loggingRunner(log: Logger): Runner {
  const pass = (what: string, spec: unknown, { stream }: ActionContext): Promise<Verdict> => {
    log.info({ stream, [what]: spec }, `${what} not run, because of --log-actions`);
    return Promise.resolve({ ok: true });
  };
  return {
    check: (check, context) => pass('check', check, context),
    act: (action, context) => pass('action', action, context),
    command: () => Promise.resolve({ ok: true }),
    awaitHealth: ({ probes }, context) => pass('probe', probes, context),
  };
}
