/** Shows a rollout's progress until it ends, for `kcc rollout status`. */
import { formatDuration } from '../../api/duration.ts';
import { describeRef } from '../../api/object.ts';
import type { TargetPlan } from '../../desired/types.ts';
import type { Found } from '../../fleet/model/fleet.ts';
import type { Reader } from '../../fleet/reader.ts';
import { watchCluster } from '../../fleet/watch-cluster.ts';
import { progressOf, replanned, type Progress } from '../../views/progress.ts';
import type { Counts } from '../../views/status.ts';
import { colors, wrap, wrapLines } from './layout.ts';
import { printLines } from './output.ts';
import { isLive, Screen } from './screen.ts';
import { complain, linesOf, oneLine, warn } from './terminal.ts';

const BAR_WIDTH = 40;

export function barOf({ nodes, ready, moving, failed, held }: Counts): string {
  const edge = (count: number): number => Math.floor((BAR_WIDTH * count) / Math.max(1, nodes));
  const [done, bad, busy] = [edge(ready), edge(ready + failed + held), edge(ready + failed + held + moving)];
  const parts = [
    colors.green('█'.repeat(done)),
    colors.red('x'.repeat(bad - done)),
    colors.yellow('▒'.repeat(busy - bad)),
    colors.dim('·'.repeat(BAR_WIDTH - busy)),
  ];
  return `[${parts.join('')}] ${ready}/${nodes}`;
}

function titleOf({ ref, serving }: TargetPlan): string {
  return `${describeRef(ref)}${serving ? ` revision ${serving.current.source.revision}` : ''}`;
}

function frameOf(target: TargetPlan, { counts, message }: Progress): string[] {
  if (!isLive)
    return linesOf(`${titleOf(target)}: ${message}`).map((line, i) => (i > 0 ? '  ' : '') + oneLine(line));
  return [colors.bold(oneLine(titleOf(target))), barOf(counts), ...wrapLines(message)];
}

export function giveUp(message: string): void {
  const [first = '', ...rest] = linesOf(message);
  complain('error', first);
  for (const line of rest) console.error(`  ${oneLine(line)}`);
  process.exitCode = 1;
}

export async function follow(
  reader: Reader,
  found: Found,
  options: { timeout?: number; watch: boolean },
): Promise<void> {
  const { timeout = Infinity, watch } = options;
  const deadline = performance.now() + timeout;
  const [name, subject] = [found.stream.name, describeRef(found.target.ref)];
  const { historyNamespace = '' } = found.fleet;
  const screen = new Screen();
  const fleets = watch
    ? watchCluster(reader, { namespace: historyNamespace, stream: name })
    : [{ fleet: found.fleet, fault: undefined }];
  for await (const { fleet, fault } of fleets) {
    const { stream, target } = replanned(found, fleet);
    if (!target) return giveUp(`${subject} was deleted`);
    const planned = progressOf(target, stream);
    const progress: Progress = fault ? { counts: planned.counts, message: fault.message } : planned;
    if (progress.end) {
      if (isLive) screen.show([barOf(progress.counts)]);
      if (progress.end === 'failed') return giveUp(`${subject}: ${progress.message}`);
      if (progress.counts.waiting > 0 && progress.counts.ready === 0)
        warn('the canary has no Ready node, so it has tested nothing: a percentage is rounded down');
      const outcome = progress.counts.waiting > 0 ? 'rolled out to its canary' : 'rolled out';
      return printLines(wrap(`${titleOf(target)} ${outcome}: ${progress.message}`, '', 2));
    }
    screen.show(frameOf(target, progress));
    if (performance.now() >= deadline) {
      return giveUp(`${subject} is not rolled out after ${formatDuration(timeout)}: ${progress.message}`);
    }
  }
}
