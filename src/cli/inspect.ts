import type { Command } from 'commander';
import { codeOf } from '../agent/failure.ts';
import { inspectRoot } from '../agent/journal/inspect.ts';
import { DEFAULT_ROOT } from '../api/names.ts';
import { inspectionOf, inspectionText } from './text/inspect.ts';
import { paragraphs } from './text/layout.ts';
import { addOutputFlag, note, printResult, type OutputFlags } from './text/output.ts';

interface Flags extends OutputFlags {
  stream?: string;
  root: string;
  hostRoot?: string;
}

export function define(command: Command): void {
  command
    .description("On a node: show how its files differ from what is wanted, and its commands' output.")
    .option('--stream <name>', 'only this stream')
    .option('--root <dir>', "the agent's --root", DEFAULT_ROOT)
    .option('--host-root <dir>', "where the node's / is mounted (default: /)");
  addOutputFlag(command)
    .addHelpText('after', '\nExample:\n  kcc inspect --stream containerd')
    .action(inspect);
}

async function inspect(flags: Flags): Promise<void> {
  const { root, hostRoot = '/', stream } = flags;
  const found = await inspectRoot(root, hostRoot, stream).catch((error: Error) => {
    if (codeOf(error) !== 'EACCES') throw error;
    throw new Error(`${error.message}: only the agent's user, usually root, can read its state`, {
      cause: error,
    });
  });
  const streams = found.map(inspectionOf);
  await printResult(flags, { streams }, () =>
    streams.length > 0 ? paragraphs(streams.map(inspectionText)) : ['The agent has no stream.'],
  );
  const isMissing = streams.some(({ files }) => files.some(({ state }) => state === 'missing'));
  if (isMissing && flags.hostRoot === undefined)
    note("in the agent's pod, the node's files need --host-root=/host.");
}
