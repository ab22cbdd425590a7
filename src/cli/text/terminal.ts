import { escapeCharacters } from '../../api/wording.ts';

/** Escapes control and direction characters, so that users' text can't steer a terminal. Line breaks stay. */
export function printable(text: string): string {
  return escapeCharacters(text, /(?![\n\t])[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu);
}

/** For a command that the user is to paste. */
export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
