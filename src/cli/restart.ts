/** `kcc rollout restart`, and the part of `kcc rollout status` that follows it. */
import { Option, type Command } from 'commander';
import { formatDuration } from '../api/duration.ts';
import { CONFIG_STREAMS, DEFAULT_NAMESPACE } from '../api/names.ts';
import { countOf } from '../api/wording.ts';
import { readCluster } from '../fleet/read-cluster.ts';
import type { Reader } from '../fleet/reader.ts';
import { watchCluster } from '../fleet/watch-cluster.ts';
import { requestRestart } from '../operations/restart.ts';
import { planConfigStream, previewRestart, restartProgressOf, unbegun } from '../views/restart.ts';
import { addClusterFlags, namespaceOption, type ClusterFlags } from './input/flags.ts';
import { withCluster } from './input/open.ts';
import { wrap } from './text/layout.ts';
import { note, printLines } from './text/output.ts';
import { barOf, giveUp } from './text/progress.ts';
import { isLive, Screen } from './text/screen.ts';
import { oneLine } from './text/terminal.ts';

interface Flags extends ClusterFlags {
  namespace: string;
  ignoreWhen?: boolean;
  cancel?: boolean;
}

async function restart(reader: Reader, name: string, nodes: string[], flags: Flags): Promise<void> {
  if (flags.cancel && nodes.length > 0)
    throw new Error('--cancel is for the whole restart, and takes no nodes');
  const stream = planConfigStream(await readCluster(reader, { namespace: flags.namespace }), name);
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

export async function followRestart(
  reader: Reader,
  name: string,
  flags: { namespace?: string; controllerNamespace?: string; timeout?: number; watch: boolean },
): Promise<void> {
  const { timeout = Infinity, watch } = flags;
  const namespace = flags.controllerNamespace ?? flags.namespace ?? DEFAULT_NAMESPACE;
  const [deadline, subject, screen] = [
    performance.now() + timeout,
    `${CONFIG_STREAMS.kind}/${name}`,
    new Screen(),
  ];
  const fleet = await readCluster(reader, { namespace });
  planConfigStream(fleet, name);
  const fleets = watch ? watchCluster(reader, { namespace, stream: name }) : [{ fleet, fault: undefined }];
  for await (const { fleet, fault } of fleets) {
    const progress = restartProgressOf(planConfigStream(fleet, name));
    if (!progress) return giveUp(`${subject} has no restart to follow. For a change, name its target`);
    const { end, message, counts } = fault
      ? { ...progress, end: undefined, message: fault.message }
      : progress;
    if (end && isLive) screen.show([barOf(counts)]);
    if (end === 'failed') return giveUp(`${subject}: ${message}`);
    if (end) return printLines(wrap(`${subject} ${message}`, '', 2));
    screen.show(isLive ? [barOf(counts), ...wrap(message)] : [oneLine(`${subject}: ${message}`)]);
    if (performance.now() >= deadline)
      return giveUp(`${subject} is not restarted after ${formatDuration(timeout)}: ${message}`);
  }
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
        restart(reader, stream.replace(/^configstreams?\/(?=.)/i, ''), nodes, flags),
      ),
    );
}
