/** Results go to stdout, and messages to stderr. */
import { type Command, Option } from 'commander';
import { stringify } from 'lossless-json';
import { wrap } from './layout.ts';
import { printable } from './terminal.ts';

export interface OutputFlags {
  output?: 'json' | 'yaml';
}

/** `more` are formats that the command prints by itself. */
export function addOutputFlag(command: Command, ...more: string[]): Command {
  return command.addOption(
    new Option('-o, --output <format>', 'print data').choices(['json', 'yaml', ...more]),
  );
}

export function printLines(lines: readonly string[]): void {
  if (lines.length > 0) process.stdout.write(`${lines.join('\n')}\n`);
}

/** Prints `data` if `-o` asks for it, and otherwise the text. Where there is no text, the default is YAML. */
export async function printResult(flags: OutputFlags, data: object, text?: () => string[]): Promise<void> {
  if (flags.output === 'json') printLines([printable(stringify(data, undefined, 2) ?? '')]);
  else if (text && !flags.output) printLines(text());
  else process.stdout.write((await import('./yaml.ts')).yamlOf(data));
}

export function note(message: string): void {
  console.error(wrap(message, 'note: ').join('\n'));
}
