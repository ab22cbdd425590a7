/** Kubernetes' functions for IP addresses, CIDR ranges and URLs. */
import { append } from '../../api/maps.ts';
import {
  formatAddress,
  masked,
  parseAddress,
  parsePrefix,
  prefixContains,
  type Address,
  type Prefix,
} from '../../api/values/address.ts';
import { parseRequestUri, queryPairs, type UrlParts } from '../../api/values/url.ts';
import type { Meter } from '../cost.ts';
import type { Library } from '../overload.ts';
import { Boxed } from '../values.ts';
import { unreadable } from './conversions.ts';

type Ip = Boxed<string, Address>;
type Cidr = Boxed<string, Prefix>;
type Url = Boxed<string, UrlParts>;

const boxIp = (address: Address): Ip => new Boxed('ip', formatAddress(address), address);
const boxCidr = (prefix: Prefix): Cidr =>
  new Boxed('cidr', `${formatAddress(prefix)}/${prefix.length}`, prefix);

/** Kubernetes refuses IPv4 written as IPv6, since programs disagree on what it means. */
function unmapped<T extends Address>(address: T | undefined): T | undefined {
  return address?.width === 128 && address.bits >> 32n === 0xffffn ? undefined : address;
}

const ip = (text: string): Ip => boxIp(unmapped(parseAddress(text)) ?? unreadable(text, 'an IP address'));
const cidr = (text: string): Cidr => boxCidr(unmapped(parsePrefix(text)) ?? unreadable(text, 'a CIDR range'));

function within(...ranges: string[]): (address: Ip) => boolean {
  let prefixes: Prefix[] | undefined;
  return ({ detail }) =>
    (prefixes ??= ranges.map((range) => cidr(range).detail)).some((prefix) => prefixContains(prefix, detail));
}

const containsRange = ({ detail: outer }: Cidr, { detail: inner }: Cidr): boolean =>
  outer.length <= inner.length && prefixContains(outer, inner);

const LOOPBACK = ['127.0.0.0/8', '::1/128'];
const LINK_LOCAL = ['169.254.0.0/16', 'fe80::/10'];
const UNSPECIFIED = ['0.0.0.0/32', '::/128'];
const isSpecial = within(
  ...LOOPBACK,
  ...LINK_LOCAL,
  ...UNSPECIFIED,
  '224.0.0.0/4',
  'ff00::/8',
  '255.255.255.255/32',
);

function url(text: string): Url {
  const parts = parseRequestUri(text) && parseRequestUri(text.replace(/#.*/s, ''));
  return parts ? new Boxed('url', text, parts) : unreadable(text, 'a URL');
}

function escapedPath({ detail: { path } }: Url, meter: Meter): string {
  meter.charge(path.length / 4);
  const escape = (char: string): string =>
    Buffer.from(char).toString('hex').toUpperCase().replace(/../g, '%$&');
  return path.replace(/[^-\w.~!$&'()*+,;=:@[\]/%]+/g, escape);
}

function query({ detail }: Url, meter: Meter): Map<string, string[]> {
  meter.charge(detail.query.length / 4);
  const values = new Map<string, string[]>();
  for (const [key, value] of queryPairs(detail.query)) append(values, key, value);
  return values;
}

export const NETWORK: Library = {
  'ip(string): ip': ip,
  'isIP(string): bool': (text: string) => unmapped(parseAddress(text)) !== undefined,
  'ip.isCanonical(string): bool': (text: string) => ip(text).id === text,
  '.family(ip): int': ({ detail }: Ip) => (detail.width === 32 ? 4n : 6n),
  '.isUnspecified(ip): bool': within(...UNSPECIFIED),
  '.isLoopback(ip): bool': within(...LOOPBACK),
  '.isLinkLocalUnicast(ip): bool': within(...LINK_LOCAL),
  '.isLinkLocalMulticast(ip): bool': ({ id }: Ip) => /^(224\.0\.0\.|ff.2:)/.test(id),
  '.isGlobalUnicast(ip): bool': (address: Ip) => !isSpecial(address),
  'cidr(string): cidr': cidr,
  'isCIDR(string): bool': (text: string) => unmapped(parsePrefix(text)) !== undefined,
  '.containsIP(cidr, ip): bool': (range: Cidr, address: Ip) => prefixContains(range.detail, address.detail),
  '.containsIP(cidr, string): bool': (range: Cidr, text: string) =>
    prefixContains(range.detail, ip(text).detail),
  '.containsCIDR(cidr, cidr): bool': containsRange,
  '.containsCIDR(cidr, string): bool': (range: Cidr, text: string) => containsRange(range, cidr(text)),
  '.ip(cidr): ip': ({ detail }: Cidr) => boxIp(detail),
  '.masked(cidr): cidr': ({ detail }: Cidr) => boxCidr({ ...detail, bits: masked(detail, detail.length) }),
  '.prefixLength(cidr): int': ({ detail }: Cidr) => BigInt(detail.length),
  'url(string): url': url,
  'isURL(string): bool': (text: string) => parseRequestUri(text) !== undefined,
  '.getScheme(url): string': ({ detail }: Url) => detail.scheme,
  '.getHost(url): string': ({ detail }: Url) => detail.host,
  '.getHostname(url): string': ({ detail }: Url) =>
    detail.host.replace(/:\d*$/, '').replace(/^\[(.*)\]$/, '$1'),
  '.getPort(url): string': ({ detail }: Url) => /:(\d*)$/.exec(detail.host)?.[1] ?? '',
  '.getEscapedPath(url): string': escapedPath,
  '.getQuery(url): map<string, list<string>>': query,
};
