/** The `exec` kind. It runs an argument list, never a shell string, in a process group of its own. */
import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { clip } from '../../api/limits.ts';
import { Output } from './output.ts';
import type { ActionContext, ActionStep, Command, Verdict } from './step.ts';

/** A daemon that the command started may keep its pipes open for good. */
const DRAIN_MS = 100;

type CommandOptions = Pick<ActionContext, 'execPrefix' | 'variables' | 'signal'>;

export function execStep({ command }: { command: Command }): ActionStep {
  const expanded = (variables: CommandOptions['variables']): Command =>
    command.map((each) => expand(each, variables));
  return {
    needs: { kind: 'exec', names: command.slice(0, 1) },
    identity: command,
    description: `run ${command[0]}`,
    run: (context) => runCommand(expanded(context.variables), context, context.onOutput),
    inRescue: (limit, variables) => [
      [...[...variables].map((pair) => pair.join('=')), ...limit, ...expanded(variables)],
    ],
  };
}

/** As in a Pod: `$$` is `$`, and a name that isn't known stays as it is written. */
export function expand(argument: string, variables: ReadonlyMap<string, string>): string {
  return argument.replace(/\$\$|\$\(([^)]*)\)/g, (whole, name?: string) =>
    name === undefined ? '$' : (variables.get(name) ?? whole),
  );
}

/** When `signal` aborts, the whole group is killed. */
export function runCommand(
  command: Command,
  options: CommandOptions,
  onOutput?: ActionContext['onOutput'],
): Promise<Verdict> {
  const { execPrefix, variables, signal } = options;
  const [program = '', ...args] = [...execPrefix, ...command];
  const name = clip(command[0] ?? '', 200);
  return new Promise((resolve) => {
    signal.throwIfAborted();
    const env = { ...process.env, ...Object.fromEntries(variables) };
    const child = spawn(program, args, { env, cwd: '/', detached: true, stdio: ['ignore', 'pipe', 'pipe'] });
    child.once('error', (error) => resolve({ ok: false, message: `cannot run ${name}: ${error.message}` }));
    const { pid } = child;
    if (pid === undefined) return;

    const printed = new Output();
    const pipes = [child.stdout, child.stderr] as Socket[];
    for (const pipe of pipes) pipe.on('data', (chunk: Buffer) => printed.add(chunk));
    let drain: NodeJS.Timeout | undefined;
    const finish = (): void => {
      clearTimeout(drain);
      child.off('close', finish);
      for (const pipe of pipes) pipe.unref();
      const { exitCode, signalCode } = child;
      const { whole, cut, tail: output } = printed.end();
      onOutput?.(whole, cut);
      const end = exitCode === null ? `was ended by ${signalCode ?? 'SIGKILL'}` : `exited with ${exitCode}`;
      resolve(exitCode === 0 ? { ok: true, output } : { ok: false, message: `${name} ${end}`, output });
    };
    const kill = (): void => {
      killGroup(pid);
      // A process that is stuck in the kernel doesn't die, and mustn't hold the stream up.
      drain = setTimeout(finish, 1000);
    };
    signal.addEventListener('abort', kill);
    child.once('close', finish);
    child.once('exit', () => {
      signal.removeEventListener('abort', kill);
      clearTimeout(drain);
      drain = setTimeout(finish, DRAIN_MS);
    });
  });
}

function killGroup(pid: number): void {
  try {
    process.kill(-pid, 'SIGKILL');
  } catch {
    // It has ended by itself.
  }
}
