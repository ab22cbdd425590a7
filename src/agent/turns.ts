/** Which of a node's streams may carry out a transaction just now. */
import { Semaphore } from '../kube/semaphore.ts';

type Job<T> = () => Promise<T>;

export class Turns {
  private readonly semaphore = new Semaphore(1);
  /** By stream, what ends its reservation. */
  private readonly reservations = new Map<string, { ended: Promise<void>; end: () => void }>();
  private readonly turnless = new Set<Promise<unknown>>();
  private exclusive?: Promise<unknown>;

  /** At the agent's start: the stream has written files that are yet untested, so no new change gets in before it. */
  reserve(stream: string): void {
    let end!: () => void;
    const ended = new Promise<void>((resolve) => (end = resolve));
    this.reservations.set(stream, { ended, end });
  }

  release(stream: string): void {
    this.reservations.get(stream)?.end();
    this.reservations.delete(stream);
  }

  /** Runs a job that needs a turn. One that is `underWay` goes before those that have yet to start. */
  async take<T>(stream: string, job: Job<T>, underWay = false): Promise<T> {
    this.release(stream);
    if (!underWay) await Promise.all([...this.reservations.values()].map(({ ended }) => ended));
    return this.semaphore.run(job, underWay);
  }

  /** Runs a job that needs no turn, and so waits only for a reboot. */
  async skip<T>(job: Job<T>): Promise<T> {
    while (this.exclusive) await this.exclusive;
    const running = job();
    this.turnless.add(running);
    return running.finally(() => this.turnless.delete(running));
  }

  /** For the stream whose turn it is: runs a job once every other has ended, and lets none start meanwhile. */
  alone<T>(job: Job<T>): Promise<T> {
    const running = Promise.allSettled(this.turnless).then(job);
    this.exclusive = Promise.allSettled([running]).then(() => (this.exclusive = undefined));
    return running;
  }
}
