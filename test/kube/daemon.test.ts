import { expect, it, onTestFinished } from 'vitest';
import { runDaemon } from '../../src/cli/daemon/daemon.ts';
import { freePort } from '../../src/sandbox/control-plane/ports.ts';
import { httpGet, startCli } from '../support/cli.ts';
import { tempDir } from '../support/temp-dir.ts';

const flags = (httpAddr) => ({ httpAddr, logLevel: 'silent' });

it('answers its probes with the cause, and serves metrics', async () => {
  const address = `127.0.0.1:${await freePort()}`;
  const get = async (path) => {
    const response = await fetch(`http://${address}${path}`);
    return `${response.status} ${await response.text()}`.trim();
  };
  await runDaemon('test', flags(address), async (daemon) => {
    expect([await get('/healthz'), await get('/readyz')]).toEqual(['200 ok', '503 starting']);
    daemon.readiness = () => undefined;
    daemon.liveness = () => 'stuck';
    daemon.metrics = { contentType: 'text/plain', metrics: async () => 'up 1' };
    expect([await get('/healthz'), await get('/readyz?verbose'), await get('/metrics')]).toEqual([
      '503 stuck',
      '200 ok',
      '200 up 1',
    ]);
    await expect(runDaemon('twin', flags(address), expect.unreachable)).rejects.toThrow(
      'pass another --http-addr',
    );
  });
  await expect(get('/healthz')).rejects.toThrow();
});

it.each(['9745', 'localhost', ':http', '127.0.0.1:99999'])('refuses the address %s', async (address) => {
  await expect(runDaemon('test', flags(address), expect.unreachable)).rejects.toThrow('--http-addr');
});

it.each(['SIGTERM', 'SIGINT'] as const)('ends cleanly on %s while the API server is down', async (signal) => {
  const config = {
    'current-context': 'c',
    contexts: [{ name: 'c', context: { cluster: 'c' } }],
    clusters: [{ name: 'c', cluster: { server: `https://127.0.0.1:${await freePort()}` } }],
  };
  const dir = tempDir({ config: JSON.stringify(config) });
  const agent = startCli([
    'agent',
    `--kubeconfig=${dir}/config`,
    `--root=${dir}/root`,
    '--node-name=n',
    '--http-addr=127.0.0.1:0',
  ]);
  onTestFinished(async () => void (await agent.kill()));
  await agent.waitUntil(() => agent.logs().includes('ECONNREFUSED'));
  expect((await httpGet(agent, '/readyz')).status).toBe(503);
  agent.signal(signal);
  expect(await agent.exited).toBe(0);
  expect(
    agent
      .logs()
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).msg),
  ).toContain('stopping');
});
