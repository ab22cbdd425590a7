import { messageOf } from '../../api/result.ts';

/** How a check, an action or one probe went. */
export type Verdict =
  | {
      ok: true;
      output?: string;
      /** For the log. */
      note?: string;
      /** Of a probe: which run of the program answered. A new one shows a restart. */
      instance?: string;
    }
  | { ok: false; message: string; output?: string };

/** Runs `job` with a signal that aborts with `signal`, or after `ms`. */
export async function withTimeout<T>(
  ms: number,
  signal: AbortSignal,
  job: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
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

/** Turns a throw or a timeout into a verdict. */
export function judge(
  ms: number,
  signal: AbortSignal,
  job: (signal: AbortSignal) => Promise<Verdict>,
): Promise<Verdict> {
  return withTimeout(ms, signal, async (limited): Promise<Verdict> => {
    const verdict = await job(limited).catch((error): Verdict => ({ ok: false, message: messageOf(error) }));
    if (verdict.ok || !limited.aborted) return verdict;
    return { ...verdict, message: `timed out after ${Math.round(ms) / 1000}s` };
  });
}
