/** The string formats that the API server checks, with its quirks. It ignores any other format. */
import { parseAddress, parsePrefix } from './address.ts';
import { parseDate, parseSchemaDuration } from './time.ts';
import { parseRequestUri } from './url.ts';

type Test = (text: string) => boolean;

const matching =
  (pattern: RegExp): Test =>
  (text) =>
    pattern.test(text);

function uuid(version: string, variant: string): Test {
  const hex = '[\\da-f]';
  return matching(
    RegExp(`^${hex}{8}-?${hex}{4}-?${version}${hex}{3}-?${variant}${hex}{3}-?${hex}{12}$`, 'i'),
  );
}

/** These formats are older than Go's ban on leading zeros. */
const withoutLeadingZeros = (text: string): string => text.replace(/(?<![\da-f])0+(?=[\da-f])/gi, '');

function isDateTime(text: string): boolean {
  const [date = '', time = ''] = text.toLowerCase().split('t');
  return parseDate(date) !== undefined && /^([01]\d|2[0-3])(:[0-5]\d){2}(.\d+)?(z|[-+]\d\d:\d\d)$/.test(time);
}

function isHostname(text: string): boolean {
  const labels = text.split('.');
  if (Buffer.byteLength(text) > 255 || labels.some((label) => Buffer.byteLength(label) > 63)) return false;
  if (labels.length === 1) return /^[\d\p{S}\p{L}]-?[\d\p{S}\p{L}]*$/u.test(text);
  const inner = /^[\d\p{S}\p{L}]([-\d\p{S}\p{L}]*[\d\p{S}\p{L}])?$/u;
  return /^\p{L}{2,}$/u.test(labels.pop() ?? '') && labels.every((label) => inner.test(label));
}

const ATOM = "[-\\w!#$%&'*+/=?^`{|}~\\u0080-\\uffff]+";
const DOT_ATOM = `${ATOM}(\\.${ATOM})*`;
const MAILBOX = `(${DOT_ATOM}|"([^"\\\\]|\\\\.)+")@ *(${DOT_ATOM}|\\[[\\d.]+\\])`;
const EMAIL = RegExp(`^(${MAILBOX}|([^<>@,;:"]|"[^"]*")*<${MAILBOX}>)( *\\([^()]*\\))?$`);

function weightedSum(digits: string, weigh: (digit: number, index: number) => number): number {
  return [...digits].reduce((sum, digit, index) => sum + weigh(digit === 'X' ? 10 : Number(digit), index), 0);
}

function isIsbn10(text: string): boolean {
  const digits = text.replace(/[\s-]/g, '');
  return /^\d{9}[\dX]$/.test(digits) && weightedSum(digits, (digit, i) => digit * (i + 1)) % 11 === 0;
}

function isIsbn13(text: string): boolean {
  const digits = text.replace(/[\s-]/g, '');
  return /^\d{13}$/.test(digits) && weightedSum(digits, (digit, i) => digit * (i % 2 ? 3 : 1)) % 10 === 0;
}

const CARD_NUMBER =
  /^(4\d{12}(\d{3})?|5[1-5]\d{14}|6(011|5\d\d)\d{12}|3[47]\d{13}|3(0[0-5]|[68]\d)\d{11}|(2131|1800|35\d{3})\d{11})$/;

function isCardNumber(text: string): boolean {
  const digits = text.replace(/\D/g, '');
  const luhn = (digit: number, i: number): number =>
    (digits.length - i) % 2 ? digit : digit * 2 - (digit > 4 ? 9 : 0);
  return CARD_NUMBER.test(digits) && weightedSum(digits, luhn) % 10 === 0;
}

function isMac(text: string): boolean {
  const grouped = /^[\da-f]{2}([-:])([\da-f]{2}\1){4,18}[\da-f]{2}$|^([\da-f]{4}\.){2,9}[\da-f]{4}$/i;
  return grouped.test(text) && [12, 16, 40].includes(text.replace(/[-:.]/g, '').length);
}

const CHANNEL = '\\s*(0|[1-9]\\d?|1\\d\\d|2[0-4]\\d|25[0-5])\\s*';

const FORMATS = new Map<string, Test>([
  ['bsonobjectid', matching(/^[\da-f]{24}$/i)],
  ['byte', (text) => text.length % 4 === 0 && /^[A-Za-z\d+/]+={0,2}$/.test(text)],
  ['cidr', (text) => parsePrefix(withoutLeadingZeros(text)) !== undefined],
  ['creditcard', isCardNumber],
  ['date', (text) => parseDate(text) !== undefined],
  ['datetime', isDateTime],
  ['duration', (text) => parseSchemaDuration(text) !== undefined],
  ['email', (text) => text.length <= 1000 && EMAIL.test(text.trim())],
  ['hexcolor', matching(/^#?([\da-f]{3}){1,2}$/i)],
  ['hostname', isHostname],
  ['ipv4', (text) => text.includes('.') && parseAddress(withoutLeadingZeros(text)) !== undefined],
  ['ipv6', (text) => text.includes(':') && parseAddress(text) !== undefined],
  ['isbn', (text) => isIsbn10(text) || isIsbn13(text)],
  ['isbn10', isIsbn10],
  ['isbn13', isIsbn13],
  ['mac', isMac],
  ['rgbcolor', matching(RegExp(`^rgb\\(${CHANNEL},${CHANNEL},${CHANNEL}\\)$`))],
  ['ssn', matching(/^\d{3}[- ]\d{2}[- ]\d{4}$/)],
  ['uri', (text) => parseRequestUri(text) !== undefined],
  ['uuid', uuid('[\\da-f]', '[\\da-f]')],
  ['uuid3', uuid('3', '[\\da-f]')],
  ['uuid4', uuid('4', '[89ab]')],
  ['uuid5', uuid('5', '[89ab]')],
]);

export function fitsFormat(text: string, format: string): boolean {
  return FORMATS.get(format.replaceAll('-', ''))?.(text) ?? true;
}

/** Kubernetes counts code points, where JavaScript counts UTF-16 units. */
export function countCharacters(text: string): number {
  return text.replace(/[\ud800-\udbff][\udc00-\udfff]/g, '_').length;
}
