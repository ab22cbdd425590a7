import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { chmodSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { sendSignal } from '../../src/agent/actions/signal.ts';
import { eventually } from '../support/eventually.ts';
import { describeIf } from '../support/suites.ts';
import { tempDir } from '../support/temp-dir.ts';
import { mayUnshare } from './namespaces.ts';
import { read } from './test-node.ts';

/** A program with a name that no other has. Each copy notes the signals that it gets. */
function program() {
  const name = `kcc-${randomBytes(4).toString('hex')}`;
  const notes = (signal) => `trap 'echo ${signal} >> "$1"' ${signal}`;
  const dir = tempDir({
    [name]: `#!/bin/sh\n${notes('HUP')}; ${notes('USR1')}; : > "$1"; while [ -d "\${1%/*}" ] && [ ! -e "$2" ]; do sleep 0.05; done\n`,
  });
  chmodSync(join(dir, name), 0o755);
  onTestFinished(() => writeFileSync(join(dir, 'end'), ''));
  async function start(who: string, ...wrapper: string[]) {
    const [command, ...args] = [...wrapper, join(dir, name), join(dir, who), join(dir, 'end')];
    const { pid } = spawn(command, args, { stdio: ['ignore', 'ignore', 'inherit'] });
    await eventually(() => read(join(dir, who)) === '');
    return pid;
  }
  return { name, dir, start, signals: (who) => read(join(dir, who)).trim().split('\n').join() };
}

describeIf({ name: 'Linux', met: process.platform === 'linux' }, 'a pid file', () => {
  it('is stale if it is older than the process that has its id', async () => {
    const { dir, start, signals } = program();
    const earlier = new Date(Date.now() - 5000);
    const pid = await start('bystander');
    for (const file of ['stale.pid', 'fresh.pid']) writeFileSync(join(dir, file), `${pid}\n`);
    utimesSync(join(dir, 'stale.pid'), earlier, earlier);
    expect(await sendSignal({ pidFile: '/stale.pid' }, dir)).toEqual({
      ok: true,
      note: expect.stringContaining('no signal'),
    });
    await sendSignal({ pidFile: '/fresh.pid', name: 'SIGUSR1' }, dir);
    await eventually(() => expect(signals('bystander')).toBe('USR1'));
  });
});

describeIf(mayUnshare('--mount', '--pid', '--fork'), 'hostOnly', () => {
  it('spares containers, with hostPID too, but not a service with private mounts', async () => {
    const { name, dir, start, signals } = program();
    // A root of its own, in which the programs and the test's folder can be seen.
    const ownRoot = `root=$1; shared=$2; shift 2; mount -t tmpfs tmpfs "$root"
      for d in /bin /lib /lib64 /usr "$shared"; do [ ! -e "$d" ] || { mkdir -p "$root$d"; mount --rbind "$d" "$root$d"; }; done
      exec unshare --root="$root" "$@"`;
    await start('host');
    await start('service', 'unshare', '--mount');
    await start('pod', 'unshare', '--pid', '--fork');
    await start('host-pid-pod', 'unshare', '--mount', 'sh', '-ec', ownRoot, 'sh', tempDir(), dir);
    await sendSignal({ process: name, hostOnly: true }, '/');
    await sendSignal({ process: name, name: 'SIGUSR1' }, '/');
    await eventually(() =>
      expect(['host', 'service', 'pod', 'host-pid-pod'].map(signals)).toEqual([
        'HUP,USR1',
        'HUP,USR1',
        'USR1',
        'USR1',
      ]),
    );
  });
});
