/** What the controller and the agent share as processes: logs, probes, metrics and a clean end. */
import { once, setMaxListeners } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { type Command, Option } from 'commander';
import { type Logger, pino } from 'pino';
import { messageOf } from '../../api/result.ts';
import { VERSION } from '../../api/version.ts';

export interface DaemonFlags {
  logLevel: string;
  httpAddr: string;
}

/** Returns what is wrong, or undefined when all is well. */
export type Probe = () => string | undefined;

export interface Daemon {
  readonly log: Logger;
  /** Aborts on SIGTERM or SIGINT, when `stopped` resolves too. */
  readonly signal: AbortSignal;
  readonly stopped: Promise<void>;
  /** Answers /readyz. Not ready until it is set. */
  readiness: Probe;
  /** Answers /healthz. */
  liveness: Probe;
  /** Answers /metrics. A prom-client registry fits. */
  metrics?: { contentType: string; metrics(): Promise<string> };
}

/** Under a pod's default grace period of 30 s. */
const STOP_WITHIN_MS = 25_000;

export function addDaemonFlags(command: Command, defaultHttpAddr: string): Command {
  const levels = ['trace', 'debug', 'info', 'warn', 'error', 'silent'];
  return command
    .addOption(new Option('--log-level <level>', 'the least that is logged').choices(levels).default('info'))
    .option(
      '--http-addr <host:port>',
      'where to serve /healthz, /readyz and /metrics, or "off"',
      defaultHttpAddr,
    );
}

/** Serves the probes while `run` runs. `run` should clean up and return once `daemon.signal` aborts. */
export async function runDaemon(
  name: string,
  flags: DaemonFlags,
  run: (daemon: Daemon) => Promise<void>,
): Promise<void> {
  const log = pino(
    {
      name,
      level: flags.logLevel,
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
    },
    pino.destination({ dest: 2, sync: true }),
  );
  const stopping = new AbortController();
  const { signal } = stopping;
  setMaxListeners(0, signal);
  const stopped = once(signal, 'abort').then(() => undefined);
  const daemon: Daemon = { log, signal, stopped, readiness: () => 'starting', liveness: () => undefined };
  const onSignal = (received: NodeJS.Signals): void => {
    if (signal.aborted) return;
    log.info({ signal: received }, 'stopping');
    stopping.abort();
    // Whoever signals again wants no more waiting.
    process.once('SIGINT', () => process.exit(130));
    setTimeout(() => {
      log.error({}, "didn't stop in time");
      process.exit(2);
    }, STOP_WITHIN_MS).unref();
  };
  process.on('SIGTERM', onSignal).on('SIGINT', onSignal);
  const server = flags.httpAddr === 'off' ? undefined : await serve(flags.httpAddr, daemon);
  log.info({ version: VERSION, port: (server?.address() as AddressInfo | undefined)?.port }, 'started');
  // Signal handlers don't keep a process alive, and a daemon may be waiting for nothing else.
  const keepAlive = setInterval(() => undefined, 2 ** 30);
  try {
    await run(daemon);
  } finally {
    clearInterval(keepAlive);
    stopping.abort();
    process.off('SIGTERM', onSignal).off('SIGINT', onSignal);
    server?.close().closeAllConnections();
  }
}

async function serve(address: string, daemon: Daemon): Promise<Server> {
  const match = /^(?:\[(.+)\]|([^:]*)):(\d{1,5})$/.exec(address);
  if (!match) throw new Error(`--http-addr ${address} is not an address: write :9745, 127.0.0.1:9745 or off`);
  const server = createServer((request, response) => {
    void answer(request.url?.split('?')[0], daemon)
      .catch((error: unknown): Answer => ({ code: 500, body: `${messageOf(error)}\n` }))
      .then(({ code, body, type = 'text/plain; charset=utf-8' }) => {
        response.writeHead(code, { 'content-type': type }).end(body);
      });
  });
  try {
    await once(server.listen(Number(match[3]), match[1] ?? (match[2] || undefined)), 'listening');
  } catch (error) {
    throw new Error(`can't listen on ${address} (${messageOf(error)}): pass another --http-addr, or "off"`, {
      cause: error,
    });
  }
  return server;
}

interface Answer {
  code: number;
  body: string;
  type?: string;
}

async function answer(path: string | undefined, daemon: Daemon): Promise<Answer> {
  const verdict = (problem: string | undefined): Answer => ({
    code: problem === undefined ? 200 : 503,
    body: `${problem ?? 'ok'}\n`,
  });
  if (path === '/healthz') return verdict(daemon.liveness());
  if (path === '/readyz') return verdict(daemon.signal.aborted ? 'stopping' : daemon.readiness());
  if (path !== '/metrics') return { code: 404, body: 'try /healthz, /readyz or /metrics\n' };
  return { code: 200, body: (await daemon.metrics?.metrics()) ?? '', type: daemon.metrics?.contentType };
}
