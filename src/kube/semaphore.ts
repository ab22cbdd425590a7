/** Bounds how many tasks run at once. Urgent ones go before all that wait. */
export class Semaphore {
  #free: number;
  readonly #urgent: (() => void)[] = [];
  readonly #ordinary: (() => void)[] = [];

  constructor(size: number) {
    this.#free = size;
  }

  async run<T>(task: () => Promise<T>, urgent = false): Promise<T> {
    if (this.#free > 0) this.#free--;
    else await new Promise<void>((resolve) => (urgent ? this.#urgent : this.#ordinary).push(resolve));
    try {
      return await task();
    } finally {
      const next = this.#urgent.shift() ?? this.#ordinary.shift();
      if (next) next();
      else this.#free++;
    }
  }
}
