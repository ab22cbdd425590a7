/** Makes a runner tell the stream's journal of each check, action and probe, with all that it printed. */
import { actionStep } from '../actions/kinds.ts';
import type { Runner } from '../actions/runner.ts';
import type { ActionContext, Verdict } from '../actions/step.ts';
import type { RanStep } from './files.ts';

type Run = (context: ActionContext) => Promise<Verdict>;

async function record(step: string, context: ActionContext, run: Run): Promise<Verdict> {
  let printed: Pick<RanStep, 'output' | 'cut'> = {};
  // A probe runs again and again, and its last run counts.
  const onOutput = (whole: Buffer, cut: number): void => {
    printed = { output: whole.toString(), cut: cut || undefined };
  };
  const verdict = await run({ ...context, onOutput });
  // The step may have failed on something other than the last command that it ran.
  const isThatCommand = printed.output?.trim().endsWith(verdict.output?.slice(-100) ?? '');
  const failure = verdict.ok ? undefined : verdict.message;
  context.onRan?.({ step, failure, ...(isThatCommand ? printed : { output: verdict.output }) });
  return verdict;
}

export function recording(runner: Runner): Runner {
  return {
    ...runner,
    check: (check, context) => record('check', context, (own) => runner.check(check, own)),
    act(action, context) {
      const step = actionStep(action).description;
      if (!action.reboot) return record(step, context, (own) => runner.act(action, own));
      // A reboot that works never ends, so it is noted before it starts.
      context.onRan?.({ step });
      const onRan: ActionContext['onRan'] = (ran) =>
        ran.failure && !context.signal.aborted && context.onRan?.(ran);
      return record(step, { ...context, onRan }, (own) => runner.act(action, own));
    },
    awaitHealth: (plan, context) => record('probe', context, (own) => runner.awaitHealth(plan, own)),
  };
}
