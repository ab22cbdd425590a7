/**
 * Work whose length depends on users' input is written as a generator that yields between its steps. The controller
 * can then put it aside, serve its lease and other streams, and go on where it stopped. See `Memo.resumable`.
 */
export type Steps<T> = Generator<void, T, void>;

/** Runs all the steps at once. */
export function finish<T>(steps: Steps<T>): T {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}
