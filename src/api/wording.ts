/** How messages speak of users' values. */
import type { Json } from './json.ts';
import { clip } from './limits.ts';

/** Short, in quotes, and with no character that a terminal would act on. */
export function quoted(text: string): string {
  return escapeCharacters(JSON.stringify(clip(text, 80)), /[\u007f-\u009f\u2028\u2029]/g);
}

/** Writes the matching characters as `\uXXXX`, which JSON, YAML and TOML all read inside double quotes. */
export function escapeCharacters(text: string, characters: RegExp): string {
  return text.replace(characters, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** For a command that the user is to paste. */
export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

export function kindOf(value: Json): string {
  if (value === null) return 'null';
  if (typeof value === 'object') return Array.isArray(value) ? 'a list' : 'a map';
  return typeof value === 'bigint' ? 'a number' : `a ${typeof value}`;
}

export function countOf(count: number, noun = 'node'): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
