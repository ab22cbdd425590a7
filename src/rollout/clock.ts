/** A plan's view of the time. It remembers the earliest future time that it was asked about, to plan again then. */
export class Clock {
  wakeAt = Infinity;

  constructor(readonly now: number) {}

  hasCome(time: number): boolean {
    if (time > this.now) this.wakeAt = Math.min(this.wakeAt, time);
    return time <= this.now;
  }

  /** Whether `ms` have passed. For 0 that is always so, even if a command's clock lags the controller's. */
  hasLasted(since: string, ms: number): boolean {
    return ms === 0 || this.hasCome(Date.parse(since) + ms);
  }

  /** The same for a `since` that was cut to whole seconds. It waits one second more, to be sure. */
  hasSurelyLasted(since: string, ms: number): boolean {
    return this.hasCome(Date.parse(since) + 1000 + ms);
  }
}
