import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Command } from 'commander';
import { stringify } from 'lossless-json';
import { messageOf } from '../api/result.ts';
import { readFiles } from '../fleet/read-files.ts';
import { INDEX, schemaFiles } from '../views/schema-files.ts';
import { recursiveFlag, repeatedPath } from './input/flags.ts';
import { printLines } from './text/output.ts';
import { oneLine, warn } from './text/terminal.ts';

interface Flags {
  out: string;
  filename?: string[];
}

export function define(command: Command): void {
  command
    .description('Write a JSON Schema for each kind, for editors and linters.')
    .requiredOption('--out <dir>', 'the folder to write them to')
    .option('-f, --filename <path>', 'add the CRDs in a file, a folder or - (repeatable)', repeatedPath)
    .addOption(recursiveFlag())
    .addHelpText('after', '\nExample:\n  kcc schema --out .schemas -f fleet')
    .action(write);
}

async function write({ out, filename }: Flags): Promise<void> {
  if (out === '') throw new Error('--out is empty: name a folder');
  const files = schemaFiles(filename ? (await readFiles(filename, warn)).objects : []);
  try {
    for (const [path, schema] of files) {
      await mkdir(dirname(join(out, path)), { recursive: true });
      await writeFile(join(out, path), `${stringify(schema, undefined, 2)}\n`);
    }
  } catch (error) {
    throw new Error(`can't write to ${out} (${messageOf(error)}): name another folder`, { cause: error });
  }
  printLines([oneLine(`Wrote ${files.size - 1} schemas. Point your editor at ${join(out, INDEX)}.`)]);
}
