import { hash } from 'node:crypto';
import { byIdentity } from './maps.ts';
import { escapeCharacters } from './wording.ts';

/** Orders strings by their UTF-8 bytes, as Go does. JavaScript's own order puts emoji before U+E000..U+FFFF. */
export function compareUtf8(a: string, b: string): number {
  const length = Math.min(a.length, b.length);
  for (let i = 0; i < length; i++) {
    if (a.charCodeAt(i) !== b.charCodeAt(i)) return (a.codePointAt(i) ?? 0) - (b.codePointAt(i) ?? 0);
  }
  return a.length - b.length;
}

/** Most strings need no escape, and every request and hash comes through here. */
const PLAIN = /^[\w ./:=@+,-]*$/;

function goString(text: string): string {
  if (PLAIN.test(text)) return `"${text}"`;
  return escapeCharacters(JSON.stringify(text.replace(/\p{Surrogate}/gu, '\ufffd')), /[<>&\u2028\u2029]/g);
}

/** The text that Go's `json.Marshal` writes for a JSON value. `undefined` properties are left out. */
export function goJson(value: unknown): string {
  if (typeof value === 'string') return goString(value);
  if (typeof value === 'bigint') return value.toString();
  if (Object.is(value, -0)) return '-0';
  if (typeof value !== 'object' || value === null) return JSON.stringify(value ?? null);
  if (Array.isArray(value)) return `[${value.map(goJson).join(',')}]`;
  let members = '';
  for (const key of Object.keys(value).sort(compareUtf8)) {
    const member = (value as Record<string, unknown>)[key];
    if (member !== undefined) members += `${members && ','}${goString(key)}:${goJson(member)}`;
  }
  return `{${members}}`;
}

/** The first `digits` hex digits of a text's SHA-256. */
export function digestText(text: string, digits: number): string {
  return hash('sha256', text).slice(0, digits);
}

/** The digest of a value's canonical text. */
export function digest(value: unknown, digits: number): string {
  return digestText(goJson(value), digits);
}

/** The digest of an object that never changes, computed once. */
export const digestOf = byIdentity((value: object): string => digest(value, 16));

/** Katalyst's hash of a target's `spec.config`. */
export function configHash(config: unknown): string {
  return digest(config ?? {}, 12);
}
