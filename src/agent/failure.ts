import { messageOf } from '../api/result.ts';

export interface Failure {
  reason:
    | 'FetchFailed'
    | 'InvalidBundle'
    | 'NotAllowed'
    | 'PathConflict'
    | 'CheckFailed'
    | 'MergeFailed'
    | 'WriteFailed'
    | 'ActionFailed'
    | 'Unhealthy'
    | 'Rescued'
    | 'Mended';
  message: string;
  /** The end of a command's output. It may quote the files, so it goes into reports and never into logs. */
  output?: string;
  /** The disk or the network failed, so trying again may help. */
  retrying?: boolean;
}

/** Refusals that other flags, a newer agent or a released path may lift. The agent tries these again by itself. */
export const REFUSALS: readonly Failure['reason'][] = ['NotAllowed', 'PathConflict', 'InvalidBundle'];

/** With the last lines of the output. Several start on a line of their own. */
export function describeFailure({ message, output }: Failure, maxLines = 15): string {
  if (!output) return message;
  const lines = output.split('\n');
  if (lines.length === 1) return `${message}: ${output}`;
  return [`${message}:`, ...(lines.length > maxLines ? ['…'] : []), ...lines.slice(-maxLines)].join('\n');
}

/** A value, or the failure that the node reports instead. */
export type Fallible<T = undefined> = { ok: true; value: T } | Failed;
type Failed = { ok: false; failure: Failure };

export function failed(reason: Failure['reason'], message: string, more?: Partial<Failure>): Failed {
  return { ok: false, failure: { reason, message, ...more } };
}

/** The node's file can't take a fragment, or give one up. The message names the line or key. */
export class MergeError extends Error {}

export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

export function codedError(code: string, message: string): Error {
  return Object.assign(new Error(message), { code });
}

/** Errors that follow from what the bundle asks for, and that waiting won't cure. */
const LASTING = new Map([
  ['EPERM', 'the file may be immutable, or the agent may lack the right to set its owner'],
  ['EBUSY', 'a file that is a mount point needs inPlace: true'],
  ['EISDIR', 'a path must name a regular file'],
  ['ENOTDIR', 'one of the parents is not a folder'],
  ['ENAMETOOLONG', 'choose a shorter path'],
  ['EINVAL', 'choose another path or owner'],
  ['EFBIG', 'move that file away first'],
]);

/** For `catch`: an I/O error, or a MergeError, as a failure. */
export function failedWrite(error: unknown): Failed {
  if (error instanceof MergeError) return failed('MergeFailed', error.message);
  const hint = LASTING.get(codeOf(error) ?? '');
  // A stage's name is random, and would make each retry look like news.
  const message = messageOf(error).replace(/\/\.\.[0-9a-f]{16}-\w{6}/g, '');
  return hint
    ? failed('WriteFailed', `${message}: ${hint}`)
    : failed('WriteFailed', message, { retrying: true });
}
