/** Which proxy leads to a server, by the rules of kubectl and every other Go program. */
import { BlockList, isIP } from 'node:net';

const NEVER_PROXIED = ['127.0.0.0/8', '::1'];

/** The kubeconfig's own proxy always counts. The environment's doesn't for loopback, or for what NO_PROXY lists. */
export function proxyFor(server: URL, proxyUrl: string | undefined, env: NodeJS.ProcessEnv): URL | undefined {
  if (proxyUrl) return parseProxy(proxyUrl, 'proxy-url');
  const variable = (name: string): string => env[name] || env[name.toLowerCase()] || '';
  const secure = server.protocol === 'https:';
  const name = secure ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const host = withoutBrackets(server.hostname);
  if (!variable(name) || host === 'localhost') return undefined;
  const port = server.port || (secure ? '443' : '80');
  const exempt = [...NEVER_PROXIED, ...variable('NO_PROXY').toLowerCase().split(',')];
  return exempt.some((entry) => covers(entry.trim(), host, port))
    ? undefined
    : parseProxy(variable(name), name);
}

function parseProxy(text: string, source: string): URL {
  const url = text.includes('://') ? text : `http://${text}`;
  // The text may hold a password, so the error doesn't quote it.
  if (!URL.canParse(url) || !/^(https?|socks(4a?|5h?)?):/i.test(url))
    throw new Error(`${source} is not an http, https or socks5 URL`);
  return new URL(url);
}

function covers(entry: string, host: string, port: string): boolean {
  if (entry === '*') return true;
  const [, network, bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (network) return isInNetwork(host, network, Number(bits));
  const [, name = entry, onlyPort = port] = /^(\[.+\]|[^:]+):(\d+)$/.exec(entry) ?? [];
  if (onlyPort !== port || name === '') return false;
  const address = withoutBrackets(name);
  if (isIP(address) || isIP(host)) return isInNetwork(host, address);
  const domain = name.replace(/^\*\./, '.');
  return domain.startsWith('.') ? host.endsWith(domain) : `.${host}`.endsWith(`.${domain}`);
}

/** Without `bits`, the network is that one address. */
function isInNetwork(host: string, network: string, bits?: number): boolean {
  const version = isIP(network);
  const [family, width] = version === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  if (version === 0 || version !== isIP(host) || (bits ?? 0) > width) return false;
  const list = new BlockList();
  list.addSubnet(network, bits ?? width, family);
  return list.check(host, family);
}

function withoutBrackets(host: string): string {
  return host.replace(/^\[(.*)\]$/, '$1');
}
