import type { Command } from 'commander';
import { DEFAULT_ROOT } from '../api/names.ts';
import { againstBase, againstCluster, boundPods, type Sides } from '../fleet/diff-sides.ts';
import { describeAt, refuse } from '../fleet/model/problems.ts';
import { readUnchecked } from '../fleet/read-files.ts';
import { compare, costOf, hasEffect, newlyInvalid } from '../views/diff/compare.ts';
import { addPods, type PodFinder } from '../views/diff/pods.ts';
import { planSettled } from '../views/diff/settle.ts';
import { rotationWarnings } from '../views/warnings/secrets.ts';
import { deliveryWarnings } from '../views/warnings/warnings.ts';
import { addNamespaceFlags, recursiveFlag, repeatedPath, type NamespaceFlags } from './input/flags.ts';
import { noteEndState, withCluster } from './input/open.ts';
import { comparisonText } from './text/diff.ts';
import { comparisonMarkdown } from './text/diff-markdown.ts';
import { addOutputFlag, printLines, printResult, type OutputFlags } from './text/output.ts';
import { warn } from './text/terminal.ts';

interface Flags extends NamespaceFlags {
  output?: OutputFlags['output'] | 'markdown';
  filename: string[];
  base?: string[];
  prune?: boolean;
  agentRoot: string;
}

const DETAILS = `
It writes nothing. It exits with 1 if a node would change or be held, and with
2 if the files are invalid.

Example:
  kcc diff -f fleet --prune`;

export function define(command: Command): void {
  command
    .description('Show which nodes applying some files would change, and how.')
    .requiredOption('-f, --filename <path>', 'a file, a folder or - (repeatable)', repeatedPath)
    .addOption(recursiveFlag())
    .option('--base <path>', 'compare with these files instead of the cluster (repeatable)', repeatedPath)
    .option('--prune', "count the cluster's other objects as deleted")
    .option('--agent-root <dir>', "the agents' --root, to find bound pods", DEFAULT_ROOT);
  addNamespaceFlags(addOutputFlag(command, 'markdown'))
    .addHelpText('after', DETAILS)
    .action(async (flags: Flags) => {
      if (flags.base !== undefined) {
        await diff(await againstBase(flags.filename, flags.base, warn), flags);
        return noteEndState();
      }
      const reading = await readUnchecked(flags.filename, warn);
      await withCluster(flags, async (reader) =>
        diff(await againstCluster(reader, reading, flags, warn), flags, (binding) =>
          boundPods(reader, binding, flags.agentRoot, warn),
        ),
      );
    });
}

async function diff({ before, after }: Sides, flags: Flags, podsOf?: PodFinder): Promise<void> {
  const [earlier, later] = [planSettled(before), planSettled(after)];
  const invalid = newlyInvalid(earlier, later, after);
  refuse(invalid.map(({ object, message }) => describeAt(after, object, message)));

  const { caveat } = before;
  const warnings = [
    ...(caveat ? [caveat] : []),
    ...deliveryWarnings(after, later.streams),
    ...rotationWarnings(after),
  ];
  for (const warning of warnings) warn(warning);
  const comparison = await compare(earlier, later, before);
  await addPods(comparison.groups, after, later.snapshot, podsOf);
  const result = { ...comparison, cost: costOf(comparison.groups) };
  const { output } = flags;
  if (output === 'markdown') printLines(comparisonMarkdown(comparison, warnings));
  else await printResult({ output }, result, () => comparisonText(comparison));
  if (hasEffect(comparison)) process.exitCode = 1;
}
