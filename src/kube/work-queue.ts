import { MAX_TIMER_MS } from '../api/duration.ts';
import { messageOf } from '../api/result.ts';
import { backoffMs } from './backoff.ts';
import { isAlreadyExists, isConflict } from './errors.ts';
import type { Log } from './log.ts';

export interface QueueObserver {
  added(depth: number): void;
  started(depth: number, waitedMs: number): void;
  finished(outcome: 'success' | 'error', tookMs: number): void;
}

export interface WorkQueueOptions {
  name: string;
  concurrency?: number;
  /** Throw to have the key tried again, with back-off. */
  reconcile: (key: string) => Promise<unknown> | void;
  log?: Log;
  observer?: QueueObserver;
}

const FIRST_RETRY_MS = 20;
const MAX_RETRY_MS = 10_000;

/** Runs `reconcile` for keys: once however often a key was added, and never twice at once for one key. */
export class WorkQueue {
  readonly #options: WorkQueueOptions;
  /** Waiting keys in order, each with the time it was added. */
  readonly #urgent = new Map<string, number>();
  readonly #ordinary = new Map<string, number>();
  readonly #running = new Map<string, Promise<void>>();
  readonly #timers = new Map<string, { due: number; timer: NodeJS.Timeout }>();
  readonly #failures = new Map<string, number>();
  #phase: 'new' | 'started' | 'stopped' = 'new';
  #scheduled = false;

  constructor(options: WorkQueueOptions) {
    this.#options = options;
  }

  /** How many keys wait for their turn. */
  get depth(): number {
    return this.#urgent.size + this.#ordinary.size;
  }

  /** Nothing waits, runs, or is to be retried. */
  get idle(): boolean {
    return this.depth + this.#running.size + this.#failures.size === 0;
  }

  add(key: string, { urgent = false } = {}): void {
    const since = this.#ordinary.get(key);
    if (this.#phase === 'stopped' || this.#urgent.has(key) || (since !== undefined && !urgent)) return;
    this.#ordinary.delete(key);
    (urgent ? this.#urgent : this.#ordinary).set(key, since ?? performance.now());
    if (since === undefined) this.#options.observer?.added(this.depth);
    this.#schedule();
  }

  /** Of several times for one key, the earliest counts. */
  addAfter(key: string, ms: number): void {
    const due = performance.now() + ms;
    const earlier = this.#timers.get(key);
    if (this.#phase === 'stopped' || (earlier && earlier.due <= due)) return;
    clearTimeout(earlier?.timer);
    const fire = (): void => {
      this.#timers.delete(key);
      this.add(key);
    };
    this.#timers.set(key, {
      due,
      timer: setTimeout(fire, Math.min(Math.max(0, Math.ceil(ms)), MAX_TIMER_MS)),
    });
  }

  /** Keys added earlier wait for this. */
  start(): this {
    if (this.#phase === 'new') this.#phase = 'started';
    this.#schedule();
    return this;
  }

  /** Drops what waits, and resolves when what runs has ended. */
  async stop(): Promise<void> {
    this.#phase = 'stopped';
    for (const { timer } of this.#timers.values()) clearTimeout(timer);
    for (const map of [this.#timers, this.#urgent, this.#ordinary]) map.clear();
    await Promise.all(this.#running.values());
  }

  /** The next turn of the event loop: a burst of events makes one run, and a busy key can't shut out I/O. */
  #schedule(): void {
    if (this.#scheduled || this.#phase !== 'started') return;
    this.#scheduled = true;
    setImmediate(() => {
      this.#scheduled = false;
      this.#fill();
    });
  }

  #fill(): void {
    for (const waiting of [this.#urgent, this.#ordinary]) {
      for (const [key, since] of waiting) {
        if (this.#running.size >= (this.#options.concurrency ?? 1)) return;
        if (this.#running.has(key)) continue;
        waiting.delete(key);
        this.#options.observer?.started(this.depth, performance.now() - since);
        const run = this.#run(key).finally(() => {
          this.#running.delete(key);
          this.#schedule();
        });
        this.#running.set(key, run);
      }
    }
  }

  async #run(key: string): Promise<void> {
    const { name, reconcile, observer, log } = this.#options;
    // Lets the caller mark the key as running first.
    await Promise.resolve();
    const started = performance.now();
    try {
      await reconcile(key);
      this.#failures.delete(key);
      observer?.finished('success', performance.now() - started);
    } catch (error) {
      const failures = (this.#failures.get(key) ?? 0) + 1;
      this.#failures.set(key, failures);
      observer?.finished('error', performance.now() - started);
      // A write from a cache that lags is routine, unless it keeps happening.
      const routine = failures < 5 && (isConflict(error) || isAlreadyExists(error));
      const level = routine || this.#phase === 'stopped' ? 'debug' : 'warn';
      const stack = error instanceof TypeError || error instanceof RangeError ? error.stack : undefined;
      log?.[level](
        { queue: name, key, failures, error: messageOf(error), stack },
        'failed, and will try again',
      );
      this.addAfter(key, backoffMs(failures, FIRST_RETRY_MS, MAX_RETRY_MS));
    }
  }
}
