/** One HTTP exchange with the API server, over connections that are kept alive. */
import { setMaxListeners } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { urlToHttpOptions } from 'node:url';
import { ConnectionError } from '../errors.ts';

export interface Credentials {
  headers: http.OutgoingHttpHeaders;
  /** The same one for as long as the certificates stay the same. */
  agent: http.Agent;
  /** How long they may be used, unless the server refuses them. The default is a minute. */
  lifetimeMs?: number;
}

export interface Endpoint {
  server: string;
  /** The context's namespace, or the pod's. */
  namespace: string;
  /** Reads the credentials anew, which may run a program. */
  authenticate(): Promise<Credentials>;
}

export interface Exchange {
  method: string;
  path: string;
  headers: http.OutgoingHttpHeaders;
  body?: string;
  /** How long the connection may be silent. */
  timeoutMs: number;
  signal?: AbortSignal;
  /** Called at the last moment, and may throw. */
  beforeSend?: () => void;
}

/** Tokens rotate. This is how often client-go reads a token file again. */
const CREDENTIALS_MS = 60_000;

export class Transport {
  readonly #endpoint: Endpoint;
  readonly #address: Pick<http.RequestOptions, 'protocol' | 'hostname' | 'port'>;
  readonly #prefix: string;
  readonly #closing = new AbortController();
  #credentials?: { value: Promise<Credentials>; until: number };
  #agent?: http.Agent;

  constructor(endpoint: Endpoint) {
    const url = new URL(endpoint.server);
    const { protocol, hostname, port } = urlToHttpOptions(url);
    this.#endpoint = endpoint;
    this.#address = { protocol, hostname, port };
    this.#prefix = url.pathname.replace(/\/$/, '');
    setMaxListeners(0, this.#closing.signal);
  }

  get closing(): AbortSignal {
    return this.#closing.signal;
  }

  /** Resolves when the answer's headers have come. Read its body with `read`. */
  async open(exchange: Exchange): Promise<http.IncomingMessage> {
    const used = this.#authenticate();
    const response = await this.#send(exchange, await used);
    if (response.statusCode !== 401) return response;
    response.resume();
    // Of many requests that are refused together, only the first asks for a new login.
    if (this.#credentials?.value === used) this.#credentials = undefined;
    return this.#send(exchange, await this.#authenticate());
  }

  /** Hands over a body's text as it comes. Rejects if it is cut short, or if `onText` throws. */
  read(response: http.IncomingMessage, onText: (text: string) => void): Promise<void> {
    return new Promise((resolve, reject) => {
      response.setEncoding('utf8').on('end', resolve);
      response.on('error', (error) => reject(new ConnectionError(this.#endpoint.server, error)));
      response.on('data', (text: string) => {
        try {
          onText(text);
        } catch (error) {
          reject(error instanceof Error ? error : new Error(String(error)));
          response.destroy();
        }
      });
      response.resume();
    });
  }

  close(): void {
    this.#closing.abort(new Error('the client is closed'));
    this.#agent?.destroy();
  }

  #authenticate(): Promise<Credentials> {
    if (!this.#credentials || performance.now() > this.#credentials.until) {
      // A login takes as long as its user does, so the time counts from its end.
      const pending = { value: this.#endpoint.authenticate(), until: Infinity };
      this.#credentials = pending;
      pending.value.then(
        ({ lifetimeMs = CREDENTIALS_MS }) => (pending.until = performance.now() + lifetimeMs),
        () => (pending.until = 0),
      );
    }
    return this.#credentials.value;
  }

  #send(exchange: Exchange, credentials: Credentials): Promise<http.IncomingMessage> {
    const { method, timeoutMs, signal } = exchange;
    const { protocol, hostname, port } = this.#address;
    this.closing.throwIfAborted();
    signal?.throwIfAborted();
    exchange.beforeSend?.();
    if (this.#agent !== credentials.agent) this.#dropIdleConnections();
    this.#agent = credentials.agent;
    return new Promise((resolve, reject) => {
      let answer: http.IncomingMessage | undefined;
      const request = (protocol === 'http:' ? http : https).request({
        protocol,
        hostname,
        port,
        method,
        path: this.#prefix + exchange.path,
        headers: Object.assign({}, credentials.headers, exchange.headers),
        agent: credentials.agent,
        signal,
      });
      const timer = setTimeout(() => {
        // What silenced this connection has most likely silenced the idle ones too.
        this.#dropIdleConnections();
        (answer ?? request).destroy(new Error(`no answer for ${Math.round(timeoutMs / 100) / 10}s`));
      }, timeoutMs);
      request.on('close', () => clearTimeout(timer));
      request.on('response', (response) => {
        answer = response.pause().on('data', () => timer.refresh());
        resolve(response);
      });
      request.on('error', (error: NodeJS.ErrnoException) => {
        // The server may close an idle connection just as we use it. Only a read is safe to repeat.
        const stale = !answer && request.reusedSocket && error.code === 'ECONNRESET' && method === 'GET';
        if (stale) resolve(this.open(exchange));
        else reject(signal?.aborted ? error : new ConnectionError(this.#endpoint.server, error));
      });
      request.end(exchange.body);
    });
  }

  #dropIdleConnections(): void {
    for (const socket of Object.values(this.#agent?.freeSockets ?? {}).flat()) socket?.destroy();
  }
}
