import type { Command } from 'commander';
import { CONFIG_STREAMS } from '../api/names.ts';
import { describeRef } from '../api/object.ts';
import type { Found } from '../fleet/model/fleet.ts';
import { addClusterFlags, durationFlag, namespaceFlag, type ClusterFlags } from './input/flags.ts';
import { withCluster } from './input/open.ts';
import type { Reader } from '../fleet/reader.ts';
import * as edits from '../operations/rollout.ts';
import { findTarget, type TargetFlags } from '../fleet/find-target.ts';
import { defineRestart, followRestart, streamIn } from './restart.ts';
import { table } from './text/layout.ts';
import { follow } from './text/progress.ts';
import { historyOf, revisionFor, type RevisionRow } from '../views/history.ts';
import { addOutputFlag, note, printLines, printResult, type OutputFlags } from './text/output.ts';
import { oneLine, warn } from './text/terminal.ts';

interface Flags extends TargetFlags, ClusterFlags, OutputFlags {
  toRevision?: string;
  revision?: string;
  timeout?: number;
  watch: boolean;
}

type Run<Subject> = (reader: Reader, subject: Subject, flags: Flags) => Promise<void>;

const TO_REVISION = [
  '--to-revision <number>',
  'its number or config hash (default: the one before, or after a halt the stable one)',
] as const;

const onTarget =
  (run: Run<Found>): Run<string[]> =>
  async (reader, words, flags) =>
    run(reader, await findTarget(reader, words, flags), flags);

async function edit({ client }: Reader, found: Found, change: edits.Edit): Promise<void> {
  await edits.applyEdit(client, found, change);
  printLines([oneLine(`${describeRef(found.target.ref)} ${change.outcome}`)]);
  for (const warning of change.warnings ?? []) if (warning) warn(warning);
}

const editing = (editor: edits.Editor): Run<string[]> =>
  onTarget((reader, found, { toRevision }) => edit(reader, found, editor(found, toRevision)));

function status(reader: Reader, words: string[], flags: Flags): Promise<void> {
  const stream = streamIn(words);
  return stream === undefined ? onTarget(follow)(reader, words, flags) : followRestart(reader, stream, flags);
}

async function retry(reader: Reader, words: string[], flags: Flags): Promise<void> {
  let stream = streamIn(words);
  if (stream === undefined) {
    const found = await findTarget(reader, words, flags);
    await edit(reader, found, edits.retry(found));
    if (!edits.hasFailedRemovals(found.stream)) return;
    stream = found.stream.name;
  }
  await edits.retryRemovals(reader.client, stream);
  printLines([oneLine(`${CONFIG_STREAMS.kind}/${stream} retried its failed removals`)]);
}

/** As in kubectl, 0 means never. */
function timeoutFlag(text: string): number {
  return /^0+[a-z]*$/.test(text) ? Infinity : durationFlag(text);
}

function historyText(rows: readonly RevisionRow[]): string[] {
  const cells = rows.map(({ revision, configHash, nodes, createdAt = '-', roles }) => [
    String(revision),
    configHash,
    String(nodes),
    createdAt,
    roles.join(', '),
  ]);
  return table([['REVISION', 'CONFIG', 'NODES', 'CREATED', 'ROLE'], ...cells], [0, 2]);
}

async function history(_: Reader, found: Found, flags: Flags): Promise<void> {
  const { target, stream } = found;
  if (flags.revision !== undefined) {
    const { number, configHash, config } = revisionFor(found, flags.revision);
    return printResult(flags, { revision: number, configHash, config: config() });
  }
  const revisions = historyOf(found);
  await printResult(flags, { target: target.ref, revisions }, () => historyText(revisions));
  if (stream.input.keepsHistory) return;
  note(
    `${describeRef(target.ref)} keeps only the revisions in use, unless its KCC sets disableRevisionHistory: false.`,
  );
}

export function define(command: Command): void {
  command
    .description("Follow, undo, pin, pause or retry a target's rollout, or restart a stream.")
    .addHelpText('after', '\nExample:\n  kcc rollout status fileset/containerd-gpu');
  const add = (name: string, description: string, run: Run<string[]>, example = ''): Command =>
    addClusterFlags(
      command
        .command(name)
        .description(description)
        .argument('<target...>', 'NAME or KIND/NAME')
        .option('-n, --namespace <name>', "a typed target's namespace, or the controller's", namespaceFlag)
        .option('--controller-namespace <name>', "the controller's, when -n is the target's", namespaceFlag),
    )
      .addHelpText('after', `\nExample:\n  kcc rollout ${name} fileset/containerd-gpu${example}`)
      .action((words: string[], flags: Flags) => withCluster(flags, (reader) => run(reader, words, flags)));

  add(
    'status',
    'Follow the rollout to its end, and exit with 1 if it fails. configstream/NAME follows a restart.',
    status,
    ' --timeout 10m',
  )
    .option('--timeout <duration>', 'when to give up and exit with 1 (default: never)', timeoutFlag)
    .option('--no-watch', 'print how it stands, and exit');
  addOutputFlag(add('history', 'List the revisions.', onTarget(history))).option(
    '--revision <number>',
    "print this revision's config",
  );
  add(
    'undo',
    'Put an earlier revision back into spec.config.',
    editing(edits.undo),
    ' --to-revision 3',
  ).option(...TO_REVISION);
  add('pin', 'Serve a revision whatever the spec says.', editing(edits.pin), ' --to-revision 3').option(
    ...TO_REVISION,
  );
  add('unpin', 'Serve spec.config again.', editing(edits.unpin));
  add('pause', 'Give the current revision to no further node.', editing(edits.pause));
  add('resume', 'End a pause.', editing(edits.resume));
  add(
    'retry',
    'End a halt, and let the failed nodes try again. configstream/NAME retries failed removals.',
    retry,
  );
  defineRestart(command.command('restart'));
}
