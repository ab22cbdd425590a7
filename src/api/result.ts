/** The outcome of reading users' input: a value, or a message that names the cause. */
export type Result<T> = { ok: true; value: T } | { ok: false; error: string };

export function ok<T>(value: T): { ok: true; value: T } {
  return { ok: true, value };
}

export function fail(error: string): { ok: false; error: string } {
  return { ok: false, error };
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Several problems with the input. The message is the last of them, and each is printed on a line of its own. */
export class InputError extends Error {
  constructor(
    readonly earlier: readonly string[],
    last: string,
  ) {
    super(last);
  }
}
