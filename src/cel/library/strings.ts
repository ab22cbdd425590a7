/** CEL's string functions, and Kubernetes' regular expressions. Positions count code points. */
import type { RE2JS } from 're2js';
import { countCharacters } from '../../api/values/formats.ts';
import { compileRegex, searchCost } from '../../api/values/regex.ts';
import { raise, type Meter } from '../cost.ts';
import type { Library } from '../overload.ts';
import { format, quoted } from './format.ts';

/** The UTF-16 offset of a position, which may be the end. */
function offsetOf(text: string, position: bigint): number {
  const length = countCharacters(text);
  if (position < 0 || position > length) raise(`index out of range: ${position}`);
  return length === text.length ? Number(position) : [...text].slice(0, Number(position)).join('').length;
}

function positionOf(text: string, offset: number): bigint {
  return offset < 0 ? -1n : BigInt(countCharacters(text.slice(0, offset)));
}

/** As in Kubernetes, the empty text is found at any position, and nothing else is found from the end on. */
function searchFrom(text: string, part: string, from: bigint, search: (offset: number) => bigint): bigint {
  if (part === '') return from;
  return from >= countCharacters(text) ? -1n : search(offsetOf(text, from));
}

/** A backward search compares the part afresh at every offset. */
function lastIndexOf(text: string, part: string, from: number, meter: Meter): bigint {
  meter.chargeText((text.length * part.length) / 50);
  return positionOf(text, text.lastIndexOf(part, from));
}

function substring(text: string, start: bigint, end: bigint): string {
  if (start > end) raise(`invalid substring range: ${start} to ${end}`);
  return text.slice(offsetOf(text, start), offsetOf(text, end));
}

/** At most `limit` parts, the last holding the rest. A negative limit is none. */
function split(text: string, separator: string, limit: bigint, meter: Meter): string[] {
  const parts = separator === '' ? [...text] : text.split(separator);
  meter.charge(parts.length / 10);
  if (limit < 0 || limit >= parts.length) return parts;
  const whole = Number(limit) - 1;
  return limit === 0n ? [] : [...parts.slice(0, whole), parts.slice(whole).join(separator)];
}

function join(parts: string[], separator: string, meter: Meter): string {
  meter.chargeText(parts.reduce((length, part) => length + part.length + separator.length + 2, 0));
  return parts.join(separator);
}

function replace(text: string, old: string, replacement: string, limit: bigint, meter: Meter): string {
  const parts = old === '' ? ['', ...text, ''] : text.split(old);
  const cut = limit < 0 ? parts.length : Number(limit) + 1;
  return [join(parts.slice(0, cut), replacement, meter), ...parts.slice(cut)].join(old);
}

/** Go's white space has U+0085 and lacks U+FEFF, unlike JavaScript's. */
function trim(text: string): string {
  return /\P{White_Space}(.*\P{White_Space})?/su.exec(text)?.[0] ?? '';
}

function regexFor(text: string, pattern: string, meter: Meter): RE2JS {
  meter.chargeOnce(pattern, 200 + 30 * pattern.length);
  const regex = compileRegex(pattern);
  if (!regex.ok) {
    // Finding the fault took a compilation, which a loop must not repeat for free.
    meter.charge(10_000);
    return raise(regex.error);
  }
  meter.charge(searchCost(regex.value, text));
  return regex.value;
}

function findAll(text: string, pattern: string, limit: bigint, meter: Meter): string[] {
  const matcher = regexFor(text, pattern, meter).matcher(text);
  const found: string[] = [];
  let end = -1;
  while ((limit < 0 || found.length < limit) && matcher.find()) {
    // Go drops an empty match that touches the one before.
    if (matcher.end() !== end) found.push(matcher.group() ?? '');
    end = matcher.end();
    // Each search may read on to the end of the text.
    meter.chargeText(text.length - end + 20);
  }
  return found;
}

const matches = (text: string, pattern: string, meter: Meter): boolean =>
  regexFor(text, pattern, meter).test(text);

export const STRINGS: Library = {
  '.contains(string, string): bool': (text: string, part: string) => text.includes(part),
  '.startsWith(string, string): bool': (text: string, part: string, meter: Meter) => {
    meter.chargeText(part.length);
    return text.startsWith(part);
  },
  '.endsWith(string, string): bool': (text: string, part: string, meter: Meter) => {
    meter.chargeText(part.length);
    return text.endsWith(part);
  },
  '.charAt(string, int): string': (text: string, position: bigint) => {
    const offset = offsetOf(text, position);
    return [...text.slice(offset, offset + 2)][0] ?? '';
  },
  '.indexOf(string, string): int': (text: string, part: string) => positionOf(text, text.indexOf(part)),
  '.indexOf(string, string, int): int': (text: string, part: string, from: bigint) =>
    searchFrom(text, part, from, (offset) => positionOf(text, text.indexOf(part, offset))),
  '.lastIndexOf(string, string): int': (text: string, part: string, meter: Meter) =>
    lastIndexOf(text, part, text.length, meter),
  '.lastIndexOf(string, string, int): int': (text: string, part: string, from: bigint, meter: Meter) =>
    searchFrom(text, part, from, (offset) => lastIndexOf(text, part, offset, meter)),
  '.lowerAscii(string): string': (text: string) => text.replace(/[A-Z]+/g, (run) => run.toLowerCase()),
  '.upperAscii(string): string': (text: string) => text.replace(/[a-z]+/g, (run) => run.toUpperCase()),
  '.replace(string, string, string): string': (text: string, old: string, to: string, meter: Meter) =>
    replace(text, old, to, -1n, meter),
  '.replace(string, string, string, int): string': replace,
  '.split(string, string): list<string>': (text: string, separator: string, meter: Meter) =>
    split(text, separator, -1n, meter),
  '.split(string, string, int): list<string>': split,
  '.substring(string, int): string': (text: string, start: bigint) => text.slice(offsetOf(text, start)),
  '.substring(string, int, int): string': substring,
  '.trim(string): string': trim,
  '.join(list<string>): string': (parts: string[], meter: Meter) => join(parts, '', meter),
  '.join(list<string>, string): string': join,
  '.format(string, list<dyn>): string': format,
  'strings.quote(string): string': quoted,
  'matches(string, string): bool': matches,
  '.matches(string, string): bool': matches,
  '.find(string, string): string': (text: string, pattern: string, meter: Meter) =>
    findAll(text, pattern, 1n, meter)[0] ?? '',
  '.findAll(string, string): list<string>': (text: string, pattern: string, meter: Meter) =>
    findAll(text, pattern, -1n, meter),
  '.findAll(string, string, int): list<string>': findAll,
};
