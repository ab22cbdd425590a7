/** A plan's view of the time. Each time that has yet to come brings another plan then. */
export class Clock {
  wakeAt = Infinity;

  constructor(readonly now: number) {}

  hasCome(time: number): boolean {
    if (time > this.now) this.wakeAt = Math.min(this.wakeAt, time);
    return time <= this.now;
  }

  /** No time at all has always passed, even by a command's clock, which may lag the controller's. */
  hasLasted(since: string, ms: number): boolean {
    return ms === 0 || this.hasCome(Date.parse(since) + ms);
  }

  /** For a time that is cut to whole seconds, so that the true one may be up to a second later. */
  hasPassed(since: string, ms: number): boolean {
    return this.hasCome(Date.parse(since) + 1000 + ms);
  }
}
