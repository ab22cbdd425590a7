/** The `signal` kind. */
import { constants } from 'node:os';
import { basename, join } from 'node:path';
import type { Action } from '../../api/kinds/handling.ts';
import { fail, ok, type Result } from '../../api/result.ts';
import { entryAt, readImage } from '../disk/durable.ts';
import { resolveOnHost } from '../disk/host-path.ts';
import { codeOf } from '../failure.ts';
import { findProcesses, isInContainer, startTimeOf } from './processes.ts';
import type { ActionStep, Verdict } from './step.ts';

/** Some file systems round a file's time down to the second. */
const FILE_TIME_SLACK_MS = 1500;

export function signalStep(spec: NonNullable<Action['signal']>): ActionStep {
  return {
    needs: { kind: 'signal' },
    identity: [spec.pidFile, spec.process],
    description: `signal ${spec.pidFile ?? spec.process}`,
    run: ({ hostRoot }) => sendSignal(spec, hostRoot),
  };
}

/** A program that isn't running is no failure: it reads the files when it starts. */
export async function sendSignal(action: NonNullable<Action['signal']>, hostRoot: string): Promise<Verdict> {
  const { name = 'SIGHUP', pidFile, process: program = '', hostOnly } = action;
  if (!Object.hasOwn(constants.signals, name)) return { ok: false, message: `there is no signal ${name}` };
  const pids =
    pidFile === undefined ? ok(await findProcesses(basename(program))) : await readPid(hostRoot, pidFile);
  if (!pids.ok) return { ok: false, message: pids.error };
  let sent = 0;
  for (const pid of pids.value) {
    if (hostOnly && (await isInContainer(pid))) continue;
    try {
      process.kill(pid, name);
      sent++;
    } catch (error) {
      if (codeOf(error) !== 'ESRCH')
        return { ok: false, message: `cannot signal process ${pid}: ${codeOf(error)}` };
    }
  }
  return sent > 0 ? { ok: true } : { ok: true, note: 'the program is not running, so no signal was sent' };
}

async function readPid(hostRoot: string, pidFile: string): Promise<Result<number[]>> {
  const path = resolveOnHost(hostRoot, pidFile);
  if (path === undefined) return fail(`${pidFile} is a loop of symlinks`);
  const writtenAt = entryAt(join(hostRoot, path))?.mtimeMs;
  const text = readImage(join(hostRoot, path))?.content.toString().trim();
  if (!text || writtenAt === undefined) return ok([]);
  const pid = Number(/^\d{1,9}(?=\s|$)/.exec(text)?.[0]);
  // 0 would signal the agent's whole group. 1 comes from inside a container, and here means the node's init.
  const isProgram = pid > 1 && pid !== process.pid;
  // A process that started after the file was written only got the id of one that has ended.
  const startedAt = pid > 1 ? await startTimeOf(pid) : undefined;
  if (startedAt !== undefined && startedAt > writtenAt + FILE_TIME_SLACK_MS) return ok([]);
  return isProgram ? ok([pid]) : fail(`${pidFile} does not hold the id of a program's process`);
}
