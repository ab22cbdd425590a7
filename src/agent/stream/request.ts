/** What a stream's entry asks of the node, and whether the node should act on that. */
import type { StreamEntry, StreamReport } from '../../api/kinds/node-config-state.ts';
import type { LocalStream } from './local-stream.ts';
import { isFinal, isOpen, requestIn } from './report.ts';
import { isSameRequest, type Request } from './state.ts';

export class Order {
  entry?: StreamEntry;
  request?: Request;
  /** A final report on the request, if the source has shown one. */
  answer?: StreamReport;
  since = performance.now();

  constructor(private readonly stream: LocalStream) {}

  /** Tells whether the request is a new one. */
  update(entry: StreamEntry | undefined, shown?: StreamReport): boolean {
    const request = requestIn(entry);
    const same = isSameRequest(request, this.request);
    this.entry = entry;
    if (isFinal(shown, request)) this.answer = shown;
    else if (!same) this.answer = undefined;
    if (same) return false;
    this.request = request;
    this.since = performance.now();
    return true;
  }

  get open(): boolean {
    return this.unmet && !this.spent;
  }

  get diverged(): boolean {
    return this.unmet && this.spent;
  }

  /**
   * After its state was damaged, the node takes up again the very files that it has answered for. The answer stands
   * meanwhile: `Applying` would revive a slot that has gone to another node, and the next bundle could use it.
   */
  get retaking(): boolean {
    const { loaded, move } = this.stream.state;
    const underWay = move ? !this.unmet : this.unmet;
    if (!this.answer || loaded || !underWay) return false;
    return this.entry?.hash !== undefined && this.stream.marker() === this.entry.hash;
  }

  private get unmet(): boolean {
    const { state, isBlank: blank } = this.stream;
    return isOpen({ request: this.request, state, blank, answered: this.answer !== undefined });
  }

  /**
   * An entry is good for one move. After etcd is restored, every node finds an old entry whose slot is long free,
   * and obeying it would restart the whole fleet at once. A node that has nothing to disturb may go ahead.
   */
  private get spent(): boolean {
    if (!this.answer) return this.rejoining;
    const { loaded, move } = this.stream.state;
    return Boolean(loaded ?? move) || ![undefined, this.entry?.hash].includes(this.stream.marker());
  }

  /** The controller takes the node for a new one, and so skips the budget, but the node has other files from it. */
  private get rejoining(): boolean {
    const { loaded, move, fromFolder } = this.stream.state;
    const local = move ?? loaded;
    if (!this.entry?.joining || !local || local.bundle?.hash === this.entry.hash) return false;
    // Where the state doesn't say, the attempt does: that of a folder is the time at which a file was saved.
    return !(fromFolder ?? (local.attempt ?? 0) > 2 ** 31);
  }
}
