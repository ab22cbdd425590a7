const TIME_IS_UP = new Error('the time for planning is up');

/**
 * Carries work from one plan of a stream to the next, so that work follows the change. It never changes a result.
 * What a plan doesn't ask for is forgotten.
 */
export class Memo {
  #before = new Map<string, unknown>();
  #now = new Map<string, unknown>();
  #isTimeUp?: () => boolean;
  /** How many times a node was matched against the stream's targets. */
  resolved = 0;

  /** `key` must stand for everything that `compute` reads. */
  get<T>(key: string, compute: () => T): T {
    if (!this.#now.has(key)) this.#now.set(key, this.#before.has(key) ? this.#before.get(key) : compute());
    return this.#now.get(key) as T;
  }

  /** Call it before a step whose result is remembered. */
  checkpoint(): void {
    if (this.#isTimeUp?.()) throw TIME_IS_UP;
  }

  /**
   * Gives `undefined` if the time is up at a checkpoint. What was done until then is remembered, so the next try
   * gets further. Thus rendering thousands of distinct bundles never blocks the caller for long.
   */
  within<T>(isTimeUp: () => boolean, work: () => T): T | undefined {
    this.#isTimeUp = isTimeUp;
    try {
      return work();
    } catch (error) {
      if (error === TIME_IS_UP) return undefined;
      throw error;
    } finally {
      this.#isTimeUp = undefined;
    }
  }

  /** Ends a plan. */
  turn(): void {
    this.#before = this.#now;
    this.#now = new Map();
  }
}
