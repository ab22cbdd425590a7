import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdirSync, writeFileSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { expand } from '../../src/agent/actions/exec.ts';
import { awaitHealth, healthPlan } from '../../src/agent/actions/health.ts';
import { parseActionGrant } from '../../src/agent/actions/permissions.ts';
import type { Handling } from '../../src/api/kinds/handling.ts';
import { eventually } from '../support/eventually.ts';
import { describeIf } from '../support/suites.ts';
import { bundleOf, placedBundle, sh } from './bundles.ts';
import { read, startNode, TestNode } from './test-node.ts';

const LINUX = { name: 'Linux', met: process.platform === 'linux' };

async function serve(listener: RequestListener) {
  const server = createServer(listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => void server.close().closeAllConnections();
  onTestFinished(close);
  return { port: (server.address() as AddressInfo).port, close };
}

function script(path: string, text: string) {
  writeFileSync(path, `#!/bin/sh\n${text}\n`);
  chmodSync(path, 0o755);
  return path;
}

describe('exec', () => {
  it('gets the variables, and its arguments as they are', async () => {
    const node = await startNode();
    const old = bundleOf({ a: '1' });
    await node.load(old);
    const out = join(node.dir, 'out');
    const exec = sh(
      'printf "%s\\n" "$KCC_NODE $KCC_STREAM $KCC_DIR $KCC_PREVIOUS_HASH" "$2" "$3" > "$1"',
      out,
      '$(KCC_HASH)',
      '`id`; $(id) *',
    );
    const next = bundleOf({ a: '2' }, { onChange: [{ exec }] });
    await node.load(next);
    expect(read(out)).toBe(`n1 app ${node.config()} ${old.hash}\n${next.hash}\n\`id\`; $(id) *\n`);
  });

  it.each([
    ['$(A)/$(A)', 'x/x'],
    ['$$(A)', '$(A)'],
    ['$$$(A)', '$x'],
    ['$(B) $A $( $()', '$(B) $A $( $()'],
    ['$(constructor)', '$(constructor)'],
  ])('expands %s as a Pod would', (argument, expected) => {
    expect(expand(argument, new Map([['A', 'x']]))).toBe(expected);
  });

  it('runs behind --exec-prefix', async () => {
    const node = await startNode({ execPrefix: ['env', 'ENTERED=two words'] });
    const entered = sh('test "$ENTERED" = "two words"');
    await node.load(
      bundleOf(
        { a: '1' },
        { check: entered, onChange: [{ exec: entered }], health: { exec: entered, timeout: '0' } },
      ),
    );
  });

  it("doesn't wait for a daemon that it leaves behind", async () => {
    const node = await startNode();
    onTestFinished(() => node.open());
    await node.load(bundleOf({ a: '1' }, { onChange: [{ exec: sh(`(${node.gate}) &`) }] }));
  });

  it('reports only the end of a long output', async () => {
    const node = await startNode();
    const report = await node.give(bundleOf({ a: '1' }, { check: sh('seq 100000; exit 1') }));
    expect(report?.message).toMatch(/\n99999\n100000$/);
    expect(report?.message?.length).toBeLessThan(1100);
  });
});

describeIf(LINUX, 'processes', () => {
  const isAlive = (pid: string) => /\) [^Z]/.test(read(`/proc/${pid}/stat`) ?? '');

  it('of a command that hangs are ended at its timeout, children too', async () => {
    const node = await startNode();
    await node.load(placedBundle('one', { onChange: [node.noting()] }));
    const pids = join(node.dir, 'pids');
    const exec = {
      ...sh('trap "" TERM; sleep 600 & echo $! > "$1"; (sleep 600 & echo $! >> "$1"); wait', pids),
      timeout: '1s',
    };
    const report = await node.give(placedBundle('two', { onChange: [{ exec }] }));
    expect(report).toMatchObject({ reason: 'ActionFailed', message: 'exec action: timed out after 1s' });
    const children = read(pids)!.trim().split('\n');
    await eventually(() => expect(children.map(isAlive)).toEqual([false, false]));
    expect(read(node.host())).toBe('one');
  });

  /** It forks one worker, and both note the signals that they get. */
  async function startProgram(node: TestNode) {
    const name = `kcc-test-${process.pid}-long-name`;
    const notes = join(node.dir, 'signals');
    const loop = (who: string) =>
      `trap 'echo ${who} HUP >> ${notes}' HUP; trap 'echo ${who} USR1 >> ${notes}' USR1; echo up >> ${notes}; ${node.gate}`;
    const child = spawn(script(join(node.dir, name), `(${loop('worker')}) &\n${loop('main')}`), {
      stdio: 'ignore',
    });
    onTestFinished(() => node.open());
    await eventually(() => read(notes) === 'up\nup\n');
    return { name, pid: child.pid, signals: () => read(notes)!.split('\n').slice(2, -1) };
  }

  it('are signalled by a pid file beneath the host root, or by name without their workers', async () => {
    const node = await startNode();
    const program = await startProgram(node);
    node.plant('/run/app.pid', `${program.pid}\n`);
    await node.load(bundleOf({ a: '1' }, { onChange: [{ signal: { pidFile: '/run/app.pid' } }] }));
    await eventually(() => expect(program.signals()).toEqual(['main HUP']));
    const onChange = [
      { signal: { process: `${program.name}-other` } },
      { signal: { process: program.name, name: 'SIGUSR1' } },
    ];
    await node.load(bundleOf({ a: '2' }, { onChange }));
    await eventually(() => expect(program.signals()).toEqual(['main HUP', 'main USR1']));
  });

  it("that aren't running yet are no failure", async () => {
    const node = await startNode();
    // Above the kernel's highest process id.
    node.plant('/run/stale.pid', '999999999\n');
    node.plant('/run/empty.pid', '');
    const signals = [
      { pidFile: '/run/none.pid' },
      { pidFile: '/run/stale.pid' },
      { pidFile: '/run/empty.pid' },
      { process: `kcc-none-${process.pid}` },
    ];
    await node.load(placedBundle('one', { onChange: signals.map((signal) => ({ signal })) }));
    expect(read(node.host())).toBe('one');
  });

  it.each([
    ['SIGCONT', 'private words', 'does not hold the id'],
    ['SIGNOPE', '', 'there is no signal SIGNOPE'],
  ])("aren't signalled with %s and a pid file of %j", async (name, content, cause) => {
    const node = await startNode();
    node.plant('/run/app.pid', content);
    const report = await node.give(
      bundleOf({ a: '1' }, { onChange: [{ signal: { name, pidFile: '/run/app.pid' } }] }),
    );
    expect(report?.message).toContain(cause);
    expect(report?.message).not.toContain('private');
  });
});

describe('http and tcp', () => {
  it('send the action as a POST and the probe as a GET', async () => {
    const requests: string[] = [];
    const { port } = await serve((request, response) => {
      requests.push(`${request.method} ${request.url}`);
      response.end();
    });
    const node = await startNode();
    const onChange = [
      { http: { port, path: '/-/reload?why=new é' } },
      { http: { port, method: 'PUT' as const } },
    ];
    await node.load(bundleOf({ a: '1' }, { onChange, health: { http: { port, path: '/healthz' } } }));
    expect(requests).toEqual(['POST /-/reload?why=new%20%C3%A9', 'PUT /', 'GET /healthz']);
    await node.load(bundleOf({ a: '2' }, { health: { tcp: { port } } }));
  });

  it('fail on an error, a redirect, silence and a closed port', async () => {
    const paths: unknown[] = [];
    const { port, close } = await serve((request, response) => {
      paths.push(request.url);
      if (request.url !== '/silent')
        response.writeHead(Number(request.url?.slice(1)), { location: '/200' }).end();
    });
    const node = await startNode();
    const cause = async (handling: Handling) => (await node.give(bundleOf({ a: '1' }, handling)))?.message;
    expect(await cause({ health: { http: { port, path: '/500' }, timeout: '0' } })).toContain('answered 500');
    expect(await cause({ onChange: [{ http: { port, path: '/302' } }] })).toContain('answered 302');
    expect(await cause({ onChange: [{ http: { port, path: '/silent' }, timeout: '50ms' }] })).toContain(
      'timed out',
    );
    expect(paths).not.toContain('/200');
    close();
    expect(await cause({ health: { tcp: { port }, timeout: '0' } })).toContain('ECONNREFUSED');
  });
});

describe('systemd, against a recording systemctl', () => {
  async function recordingNode(verdict = 'true') {
    const node = new TestNode();
    mkdirSync(join(node.dir, 'bin'));
    const calls = join(node.dir, 'calls');
    script(
      join(node.dir, 'bin/systemctl'),
      `echo "$*" >> ${calls}; [ "$1" != show ] || echo ActiveState=$(/bin/cat "$0.state"); ${verdict}`,
    );
    writeFileSync(join(node.dir, 'bin/systemctl.state'), 'active');
    await node.start({ execPrefix: ['env', `PATH=${node.dir}/bin`] });
    return {
      node,
      calls: () =>
        read(calls)!
          .replace(/ --property=\S+/g, '')
          .trim()
          .split('\n'),
    };
  }

  it('makes streams take turns, probes included', async () => {
    const { node, calls } = await recordingNode();
    for (const unit of ['a', 'b']) {
      const onChange = [{ systemd: { unit, action: 'reload' as const, daemonReload: true } }];
      node.offer(bundleOf({ f: '1' }, { onChange, health: { systemd: { unit } } }, unit));
    }
    expect(await node.agent.settled()).toMatchObject([{ phase: 'Ready' }, { phase: 'Ready' }]);
    const turn = (unit: string) => [
      `show -- ${unit}.service`,
      `show -- ${unit}`,
      'daemon-reload',
      `reset-failed -- ${unit}`,
      `reload -- ${unit}`,
      `show -- ${unit}`,
      `show -- ${unit}`,
    ];
    expect([
      [...turn('a'), ...turn('b')],
      [...turn('b'), ...turn('a')],
    ]).toContainEqual(calls());
  });

  it("keeps one stream's unproven files from the restart of another", async () => {
    const { node } = await recordingNode(
      'cd "${0%/bin/*}"; [ "$1" != restart ] || echo $(/bin/cat kcc/config/*/f) >> runs',
    );
    const onChange = [{ systemd: { unit: 'shared' } }];
    const health = { exec: { command: ['/bin/false'] }, timeout: '0' };
    for (const stream of ['a', 'b']) node.offer(bundleOf({ f: stream }, { onChange, health }, stream));
    expect(await node.agent.settled()).toMatchObject([{ phase: 'Failed' }, { phase: 'Failed' }]);
    expect([
      ['a', '', 'b', ''],
      ['b', '', 'a', ''],
    ]).toContainEqual(node.runs());
  });

  it('starts a unit that the replaced bundle brought down, which try-restart would not', async () => {
    const { node, calls } = await recordingNode(
      'case $1 in try-restart) echo failed > "$0.state";; restart) echo active > "$0.state";; esac',
    );
    const onChange = [{ systemd: { unit: 'a', action: 'try-restart' as const } }];
    node.offer(bundleOf({ f: 'bad' }, { onChange, health: { exec: { command: ['/bin/false'] } } }));
    await eventually(() => expect(calls()).toContain('try-restart -- a'));
    await node.load(bundleOf({ f: 'fixed' }, { onChange, health: { systemd: { unit: 'a' } } }));
    expect(calls().filter((call) => call.includes('restart'))).toEqual(['try-restart -- a', 'restart -- a']);
  });

  it('is reverted in each unit that was given the bad files, once', async () => {
    const { node, calls } = await recordingNode();
    const health = { systemd: { unit: 'a' } };
    await node.load(bundleOf({ f: 'good' }, { onChange: [{ systemd: { unit: 'a' } }], health }));
    const onChange = [{ systemd: { unit: 'a.service' }, timeout: '5m' }, { systemd: { unit: 'b' } }];
    const failing = { exec: { command: ['/bin/false'] }, timeout: '0' };
    await node.give(bundleOf({ f: 'bad' }, { onChange, health: failing }));
    const restarted = calls().flatMap((call) => /^restart -- (.*)/.exec(call)?.[1] ?? []);
    expect(restarted).toEqual(['a', 'a.service', 'b', 'a', 'b']);
  });

  it('is reverted in a new unit that failed to start on the bad files', async () => {
    const failsOnce = '[ "$*" != "restart -- b" ] || [ -e "$0.failed" ] || { : > "$0.failed"; exit 1; }';
    const { node, calls } = await recordingNode(failsOnce);
    const health = { systemd: { unit: 'a' } };
    const restart = (...units) => ({ onChange: units.map((unit) => ({ systemd: { unit } })), health });
    await node.load(bundleOf({ f: 'good' }, restart('a')));
    await node.give(bundleOf({ f: 'bad' }, restart('a', 'b', 'c')));
    const restarted = calls().flatMap((call) => /^restart -- (.*)/.exec(call)?.[1] ?? []);
    expect(restarted).toEqual(['a', 'a', 'b', 'a', 'b']);
  });

  it('is followed by 10s of staying active, unless the stream has a probe or no action ran', () => {
    const onChange = [{ systemd: { unit: 'a' } }];
    expect(healthPlan({ onChange }, true)).toMatchObject({
      probes: [{ systemd: { unit: 'a' } }],
      stableForMs: 10_000,
    });
    expect(healthPlan({ onChange }, false)).toBeUndefined();
    expect(healthPlan({ onChange, health: { tcp: { port: 1 } } }, true)).toMatchObject({ stableForMs: 0 });
  });
});

describe('stableFor', () => {
  const probing = (answers: (string | false)[], timeoutMs: number) =>
    awaitHealth(
      { probes: [{}], timeoutMs, stableForMs: 20 },
      async () => {
        const instance = answers.length > 1 ? answers.shift() : answers[0];
        return instance ? { ok: true, instance } : { ok: false, message: 'down' };
      },
      new AbortController().signal,
    );

  it('may be longer than the timeout', async () => {
    expect(await probing(['a'], 0)).toMatchObject({ ok: true });
  });

  it('is not met by one pass, nor across a restart', async () => {
    expect(await probing(['a', false], 0)).toMatchObject({
      ok: false,
      message: 'not healthy within 0s: down',
    });
    expect(await probing(['a', 'b'], 0)).toMatchObject({
      ok: false,
      message: expect.stringContaining('restarting'),
    });
  });
});

describe('--allow-action', () => {
  it.each<[string[], Handling, string]>([
    [[], { check: { command: ['true'] } }, 'exec=true'],
    [['exec=/bin/true'], { onChange: [{ exec: { command: ['true'] } }] }, 'exec=true'],
    [['signal'], { health: { tcp: { port: 1 } } }, 'http'],
    [['http'], { onChange: [{ signal: { pidFile: '/none' } }] }, 'signal'],
    [
      ['systemd=a'],
      { onChange: [{ systemd: { unit: 'a.service' } }], health: { systemd: { unit: 'a.socket' } } },
      'systemd=a.socket',
    ],
  ])('%j refuses %j before any write', async (allowActions, handling, flag) => {
    const node = await startNode({ allowActions, execPrefix: ['false'] });
    const report = await node.give(placedBundle('one', handling));
    expect(report).toMatchObject({ reason: 'NotAllowed', message: `the agent needs --allow-action ${flag}` });
    expect([read(node.host()), read(node.config('.hash'))]).toEqual([undefined, undefined]);
  });

  it('is named in one report with a missing --allow-path', async () => {
    const node = await startNode({ allowActions: [], allowPaths: [] });
    const report = await node.give(placedBundle('one', { check: { command: ['true'] } }));
    expect(report.message).toMatch(/needs --allow-action exec=true; .* needs --allow-path \/etc/);
  });

  it('can be narrowed to one program', async () => {
    const node = await startNode({ allowActions: ['exec=true'] });
    await node.load(bundleOf({ a: '1' }, { onChange: [{ exec: { command: ['true'] } }] }));
  });

  it.each(['', 'all', 'exec=', 'signal=nginx'])('does not take %j', (text) => {
    expect(parseActionGrant(text).ok).toBe(false);
  });

  it('is not needed with --log-actions, which runs nothing', async () => {
    const node = await startNode({ allowActions: [], logActions: true });
    const failing = node.noting('false');
    await node.load(placedBundle('one', { check: failing.exec, onChange: [failing], health: failing }));
    expect(node.runs()).toEqual([]);
    expect(node.logs.match(/\w+(?= not run)/g)).toEqual(['check', 'action', 'probe']);
  });
});
