/** What /proc tells of the node's processes. All of it can be read without the right to trace them. */
import { readdir, readFile } from 'node:fs/promises';
import { uptime } from 'node:os';
import { basename } from 'node:path';

/** Linux counts times in /proc in hundredths of a second, whatever its own tick is. */
const MS_PER_TICK = 10;

/** Empty if the process has ended. */
function readProc(pid: number, file: string): Promise<string> {
  return readFile(`/proc/${pid}/${file}`, 'utf8').catch(() => '');
}

async function statOf(pid: number): Promise<{ name: string; parent: number; ticks: number } | undefined> {
  const [, name, rest] = /^\d+ \((.*)\) (.*)/s.exec(await readProc(pid, 'stat')) ?? [];
  if (name === undefined || rest === undefined) return undefined;
  const fields = rest.split(' ');
  return { name, parent: Number(fields[1]), ticks: Number(fields[19]) };
}

/** In milliseconds since the epoch. */
export async function startTimeOf(pid: number): Promise<number | undefined> {
  const stat = await statOf(pid);
  return stat && Date.now() - uptime() * 1000 + stat.ticks * MS_PER_TICK;
}

/** The processes of this name, less the workers that they have forked. */
export async function findProcesses(program: string): Promise<number[]> {
  const parents = new Map<number, number>();
  for (const pid of (await readdir('/proc')).map(Number)) {
    const stat = pid > 1 && pid !== process.pid ? await statOf(pid) : undefined;
    // The kernel keeps 15 bytes of a name. A script's full name is the second argument.
    if (stat?.name !== program.slice(0, 15)) continue;
    const named =
      stat.name === program ||
      (await readProc(pid, 'cmdline')).split('\0', 2).some((argument) => basename(argument) === program);
    if (named) parents.set(pid, stat.parent);
  }
  return [...parents].filter(([, parent]) => !parents.has(parent)).map(([pid]) => pid);
}

/**
 * A container has a process namespace of its own or, with `hostPID`, at least a root of its own. A mount namespace
 * would prove nothing, since systemd gives one to each service with `PrivateTmp=`.
 */
export async function isInContainer(pid: number): Promise<boolean> {
  if (/^NSpid:\t\d+\t/m.test(await readProc(pid, 'status'))) return true;
  const [root, hostRoot] = await Promise.all([rootOf(pid), rootOf(1)]);
  return root !== undefined && root !== hostRoot;
}

/** The device, and the folder on it, that a process has as `/`. Absent after a plain chroot. */
async function rootOf(pid: number): Promise<string | undefined> {
  const mounts = (await readProc(pid, 'mountinfo')).split('\n').map((line) => line.split(' '));
  const root = mounts.findLast((fields) => fields[4] === '/');
  return root?.slice(2, 4).join(' ');
}
