import type { Command } from 'commander';
import { fileSetOf, type FileSetRequest } from '../operations/create-fileset.ts';
import { numberFlag, repeatedPath } from './input/flags.ts';
import { addOutputFlag, printResult, type OutputFlags } from './text/output.ts';
import { warn } from './text/terminal.ts';

const DETAILS = `
It writes nothing to a cluster. NAME is the file's name in the stream, and PATH
is where it also goes on the node.

Example:
  kcc create fileset base --stream containerd --merge \\
    --from-file config.toml:/etc/containerd/config.toml | kubectl apply -f -`;

export function define(command: Command): void {
  command.description('Print a NodeFileSet that holds some plain files.').addHelpText('after', DETAILS);
  const fileset = command
    .command('fileset')
    .alias('nodefileset')
    .description('Print a NodeFileSet that holds some plain files.')
    .argument('<name>', 'its name')
    .requiredOption('--stream <name>', 'its stream')
    .requiredOption(
      '--from-file <[NAME=]FILE[:PATH]>',
      'a file, or a folder of files (repeatable)',
      repeatedPath,
    )
    .option('-l, --selector <labels>', 'the nodes that it is for, such as pool=gpu (default: all)')
    .option('--priority <number>', 'its priority among the targets with a selector', numberFlag(/^-?\d+$/))
    .option('--merge', "merge each file into the node's own at PATH");
  addOutputFlag(fileset)
    .addHelpText('after', DETAILS)
    .action(async (name: string, flags: Omit<FileSetRequest, 'name'> & OutputFlags) =>
      printResult(flags, await fileSetOf({ name, ...flags }, warn)),
    );
}
