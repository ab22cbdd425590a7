/** Requests and connections, to the node's loopback and nowhere else. */
import { once } from 'node:events';
import { request, type IncomingMessage } from 'node:http';
import { connect } from 'node:net';
import type { Verdict } from './step.ts';

const LOOPBACK = '127.0.0.1';

/** Passes on a 2xx status. A redirect isn't followed. */
export async function sendRequest(
  { port, path = '/' }: { port: number; path?: string },
  method: string,
  signal: AbortSignal,
): Promise<Verdict> {
  const escaped = path.replace(/[^!-~]+/g, encodeURIComponent);
  const sent = request({ host: LOOPBACK, port, path: escaped, method, signal, agent: false }).end();
  const [response] = (await once(sent, 'response')) as [IncomingMessage];
  response.destroy();
  const status = response.statusCode ?? 0;
  if (status >= 200 && status < 300) return { ok: true };
  return { ok: false, message: `${method} http://${LOOPBACK}:${port}${escaped} answered ${status}` };
}

export async function tryPort(port: number, signal: AbortSignal): Promise<Verdict> {
  const socket = connect({ host: LOOPBACK, port });
  try {
    await once(socket, 'connect', { signal });
    return { ok: true };
  } finally {
    socket.destroy();
  }
}
