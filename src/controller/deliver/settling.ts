/**
 * One apply writes its objects one by one, and what lies between two of them is a config that nobody meant. So a stream
 * with a budget is planned only once its edits have come to rest.
 */
const REST_MS = 300;
/** Edits that never rest must not keep the stream from being planned. */
const MAX_WAIT_MS = 1500;

export class Settling {
  #edits?: { first: number; last: number };

  get isWaiting(): boolean {
    return this.#edits !== undefined;
  }

  edited(now: number): void {
    this.#edits = { first: this.#edits?.first ?? now, last: now };
  }

  /** How long to wait yet. Once that is 0, the edits so far count as taken in. */
  waitMs(now: number): number {
    const { first = -Infinity, last = -Infinity } = this.#edits ?? {};
    const left = Math.min(first + MAX_WAIT_MS, last + REST_MS) - now;
    if (left <= 0) this.#edits = undefined;
    return Math.max(0, left);
  }
}
