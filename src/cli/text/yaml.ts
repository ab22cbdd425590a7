import { stringify } from 'yaml';
import { printable } from './terminal.ts';

const OPTIONS = { compat: 'yaml-1.1', aliasDuplicateObjects: false, lineWidth: 0 } as const;

/** YAML that kubectl reads back the same, and that can't steer a terminal. */
export function yamlOf(value: unknown): string {
  const text = stringify(value, OPTIONS);
  // kubectl refuses a block whose first line starts with a tab.
  if (printable(text) === text && !/\|[-+]?\n[ \n]*\t/.test(text)) return text;
  // Only between double quotes does an escape read back as the character that it stands for.
  return printable(stringify(value, { ...OPTIONS, defaultStringType: 'QUOTE_DOUBLE' }));
}
