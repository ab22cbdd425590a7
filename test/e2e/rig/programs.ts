/** Running the rig's programs and scripts, and waiting for what they bring about. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import type { RunResult } from '../../support/cli.ts';
import { eventually } from '../../support/eventually.ts';

/** Pods start slowly on a busy machine. */
export function soon<T>(check: () => T | Promise<T>, timeoutMs = 180_000): Promise<Exclude<T, false>> {
  return eventually(check, { timeoutMs, intervalMs: 250 });
}

export function outputOf({ code, stdout, stderr }: RunResult): string {
  if (code !== 0) throw new Error(`exit code ${code}: ${stderr}${stdout}`);
  return stdout;
}

export const script = (name: string): string => fileURLToPath(new URL(name, import.meta.url));

/** A script that runs until its input closes, and so never outlives this process. */
export interface Held {
  pid: number;
  firstLine: string;
  ended: Promise<unknown>;
  release: () => Promise<unknown>;
}

/** Starts such a script, and waits for the first line that it prints. */
export async function hold(program: string, args: string[]): Promise<Held> {
  // Detached, so that Ctrl-C lets it clean up.
  const child = spawn(program, args, { stdio: ['pipe', 'pipe', 'inherit'], detached: true });
  const ended = once(child, 'exit');
  const printed = once(child.stdout.setEncoding('utf8'), 'data') as Promise<[string]>;
  const output = await Promise.race([printed, ended.then(() => undefined)]);
  if (!output || !child.pid) throw new Error(`${args.join(' ')} ended at once: see the lines above`);
  const release = (): Promise<unknown> => {
    child.stdin.destroy();
    return ended;
  };
  return { pid: child.pid, firstLine: output[0].trim(), ended, release };
}
