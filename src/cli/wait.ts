import { statSync } from 'node:fs';
import { join } from 'node:path';
import { type Command, InvalidArgumentError } from 'commander';
import { ifPresent } from '../agent/disk/durable.ts';
import { isStreamName, placesIn } from '../agent/disk/places.ts';
import { DEFAULT_ROOT } from '../api/names.ts';
import { pause } from '../kube/backoff.ts';
import { durationFlag } from './input/flags.ts';
import { printable } from './text/terminal.ts';

interface WaitFlags {
  stream: string[];
  root: string;
  timeout?: number;
  written?: boolean;
}

/** It looks rather than watches: on a new node, there is no folder to watch yet. */
const LOOK_EVERY_MS = 50;

function appendStream(name: string, earlier: string[] = []): string[] {
  if (!isStreamName(name)) throw new InvalidArgumentError('A stream is named with a-z, 0-9, "-" and ".".');
  return [...earlier, name];
}

export function define(command: Command): void {
  command
    .description('Wait until a stream is loaded on this node. It needs no cluster.')
    .requiredOption('--stream <name>', 'the stream to wait for (repeatable)', appendStream)
    .option('--root <dir>', "the agent's --root", DEFAULT_ROOT)
    .option('--timeout <duration>', 'when to give up and exit with 1 (default: never)', durationFlag)
    .option(
      '--written',
      "wait only for the files: for the program that the stream's actions and health are about",
    )
    .addHelpText('after', '\nExample:\n  kcc wait --stream containerd --timeout 5m')
    .action(wait);
}

async function wait({ stream: streams, root, timeout = Infinity, written }: WaitFlags): Promise<void> {
  const places = placesIn(root);
  const deadline = performance.now() + timeout;
  // As a container's first process, it would otherwise ignore the signal.
  process.once('SIGTERM', () => process.exit(143));
  for (const stream of streams) {
    const path = written ? join(places.config, stream, '.hash') : join(places.loaded, stream);
    for (let looks = 0; !ifPresent(() => statSync(path)); looks++) {
      if (looks === 0) console.error(printable(`waiting for the stream ${stream} in ${root}`));
      if (performance.now() >= deadline) {
        console.error(`timed out waiting for the stream ${stream}: kcc explain NODE says why`);
        process.exitCode = 1;
        return;
      }
      await pause(LOOK_EVERY_MS);
    }
  }
}
