import { Option, type Command } from 'commander';
import { describeRef } from '../api/object.ts';
import { findNamed, type Named, type TargetFlags } from '../fleet/find-target.ts';
import type { Found } from '../fleet/model/fleet.ts';
import type { Reader } from '../fleet/reader.ts';
import * as edits from '../operations/rollout.ts';
import { historyOf, revisionFor } from '../views/history.ts';
import { releaseDetail, releasesOf } from '../views/releases.ts';
import {
  addClusterFlags,
  durationFlag,
  namespaceFlag,
  numberFlag,
  type ClusterFlags,
} from './input/flags.ts';
import { warnOfCaveat, withCluster } from './input/open.ts';
import { MOMENT_HELP, momentFlag, type Moment } from './input/time.ts';
import { defineRestart } from './rollout-restart.ts';
import { follow, nameOf } from './rollout-status.ts';
import { releasesText, releaseText, revisionsText } from './text/history.ts';
import { addOutputFlag, note, printLines, printResult, type OutputFlags } from './text/output.ts';
import { oneLine, warn } from './text/terminal.ts';

interface Flags extends TargetFlags, ClusterFlags, OutputFlags, Omit<edits.Destination, 'toTime'> {
  toTime?: Moment;
  revision?: string;
  releases?: boolean;
  release?: number;
  timeout?: number;
  watch: boolean;
}

type Run = (reader: Reader, all: Named[], flags: Flags) => Promise<void>;

const TO_REVISION = [
  '--to-revision <number>',
  'its number or config hash (default: the one before, or after a halt the stable one)',
] as const;

function asTarget(named: Named): Found {
  if (named.target) return named;
  throw new Error(`${nameOf(named)} is no target: kcc status ${named.stream.name} lists its targets`);
}

function onlyOne([named, ...others]: Named[]): Named {
  if (!named || others.length > 0) throw new Error('this command takes one target');
  return named;
}

/** It works out every edit first, so that it writes none if one of them can't be made. */
const editing =
  (ofTarget: edits.Editor, ofStream?: edits.StreamEditor): Run =>
  async ({ client }, all, flags) => {
    const planned = all.map((named) => {
      const to = { ...flags, toTime: flags.toTime?.(named.fleet.now) };
      return {
        named,
        edit: !named.target && ofStream ? ofStream(named.stream) : ofTarget(asTarget(named), to),
      };
    });
    for (const { named, edit } of planned) {
      await edits.applyEdit(client, named, edit);
      printLines([oneLine(`${nameOf(named)} ${edit.outcome}`)]);
      for (const warning of edit.warnings ?? []) if (warning) warn(warning);
    }
  };

const status: Run = (reader, all, flags) => follow(reader, onlyOne(all), flags);

const retry: Run = (reader, all, flags) => {
  const owing = all.filter(({ stream, target }) => !target || edits.hasFailedRemovals(stream));
  const streams = new Map(owing.map(({ fleet, stream }) => [stream, { fleet, stream }]));
  const targets = all.filter(({ target }) => target);
  return editing(edits.retry, edits.retryRemovals)(reader, [...targets, ...streams.values()], flags);
};

/** As in kubectl, 0 means never. */
function timeoutFlag(text: string): number {
  return /^0+[a-z]*$/.test(text) ? Infinity : durationFlag(text);
}

async function history(_: Reader, all: Named[], flags: Flags): Promise<void> {
  const found = asTarget(onlyOne(all));
  const { target, stream } = found;
  if (flags.revision !== undefined) {
    const { number, configHash, config } = revisionFor(found, flags.revision);
    return printResult(flags, { revision: number, configHash, config: config() });
  }
  if (flags.release !== undefined) {
    const release = releaseDetail(found, flags.release);
    return printResult(flags, release, () => releaseText(release));
  }
  const [revisions, releases] = [historyOf(found), releasesOf(found)];
  if (flags.releases)
    await printResult(flags, { target: target.ref, releases }, () => releasesText(releases));
  else await printResult(flags, { target: target.ref, revisions }, () => revisionsText(revisions));
  const hasOthers = releases.some(({ causes }) => causes.some(({ kind }) => kind !== 'revision'));
  if (hasOthers && !flags.releases && !flags.output)
    note('policies, inputs, handling or pins have changed its nodes too: add --releases.');
  if (stream.input.keepsHistory) return;
  note(
    `${describeRef(target.ref)} keeps only the revisions in use, unless its KCC sets disableRevisionHistory: false.`,
  );
}

export function define(command: Command): void {
  command
    .description("Follow, undo, pin, pause or retry a target's rollout, or restart a stream.")
    .addHelpText('after', '\nExample:\n  kcc rollout status fileset/containerd-gpu');
  const add = (name: string, description: string, run: Run, example = ''): Command =>
    addClusterFlags(
      command
        .command(name)
        .description(description)
        .argument('<target...>', 'NAME or KIND/NAME')
        .option('-n, --namespace <name>', "a typed target's namespace, or the controller's", namespaceFlag)
        .option('--controller-namespace <name>', "the controller's, when -n is the target's", namespaceFlag),
    )
      .addHelpText('after', `\nExample:\n  kcc rollout ${name} fileset/containerd-gpu${example}`)
      .action((words: string[], flags: Flags) =>
        withCluster(flags, async (reader) => {
          const all = await findNamed(reader, words, flags);
          if (all[0]) warnOfCaveat(all[0].fleet);
          return run(reader, all, flags);
        }),
      );
  const release = (flag: string, help: string): Option =>
    new Option(`${flag} <number>`, help).argParser(numberFlag(/^\d{1,15}$/));

  add(
    'status',
    'Follow the rollout to its end, and exit with 1 if it fails. configstream/NAME follows a restart.',
    status,
    ' --timeout 10m',
  )
    .option('--timeout <duration>', 'when to give up and exit with 1 (default: never)', timeoutFlag)
    .option('--no-watch', 'print how it stands, and exit');
  addOutputFlag(add('history', 'List the revisions, or the releases.', history, ' --releases'))
    .addOption(
      new Option('--revision <number>', "print this revision's config").conflicts(['releases', 'release']),
    )
    .option('--releases', 'list all that has rolled out, with its causes')
    .addOption(release('--release', 'print what this release changed'));
  add(
    'undo',
    'Put an earlier revision back into spec.config.',
    editing(edits.undo),
    ' --to-revision 3',
  ).option(...TO_REVISION);
  add(
    'pin',
    'Serve a revision, or a whole release, whatever the spec says.',
    editing(edits.pin),
    ' --to-time 2h',
  )
    .option(...TO_REVISION)
    .addOption(
      release('--to-release', 'a release, with its policies and input values').conflicts('toRevision'),
    )
    .addOption(
      new Option('--to-time <time>', `the release that was current then: ${MOMENT_HELP}`)
        .argParser(momentFlag)
        .conflicts(['toRevision', 'toRelease']),
    );
  add('unpin', 'Serve spec.config again.', editing(edits.unpin));
  add(
    'pause',
    'Give the current revision to no further node. configstream/NAME pauses a whole stream.',
    editing(edits.pause, edits.pauseStream),
  );
  add('resume', 'End a pause.', editing(edits.resume, edits.resumeStream));
  add(
    'retry',
    'End a halt, and let the failed nodes try again. configstream/NAME retries failed removals.',
    retry,
  );
  defineRestart(command.command('restart'));
}
