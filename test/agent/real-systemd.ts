/**
 * A real systemd as process 1 of namespaces and a child cgroup of its own. It can write only to `dir`,
 * whose `units` is its /etc/systemd/system. Booting it again in the same `dir` is a reboot.
 */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmdirSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { runProgram } from '../support/cli.ts';
import { eventually } from '../support/eventually.ts';
import type { Need } from '../support/suites.ts';
import { mayUnshare } from './namespaces.ts';

const SYSTEMD = '/lib/systemd/systemd';
const NAMESPACES = ['--mount', '--pid', '--net', '--uts', '--ipc', '--cgroup'];
const proc = (name: string) =>
  existsSync(`/proc/self/${name}`) ? readFileSync(`/proc/self/${name}`, 'utf8') : '';
const CGROUP2 = /^\S+ (\S+) cgroup2 rw/m.exec(proc('mounts'))?.[1];

export const REAL_SYSTEMD: Need[] = [
  { name: 'systemd', met: existsSync(SYSTEMD) },
  { name: 'a writable cgroup2 hierarchy', met: CGROUP2 !== undefined },
  mayUnshare(...NAMESPACES, '--fork'),
];

const BOOT = `
  mount --bind "$1" "$1"
  mount -t tmpfs tmpfs /run
  mkdir /run/dev
  mount -t tmpfs tmpfs /run/dev
  for device in null zero random urandom; do touch /run/dev/$device; mount --bind /dev/$device /run/dev/$device; done
  mount --rbind /run/dev /dev
  mount --bind -o ro /proc/sys /proc/sys
  mount -t sysfs -o ro sysfs /sys
  mount -t cgroup2 cgroup2 /sys/fs/cgroup
  mount -t tmpfs tmpfs /etc/systemd
  ln -s "$1/units" /etc/systemd/system
  mkdir -p /run/systemd/system
  mount -o remount,bind,ro /
  exec env -i container=test SYSTEMD_UNIT_PATH="/etc/systemd/system:/run/systemd/system:$1/vendor" SYSTEMD_GENERATOR_PATH="$1/none" \\
    ${SYSTEMD} --unit=test.target --log-target=null
`;

export async function bootSystemd(dir: string) {
  const units = join(dir, 'units');
  for (const folder of [units, join(dir, 'vendor')]) mkdirSync(folder, { recursive: true });
  writeFileSync(join(units, 'test.target'), '[Unit]\nDefaultDependencies=no\nWants=sysinit.target\n');
  writeFileSync(join(units, 'sysinit.target'), '[Unit]\nDefaultDependencies=no\n');
  const cgroup = mkdtempSync(join(CGROUP2!, /^0::(.*)$/m.exec(proc('cgroup'))![1], 'kcc-test-'));
  const unshare = [
    'unshare',
    ...NAMESPACES,
    '--fork',
    '--kill-child',
    '--mount-proc',
    'sh',
    '-ec',
    BOOT,
    'sh',
    dir,
  ];
  const joinCgroup = 'echo $$ > "$1/cgroup.procs"; shift; exec "$@"';
  const outer = spawn('sh', ['-ec', joinCgroup, 'sh', cgroup, ...unshare], {
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  const exited = once(outer, 'exit');
  // Never the machine's own systemd: these namespaces are the only ones that the commands can reach.
  const namespace = (kind: string) => `/proc/${outer.pid}/ns/${kind}`;
  const enter = ['nsenter', `--mount=${namespace('mnt')}`, `--pid=${namespace('pid_for_children')}`, '--'];
  const systemctl = (...args: string[]) => runProgram(enter[0], [...enter.slice(1), 'systemctl', ...args]);
  async function stop() {
    outer.kill('SIGKILL');
    await exited;
    await eventually(() => removeCgroup(cgroup));
  }
  try {
    await eventually(() => existsSync(join(cgroup, 'init.scope')));
    await eventually(async () => (await systemctl('is-active', 'test.target')).code === 0);
  } catch (error) {
    await stop();
    throw error;
  }
  return { units, enter, systemctl, stop };
}

function removeCgroup(path: string) {
  for (const entry of readdirSync(path, { withFileTypes: true })) {
    if (entry.isDirectory()) removeCgroup(join(path, entry.name));
  }
  rmdirSync(path);
}
