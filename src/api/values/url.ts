import { parseAddress } from './address.ts';

/** An absolute URL or an absolute path, split as Go splits it. The URL class would normalise the parts. */
export interface UrlParts {
  scheme: string;
  /** With its port, and with brackets around IPv6. */
  host: string;
  path: string;
  query: string;
}

const BAD_ESCAPE = /%(?![\da-f]{2})/i;
const USER = /^[-\w.:~!$&'()*+,;=%@]*$/;
const HOST =
  /^(\[[\da-f.:]*(%25[-\w.~]+)?\](:\d*)?|(?!\[)([-\w.~!$&'()*+,;=[\]<>":\u0080-\uffff]|%(25|[89a-f][\da-f]))*)$/i;

function hostOf(authority: string): string | undefined {
  const at = authority.lastIndexOf('@');
  const [user, host] = [authority.slice(0, Math.max(at, 0)), authority.slice(at + 1)];
  if (host.length > 4096 || !USER.test(user) || BAD_ESCAPE.test(user) || !HOST.test(host)) return undefined;
  const [, bracketed] = /^\[([^%\]]*)/.exec(host) ?? [];
  if (bracketed !== undefined && parseAddress(bracketed)?.width !== 128) return undefined;
  const port = host.startsWith('[') || !host.includes(':') ? '' : host.slice(host.lastIndexOf(':') + 1);
  return /^\d*$/.test(port) ? host : undefined;
}

/** Go drops a pair that has a semicolon or a bad escape. */
export function queryPairs(query: string): URLSearchParams {
  const pairs = query.split('&').filter((pair) => !pair.includes(';') && !BAD_ESCAPE.test(pair));
  return new URLSearchParams(`?${pairs.join('&')}`);
}

/** Follows Go's `url.ParseRequestURI`, which knows no fragments. */
export function parseRequestUri(text: string): UrlParts | undefined {
  if (/[^ -~\u0080-\uffff]/.test(text)) return undefined;
  const [, name = '', rest = '', query = ''] = /^(?:([a-z][-+.a-z\d]*):)?([^?]*)\??(.*)$/is.exec(text) ?? [];
  const scheme = name.toLowerCase();
  if (text === '*') return { scheme, host: '', path: text, query };
  if (!rest.startsWith('/')) return scheme ? { scheme, host: '', path: '', query } : undefined;
  const [, authority = '', path = rest] = (scheme && /^\/\/([^/]*)(.*)$/s.exec(rest)) || [];
  const host = hostOf(authority);
  return host === undefined || BAD_ESCAPE.test(path) ? undefined : { scheme, host, path, query };
}
