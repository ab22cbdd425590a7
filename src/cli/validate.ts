import type { Command } from 'commander';
import { countOf } from '../api/wording.ts';
import type { Fleet } from '../fleet/model/fleet.ts';
import { refuse } from '../fleet/model/problems.ts';
import { fleetOf, requireObjects } from '../fleet/read-files.ts';
import { describeFileProblem } from '../manifests/manifest.ts';
import { loadManifests } from '../manifests/read.ts';
import { verdictsOn, type Verdicts } from '../views/validate.ts';
import { addInputFlags, type InputFlags } from './input/flags.ts';
import { withFleet } from './input/open.ts';
import { colors, wrap } from './text/layout.ts';
import { addOutputFlag, printResult, type OutputFlags } from './text/output.ts';
import { oneLine, warn } from './text/terminal.ts';

type Flags = InputFlags & OutputFlags;

export function define(command: Command): void {
  command.description('Find what would be refused, and which nodes would be held.');
  addInputFlags(addOutputFlag(command))
    .addHelpText('after', '\nIt exits with 1 if it finds either.\n\nExample:\n  kcc validate -f fleet')
    .action(async (flags: Flags) => {
      if (!flags.filename) return withFleet(flags, (fleet) => validate(fleet, flags));
      const files = await loadManifests(flags.filename);
      requireObjects(files, flags.filename, warn);
      // A path that can't be opened is a failure to run, and no finding about a manifest.
      refuse(
        files.unreadable
          .filter(({ message }) => message.startsWith("can't be read"))
          .map(describeFileProblem),
      );
      return validate(fleetOf(files), flags);
    });
}

function summaryOf({ valid, objects, nodes, held, errors, warnings }: Verdicts): string {
  const checked = `Checked ${countOf(objects.length, 'object')} against ${countOf(nodes)}`;
  const passed = `${checked}: all valid${warnings.length > 0 ? `, with ${countOf(warnings.length, 'warning')}` : ''}.`;
  if (valid && nodes > 0) return passed;
  if (valid) return `${passed} Add Nodes to try templates, policies and rules on them.`;
  const heldCount = new Set(held.flatMap((hold) => hold.nodes)).size;
  return `${checked}: ${countOf(errors.length, 'error')}${heldCount > 0 ? `, ${countOf(heldCount)} held` : ''}.`;
}

async function validate(fleet: Fleet, flags: Flags): Promise<void> {
  const verdicts = verdictsOn(fleet);
  for (const warning of verdicts.warnings) warn(warning);
  await printResult(flags, verdicts, () => [
    ...verdicts.errors.map((error) => `${colors.red('error')}: ${oneLine(error)}`),
    ...wrap(summaryOf(verdicts)),
  ]);
  if (!verdicts.valid) process.exitCode = 1;
}
