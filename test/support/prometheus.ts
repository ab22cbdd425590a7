import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { Service } from '../../src/sandbox/service.ts';
import { programPath } from './suites.ts';
import { tempDir } from './temp-dir.ts';

/** Starts a Prometheus on loopback that scrapes the text of `metrics` ten times a second. Returns what stops it. */
export async function startPrometheus(port: number, metrics: () => string): Promise<() => Promise<void>> {
  const exporter = createServer((_, response) =>
    response.setHeader('content-type', 'text/plain').end(metrics()),
  );
  await once(exporter.listen(0, '127.0.0.1'), 'listening');
  const targets = [`127.0.0.1:${(exporter.address() as AddressInfo).port}`];
  const job = { job_name: 'app', scrape_interval: '100ms', static_configs: [{ targets }] };
  const dir = tempDir({ 'config.yml': JSON.stringify({ scrape_configs: [job] }) });
  const service = new Service({
    name: 'prometheus',
    command: [
      programPath('prometheus') ?? '',
      `--config.file=${join(dir, 'config.yml')}`,
      `--storage.tsdb.path=${join(dir, 'data')}`,
      `--web.listen-address=127.0.0.1:${port}`,
    ],
    logFile: join(dir, 'log'),
  });
  await service.waitUntil(async () => (await fetch(`http://127.0.0.1:${port}/-/ready`)).ok);
  return async () => {
    await service.kill();
    exporter.close().closeAllConnections();
  };
}
