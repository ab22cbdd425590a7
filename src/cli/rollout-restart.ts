/** `kcc rollout restart`. */
import { Option, type Command } from 'commander';
import { CONFIG_STREAMS, DEFAULT_NAMESPACE } from '../api/names.ts';
import { countOf } from '../api/wording.ts';
import { readCluster } from '../fleet/read-cluster.ts';
import type { Reader } from '../fleet/reader.ts';
import { requestRestart } from '../operations/restart.ts';
import { planConfigStream, previewRestart, unbegun } from '../views/restart.ts';
import { addClusterFlags, namespaceOption, nodeArgument, type NamespaceFlags } from './input/flags.ts';
import { warnOfCaveat, withCluster } from './input/open.ts';
import { note, printLines } from './text/output.ts';
import { oneLine } from './text/terminal.ts';

interface Flags extends NamespaceFlags {
  ignoreWhen?: boolean;
  cancel?: boolean;
}

async function restart(reader: Reader, name: string, nodes: string[], flags: Flags): Promise<void> {
  if (flags.cancel && nodes.length > 0)
    throw new Error('--cancel is for the whole restart, and takes no nodes');
  const fleet = await readCluster(reader, { namespace: flags.namespace });
  warnOfCaveat(fleet);
  const stream = planConfigStream(fleet, name);
  const subject = oneLine(`${CONFIG_STREAMS.kind}/${name}`);
  if (flags.cancel) {
    await requestRestart(reader.client, name);
    const outcome = stream.restart
      ? `restart cancelled, with ${countOf(unbegun(stream))} to go`
      : 'has no restart';
    return printLines([`${subject} ${outcome}`]);
  }
  const options = { nodes, ignoreWhen: flags.ignoreWhen };
  const preview = previewRestart(stream, options);
  await requestRestart(reader.client, name, options);
  printLines([`${subject} will restart on ${countOf(preview.nodes)}`]);
  const namespace = flags.namespace === DEFAULT_NAMESPACE ? '' : ` -n ${flags.namespace}`;
  for (const line of [...preview.notes, `follow it with kcc rollout status configstream/${name}${namespace}`])
    note(line);
}

export function defineRestart(command: Command): void {
  addClusterFlags(command)
    .description("Run a stream's actions again on unchanged files, a few nodes at a time.")
    .argument('<stream>', 'its name')
    .argument('[node...]', 'only these nodes (default: all that have its files)')
    .addOption(namespaceOption("the controller's"))
    .option('--ignore-when', 'also run the actions and the drain that have a when')
    .addOption(new Option('--cancel', 'restart no further node').conflicts('ignoreWhen'))
    .addHelpText('after', '\nExample:\n  kcc rollout restart containerd gpu-1 gpu-2')
    .action((stream: string, nodes: string[], flags: Flags) =>
      withCluster(flags, (reader) =>
        restart(reader, stream.replace(/^configstreams?\/(?=.)/i, ''), nodes.map(nodeArgument), flags),
      ),
    );
}
