/** Kubernetes' functions for semantic versions. */
import { compareUtf8 } from '../../api/go-json.ts';
import type { Library } from '../overload.ts';
import { Boxed } from '../values.ts';
import { unreadable } from './conversions.ts';

/** Its id leaves out the build, which doesn't count in comparisons. */
type Version = Boxed<string, { numbers: bigint[]; prerelease: string[] }>;

const NUMBER = '(?:0|[1-9]\\d{0,18})';
const WORD = `(?:${NUMBER}|\\d*[-a-z][-a-z\\d]*)`;
const GRAMMAR = RegExp(
  `^(${NUMBER}(?:\\.${NUMBER}){2})(?:-(${WORD}(?:\\.${WORD})*))?(?:\\+[-a-z\\d]+(?:\\.[-a-z\\d]+)*)?$`,
  'i',
);

/** Allows a leading `v`, leading zeros, and a missing minor or patch number. */
function normalize(text: string): string {
  const [major = '', minor = '0', ...rest] = text.replace(/^v/, '').split('.');
  const parts = [major, minor, rest.length > 0 ? rest.join('.') : '0'];
  return parts.map((part) => part.replace(/^0+(?=\d)/, '')).join('.');
}

function parse(given: string, lenient: boolean): Version | undefined {
  const text = lenient ? normalize(given) : given;
  const [, core, prerelease] = (text.length <= 256 && GRAMMAR.exec(text)) || [];
  if (core === undefined) return undefined;
  const detail = { numbers: core.split('.').map(BigInt), prerelease: prerelease?.split('.') ?? [] };
  return new Boxed('semver', text.replace(/\+.*/, ''), detail);
}

function compareWords(a: bigint | string, b: bigint | string): number {
  const [x, y] = [/^\d+$/.test(String(a)), /^\d+$/.test(String(b))];
  if (x && y) return Number(BigInt(a) - BigInt(b));
  return x === y ? compareUtf8(String(a), String(b)) : Number(y) - Number(x);
}

function compareLists(a: (bigint | string)[], b: (bigint | string)[]): number {
  const differences = a.slice(0, b.length).map((word, index) => compareWords(word, b[index] ?? ''));
  return differences.find(Boolean) ?? a.length - b.length;
}

function compareVersions({ detail: a }: Version, { detail: b }: Version): number {
  const released = Number(a.prerelease.length === 0) - Number(b.prerelease.length === 0);
  return Math.sign(
    compareLists(a.numbers, b.numbers) || released || compareLists(a.prerelease, b.prerelease),
  );
}

const semver = (text: string, lenient: boolean): Version =>
  parse(text, lenient) ?? unreadable(text, 'a semantic version');

export const VERSIONS: Library = {
  'semver(string): semver': (text: string) => semver(text, false),
  'semver(string, bool): semver': semver,
  'isSemver(string): bool': (text: string) => parse(text, false) !== undefined,
  'isSemver(string, bool): bool': (text: string, lenient: boolean) => parse(text, lenient) !== undefined,
  '.major(semver): int': ({ detail }: Version) => detail.numbers[0] ?? 0n,
  '.minor(semver): int': ({ detail }: Version) => detail.numbers[1] ?? 0n,
  '.patch(semver): int': ({ detail }: Version) => detail.numbers[2] ?? 0n,
  '.isLessThan(semver, semver): bool': (a: Version, b: Version) => compareVersions(a, b) < 0,
  '.isGreaterThan(semver, semver): bool': (a: Version, b: Version) => compareVersions(a, b) > 0,
  '.compareTo(semver, semver): int': (a: Version, b: Version) => BigInt(compareVersions(a, b)),
};
