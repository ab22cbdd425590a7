import type { Command } from 'commander';
import { snapshotOfFleet } from '../fleet/model/fleet.ts';
import { requireNode } from '../fleet/model/what-if.ts';
import { readCluster } from '../fleet/read-cluster.ts';
import { nodeHistory } from '../views/node-history.ts';
import { addNamespaceFlags, nodeArgument, type NamespaceFlags } from './input/flags.ts';
import { withCluster } from './input/open.ts';
import { MOMENT_HELP, momentFlag, type Moment } from './input/time.ts';
import { nodeHistoryText } from './text/history.ts';
import { addOutputFlag, printResult, type OutputFlags } from './text/output.ts';

interface Flags extends NamespaceFlags, OutputFlags {
  stream?: string;
  since?: Moment;
}

export function define(command: Command): void {
  command
    .description("List a node's last changes, with what ran and how each ended.")
    .argument('<node>', 'the node', nodeArgument)
    .option('--stream <name>', 'only this stream')
    .option('--since <time>', `only from then on: ${MOMENT_HELP}`, momentFlag);
  addNamespaceFlags(addOutputFlag(command))
    .addHelpText('after', '\nExample:\n  kcc history gpu-1 --since 24h')
    .action((node: string, flags: Flags) =>
      withCluster(flags, async (reader) => {
        const fleet = await readCluster(reader, flags);
        requireNode(fleet, node, 'kubectl get nodes lists them');
        const history = nodeHistory(snapshotOfFleet(fleet), node, {
          ...flags,
          since: flags.since?.(fleet.now),
        });
        await printResult(flags, history, () => nodeHistoryText(history));
      }),
    );
}
