/**
 * Serves the page. It shows all that the user's credentials can read, so it keeps others out in three ways:
 *
 * - It listens on loopback alone, which keeps out other machines.
 * - Every path begins with a random token, which keeps out other users of this machine, and other sites' pages.
 * - `Host` must name loopback, which keeps out a site that points its own name at 127.0.0.1.
 */
import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { extname } from 'node:path';
import { getRequestListener } from '@hono/node-server';
import { Hono } from 'hono';
import { secureHeaders } from 'hono/secure-headers';
import { streamSSE } from 'hono/streaming';
import type { News } from '../fleet/follow.ts';
import { messagesFor, type Input } from './frames.ts';
import { LiveFleet } from './live-fleet.ts';

/** The bundler puts the page here, as the JSON of each file's name and text. */
declare const PAGE_FILES: string;

export interface UiOptions {
  /** 0 takes a free one. */
  port: number;
  input: Input;
  follow: (onNews: (news: News) => void, signal: AbortSignal) => Promise<void>;
}

export interface Ui {
  url: string;
  stop(): Promise<void>;
}

const ADDRESS = '127.0.0.1';
/** With any port, since a tunnel may bring the page to another. */
const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;
const TYPES = new Map([
  ['.html', 'text/html'],
  ['.css', 'text/css'],
  ['.js', 'text/javascript'],
  ['.svg', 'image/svg+xml'],
]);

const [NONE, SELF] = [["'none'"], ["'self'"]];
const POLICY = {
  ...{ defaultSrc: NONE, baseUri: NONE, formAction: NONE, frameAncestors: NONE },
  ...{ scriptSrc: SELF, styleSrc: SELF, imgSrc: SELF, connectSrc: SELF },
  // The browser then refuses to make markup of any string.
  ...{ requireTrustedTypesFor: ["'script'"], trustedTypes: NONE },
};

function isSame(a: string, b: string): boolean {
  const hash = (text: string): Buffer => createHash('sha256').update(text).digest();
  return timingSafeEqual(hash(a), hash(b));
}

function appFor(token: string, live: LiveFleet, input: Input): Hono {
  const files = new Map(JSON.parse(PAGE_FILES) as [string, string][]);
  const app = new Hono();
  app.use(
    secureHeaders({ contentSecurityPolicy: POLICY, strictTransportSecurity: false, xFrameOptions: 'DENY' }),
  );
  app.use(async (c, next) => {
    if (!LOOPBACK_HOST.test(c.req.header('host') ?? ''))
      return c.text(`Open this page at ${ADDRESS} or localhost.\n`, 403);
    if (!isSame(c.req.path.split('/')[1] ?? '', token))
      return c.text('Open the whole address that kcc ui printed. It is another one at each start.\n', 403);
    if (c.req.method !== 'GET') return c.text('The page is read-only.\n', 405, { Allow: 'GET' });
    await next();
    return c.header('Cache-Control', 'no-store');
  });
  app.get('/:token', (c) => c.redirect(`/${token}/`));
  app.get('/:token/events', (c) =>
    streamSSE(c, async (stream) => {
      const closed = new AbortController();
      stream.onAbort(() => closed.abort());
      for await (const data of messagesFor(c.req.query(), live, input, closed.signal))
        await stream.writeSSE({ data });
    }),
  );
  app.get('/:token/nodes', (c) => c.json(live.nodesLike(c.req.query('q') ?? '')));
  app.get('/:token/*', (c) => {
    const name = c.req.path.slice(token.length + 2) || 'index.html';
    const text = files.get(name);
    return text === undefined
      ? c.notFound()
      : c.body(text, 200, { 'Content-Type': `${TYPES.get(extname(name))}; charset=utf-8` });
  });
  return app;
}

export async function startUi({ port, input, follow }: UiOptions): Promise<Ui> {
  const token = randomBytes(16).toString('hex');
  const live = new LiveFleet().setMaxListeners(0);
  const listener = getRequestListener(appFor(token, live, input).fetch);
  const server = createServer((request, response) => void listener(request, response));
  await once(server.listen(port, ADDRESS), 'listening').catch((error: NodeJS.ErrnoException) => {
    const cause = error.code === 'EADDRINUSE' ? 'another program has that port' : error.message;
    throw new Error(`can't listen on ${ADDRESS}:${port}: ${cause}. Without --port, kcc takes a free one`);
  });
  const stopping = new AbortController();
  const following = follow((news) => live.take(news), stopping.signal);
  return {
    url: `http://${ADDRESS}:${(server.address() as AddressInfo).port}/${token}/`,
    async stop() {
      stopping.abort();
      server.close().closeAllConnections();
      await following;
    },
  };
}
