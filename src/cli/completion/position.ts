/** Works out what belongs at the cursor, from the commands' own definitions. */
import { type Argument, type Command, Help, Option } from 'commander';
import type { NameKind } from '../../fleet/list-names.ts';

export interface Candidate {
  value: string;
  description?: string;
}

export type Expected = { candidates: Candidate[] } | { names: NameKind } | { files: true };

export interface Position {
  expected: Expected;
  /** The start of the last word that is no part of its value, such as `--stream=`. */
  lead: string;
  /** The values that earlier words give to each flag, by its long name. */
  flags: Map<string, string[]>;
}

const NOTHING: Expected = { candidates: [] };
const NAMES = new Map<string, NameKind>([
  ['node', 'nodes'],
  ['node-name', 'nodes'],
  ['stream', 'streams'],
  ['target', 'targets'],
]);

function expectedFor(slot: Option | Argument | undefined): Expected {
  if (!slot) return NOTHING;
  if (slot.argChoices) return { candidates: slot.argChoices.map((value) => ({ value })) };
  const names = NAMES.get(slot.name());
  if (names) return { names };
  const placeholder = slot instanceof Option ? slot.flags : `<${slot.name()}>`;
  return /<(path|file|dir|folder)>|FILE/.test(placeholder) ? { files: true } : NOTHING;
}

/** The flag that a word is, if it takes a value, with the value if the word holds that too. */
function flagIn(command: Command, word: string): { option: Option; value?: string } | undefined {
  const [, name, value] = /^(--[^=]+)(?:=(.*))?$/.exec(word) ?? /^(-\w)(.+)?$/.exec(word) ?? [];
  const option = name && command.options.find(({ long, short }) => name === long || name === short);
  return option && option.required ? { option, value } : undefined;
}

/** `earlier` are the words between `kcc` and the one at the cursor. */
export function positionOf(program: Command, earlier: readonly string[], word: string): Position {
  const flags = new Map<string, string[]>();
  let [command, given] = [program, 0];
  let open: Option | undefined;
  const note = (option: Option, value: string): unknown =>
    flags.set(option.name(), [...(flags.get(option.name()) ?? []), value]);
  for (const one of earlier) {
    const flag = flagIn(command, one);
    const subcommand = command.commands.find((child) => child.name() === one);
    if (open) {
      note(open, one);
      open = undefined;
    } else if (flag?.value !== undefined) note(flag.option, flag.value);
    else if (flag) open = flag.option;
    else if (subcommand && given === 0) command = subcommand;
    else if (!one.startsWith('-')) given++;
  }

  const at = (expected: Expected, lead = ''): Position => ({ expected, lead, flags });
  const { option, value } = flagIn(command, word) ?? {};
  if (open) return at(expectedFor(open));
  if (value !== undefined) return at(expectedFor(option), word.slice(0, word.length - value.length));
  if (word.startsWith('-')) {
    const options = new Help().visibleOptions(command);
    return at({ candidates: options.map(({ long = '', description }) => ({ value: long, description })) });
  }
  if (command.commands.length > 0 && given === 0)
    return at({
      candidates: command.commands.map((child) => ({
        value: child.name(),
        description: child.description(),
      })),
    });
  const slots = command.registeredArguments;
  return at(expectedFor(slots[given] ?? slots.findLast(({ variadic }) => variadic)));
}
