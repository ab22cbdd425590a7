/** What a stream's entry asks of the node, and whether the node should act on that. */
import type { Restart, StreamEntry, StreamReport } from '../../api/kinds/node-config-state.ts';
import { REFUSALS } from '../failure.ts';
import type { LocalStream } from './local-stream.ts';
import { isSameRequest, requestOf, type Request } from './state.ts';

export function requestIn(entry: StreamEntry | undefined): Request | undefined {
  if (entry?.remove) return { attempt: entry.attempt };
  return entry?.bundle ? { bundle: entry.bundle, attempt: entry.attempt } : undefined;
}

/** Whether a report ends a request. A refusal doesn't, since the agent tries again when flags or paths change. */
function isFinal(report: StreamReport | undefined, request: Request | undefined): boolean {
  if (!report?.bundle || !isSameRequest(report, request) || report.retrying) return false;
  if (report.phase === 'Failed') return !REFUSALS.some((reason) => reason === report.reason);
  return report.phase === 'Ready' || report.reason === 'Diverged';
}

export class RequestTracker {
  entry?: StreamEntry;
  request?: Request;
  /** A final report on the request, if the source has shown one. */
  answer?: StreamReport;
  /** What the request needs of the controller, from when it has passed its check until it is begun again. */
  awaits?: StreamReport['disruption'];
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
    // After the agent's restart, the question that it had asked still stands.
    this.awaits =
      shown?.reason === 'AwaitingClearance' && isSameRequest(shown, request) ? shown.disruption : undefined;
    this.request = request;
    this.since = performance.now();
    return true;
  }

  get cleared(): boolean {
    return this.entry?.clearance?.grantedAt !== undefined;
  }

  /** Set if the actions must run even though no file changes. An entry that has been answered restarts nothing again. */
  get restart(): Restart | undefined {
    const { restart } = this.entry ?? {};
    return restart?.how === 'NotNeeded' || this.answer ? undefined : restart;
  }

  /** The agent should start on the request. */
  get open(): boolean {
    return this.unmet && !this.stale;
  }

  get diverged(): boolean {
    return this.unmet && this.stale;
  }

  /**
   * The state was damaged, and the agent is adopting files that it has already reported on. That report stays
   * meanwhile: `Applying` would claim a slot in the budget that has since gone to another node.
   */
  get adopting(): boolean {
    const { loaded, tx } = this.stream.state;
    const underWay = tx ? !this.unmet : this.unmet;
    if (!this.answer || loaded || !underWay || this.awaits) return false;
    return this.entry?.hash !== undefined && this.stream.marker() === this.entry.hash;
  }

  /** The request has been neither taken up, nor met, nor failed. */
  private get unmet(): boolean {
    const { request, answer } = this;
    const { loaded, tx, failed, revertFailure } = this.stream.state;
    if (!request || isSameRequest(request, failed)) return false;
    if (tx) return !isSameRequest(request, requestOf(tx));
    if (request.bundle === undefined) return !this.stream.isBlank;
    if (this.restart?.how === 'Alone' && request.attempt !== loaded?.attempt) return true;
    // After a revert whose actions failed, the loaded bundle's files are there, and its actions are still owed.
    return request.bundle !== loaded?.bundle.name || (revertFailure !== undefined && !answer);
  }

  /**
   * The node has already given a final report on this entry, and has changed since. After an etcd restore every node
   * finds such an entry, and obeying it would restart the whole fleet at once. A node with no files may go ahead.
   */
  private get stale(): boolean {
    if (!this.answer) return this.rejoining;
    const { loaded, tx } = this.stream.state;
    return Boolean(loaded ?? tx) || ![undefined, this.entry?.hash].includes(this.stream.marker());
  }

  /** The controller thinks that the node is new, and so skips the budget, but the node has other files from a cluster. */
  private get rejoining(): boolean {
    const { loaded, tx, fromFolder } = this.stream.state;
    const local = tx ?? loaded;
    if (!this.entry?.joining || !local || local.bundle?.hash === this.entry.hash) return false;
    // An older state has no `fromFolder`. There, an attempt from a folder is a timestamp, and so is very large.
    return !(fromFolder ?? (local.attempt ?? 0) > 2 ** 31);
  }
}
