/** What checks, actions and probes have in common: each is a step that runs within a time limit and gives a verdict. */
import { messageOf } from '../../api/result.ts';
import type { RanStep } from '../journal/files.ts';
import type { ActionKind } from './kinds.ts';
import type { UnitSituation } from './systemd.ts';

export type Command = readonly string[];

/** What a step is told about the node and the change. */
export interface ActionContext {
  stream: string;
  hostRoot: string;
  execPrefix: Command;
  /** `KCC_HASH` and the like. */
  variables: ReadonlyMap<string, string>;
  /** For a `systemd` action. */
  unit?: UnitSituation;
  signal: AbortSignal;
  /** Is given all that a user's command has printed, but for `cut` bytes at the start. */
  onOutput?: (whole: Buffer, cut: number) => void;
  /** Is told of each check, action and probe that has ended. */
  onRan?: (step: Omit<RanStep, 'at'>) => void;
}

export interface Step {
  /** The `--allow-action` kind that it needs. A narrowed flag must give one of `names`. */
  needs: { kind: ActionKind; names?: string[] };
  run(context: ActionContext): Promise<Verdict>;
}

export interface ActionStep extends Step {
  /** Equal for two actions of one kind that reach the same program. A revert runs only one of them. */
  identity: unknown;
  /** For the log. */
  description: string;
  /** The commands by which systemd runs it in a rescue, with `limit` before a slow one. Absent if it needs the agent. */
  inRescue?(limit: Command, variables: ActionContext['variables']): Command[];
}

/** How a step went. `note` is for the log. A probe's `instance` tells which run of the program answered. */
export type Verdict =
  | { ok: true; output?: string; note?: string; instance?: string }
  | { ok: false; message: string; output?: string };

type Job<T> = (signal: AbortSignal) => Promise<T>;

/** Runs `job` with a signal that aborts with `signal`, or after `ms`. */
export async function withTimeout<T>(ms: number, signal: AbortSignal, job: Job<T>): Promise<T> {
  // Not AbortSignal.any, which on Node 20 leaks into a long-lived signal.
  const controller = new AbortController();
  const forward = (): void => controller.abort(signal.reason);
  const timer = setTimeout(() => controller.abort(new Error(`no answer within ${ms / 1000}s`)), ms);
  if (signal.aborted) forward();
  signal.addEventListener('abort', forward);
  try {
    return await job(controller.signal);
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', forward);
  }
}

/** Runs `job` with a time limit, and turns a throw or a timeout into a verdict. */
export function runWithin(ms: number, signal: AbortSignal, job: Job<Verdict>): Promise<Verdict> {
  return withTimeout(ms, signal, async (limited): Promise<Verdict> => {
    const verdict = await job(limited).catch((error): Verdict => ({ ok: false, message: messageOf(error) }));
    if (verdict.ok || !limited.aborted) return verdict;
    return { ...verdict, message: `timed out after ${Math.round(ms) / 1000}s` };
  });
}
