import type { Command } from 'commander';
import { DEFAULT_NAMESPACE } from '../api/names.ts';
import { uninstall } from '../install/uninstall/uninstall.ts';
import {
  addClusterFlags,
  connectWith,
  durationFlag,
  namespaceFlag,
  type ClusterFlags,
} from './input/flags.ts';
import { printable } from './text/terminal.ts';

interface Flags extends ClusterFlags {
  namespace: string;
  dryRun?: boolean;
  timeout?: number;
}

const DETAILS = `
Every object of the group nodeconfig.dev goes with its CRD. Files on nodes stay, bound workloads keep their mounts
and their pods, and Katalyst's CRDs and all typed targets stay.

Example:
  kcc uninstall --dry-run`;

async function run(flags: Flags): Promise<void> {
  const { namespace, dryRun = false, timeout: timeoutMs = 120_000 } = flags;
  const client = await connectWith(flags);
  let reported = false;
  const report = (line: string): void => {
    reported = true;
    console.log(printable(dryRun ? `${line} (dry run)` : line));
  };
  try {
    const problems = await uninstall({ client, namespace, dryRun, timeoutMs, report });
    for (const problem of problems) console.error(`error: ${printable(problem)}`);
    if (problems.length > 0) {
      console.error('Finalizers may be left on those. Mend the cause, then run kcc uninstall again.');
      process.exitCode = 1;
    } else if (!reported) {
      console.error('Nothing of kcc is left in this cluster.');
    }
  } finally {
    client.close();
  }
}

export function define(command: Command): void {
  addClusterFlags(command)
    .description('Stop the controller, release its finalizers and remove the install.')
    .option('-n, --namespace <name>', 'where the controller runs', namespaceFlag, DEFAULT_NAMESPACE)
    .option('--dry-run', 'print what would be done, and do nothing')
    .option('--timeout <duration>', 'how long to wait for each thing to go (default: 2m)', durationFlag)
    .addHelpText('after', DETAILS)
    .action(run);
}
