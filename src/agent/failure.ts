import { messageOf } from '../api/result.ts';

export interface Failure {
  reason:
    | 'FetchFailed'
    | 'InvalidBundle'
    | 'NotAllowed'
    | 'PathConflict'
    | 'CheckFailed'
    | 'WriteFailed'
    | 'ActionFailed'
    | 'Unhealthy'
    | 'Rescued'
    | 'Mended';
  message: string;
  /** The end of a command's output. It may quote the files, so it goes into reports and never into logs. */
  output?: string;
  /** The fault lies with the disk or the network, so trying again may help. */
  retrying?: boolean;
}

export type Outcome<T = undefined> = { ok: true; value: T } | { ok: false; failure: Failure };

export function failed(failure: Failure): { ok: false; failure: Failure } {
  return { ok: false, failure };
}

export function describeFailure({ message, output }: Failure): string {
  return output ? `${message}: ${output}` : message;
}

export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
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

export function writeFailure(error: unknown): Failure {
  const hint = LASTING.get(codeOf(error) ?? '');
  // A stage's name is random, and would make each retry look like news.
  const message = messageOf(error).replace(/\/\.\.[0-9a-f]{16}-\w{6}/g, '');
  return hint === undefined
    ? { reason: 'WriteFailed', message, retrying: true }
    : { reason: 'WriteFailed', message: `${message}: ${hint}` };
}

/** For `catch`: an I/O error as an outcome. */
export function failedWrite(error: unknown): { ok: false; failure: Failure } {
  return failed(writeFailure(error));
}
