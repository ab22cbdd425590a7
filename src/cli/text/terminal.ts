import { InputError, messageOf } from '../../api/result.ts';
import { escapeCharacters } from '../../api/wording.ts';

/** Escapes control and direction characters, so that users' text can't steer a terminal. Line breaks stay. */
export function printable(text: string): string {
  return escapeCharacters(text, /(?![\n\t])[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu);
}

/** A line break in users' text could pass for a line of ours. */
export function oneLine(text: string): string {
  return printable(text).replaceAll('\n', '\\n').replaceAll('\t', '\\t');
}

export { shellWord } from '../../api/wording.ts';

/** The lines of a command's output. */
export function linesOf(text: string): string[] {
  return text.trimEnd().replaceAll('\t', '    ').split(/\r?\n/);
}

/** Errors and warnings aren't wrapped, so that editors and CI find `file:line` with its whole message. */
export function complain(level: 'error' | 'warning', message: string): void {
  console.error(`${level}: ${oneLine(message)}`);
}

export const warn = (message: string): void => complain('warning', message);

export function printError(error: unknown): void {
  for (const line of error instanceof InputError ? error.earlier : []) complain('error', line);
  console.error(`error: ${printable(messageOf(error))}`);
}
