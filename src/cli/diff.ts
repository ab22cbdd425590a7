import type { Command } from 'commander';
import { DEFAULT_ROOT } from '../api/names.ts';
import { describeRef } from '../api/object.ts';
import { compare } from '../views/diff/compare.ts';
import { addPods, type PodSource } from '../views/diff/pods.ts';
import { planSettled } from '../views/diff/settle.ts';
import { againstBase, againstCluster, type Sides } from '../fleet/diff-sides.ts';
import { comparisonText } from './text/diff.ts';
import { describeAt, locate, readUnchecked, refuse } from '../fleet/read-files.ts';
import { addNamespaceFlags, recursiveFlag, type NamespaceFlags } from './input/flags.ts';
import { noteEndState, withCluster } from './input/open.ts';
import { repeatedPath } from './input/repeatable-flags.ts';
import { addOutputFlag, complain, printResult, type OutputFlags } from './text/output.ts';
import { invalidObjects, type Finding } from '../views/findings.ts';
import { pathClashes } from '../views/path-clashes.ts';

interface Flags extends NamespaceFlags, OutputFlags {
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
  addNamespaceFlags(addOutputFlag(command))
    .addHelpText('after', DETAILS)
    .action(async (flags: Flags) => {
      if (flags.base !== undefined) {
        await diff(await againstBase(flags.filename, flags.base), flags);
        return noteEndState();
      }
      const reading = await readUnchecked(flags.filename);
      await withCluster(flags, async (reader) =>
        diff(await againstCluster(reader, reading, flags), flags, { reader, agentRoot: flags.agentRoot }),
      );
    });
}

async function diff({ before, after }: Sides, flags: Flags, pods?: PodSource): Promise<void> {
  const [earlier, later] = [planSettled(before), planSettled(after)];
  // What is invalid in the cluster already, and isn't among the files, is no fault of theirs.
  const keyOf = ({ object, message }: Finding): string => `${describeRef(object)} ${message}`;
  const known = new Set(invalidObjects(earlier).map(keyOf));
  const invalid = invalidObjects(later).filter(
    (one) => !known.has(keyOf(one)) || locate(after, one.object, ''),
  );
  refuse(invalid.map(({ object, message }) => describeAt(after, object, message)));

  for (const { object, message } of pathClashes(later.streams))
    complain('warning', describeAt(after, object, message));
  const comparison = await compare(earlier, later, before);
  await addPods(comparison.groups, after, later.snapshot, pods);
  await printResult(flags, comparison, () => comparisonText(comparison));
  // Such nodes move as soon as they are labelled, with no further edit for anyone to review.
  const undrained = comparison.waiting.some(({ reason }) => reason === 'NotSelected');
  if (undrained || comparison.groups.length + comparison.held.length > 0) process.exitCode = 1;
}
