/** The `http` kind, and the `tcp` probe. Both reach the node's loopback and nothing else. */
import { once } from 'node:events';
import { request, type IncomingMessage } from 'node:http';
import { connect } from 'node:net';
import type { Action } from '../../api/kinds/handling.ts';
import type { ActionContext, ActionStep, Step, Verdict } from './step.ts';

const LOOPBACK = '127.0.0.1';

/** Passes on a 2xx status. A redirect isn't followed. */
export function httpStep({ port, path = '/', method = 'POST' }: NonNullable<Action['http']>): ActionStep {
  async function run({ signal }: ActionContext): Promise<Verdict> {
    const escaped = path.replace(/[^!-~]+/g, encodeURIComponent);
    const sent = request({ host: LOOPBACK, port, path: escaped, method, signal, agent: false }).end();
    const [response] = (await once(sent, 'response')) as [IncomingMessage];
    response.destroy();
    const status = response.statusCode ?? 0;
    if (status >= 200 && status < 300) return { ok: true };
    return { ok: false, message: `${method} http://${LOOPBACK}:${port}${escaped} answered ${status}` };
  }
  return { needs: { kind: 'http' }, identity: port, description: `${method} to port ${port}`, run };
}

export function tcpStep({ port }: { port: number }): Step {
  async function run({ signal }: ActionContext): Promise<Verdict> {
    const socket = connect({ host: LOOPBACK, port });
    await once(socket, 'connect', { signal }).finally(() => socket.destroy());
    return { ok: true };
  }
  return { needs: { kind: 'http' }, run };
}
