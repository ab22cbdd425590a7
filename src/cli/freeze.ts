import type { Command } from 'commander';
import { DISRUPTION_BUDGETS, FREEZE } from '../api/names.ts';
import { freeze, unfreeze } from '../operations/freeze.ts';
import { addClusterFlags, namespaceOption, type ClusterFlags } from './input/flags.ts';
import { withCluster } from './input/open.ts';
import { note, printLines } from './text/output.ts';
import { oneLine, warn } from './text/terminal.ts';

const SUBJECT = `${DISRUPTION_BUDGETS.kind}/${FREEZE}`;

/** A freeze is in no namespace, but whoever gives `-n` to the other commands gives it to these too. */
const addFlags = (command: Command): Command =>
  addClusterFlags(command.addOption(namespaceOption('').hideHelp()));

export function defineFreeze(command: Command): void {
  addFlags(command)
    .description('Let no change begin on any node, until kcc unfreeze.')
    .requiredOption('--reason <text>', 'why, which kcc status and each waiting node show')
    .addHelpText('after', '\nExample:\n  kcc freeze --reason "incident 4211"')
    .action((flags: ClusterFlags & { reason: string }) =>
      withCluster(flags, async ({ client }) => {
        const before = await freeze(client, flags.reason);
        const replaced = before?.spec?.reason
          ? `replaced, whose reason was: ${before.spec.reason}`
          : 'replaced';
        printLines([oneLine(`${SUBJECT} ${before ? replaced : 'created'}`)]);
        note('changes that have begun will finish. Rollbacks, overrides and joining nodes go on.');
      }),
    );
}

export function defineUnfreeze(command: Command): void {
  addFlags(command)
    .description('End a freeze.')
    .addHelpText('after', '\nExample:\n  kcc unfreeze')
    .action((flags: ClusterFlags) =>
      withCluster(flags, async ({ client }) => {
        const { wasFrozen, paused } = await unfreeze(client);
        printLines([wasFrozen ? `${SUBJECT} deleted` : 'There is no freeze.']);
        for (const name of paused) warn(`${DISRUPTION_BUDGETS.kind}/${name} is still paused`);
      }),
    );
}
