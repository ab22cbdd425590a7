import { byIdentity } from '../api/maps.ts';
import type { Steps } from '../api/steps.ts';

/** The time that one try at a plan may take. */
export interface Turn {
  /** Asked before each step. */
  isOver(): boolean;
  afterStep?(): void;
}

const TIME_IS_UP = new Error('the time for planning is up');

/**
 * Remembers results from one plan of a stream to the next, so that a plan computes only what has changed. It never
 * changes a result. What a plan doesn't ask for is forgotten.
 */
export class Memo {
  #before = new Map<string, unknown>();
  #now = new Map<string, unknown>();
  #turn?: Turn;
  /** How many times a node was matched against the stream's targets. */
  resolved = 0;

  /** `key` must stand for everything that `compute` reads. */
  get<T>(key: string, compute: () => T): T {
    if (!this.#now.has(key)) this.#now.set(key, this.#before.has(key) ? this.#before.get(key) : compute());
    return this.#now.get(key) as T;
  }

  /** Like `get`, for work that takes a while. If the time is up before it begins, this try at a plan ends. */
  step<T>(key: string, compute: () => T): T {
    return this.get(key, () => this.#unlessTimeIsUp(compute));
  }

  /** Like `step`, for each of many objects that outlive the plan. */
  stepEach<A extends object, R>(key: string, compute: (argument: A) => R): (argument: A) => R {
    const results = this.get(key, () => new WeakMap<A, R>());
    return (argument) => {
      if (!results.has(argument))
        results.set(
          argument,
          this.#unlessTimeIsUp(() => compute(argument)),
        );
      return results.get(argument) as R;
    };
  }

  #unlessTimeIsUp<T>(compute: () => T): T {
    if (this.#turn?.isOver()) throw TIME_IS_UP;
    const result = compute();
    this.#turn?.afterStep?.();
    return result;
  }

  /** Like `byIdentity`, for work in many steps. If the time is up between two, the next try goes on from there. */
  resumable<A extends object, R>(start: (argument: A) => Steps<R>): (argument: A) => R {
    const paused = new WeakMap<A, Steps<R>>();
    return byIdentity((argument) => {
      const steps = paused.get(argument) ?? start(argument);
      paused.delete(argument);
      while (!this.#turn?.isOver()) {
        const step = steps.next();
        this.#turn?.afterStep?.();
        if (step.done) return step.value;
      }
      paused.set(argument, steps);
      throw TIME_IS_UP;
    });
  }

  /** Like `get`, for work in many steps. */
  getInSteps<T>(key: string, start: () => Steps<T>): T {
    return this.get(key, () => this.resumable(start))(this);
  }

  /** Tries `work`, and gives `undefined` if its time was up before some step. Each further try gets further. */
  within<T>(turn: Turn, work: () => T): T | undefined {
    this.#turn = turn;
    try {
      return work();
    } catch (error) {
      if (error === TIME_IS_UP) return undefined;
      throw error;
    } finally {
      this.#turn = undefined;
    }
  }

  /** Ends a plan. */
  forgetUnused(): void {
    this.#before = this.#now;
    this.#now = new Map();
  }
}
