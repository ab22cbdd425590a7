/** `kcc rollout status`: shows the progress of a target's rollout, or of a stream's restart, until it ends. */
import { formatDuration } from '../api/duration.ts';
import { CONFIG_STREAMS } from '../api/names.ts';
import { describeRef } from '../api/object.ts';
import type { Named } from '../fleet/find-target.ts';
import type { Fleet, Found } from '../fleet/model/fleet.ts';
import type { Reader } from '../fleet/reader.ts';
import { watchCluster } from '../fleet/watch-cluster.ts';
import { progressOf, replanned, type Progress } from '../views/progress.ts';
import { planConfigStream, restartProgressOf } from '../views/restart.ts';
import { colors, wrap, wrapLines } from './text/layout.ts';
import { printLines } from './text/output.ts';
import { barOf } from './text/progress.ts';
import { isLive, Screen } from './text/screen.ts';
import { complain, linesOf, oneLine, warn } from './text/terminal.ts';

/** What one reading of the fleet shows. */
interface Status extends Progress {
  title: string;
  /** What to say if this is a successful end. */
  outcome: string;
  warning?: string;
}

/** Gives a message instead, if there is nothing to follow. */
function rolloutIn(fleet: Fleet, found: Found, subject: string): Status | string {
  const { stream, target } = replanned(found, fleet);
  if (!target) return `${subject} was deleted`;
  const progress = progressOf(target, stream);
  const { waiting, ready } = progress.counts;
  return {
    ...progress,
    title: target.serving ? `${subject} revision ${target.serving.current.source.revision}` : subject,
    outcome: `rolled out${waiting > 0 ? ' to its canary' : ''}: ${progress.message}`,
    warning:
      waiting > 0 && ready === 0
        ? 'the canary has no Ready node, so it has tested nothing: a percentage is rounded down'
        : undefined,
  };
}

function restartIn(fleet: Fleet, stream: string, subject: string): Status | string {
  const progress = restartProgressOf(planConfigStream(fleet, stream));
  if (!progress) return `${subject} has no restart to follow. For a change, name its target`;
  return { ...progress, title: subject, outcome: progress.message };
}

function frameOf({ title, counts, message }: Status): string[] {
  if (isLive) return [colors.bold(oneLine(title)), barOf(counts), ...wrapLines(message)];
  return linesOf(`${title}: ${message}`).map((line, i) => (i > 0 ? '  ' : '') + oneLine(line));
}

function giveUp(message: string): void {
  const [first = '', ...rest] = linesOf(message);
  complain('error', first);
  for (const line of rest) console.error(`  ${oneLine(line)}`);
  process.exitCode = 1;
}

export const nameOf = ({ stream, target }: Named): string =>
  describeRef(target?.ref ?? { kind: CONFIG_STREAMS.kind, name: stream.name });

export async function follow(
  reader: Reader,
  named: Named,
  { timeout = Infinity, watch }: { timeout?: number; watch: boolean },
): Promise<void> {
  const deadline = performance.now() + timeout;
  const [subject, stream, screen] = [nameOf(named), named.stream.name, new Screen()];
  const fleets = watch
    ? watchCluster(reader, { namespace: named.fleet.historyNamespace ?? '', stream })
    : [{ fleet: named.fleet, fault: undefined }];
  for await (const { fleet, fault } of fleets) {
    const planned = named.target ? rolloutIn(fleet, named, subject) : restartIn(fleet, stream, subject);
    if (typeof planned === 'string') return giveUp(planned);
    const status = fault ? { ...planned, end: undefined, message: fault.message } : planned;
    const { end, message, counts, title, outcome, warning } = status;
    if (end) {
      if (isLive) screen.show([barOf(counts)]);
      if (end === 'failed') return giveUp(`${subject}: ${message}`);
      if (warning) warn(warning);
      return printLines(wrap(`${title} ${outcome}`, '', 2));
    }
    screen.show(frameOf(status));
    if (performance.now() >= deadline) {
      const awaited = named.target ? 'rolled out' : 'restarted';
      return giveUp(`${subject} is not ${awaited} after ${formatDuration(timeout)}: ${message}`);
    }
  }
}
