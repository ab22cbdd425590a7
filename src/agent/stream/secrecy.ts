/** Keeps what a stream's commands print on the node, if they may have seen a secret. */
import type { Bundle } from '../../api/bundle.ts';
import type { Failure } from '../failure.ts';
import type { LocalStream } from './local-stream.ts';
import { filesIn } from './state.ts';

/** Whether the stream has a secret, is about to get one in `next`, or merges into a file that holds another's. */
export function isNearSecret({ name, state, context }: LocalStream, next?: Bundle): boolean {
  const files = [...filesIn(state), ...(next?.files ?? [])];
  return files.some(({ secret }) => secret) || context.claims.sharesSecret(name);
}

export function withoutOutput({ output, ...failure }: Failure): Failure {
  if (!output) return failure;
  return {
    ...failure,
    message: `${failure.message} (its output may show a secret, so it stays on the node)`,
  };
}
