/** IP addresses and prefixes, as strictly as Go's net/netip reads them. */

export interface Address {
  width: 32 | 128;
  bits: bigint;
}

export interface Prefix extends Address {
  length: number;
}

const OCTET = '(25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)';
const IPV4 = new RegExp(`^${OCTET}(\\.${OCTET}){3}$`);

function join(parts: string[], radix: number, partWidth: bigint): bigint {
  return parts.reduce((bits, part) => (bits << partWidth) | BigInt(parseInt(part, radix)), 0n);
}

/** URLs share RFC 5952's notation, so the URL parser both checks and normalises IPv6. */
function shortestIpv6(text: string): string | undefined {
  const url = `http://[${text}]`;
  return /^[\da-f:.]{2,45}$/i.test(text) && URL.canParse(url)
    ? new URL(url).hostname.slice(1, -1)
    : undefined;
}

export function parseAddress(text: string): Address | undefined {
  if (IPV4.test(text)) return { width: 32, bits: join(text.split('.'), 10, 8n) };
  const halves = shortestIpv6(text)?.split('::');
  if (!halves) return undefined;
  const [head = [], tail = []] = halves.map((half) => half.split(':').filter(Boolean));
  const zeros = Array<string>(8 - head.length - tail.length).fill('0');
  return { width: 128, bits: join([...head, ...zeros, ...tail], 16, 16n) };
}

export function parsePrefix(text: string): Prefix | undefined {
  const [, host = '', length] = /^([^/]*)\/(0|[1-9]\d{0,2})$/.exec(text) ?? [];
  const address = parseAddress(host);
  return address && Number(length) <= address.width ? { ...address, length: Number(length) } : undefined;
}

export function formatAddress({ width, bits }: Address): string {
  if (width === 32) return [24n, 16n, 8n, 0n].map((shift) => (bits >> shift) & 255n).join('.');
  const full = bits.toString(16).padStart(32, '0');
  return shortestIpv6(full.replace(/.{4}(?!$)/g, '$&:')) ?? full;
}

/** The first `length` bits of an address, and zeros after them. */
export function masked({ width, bits }: Address, length: number): bigint {
  const hostBits = BigInt(width - length);
  return (bits >> hostBits) << hostBits;
}

export function prefixContains(prefix: Prefix, address: Address): boolean {
  return prefix.width === address.width && masked(prefix, prefix.length) === masked(address, prefix.length);
}
