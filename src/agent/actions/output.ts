/** Collects what a command prints. It keeps the end, where the cause of a failure is. */
import { MAX_OUTPUT_BYTES } from '../../api/limits.ts';

/** How much goes into a report. */
const TAIL_BYTES = 1024;

export class Output {
  /** Grows to the limit, and is then written round and round. */
  private ring = Buffer.alloc(0);
  private total = 0;
  private ended = false;

  add(chunk: Buffer): void {
    // A daemon that the command started may go on printing.
    if (this.ended) return;
    const needed = Math.min(this.total + chunk.length, MAX_OUTPUT_BYTES);
    if (needed > this.ring.length)
      this.ring = Buffer.concat([this.ring], Math.min(2 * needed, MAX_OUTPUT_BYTES));
    for (let done = 0; done < chunk.length;) {
      const copied = chunk.copy(this.ring, this.total % MAX_OUTPUT_BYTES, done);
      [done, this.total] = [done + copied, this.total + copied];
    }
  }

  /** `cut` is how many bytes came before `whole`. `tail` starts with a whole line, if it has one. */
  end(): { whole: Buffer; cut: number; tail: string } {
    const { ring, total } = this;
    const start = total % MAX_OUTPUT_BYTES;
    const whole =
      total > ring.length
        ? Buffer.concat([ring.subarray(start), ring.subarray(0, start)])
        : ring.subarray(0, total);
    [this.ring, this.ended] = [Buffer.alloc(0), true];
    const tail = whole.subarray(-TAIL_BYTES).toString().trim();
    return {
      whole,
      cut: total - whole.length,
      tail: total > TAIL_BYTES ? tail.replace(/^.*\n/, '…\n') : tail,
    };
  }
}
