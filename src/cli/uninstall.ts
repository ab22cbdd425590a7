import type { Command } from 'commander';
import { uninstall } from '../install/uninstall/uninstall.ts';
import type { KubeClient } from '../kube/client.ts';
import { addClusterFlags, durationFlag, namespaceOption, type NamespaceFlags } from './input/flags.ts';
import { withCluster } from './input/open.ts';
import { printable } from './text/terminal.ts';

interface Flags extends NamespaceFlags {
  dryRun?: boolean;
  timeout?: number;
}

const DETAILS = `
Every object of the group nodeconfig.dev goes with its CRD. Files on nodes stay, bound workloads keep their mounts
and their pods, and Katalyst's CRDs and all typed targets stay.

Example:
  kcc uninstall --dry-run`;

async function run(client: KubeClient, flags: Flags): Promise<void> {
  const { namespace, dryRun = false, timeout: timeoutMs = 120_000 } = flags;
  let reported = false;
  const report = (line: string): void => {
    reported = true;
    console.log(printable(dryRun ? `${line} (dry run)` : line));
  };
  const problems = await uninstall({ client, namespace, dryRun, timeoutMs, report });
  for (const problem of problems) console.error(`error: ${printable(problem)}`);
  if (problems.length > 0) {
    console.error('Finalizers may be left on those. Mend the cause, then run kcc uninstall again.');
    process.exitCode = 1;
  } else if (!reported) {
    console.error('Nothing of kcc is left in this cluster.');
  }
}

export function define(command: Command): void {
  addClusterFlags(command)
    .description('Stop the controller, release its finalizers and remove the install.')
    .addOption(namespaceOption('where the controller runs'))
    .option('--dry-run', 'print what would be done, and do nothing')
    .option('--timeout <duration>', 'how long to wait for each thing to go (default: 2m)', durationFlag)
    .addHelpText('after', DETAILS)
    .action((flags: Flags) => withCluster(flags, ({ client }) => run(client, flags)));
}
