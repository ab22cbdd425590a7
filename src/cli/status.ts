import type { Command } from 'commander';
import { timestamp } from '../api/object.ts';
import type { Reader } from '../fleet/reader.ts';
import { overviewOf } from '../views/status.ts';
import { addInputFlags, type InputFlags } from './input/flags.ts';
import { warnOfCaveat, withCluster, withFleet } from './input/open.ts';
import { paragraphs, wrap } from './text/layout.ts';
import { addOutputFlag, printLines, printResult, type OutputFlags } from './text/output.ts';
import { isLive, Screen } from './text/screen.ts';
import { overviewText } from './text/status.ts';
import { warn } from './text/terminal.ts';

interface Flags extends InputFlags, OutputFlags {
  watch?: boolean;
  stream?: string;
}

export function define(command: Command): void {
  command
    .description('Show how each stream and target stands, and the live overrides.')
    .argument('[stream]', 'only this stream')
    .option('-w, --watch', 'keep it up to date');
  addInputFlags(addOutputFlag(command))
    .addHelpText('after', '\nExample:\n  kcc status containerd --watch')
    .action((stream: string | undefined, given: Flags) => {
      const flags = { ...given, stream };
      if (flags.watch && flags.filename) throw new Error('--watch follows a cluster: leave out -f');
      if (flags.watch) return withCluster(flags, (reader) => watch(reader, flags));
      return withFleet(flags, (fleet) => {
        const overview = overviewOf(fleet, flags.stream);
        return printResult(flags, overview, () => overviewText(overview));
      });
    });
}

async function watch(reader: Reader, flags: Flags): Promise<void> {
  const { watchCluster } = await import('../fleet/watch-cluster.ts');
  const screen = new Screen();
  let [printed, warned, isFirst] = ['', false, true];
  for await (const { fleet, fault } of watchCluster(reader, flags)) {
    if (isFirst) warnOfCaveat(fleet);
    isFirst = false;
    const overview = overviewOf(fleet, flags.stream);
    const stale = fault && `this may be out of date: ${fault.message}`;
    if (isLive && !flags.output) {
      screen.show(paragraphs([stale ? wrap(stale, 'warning: ') : [], overviewText(overview)]));
      continue;
    }
    if (stale && !warned) warn(stale);
    warned = stale !== undefined;
    // In a log, the time left running down is no news.
    const news = JSON.stringify(overview, (key, value: unknown) =>
      key === 'secondsLeft' ? undefined : value,
    );
    if (news === printed) continue;
    printed = news;
    if (flags.output === 'yaml') printLines(['---']);
    await printResult(flags, overview, () => [timestamp(fleet.now), ...overviewText(overview), '']);
  }
}
