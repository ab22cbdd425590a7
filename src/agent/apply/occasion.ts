import type { Occasion } from '../actions/runner.ts';
import type { LocalStream } from '../stream/local-stream.ts';
import { layoutOf, type Move } from '../stream/state.ts';

/** What a move's commands are told. A hash is empty where there are no files. */
export function occasionOf(stream: LocalStream, move: Move, signal: AbortSignal, stage?: string): Occasion {
  const reverting = move.step === 'revert';
  const from = (move.found?.version ?? stream.state.loaded?.bundle)?.hash ?? '';
  const to = layoutOf(move).version?.hash ?? '';
  const variables = new Map([
    ['KCC_NODE', stream.context.node],
    ['KCC_STREAM', stream.name],
    ['KCC_DIR', stream.folder.path],
    ['KCC_HASH', reverting ? from : to],
    ['KCC_PREVIOUS_HASH', reverting ? to : from],
  ]);
  if (stage !== undefined) variables.set('KCC_STAGE', stage);
  return { stream: stream.name, variables, signal };
}
