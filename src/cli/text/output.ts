/** Results go to stdout, and messages to stderr. */
import { type Command, Option } from 'commander';
import { stringify } from 'lossless-json';
import { printable } from './terminal.ts';
import { wrap } from './layout.ts';

export interface OutputFlags {
  output?: 'json' | 'yaml';
}

export function addOutputFlag(command: Command): Command {
  return command.addOption(new Option('-o, --output <format>', 'print data').choices(['json', 'yaml']));
}

export function printLines(lines: readonly string[]): void {
  if (lines.length > 0) process.stdout.write(`${lines.join('\n')}\n`);
}

/** Prints `data` if `-o` asks for it, and otherwise the text. */
export async function printResult(
  { output }: OutputFlags,
  data: object,
  text: () => string[],
): Promise<void> {
  if (output === 'yaml') process.stdout.write((await import('./yaml.ts')).yamlOf(data));
  else printLines(output === 'json' ? [printable(stringify(data, undefined, 2) ?? '')] : text());
}

export function note(message: string): void {
  console.error(wrap(message, 'note: ').join('\n'));
}
