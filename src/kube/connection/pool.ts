/** The connections to one API server: whom they trust, and which proxy they go through. */
import http from 'node:http';
import https from 'node:https';
import { isIP } from 'node:net';
import { checkServerIdentity, createSecureContext } from 'node:tls';
import { urlToHttpOptions } from 'node:url';
import { proxyFor } from './proxy-choice.ts';
import { systemRoots } from './system-roots.ts';

export interface Route {
  server: string;
  /** Names the proxy, unless `proxyUrl` does. */
  env: NodeJS.ProcessEnv;
  proxyUrl?: string;
  /** The name that the server's certificate must have, if not the server's own. */
  serverName?: string;
  insecure?: boolean;
}

/** In PEM. Without `ca`, the system's authorities count. */
export interface Certificates {
  ca?: string;
  cert?: string;
  key?: string;
}

/** The result gives the same agent for as long as the certificates stay the same. */
export function connectionPool(route: Route): (certificates: Certificates) => Promise<http.Agent> {
  let pool: { agent: http.Agent; certificates: string } | undefined;
  return async (given) => {
    const certificates = [given.ca, given.cert].join();
    if (pool?.certificates !== certificates) pool = { agent: await agentFor(route, given), certificates };
    return pool.agent;
  };
}

async function agentFor(route: Route, certificates: Certificates): Promise<http.Agent> {
  const server = new URL(route.server);
  const secure = server.protocol === 'https:';
  const options = { keepAlive: true, ...(secure && tlsOptions(route, certificates)) };
  const proxy = proxyFor(server, route.proxyUrl, route.env);
  if (!proxy) return secure ? new https.Agent(options) : new http.Agent(options);
  if (proxy.protocol.startsWith('socks')) {
    const { SocksProxyAgent } = await import('socks-proxy-agent');
    // Like kubectl, it lets the proxy look the name up, which may be known only behind it.
    return new SocksProxyAgent(proxy.href.replace(/^socks5:/, 'socks5h:'), options);
  }
  const { HttpProxyAgent, HttpsProxyAgent } = (await import('hpagent')).default;
  const ca = proxy.protocol === 'https:' ? [certificates.ca ?? [], systemRoots(route.env)].flat() : undefined;
  const proxyRequestOptions = { ca, rejectUnauthorized: !route.insecure };
  return new (secure ? HttpsProxyAgent : HttpProxyAgent)({ ...options, proxy, proxyRequestOptions });
}

function tlsOptions(route: Route, { ca, cert, key }: Certificates): https.AgentOptions {
  const name = route.serverName ?? urlToHttpOptions(new URL(route.server)).hostname ?? '';
  const trusted = ca ?? (route.insecure ? [] : systemRoots(route.env));
  return {
    // A cluster's authority is often an intermediate. Go trusts it as it stands, and OpenSSL must be told to.
    secureContext: createSecureContext({ ca: trusted, cert, key, allowPartialTrustChain: true }),
    rejectUnauthorized: !route.insecure,
    servername: isIP(name) ? '' : name,
    checkServerIdentity: (_host, certificate) => checkServerIdentity(name, certificate),
  };
}
